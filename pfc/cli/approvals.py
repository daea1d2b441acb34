"""`pfc pending`, `pfc approve` and `pfc deny`."""

from collections.abc import Callable
from datetime import timedelta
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
from pfc.cli.page import CaFileOption, ServerOption, remote_desk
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
    server: ServerOption = None,
    signer: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="With --server, who you are.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="With --server, your SSH key.")] = None,
    ca_file: CaFileOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the calls that wait for approval, oldest first, with their exact arguments."""
    from pfc.approvals.desk import ApprovalDesk
    from pfc.format.jsontext import dumps_exact

    with (
        ApprovalDesk(open_home(home)) if server is None else remote_desk(server, signer, key, ca_file) as desk
    ):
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
    server: ServerOption = None,
    ca_file: CaFileOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign one request. The call that waits for it, or the same call sent again, then passes once."""
    from pfc.approvals.requests import progress
    from pfc.format.times import parse_duration

    lifetime, token = parse_duration(ttl), None
    if server is None:
        request, token = _approve_here(open_home(home), request_id, signer, key, lifetime, reason, yes)
    else:
        with remote_desk(server, signer, key, ca_file) as remote:
            request = remote.request(request_id)
            if request.needs:
                _show(request, warn)
                _confirm(request, yes)
                request = remote.answer(request, approves=True, ttl=lifetime, reason=reason).request
    request_id = request.request_id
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


def _approve_here(
    home: "Home", request_id: str, name: str | None, key: Path | None, ttl: timedelta, reason: str, yes: bool
) -> "tuple[PendingRequest, str | None]":
    from pfc.approvals.desk import ApprovalDesk, approving_key

    with ApprovalDesk(home) as desk:
        request = desk.request(request_id)
        request_id, seen = request.request_id, request.denial.id if request.denial else ""
        if request.needs:
            _show(request, warn)
            person, approver = _person(home, request, name, key, yes), None
            if person is None:  # A person is asked as they sign.
                approver = approving_key(home, request, name, key)
                _confirm(request, yes)
            request = desk.approve(
                request_id, approver, ttl=ttl, reason=reason, denial_seen=seen, person=person
            )
        return request, desk.approval_token(request_id)


def _confirm(request: "PendingRequest", yes: bool) -> None:
    confirm(
        "Overrule the denial, and approve this call?" if request.denial else "Approve this call?", yes=yes
    )


def deny(
    request_id: RequestArgument,
    ttl: Annotated[
        str, typer.Option(metavar="DURATION", help="How long the same call is refused without asking again.")
    ] = "15m",
    reason: ReasonOption = "",
    signer: AsOption = None,
    key: PersonKeyOption = None,
    server: ServerOption = None,
    ca_file: CaFileOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Close a request, and withdraw any approval of it."""
    from pfc.approvals.desk import ApprovalDesk, denying_key
    from pfc.format.times import parse_duration

    lifetime, checkpoint = parse_duration(ttl), None
    if server is None:
        with ApprovalDesk(folder := open_home(home)) as desk:
            request = desk.request(request_id)
            person = _person(folder, request, signer, key, yes=True)
            approver = None if person else denying_key(folder, request, signer, key)
            desk.deny(request.request_id, approver, ttl=lifetime, reason=reason, person=person)
    else:
        with remote_desk(server, signer, key, ca_file) as remote:
            request = remote.request(request_id)
            checkpoint = remote.answer(request, approves=False, ttl=lifetime, reason=reason).checkpoint
    if as_json:
        emit_json(
            {"requestId": request.request_id, "denied": True} | ({"checkpoint": checkpoint} if server else {})
        )
        return
    say(f"Denied {request.request_id}.", "green")
    if checkpoint:
        warn(
            "The server signed this checkpoint. Keep it, to show if the denial is ever dropped from the ledger:"
        )
        for line in checkpoint.splitlines():
            say(line)


def _person(
    home: "Home", request: "PendingRequest", name: str | None, key: Path | None, yes: bool
) -> "Person | None":
    from pfc.approvals.desk import answers_as_person

    return (
        person_at_hand(home, name, key, yes=yes)
        if name and answers_as_person(home, request, name, key)
        else None
    )


def _show(request: "PendingRequest", write: Callable[[str], None]) -> None:
    from pfc.approvals.requests import lacking, over_budget

    write(f"{request.request_id}: {request.tool}")
    write(f"  asked     {request.requested_at}, under {request.token_id}")
    if request.subject is not None:
        write(f"  for       {request.subject}")
    if not request.has_arguments:
        write("  arguments not in the payload file, so this cannot be approved")
    else:
        label = "argument " if isinstance(request.arguments, dict) and request.arguments else "arguments"
        for line in request.argument_lines():
            write(f"  {label} {line}")
    for need in request.needs:
        write(f"  rule      {need}")
    for budget, left in request.budgets.items():
        write(f"  budget    {budget} ({left} left)")
    if request.approved_by:
        write(f"  signed by {', '.join(request.approved_by)}")
    write(f"  status    {lacking(request) if request.needs else 'approved, and not yet run'}")
    if request.denial:
        write(f"  warning   This request was {request.denial}.")
    elif request.denied_at >= 0:
        write(f"  warning   The same call was denied before, at entry {request.denied_at}.")
    if warning := over_budget(request):
        write(f"  warning   {warning}")
