"""`pfc pending`, `pfc approve` and `pfc deny`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import (
    HomeOption,
    JsonOption,
    KeyOption,
    ReasonOption,
    YesOption,
    confirm,
    emit_json,
    open_home,
    say,
    warn,
)
from pfc.errors import InputError
from pfc.format.text import quoted

if TYPE_CHECKING:
    from pfc.approvals.in_ledger import PendingRequest
    from pfc.home import Home
    from pfc.signing.keys import SigningKey

RequestArgument = Annotated[str, typer.Argument(metavar="REQUEST_ID", help="From `pfc pending`.")]
AsOption = Annotated[
    str | None,
    typer.Option("--as", metavar="OWNER", help="Whose key in the home folder signs, if several could."),
]


def pending(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the calls that wait for approval, oldest first, with their exact arguments."""
    from pfc.approvals.desk import ApprovalDesk
    from pfc.format.jsontext import dumps_exact

    with ApprovalDesk(open_home(home)) as desk:
        requests = desk.pending()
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
    key: KeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign one request. The same call, sent again, then passes once."""
    from pfc.approvals.desk import ApprovalDesk
    from pfc.format.times import parse_duration

    folder, lifetime = open_home(home), parse_duration(ttl)
    with ApprovalDesk(folder) as desk:
        request = desk.request(request_id)
        if request.needs:
            _show(request, warn)
            approver = _key_of(folder, request.approvers, signer, key)
            confirm("Approve this call?", yes=yes)
            request = desk.approve(request_id, approver, ttl=lifetime, reason=reason)
        token = desk.approval_token(request_id)
    if as_json:
        answer = {"requestId": request_id, "approvedBy": request.approved_by, "needs": request.needs}
        emit_json(answer | ({"approvalToken": token} if token else {}))
    elif request.needs:
        say(f"Signed by {', '.join(request.approved_by)}. Still open: {'; '.join(request.needs)}.", "yellow")
    else:
        say("Approved. The same call, sent again, passes once.", "green")


def deny(
    request_id: RequestArgument,
    ttl: Annotated[
        str, typer.Option(metavar="DURATION", help="How long the same call is refused without asking again.")
    ] = "15m",
    reason: ReasonOption = "",
    signer: AsOption = None,
    key: KeyOption = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Close a request, and void any approval of it."""
    from pfc.approvals.desk import ApprovalDesk
    from pfc.format.times import parse_duration

    folder, lifetime = open_home(home), parse_duration(ttl)
    with ApprovalDesk(folder) as desk:
        request = desk.request(request_id)
        # Any approver may deny, so the first whose key is here will do.
        owners = [
            name for name in (*request.approvers, *request.approved_by) if folder.key_path(name).exists()
        ]
        desk.deny(request_id, _key_of(folder, owners[:1], signer, key), ttl=lifetime, reason=reason)
    if as_json:
        emit_json({"requestId": request_id, "denied": True})
    else:
        say(f"Denied {request_id}.", "green")


def _key_of(folder: "Home", approvers: Sequence[str], signer: str | None, key: Path | None) -> "SigningKey":
    if signer is not None or key is not None:
        return folder.key(signer or "", key)
    here = [name for name in approvers if folder.key_path(name).exists()]
    if len(here) > 1:
        raise InputError(f"Say who signs, with --as: {', '.join(map(quoted, here))}.")
    if not here:
        raise InputError(
            "The key of no approver who could still sign is in the home folder. Name one with --key."
        )
    return folder.key(here[0])


def _show(request: "PendingRequest", write: Callable[[str], None]) -> None:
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
    if request.approved_by:
        write(f"  signed by {', '.join(request.approved_by)}")
