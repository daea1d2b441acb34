"""The tokens with what is left of their budgets, and revoking."""

import threading
from itertools import islice

from pfc.console import models
from pfc.console.decisions import ENTRIES_PER_LOCK, PAGE_ROWS
from pfc.console.signers import Signers
from pfc.format.grants import Token
from pfc.format.text import spelled_out
from pfc.grants.revoking import revokers
from pfc.grants.standing import Standing, standing
from pfc.home import Home
from pfc.ledger.ledger import Ledger
from pfc.verify.budgets import accounts
from pfc.verify.state import LedgerState


class GrantsPage:
    """`user` is recorded as the person who revokes."""

    def __init__(self, home: Home, ledger: Ledger, signers: Signers, user: str) -> None:
        self._home, self._ledger, self._signers, self._user = home, ledger, signers, user
        self._mutex = threading.Lock()
        self._grants_read = 0
        # The position and expiry of each token, so that an expired one is never read again.
        self._tokens: list[tuple[int, int]] = []

    def listed(self, query: models.GrantQuery) -> models.Grants:
        now, names, former = self._catch_up(), self._home.token_names(), self._home.grant_names.former()
        positions = (
            position
            for position, expires_at in reversed(self._tokens)
            if (query.before is None or position < query.before) and (query.ended or now < expires_at)
        )
        rows: list[models.Grant] = []
        last = None
        for position in positions:
            if len(rows) == PAGE_ROWS:
                return models.Grants(rows=rows, next=last)
            with self._ledger.transaction() as view:
                found = standing(view.state, view.state.artifacts.at(position), now, names)
                if query.ended or found.is_in_force:
                    rows.append(_row(view.state, found, former))
            last = position
        return models.Grants(rows=rows, next=None)

    def revokers(self, grant: models.ById) -> models.Revokers:
        signers = self._signers.offered(revokers(self._home, self._ledger, grant.id))
        ending, others = self._in_force_under(grant.id)
        names = {name for each in ending for name in _names_of(each)}
        return models.Revokers(
            signers=signers,
            ending=ending[:PAGE_ROWS],
            ending_count=len(ending),
            staying=[each for each in others if names.intersection(_names_of(each))],
        )

    def revoke(self, signing: models.Signing) -> models.Revoked:
        key = self._signers.key(revokers(self._home, self._ledger, signing.id), signing)
        done = self._home.revoke(signing.id, reason=signing.reason, by=self._user, key=key)
        message = "Revoked. The next call under it is refused." if done.grants else "It was already revoked."
        if done.checkpoint is None:
            message += f" No checkpoint covers this yet. {done.checkpoint_error}"
        return models.Revoked(message=message, checkpoint=done.checkpoint)

    def _in_force_under(self, grant_id: str) -> tuple[list[models.Grant], list[models.Grant]]:
        """The tokens in force that are this grant or below it, and then the others that have or had a name."""
        now, names, former = self._catch_up(), self._home.token_names(), self._home.grant_names.former()
        under: list[models.Grant] = []
        others: list[models.Grant] = []
        for position in [position for position, expires_at in self._tokens if now < expires_at]:
            with self._ledger.transaction() as view:
                found = standing(view.state, view.state.artifacts.at(position), now, names)
                is_under = any(each.id == grant_id for each in view.state.artifacts.grants_over(found.token))
                if found.is_in_force and (is_under or found.names or found.token_id in former):
                    (under if is_under else others).append(_row(view.state, found, former))
        return under, others

    def _catch_up(self) -> int:
        """Note the tokens that are new, and return the ledger's time."""
        with self._mutex:
            while True:
                with self._ledger.transaction() as view:
                    new = list(islice(view.state.artifacts.grants(self._grants_read), ENTRIES_PER_LOCK))
                    if not new:
                        return view.ledger_time()
                self._grants_read += len(new)
                self._tokens += [(at, grant.expires_at) for grant, at, _ in new if isinstance(grant, Token)]


def _names_of(grant: models.Grant) -> list[str]:
    return [grant.former_name] if grant.former_name else grant.names


def _row(state: LedgerState, found: Standing, former: dict[str, str]) -> models.Grant:
    grants = state.artifacts.grants_over(found.token)
    limits = {str(account.budget): account.budget.limit for account in accounts(grants)}
    budgets = [{"budget": name, "limit": limits[name], "left": left} for name, left in found.budgets.items()]
    shown = {
        "names": list(found.names),
        "formerName": former.get(found.token_id),
        "tools": list(map(spelled_out, found.tools)),
        "privatePolicy": found.policy_commitment,
        "budgets": budgets,
        "obstacles": list(found.obstacles),
        "warnings": list(found.warnings),
    }
    return models.Grant.model_validate(found.to_json() | shown)
