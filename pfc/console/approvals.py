"""The calls that wait for a person, with arguments that cannot mislead, and the answers to them."""

from typing import Any

from pfc.approvals.desk import ApprovalDesk
from pfc.approvals.in_ledger import PendingRequest
from pfc.console import models
from pfc.console.decisions import PAGE_ROWS
from pfc.console.signers import Signers
from pfc.format.jsontext import dumps_exact
from pfc.ledger.ledger import Ledger
from pfc.policy.grants import PrivateGrant
from pfc.report.render import spelled_out
from pfc.signing.keys import SigningKey


class Approvals:
    def __init__(self, desk: ApprovalDesk, ledger: Ledger, signers: Signers) -> None:
        self._desk, self._ledger, self._signers = desk, ledger, signers

    def count(self) -> int:
        return len(self._desk.pending())

    def waiting(self, names: dict[str, list[str]]) -> models.Requests:
        requests = self._desk.pending()
        rows = [self._shown(each, names.get(each.token_id, [])) for each in requests[:PAGE_ROWS]]
        return models.Requests(rows=rows, waiting=len(requests))

    def approve(self, signing: models.Signing) -> models.Approved:
        request = self._desk.approve(signing.id, self._key(signing), reason=signing.reason)
        message = "Approved. The same call, sent again, passes once."
        if request.needs:
            message = f"Signed by {', '.join(request.approved_by)}. Still open: {'; '.join(request.needs)}."
        return models.Approved(message=message, approval_token=self._desk.approval_token(signing.id))

    def deny(self, signing: models.Signing) -> models.Done:
        self._desk.deny(signing.id, self._key(signing), reason=signing.reason)
        return models.Done(message="Denied. The call will not run.")

    def _key(self, signing: models.Signing) -> SigningKey:
        return self._signers.key(_owners(self._desk.request(signing.id)), signing)

    def _shown(self, request: PendingRequest, names: list[str]) -> models.Request:
        with self._ledger.transaction() as view:
            is_private = PrivateGrant.of(view.state, request.token_id) is not None
        return models.Request(
            request_id=request.request_id,
            token_id=request.token_id,
            names=names,
            tool=spelled_out(request.tool),
            requested_at=request.requested_at,
            arguments=_arguments(request.arguments) if request.has_arguments else None,
            is_private=is_private,
            needs=list(request.needs),
            approved_by=list(request.approved_by),
            signers=self._signers.offered(_owners(request)),
        )


def _owners(request: PendingRequest) -> tuple[str, ...]:
    """Those who have yet to sign come first. One who has signed may still deny."""
    return (*request.approvers, *request.approved_by)


def _arguments(arguments: Any) -> list[models.Argument]:
    if isinstance(arguments, dict) and arguments:
        return [_argument(dumps_exact(name).decode(), value) for name, value in arguments.items()]
    return [_argument(None, arguments)]


def _argument(name: str | None, value: Any) -> models.Argument:
    """As text, since a browser would round a long number, and in ASCII, where no character passes for another."""
    exact = dumps_exact(value).decode()
    escaped = isinstance(value, str) and exact != f'"{value}"'
    reading = value.encode(errors="backslashreplace").decode() if escaped else None
    return models.Argument(name=name, exact=exact, reading=reading)
