"""A call or an approver's answer as one row of a log, and the filters that `pfc log` and the console share."""

import re
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pfc.errors import InputError
from pfc.format.acts import Answer
from pfc.format.canonical import JsonObject
from pfc.format.consents import Signatory
from pfc.format.entries import Entry
from pfc.format.envelopes import NOT_RUN
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.format.subjects import OAuthSubject
from pfc.format.text import quoted
from pfc.format.times import format_time, nanoseconds, parse_duration, parse_time
from pfc.verify.rules.consent import answerer
from pfc.verify.state import LedgerState

ANSWERS = ("approved", "denied")
_NOT_ALLOWED = ("refused", *ANSWERS)
# Capitals lose what these marks tell apart: the dot of a Turkish i, and the accent of a Greek vowel.
_LOST_IN_CAPITALS = re.compile("(?<=i)\u0307|(?<=[\u03b1-\u03c9])\u0301|(?<=[\u03b9\u03c5]\u0308)\u0301")


class Authority(NamedTuple):
    """A token and all that is above it, nearest first."""

    # The tokens, and then the root.
    grant_ids: tuple[str, ...]
    # Their holders, or their sub-agents.
    agents: tuple[str, ...]
    subagent: str | None = None
    # Whom the token is for.
    subject: OAuthSubject | None = None


class Answered(NamedTuple):
    id: str
    by: Signatory
    reason: str


class Row(NamedTuple):
    """A call has the approvals that it used as its `answers`. An answer has itself, and its request's receipt."""

    sequence_number: int
    time: str
    receipt_id: str
    authority: Authority
    granted_by: Signatory | None
    target: str
    action: str
    outcome: str
    codes: tuple[str, ...]
    answers: tuple[Answered, ...]
    # By the name of each part that has one: the payload, a later leg's input, the result.
    hashes: dict[str, str]
    is_erased: bool
    # Who had signed in, by the gateway's word.
    subject: OAuthSubject | None = None

    @property
    def token_id(self) -> str:
        return self.authority.grant_ids[0]

    @property
    def is_answer(self) -> bool:
        return self.outcome in ANSWERS

    def to_json(self) -> JsonObject:
        shared = {
            "sequenceNumber": self.sequence_number,
            "time": self.time,
            "receiptId": self.receipt_id,
            "tokenId": self.token_id,
            "agents": self.authority.agents,
            "target": self.target,
            "action": self.action,
            "outcome": self.outcome,
            "grantedBy": self.granted_by and self.granted_by.to_json(),
            **({"erased": True} if self.is_erased else {}),
            **({} if self.subject is None else {"subject": self.subject.to_json()}),
        }
        if self.is_answer:
            (answer,) = self.answers
            return shared | {"answerId": answer.id, "by": answer.by.to_json(), "reason": answer.reason}
        return shared | {
            "status": "BLOCKED" if self.outcome == "refused" else "PRE_EFFECT",
            "codes": self.codes,
            "approvedBy": [each.by.to_json() for each in self.answers],
        }


@dataclass(frozen=True)
class RowFilter:
    """`grant_ids` are roots or tokens, or the starts of their ids."""

    since: int | None = None
    until: int | None = None
    agent: str | None = None
    tool: str | None = None
    outcome: str | None = None
    grant_ids: tuple[str, ...] = ()
    person: str | None = None
    approver: str | None = None
    reason: str | None = None
    subject: str | None = None
    # Whether to list approvals and denials in place of calls.
    answers: bool = False

    def admits(self, row: Row) -> bool:
        outcomes = (None, row.outcome) if row.outcome in _NOT_ALLOWED else (None, row.outcome, "allowed")
        return (
            row.is_answer == self.answers
            and (self.since is None or parse_time(row.time) >= self.since)
            and (self.until is None or parse_time(row.time) < self.until)
            and self.agent in (None, *row.authority.agents)
            and self.tool in (None, row.target, row.target.partition(":")[2])
            and self.outcome in outcomes
            and (
                not self.grant_ids or any(each.startswith(self.grant_ids) for each in row.authority.grant_ids)
            )
            and (self.person is None or _is_among(self.person, _people(row)))
            and self.subject in (None, row.subject and row.subject.id)
            and (self.approver is None or _is_among(self.approver, [each.by.name for each in row.answers]))
            and (self.reason is None or _gives_reason(row, self.reason))
        )


