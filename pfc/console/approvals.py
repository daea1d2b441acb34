"""The calls that wait for a person, with arguments that cannot mislead, and the answers to them."""

from typing import Any

from pfc.approvals.desk import ApprovalDesk, who_may_answer
from pfc.approvals.requests import PendingRequest, lacking, over_budget, progress
from pfc.console import models
from pfc.console.decisions import PAGE_ROWS
from pfc.console.signers import Signers
from pfc.format.jsontext import dumps_exact
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.text import spelled_out


class Approvals:
    def __init__(self, desk: ApprovalDesk, signers: Signers) -> None:
        self._desk, self._signers = desk, signers

    def count(self) -> int:
        return len(self._desk.pending())

    def waiting(self, query: models.RequestQuery, names: dict[str, list[str]]) -> models.Requests:
        requests, end = self._desk.pending(approved=True), query.skip + PAGE_ROWS
        waiting = [each for each in requests if each.needs]
        approved = [each for each in reversed(requests) if not each.needs]
        return models.Requests(
            rows=[self._offered(each, names) for each in waiting[query.skip : end]],
            waiting=len(waiting),
            next=end if end < len(waiting) else None,
            approved=[self._offered(each, names) for each in approved[:PAGE_ROWS]],
        )

    def approve(self, signing: models.Signing) -> models.Approved:
        # The console shows no denial, so it cannot overrule one.
        request = self._desk.approve(signing.id, self._key(signing), reason=signing.reason, denial_seen="")
        return models.Approved(
            message=progress(request), approval_token=self._desk.approval_token(signing.id)
        )

    def deny(self, signing: models.Signing) -> models.Done:
        key = self._signers.key(self._deniers(self._desk.request(signing.id)), signing)
        self._desk.deny(signing.id, key, reason=signing.reason)
        return models.Done(message="Denied. The call will not run.")

    def _key(self, signing: models.Signing) -> Signer:
        return self._signers.key(who_may_answer(self._desk.request(signing.id)), signing)

    def _deniers(self, request: PendingRequest) -> tuple[str, ...]:
        approvers = who_may_answer(request)
        return approvers if self._signers.offered(approvers) else (GOVERNANCE,)

    def _offered(self, request: PendingRequest, names: dict[str, list[str]]) -> models.Request:
        return models.Request(
            **dict(shown(request, names)),
            signers=self._signers.offered(who_may_answer(request)),
            deniers=self._signers.offered(self._deniers(request)),
        )


def shown(request: PendingRequest, names: dict[str, list[str]]) -> models.ShownRequest:
    return models.ShownRequest(
        request_id=request.request_id,
        token_id=request.token_id,
        names=names.get(request.token_id, []),
        tool=spelled_out(request.tool),
        requested_at=request.requested_at,
        arguments=_arguments(request.arguments) if request.has_arguments else None,
        is_private=request.under_private_policy,
        needs=list(request.needs),
        approved_by=list(request.approved_by),
        lacking=lacking(request) if request.needs else None,
        budgets=[f"{budget} ({left} left)" for budget, left in request.budgets.items()],
        warning=over_budget(request),
        called_for=None if request.subject is None else spelled_out(str(request.subject)),
    )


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
