"""The rows of `pfc log` as text, JSON and CSV."""

import csv
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pfc.audit.contents import Content, Copies, contents_json, contents_of
from pfc.audit.rows import Row
from pfc.cli.common import say, warn
from pfc.format.envelopes import PART_NAMES
from pfc.format.jsontext import dumps_exact
from pfc.format.scope import tool_of
from pfc.format.text import printable, quoted

_COLOURS = {"refused": "red", "denied": "red", "failure": "yellow", "unknown": "yellow"}
_FIRST_COLUMNS = ("sequenceNumber", "time", "outcome", "target", "action")
_CALL_COLUMNS = (*_FIRST_COLUMNS, "codes", "agents", "receiptId", "tokenId", "grantedBy", "approvedBy")
_SUBJECT_COLUMNS = ("subject", "subjectIssuer")
_ANSWER_COLUMNS = (*_FIRST_COLUMNS, "by", "reason", "receiptId", "tokenId", "answerId", "grantedBy")
_FORMULA_STARTS = "=+-@\uff1d\uff0b\uff0d\uff20"


@dataclass(frozen=True)
class Output:
    """Arguments and results are shown if there are `copies`. Only a replay can say what `breaks_a_rule`."""

    of_answers: bool
    copies: Copies | None
    breaks_a_rule: Callable[[Row], bool] | None

    def as_text(self, rows: Iterable[Row]) -> None:
        row = None
        for row in rows:
            words = [row.time, f"{row.outcome:<8}", row.receipt_id, tool_of(row.action, row.target)]
            if is_violation := self._is_violation(row):
                words.append("VIOLATION")
            say("  ".join([*words, *_particulars(row)]), "red" if is_violation else _COLOURS.get(row.outcome))
            for content in self._contents(row):
                say(f"    {content.name}: {content}")
        if row is None:
            warn(f"No {'approvals or denials' if self.of_answers else 'decisions'} to show.")

    def as_json(self, rows: Iterable[Row]) -> None:
        opening = "["
        for row in rows:
            document = row.to_json() | contents_json(self._contents(row))
            if self._is_violation(row):
                document["violation"] = True
            sys.stdout.write(f"{opening}\n  {dumps_exact(document).decode()}")
            opening = ","
        sys.stdout.write("[]\n" if opening == "[" else "\n]\n")

    def as_csv(self, rows: Iterable[Row]) -> None:
        columns = [
            *(_ANSWER_COLUMNS if self.of_answers else _CALL_COLUMNS + _SUBJECT_COLUMNS),
            *(["violation"] if self.breaks_a_rule else []),
            *(PART_NAMES.values() if self.copies else []),
        ]
        writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
        writer.writerow(columns)
        for row in rows:
            signers = "; ".join(str(each.by) for each in row.answers)
            cells = row.to_json() | {
                "grantedBy": str(row.granted_by or ""),
                "approvedBy": signers,
                "by": signers,
            }
            cells |= {content.name: str(content) for content in self._contents(row)}
            if row.subject is not None:
                cells |= {"subject": row.subject.id, "subjectIssuer": row.subject.issuer}
            cells["violation"] = "yes" if self._is_violation(row) else ""
            writer.writerow(inert_cell(cells.get(column, "")) for column in columns)

    def _contents(self, row: Row) -> list[Content]:
        return [] if self.copies is None else list(contents_of(row, self.copies))

    def _is_violation(self, row: Row) -> bool:
        return self.breaks_a_rule is not None and self.breaks_a_rule(row)


def _particulars(row: Row) -> list[str]:
    if row.is_answer:
        (answer,) = row.answers
        return [f"by {answer.by.brief}", *([quoted(answer.reason, 1000)] if answer.reason else [])]
    words = [" ".join(row.codes)] if row.codes else []
    words += [f"for {row.subject}"] if row.subject else []
    words += [f"by the sub-agent {quoted(row.authority.subagent)}"] if row.authority.subagent else []
    words += [f"granted by {row.granted_by.brief}"] if row.granted_by else []
    words += [f"approved by {each.by.brief}" for each in row.answers]
    return words + ["arguments and result erased"] * row.is_erased


def inert_cell(value: object) -> str:
    """Spreadsheets run a cell that starts like a formula. Where they split on ';', so can text after one."""
    text = printable(" ".join(value) if isinstance(value, tuple) else str(value))
    pieces = text.split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(tuple(_FORMULA_STARTS)) else piece for piece in pieces
    )
