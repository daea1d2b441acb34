"""`pfc pending`, `pfc approve` and `pfc deny`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import (
    HomeOption,
    JsonOption,
    ReasonOption,
    YesOption,
    confirm,
    emit_json,
    open_home,
    say,
    warn,
)
from pfc.cli.people import PersonKeyOption, person_at_hand

if TYPE_CHECKING:
    from pfc.approvals.requests import PendingRequest
    from pfc.home import Home
    from pfc.signing.consents import Person

RequestArgument = Annotated[
    str, typer.Argument(metavar="REQUEST_ID", help="From `pfc pending`. Its first few characters will do.")
]
AsOption = Annotated[
    str | None,
    typer.Option("--as", metavar="NAME", help="The person who signs, or whose key in the home folder does."),
]


def pending(
    approved: Annotated[
        bool,
        typer.Option(
            "--approved", help="Also list approved calls that have not run. `pfc deny` withdraws one."
        ),
    ] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the calls that wait for approval, oldest first, with their exact arguments."""
    from pfc.approvals.desk import ApprovalDesk
    from pfc.format.jsontext import dumps_exact

    with ApprovalDesk(open_home(home)) as desk:
        requests = desk.pending(approved=approved)
    if as_json:  # Numbers keep every digit.
        typer.echo(dumps_exact([request.to_json() for request in requests]))
        return
    for request in requests:
        _show(request, say)
    if not requests:
        say("No call waits for approval.")


def approve(
    request_id: RequestArgument,
    ttl: Annotated[
        str, typer.Option(metavar="DURATION", help="How long the approval may wait for its call.")
    ] = "15m",
    reason: ReasonOption = "",
    signer: AsOption = None,
    key: PersonKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign one request. The call that waits for it, or the same call sent again, then passes once."""
    from pfc.approvals.desk import ApprovalDesk, approving_key
    from pfc.approvals.requests import progress
    from pfc.format.times import parse_duration

    folder, lifetime = open_home(home), parse_duration(ttl)
    with ApprovalDesk(folder) as desk:
        request = desk.request(request_id)
        request_id, denial = request.request_id, request.denial
        if request.needs:
            _show(request, warn)
            person = _person(folder, request, signer, key)
            approver = None if person else approving_key(folder, request, signer, key)
            confirm(
                "Overrule the denial, and approve this call?" if denial else "Approve this call?", yes=yes
            )
            request = desk.approve(
                request_id,
                approver,
                ttl=lifetime,
                reason=reason,
                denial_seen=denial.id if denial else "",
                person=person,
            )
        token = desk.approval_token(request_id)
    if as_json:
        answer: dict[str, object] = {
            "requestId": request_id,
            "approvedBy": request.approved_by,
            "needs": request.needs,
        }
        answer |= {"missing": request.missing, "exceeds": request.exceeds}
        emit_json(answer | ({"approvalToken": token} if token else {}))
    else:
        say(progress(request), "yellow" if request.needs or request.exceeds else "green")
        warn(f"Until the call has run, `pfc deny {request_id}` withdraws this.")


def deny(
    request_id: RequestArgument,
    ttl: Annotated[
        str, typer.Option(metavar="DURATION", help="How long the same call is refused without asking again.")
    ] = "15m",
    reason: ReasonOption = "",
    signer: AsOption = None,
    key: PersonKeyOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Close a request, and withdraw any approval of it."""
    from pfc.approvals.desk import ApprovalDesk, denying_key
    from pfc.format.times import parse_duration

    folder, lifetime = open_home(home), parse_duration(ttl)
    with ApprovalDesk(folder) as desk:
        request = desk.request(request_id)
        request_id, person = request.request_id, _person(folder, request, signer, key)
        approver = None if person else denying_key(folder, request, signer, key)
        desk.deny(request_id, approver, ttl=lifetime, reason=reason, person=person)
    if as_json:
        emit_json({"requestId": request_id, "denied": True})
    else:
        say(f"Denied {request_id}.", "green")


def _person(home: "Home", request: "PendingRequest", name: str | None, key: Path | None) -> "Person | None":
    from pfc.approvals.desk import answers_as_person

    return person_at_hand(home, name, key) if name and answers_as_person(home, request, name, key) else None


def _show(request: "PendingRequest", write: Callable[[str], None]) -> None:
    from pfc.approvals.requests import lacking, over_budget
    from pfc.format.jsontext import dumps_exact

    write(f"{request.request_id}: {request.tool}")
    write(f"  asked     {request.requested_at}, under {request.token_id}")
    if not request.has_arguments:
        write("  arguments not in the payload file, so this cannot be approved")
    elif isinstance(request.arguments, dict) and request.arguments:
        # ASCII JSON, in which no character can hide or pass for another.
        for name, value in request.arguments.items():
            write(f"  argument  {dumps_exact(name).decode()}: {dumps_exact(value).decode()}")
    else:
        write(f"  arguments {dumps_exact(request.arguments).decode()}")
    for need in request.needs:
        write(f"  rule      {need}")
    for budget, left in request.budgets.items():
        write(f"  budget    {budget} ({left} left)")
    if request.approved_by:
        write(f"  signed by {', '.join(request.approved_by)}")
    write(f"  status    {lacking(request) if request.needs else 'approved, and not yet run'}")
    if request.denial:
        write(f"  warning   This request was {request.denial}.")
    if warning := over_budget(request):
        write(f"  warning   {warning}")
