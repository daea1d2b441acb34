"""The tokens with what is left of their budgets, and revoking."""

import threading
from itertools import islice

from pfc.console import models
from pfc.console.decisions import ENTRIES_PER_LOCK, PAGE_ROWS, stored_artifact
from pfc.console.signers import Signers
from pfc.errors import InputError, PfcError
from pfc.format.grants import Grant, Token
from pfc.grants.standing import Standing, standing
from pfc.home import Home
from pfc.ledger.ledger import Ledger
from pfc.report.render import spelled_out
from pfc.signing import governance
from pfc.verify.budgets import accounts
from pfc.verify.rules.policies import private_policy_of
from pfc.verify.state import LedgerState


class GrantDesk:
    """`user` is recorded as the person who revokes."""

    def __init__(self, home: Home, ledger: Ledger, signers: Signers, user: str) -> None:
        self._home, self._ledger, self._signers, self._user = home, ledger, signers, user
        self._mutex = threading.Lock()
        self._grants_read = 0
        # The position and expiry of each token, so that an expired one is never read again.
        self._tokens: list[tuple[int, int]] = []

    def listed(self, query: models.GrantQuery) -> models.Grants:
        now, names = self._catch_up(), self._home.token_names()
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
                found = standing(view.state, view.state.artifacts.at(position), now)
                if query.ended or found.status == "active":
                    rows.append(_row(view.state, found, names.get(found.token.id, [])))
            last = position
        return models.Grants(rows=rows, next=None)

    def revokers(self, grant: models.ById) -> models.Revokers:
        return models.Revokers(signers=self._signers.offered(self._entitled(grant.id)))

    def revoke(self, signing: models.Signing) -> models.Revoked:
        key = self._signers.key(self._entitled(signing.id), signing)
        newly = governance.revoke(self._ledger, key, signing.id, reason=signing.reason, by=self._user)
        message = "Revoked. The next call under it is refused." if newly else "It was already revoked."
        try:
            checkpoint = self._home.checkpoint(self._ledger, key)
        except (PfcError, OSError) as error:  # It must not read as if the revocation had failed.
            return models.Revoked(
                message=f"{message} No checkpoint covers this yet. {error}", checkpoint=None
            )
        return models.Revoked(message=message, checkpoint=str(checkpoint))

    def _entitled(self, grant_id: str) -> list[str]:
        with self._ledger.transaction() as view:
            grant = stored_artifact(view.state, grant_id).artifact
            if not isinstance(grant, Grant):
                raise InputError("That is the receipt of a call. Revoke its token.")
            return governance.revokers(view.state, grant)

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


def _row(state: LedgerState, found: Standing, names: list[str]) -> models.Grant:
    grants = state.artifacts.grants_over(found.token)
    limits = {str(account.budget): account.budget.limit for account in accounts(grants)}
    budgets = [{"budget": name, "limit": limits[name], "left": left} for name, left in found.budgets.items()]
    policy = private_policy_of(state, found.token)
    shown = {
        "names": names,
        "tools": list(map(spelled_out, found.tools)),
        "privatePolicy": policy and policy.commitment,
        "budgets": budgets,
    }
    return models.Grant.model_validate(found.to_json() | shown)
