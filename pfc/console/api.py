"""The JSON API: one table, from which both the routes and the OpenAPI document are made.

The console decides nothing itself. It revokes with `Home.revoke` and answers at the `ApprovalDesk`, as the
commands do.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, get_type_hints

from pfc.approvals.desk import ApprovalDesk
from pfc.console import models
from pfc.console.access import Access
from pfc.console.approvals import Approvals
from pfc.console.decisions import Decisions, lasting_names
from pfc.console.exchange import LoginError
from pfc.console.grants import GrantsPage
from pfc.console.playground import Playground
from pfc.console.signers import Signers
from pfc.home import Home


class Operation(NamedTuple):
    """`run` takes the query of a GET or the body of a POST, and its docstring is the summary."""

    method: Literal["GET", "POST"]
    path: str
    run: Callable[..., models.Model]
    needs_login: bool = True

    @property
    def takes(self) -> type[models.Input]:
        hints: dict[str, Any] = get_type_hints(self.run)
        return next((kind for name, kind in hints.items() if name != "return"), models.Input)

    @property
    def gives(self) -> type[models.Model]:
        model: type[models.Model] = get_type_hints(self.run)["return"]
        return model


class Api:
    def __init__(self, home: Home, access: Access, *, key_files: Sequence[Path] = (), user: str) -> None:
        self._home, self._access = home, access
        self._ledger = home.ledger()
        self._desk = ApprovalDesk(home)
        signers = Signers(home, key_files)
        self._decisions = Decisions(home, self._ledger)
        self._grants = GrantsPage(home, self._ledger, signers, user)
        self._approvals = Approvals(self._desk, signers)
        self._playground = Playground()
        self.operations = [
            Operation("POST", "/api/login", self.login, needs_login=False),
            Operation("GET", "/api/status", self.status),
            Operation("GET", "/api/decisions", self.decisions),
            Operation("GET", "/api/receipt", self.receipt),
            Operation("GET", "/api/grants", self.grants),
            Operation("GET", "/api/revokers", self.revokers),
            Operation("POST", "/api/revoke", self.revoke),
            Operation("GET", "/api/pending", self.pending),
            Operation("POST", "/api/approve", self.approve),
            Operation("POST", "/api/deny", self.deny),
            Operation("POST", "/api/playground/play", self.play),
            Operation("POST", "/api/playground/tamper", self.tamper),
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._decisions.close()
        self._desk.close()
        self._ledger.close()

    def catch_up(self) -> None:
        """Raises for a ledger that cannot be used, and builds its index if it has none."""
        with self._ledger.transaction():
            pass

    def login(self, login: models.Login) -> models.Session:
        """Trade the one-time link's secret for a session."""
        if (token := self._access.log_in(login.secret)) is None:
            raise LoginError("This link is wrong, or has been used. Stop `pfc ui` and start it again.")
        return models.Session(token=token)

    def status(self, _: models.Input) -> models.Status:
        """The ledger's name and size, and how many calls wait for approval."""
        with self._ledger.transaction() as view:
            origin, entries = view.state.settings.origin or "", view.state.tip.size
        return models.Status(origin=origin, entries=entries, pending=self._approvals.count())

    def decisions(self, query: models.DecisionQuery) -> models.Decisions:
        """The calls, grants, approvals and revocations in the ledger."""
        return self._decisions.listed(query)

    def receipt(self, artifact: models.ById) -> models.Receipt:
        """The chain of a receipt, a grant or a grant's name, with each rule's outcome, and a call's contents."""
        return self._decisions.receipt(self._home.resolve_token(artifact.id))

    def grants(self, query: models.GrantQuery) -> models.Grants:
        """The tokens in force, with what is left of their budgets."""
        return self._grants.listed(query)

    def revokers(self, grant: models.ById) -> models.Revokers:
        """The keys at hand with which to revoke a root or a token, and what that would end."""
        return self._grants.revokers(grant)

    def revoke(self, signing: models.Signing) -> models.Revoked:
        """Revoke a root or a token, and so everything below it."""
        return self._grants.revoke(signing)

    def pending(self, query: models.RequestQuery) -> models.Requests:
        """The calls that wait for approval, with their exact arguments."""
        return self._approvals.waiting(query, lasting_names(self._home))

    def approve(self, signing: models.Signing) -> models.Approved:
        """Sign one request, unless it has been denied. The same call then passes once within 15 minutes."""
        return self._approvals.approve(signing)

    def deny(self, signing: models.Signing) -> models.Done:
        """Close a request, and void any approval of it."""
        return self._approvals.deny(signing)

    def play(self, wanted: models.Play) -> models.Run:
        """Run a scenario on a scratch ledger."""
        return self._playground.play(wanted)

    def tamper(self, tampering: models.Tampering) -> models.Audited:
        """Change one entry in a copy of a scratch ledger, and audit the copy."""
        return self._playground.tamper(tampering)