def _people(row: Row) -> list[str]:
    answered = [row.answers[0].by] if row.is_answer else []
    signed = [each.name for each in (row.granted_by, *answered) if each is not None]
    return signed if row.subject is None else [*signed, row.subject.id]


def _is_among(name: str, names: Sequence[str]) -> bool:
    """A root with no person's consent says `human:alice` where one with it says `alice`."""
    return folded(name).removeprefix("human:") in (folded(each).removeprefix("human:") for each in names)


def _gives_reason(row: Row, words: str) -> bool:
    reasons = (*row.codes, *(each.reason for each in row.answers))
    return any(folded(words).replace("_", " ") in folded(each).replace("_", " ") for each in reasons)


def folded(text: str) -> str:
    """The form in which a search compares texts: in any case, and however an accent was typed."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFD", text).casefold().replace("\u0131", "i")
    return unicodedata.normalize("NFC", _LOST_IN_CAPITALS.sub("", apart))


def instant(text: str | None) -> int | None:
    """A date, a time, or a while ago, as a person types it."""
    if not text:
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


def ending(succeeded: bool, result_hash: str) -> str:
    """The outcome of a call that has this result."""
    return "success" if succeeded else "not-run" if result_hash == NOT_RUN.hash else "failure"


def answer_row(
    entry: Entry,
    answer: Answer,
    by: Signatory,
    is_erased: bool,
    authority: Authority,
    granted_by: Signatory | None,
) -> Row:
    action, target, payload_hash = answer.request
    return Row(
        entry.sequence,
        format_time(entry.recorded_at),
        answer.request_id,
        authority,
        granted_by,
        target,
        action,
        "approved" if answer.approves else "denied",
        (),
        (Answered(answer.id, by, answer.reason),),
        {"payload": payload_hash},
        is_erased,
        authority.subject,
    )


def rows_of(state: LedgerState, entries: Iterable[Entry]) -> Iterator[Row]:
    """The rows of those entries that have one, for a reader that has the ledger's state."""
    authorities: dict[str, tuple[Authority, Signatory | None]] = {}
    for entry in entries:
        if not isinstance(fact := entry.fact, Boundary | Answer):
            continue
        if fact.token_id not in authorities:
            authorities[fact.token_id] = _authority(state, fact.token_id)
        if isinstance(fact, Answer):
            is_erased = state.erasures.covers(fact.request_id)
            yield answer_row(entry, fact, answerer(state, fact), is_erased, *authorities[fact.token_id])
        else:
            yield _call_row(state, entry.sequence, fact, *authorities[fact.token_id])


def row_of_receipt(state: LedgerState, artifact_id: str) -> Row | None:
    """The row of a call, by its id or its result's."""
    result = state.artifacts.find(artifact_id, Result)
    call = state.artifacts.get(artifact_id if result is None else result.boundary_id)
    return None if call is None else next(rows_of(state, [state.entries.load(call.position)]), None)


def _authority(state: LedgerState, token_id: str) -> tuple[Authority, Signatory | None]:
    if (token := state.artifacts.find(token_id, Token)) is None:
        return Authority((token_id,), ()), None
    path, root = state.artifacts.path(token), state.artifacts.find(token.root_id, Root)
    authority = Authority(
        (*(each.id for each in path), path[-1].root_id),
        (*(each.extensions.subagent or each.grantee for each in path), path[-1].issuer),
        token.extensions.subagent,
        token.extensions.subject,
    )
    return authority, None if root is None else root.grantor


def _call_row(
    state: LedgerState, position: int, call: Boundary, authority: Authority, granted_by: Signatory | None
) -> Row:
    hashes, terms = {"payload": call.payload_hash}, call.extensions
    if terms.continues is not None:
        hashes["input"] = terms.continues.input_hash
    outcome = "refused" if not call.allowed else "replayed" if terms.retry_of else "unknown"
    stored = state.artifacts.result_of(call.id) if call.allowed else None
    if stored is not None and isinstance(result := stored.artifact, Result):
        outcome, hashes["result"] = ending(result.succeeded, result.result_hash), result.result_hash
    approvals = [state.approvals.at(at) for at in map(state.approvals.position, terms.approvals) if at]
    return Row(
        position,
        format_time(call.issued_at),
        call.id,
        authority._replace(agents=authority.agents or (call.agent,)),
        granted_by,
        call.target,
        call.action,
        outcome,
        call.recorded_codes,
        tuple(Answered(each.id, answerer(state, each), each.reason) for each in approvals),
        hashes,
        state.erasures.covers(call.id),
        terms.subject,
    )
