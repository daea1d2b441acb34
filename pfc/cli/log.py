"""`pfc log`."""

import csv
import json
import sys
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, say, warn
from pfc.cli.ledger import current_file
from pfc.errors import InputError
from pfc.format.text import printable, quoted
from pfc.format.times import nanoseconds, parse_duration, parse_time

if TYPE_CHECKING:
    from pfc.audit.decision_log import Row

_COLOURS = {"refused": "red", "failure": "yellow", "unknown": "yellow"}
_COLUMNS = (
    "sequenceNumber",
    "time",
    "outcome",
    "target",
    "action",
    "codes",
    "agents",
    "receiptId",
    "tokenId",
)
_WHEN = "A date or time (UTC unless it has an offset), or a while ago such as 2h."


class Outcome(StrEnum):
    ALLOWED = "allowed"
    REFUSED = "refused"
    SUCCESS = "success"
    FAILURE = "failure"
    NOT_RUN = "not-run"
    UNKNOWN = "unknown"
    REPLAYED = "replayed"


def log(
    since: Annotated[str | None, typer.Option(metavar="WHEN", help=f"From this time on. {_WHEN}")] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Before this time.")] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Calls under a token of this agent.")
    ] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="TOOL or CONNECTOR:TOOL.")] = None,
    outcome: Annotated[
        Outcome | None,
        typer.Option(case_sensitive=False, metavar="HOW", help=f"Calls that ended so: {', '.join(Outcome)}."),
    ] = None,
    last: Annotated[
        int | None, typer.Option("--last", "-n", min=0, metavar="N", help="Only the newest N.")
    ] = None,
    ledger: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another ledger than the home's.")
    ] = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV in which no cell can become a formula.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List the decisions so far, newest last. This shows what was recorded; `pfc verify` checks it."""
    from pfc.audit.decision_log import RowFilter, decisions, newest_decisions

    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")
    path = ledger or current_file(home)
    if ledger is None and not path.exists():
        raise InputError(
            f"There is no ledger in {path.parent}. Run `pfc init`, or name the home with --home."
        )
    wanted = RowFilter(_instant(since), _instant(until), agent, tool, outcome)
    rows: Iterable[Row] = filter(wanted.admits, decisions(path))
    if last is not None:
        rows = newest_decisions(path, wanted, last)
    (_print_json if as_json else _print_csv if as_csv else _print_text)(rows)


def _instant(text: str | None) -> int | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        return parse_time(moment.replace(tzinfo=moment.tzinfo or UTC).isoformat())
    except ValueError:
        try:
            return time.time_ns() - nanoseconds(parse_duration(text))
        except InputError:
            raise InputError(
                f"{quoted(text)} is not a time. Write it like 2026-03-01, 2026-03-01T09:30 or 2h."
            ) from None


def _print_text(rows: "Iterable[Row]") -> None:
    from pfc.format.scope import tool_of

    row = None
    for row in rows:
        tool = tool_of(row.action, row.target)
        words = [row.time, f"{row.outcome:<8}", row.receipt_id, tool, " ".join(row.codes)]
        words += [f"by the sub-agent {quoted(row.subagent)}"] if row.subagent else []
        words += [f"granted by {row.granted_by.brief}"] if row.granted_by else []
        words += [f"approved by {each.brief}" for each in row.approved_by]
        say("  ".join(filter(None, words)), _COLOURS.get(row.outcome))
    if row is None:
        warn("No decisions to show.")


def _print_json(rows: "Iterable[Row]") -> None:
    opening = "["
    for row in rows:
        sys.stdout.write(f"{opening}\n  {json.dumps(row.to_json())}")
        opening = ","
    sys.stdout.write("[]\n" if opening == "[" else "\n]\n")


def _print_csv(rows: "Iterable[Row]") -> None:
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow([*_COLUMNS, "grantedBy", "approvedBy"])
    for row in rows:
        fields = row.to_json()
        signers = row.granted_by or "", "; ".join(map(str, row.approved_by))
        writer.writerow(map(inert_cell, [*(fields[column] for column in _COLUMNS), *map(str, signers)]))


def inert_cell(value: object) -> str:
    """Spreadsheets run a cell that starts like a formula. Where they split on ';', so can text after one."""
    text = printable(" ".join(value) if isinstance(value, tuple) else str(value))
    pieces = text.split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(tuple(_FORMULA_STARTS)) else piece for piece in pieces
    )


_FORMULA_STARTS = "=+-@\uff1d\uff0b\uff0d\uff20"
