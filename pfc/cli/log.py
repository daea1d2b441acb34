"""`pfc log`."""

from collections.abc import Iterable
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, open_home, warn
from pfc.cli.handed_over import LedgerOption, PayloadsOption, TrustOption, replayed
from pfc.cli.ledger import current_file
from pfc.cli.verify import ArtifactsOption, KeysOption
from pfc.errors import InputError

if TYPE_CHECKING:
    from pfc.audit.rows import Row

_WHEN = "A date or time (UTC unless it has an offset), or a while ago such as 2h."


class Outcome(StrEnum):
    ALLOWED = "allowed"
    REFUSED = "refused"
    SUCCESS = "success"
    FAILURE = "failure"
    NOT_RUN = "not-run"
    UNKNOWN = "unknown"
    REPLAYED = "replayed"
    APPROVED = "approved"
    DENIED = "denied"


def log(
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=f"From this time on. {_WHEN}")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Before this time.")] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Calls under a token of this agent.")
    ] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="TOOL or CONNECTOR:TOOL.")] = None,
    outcome: Annotated[
        Outcome | None,
        typer.Option(case_sensitive=False, metavar="HOW", help=f"Those that ended so: {', '.join(Outcome)}."),
    ] = None,
    grant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Calls under this name, token or root, or delegated from it."),
    ] = None,
    person: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Calls that this person granted, or whose agent called."),
    ] = None,
    subject: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Calls by whoever signed in with exactly this OAuth subject."),
    ] = None,
    approver: Annotated[
        str | None, typer.Option(metavar="NAME", help="Calls that this person approved.")
    ] = None,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Part of a refusal's code, or of an approver's reason.")
    ] = None,
    contains: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Calls whose arguments or result hold this, in any case."),
    ] = None,
    approvals: Annotated[
        bool, typer.Option("--approvals", help="List approvals and denials in place of calls.")
    ] = False,
    arguments: Annotated[
        bool, typer.Option("--arguments", help="Also show each call's arguments and result.")
    ] = False,
    last: Annotated[
        int | None, typer.Option("--last", "-n", min=0, metavar="N", help="Only the newest N.")
    ] = None,
    ledger: LedgerOption = None,
    payloads: PayloadsOption = None,
    trust: TrustOption = None,
    artifacts: ArtifactsOption = None,
    keys: KeysOption = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV in which no cell can become a formula.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List the decisions so far, newest last. This shows what was recorded; `pfc verify` checks it."""
    from pfc.audit.contents import no_copies, payload_copies
    from pfc.audit.decision_log import logged, newest, newest_decisions
    from pfc.audit.rows import ANSWERS, RowFilter, instant
    from pfc.audit.search import Search
    from pfc.cli.log_output import Output

    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")
    path = ledger or current_file(home)
    if ledger is None and not path.exists():
        raise InputError(
            f"There is no ledger in {path.parent}. Run `pfc init`, or name the home with --home."
        )
    if ledger is None and payloads is None and path.with_name("payloads.jsonl").exists():
        payloads = path.with_name("payloads.jsonl")
    answers = approvals or outcome in ANSWERS
    wanted = RowFilter(
        since=instant(since),
        until=instant(until),
        agent=agent,
        tool=tool,
        outcome=outcome,
        grant_ids=() if grant is None else _grant_ids(grant, home),
        person=person,
        approver=approver,
        reason=reason,
        subject=subject,
        answers=answers,
    )
    reads_contents = arguments or contains is not None
    with ExitStack() as opened:
        rows: Iterable[Row]
        given = None
        if trust or artifacts or keys or (ledger and _is_bundle(ledger)):
            given = opened.enter_context(
                replayed(path, trust, payloads=payloads, artifacts=artifacts, keys=keys)
            )
            rows, copies = given.rows(), given.copies
        else:
            if last is None or contains is not None:
                rows = logged(path, with_results=reads_contents)
            else:
                rows = newest_decisions(path, wanted, last, with_results=reads_contents)
            copies = (
                opened.enter_context(payload_copies(payloads)) if payloads and reads_contents else no_copies
            )
        rows = filter(wanted.admits, rows)
        if search := None if contains is None else Search(contains, copies):
            rows = filter(search.admits, rows)
        output = Output(answers, copies if arguments else None, given.breaks_a_rule if given else None)
        show = output.as_json if as_json else output.as_csv if as_csv else output.as_text
        show(rows if last is None else newest(rows, last))
        if search and (shortfall := search.shortfall()):
            warn(shortfall)
        if ledger and reads_contents and copies is no_copies:
            warn("A ledger holds only the hashes of arguments and results. Name their file with --payloads.")
        if ledger and given is None:
            warn(f"Not verified: this is what {ledger} says. Add --trust FILE, or run `pfc verify`.")


def _is_bundle(path: Path) -> bool:
    from pfc.audit.files import Evidence

    return Evidence(path).is_bundle


def _grant_ids(grant: str, home: Path | None) -> tuple[str, ...]:
    from pfc.grants.listing import grant_ids

    return grant_ids(open_home(home), grant)
