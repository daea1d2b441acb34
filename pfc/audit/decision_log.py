"""The decisions in a ledger as plain rows. This reads what the gateway wrote; it verifies nothing."""

import mmap
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import orjson

from pfc.audit.shards import check_length, split
from pfc.audit.sources import seekable_input, size_of
from pfc.errors import InputError
from pfc.format.acts import Answer, Genesis, KeyRegistration
from pfc.format.canonical import JsonObject
from pfc.format.consents import SELF_ASSERTED, Consented, Signatory
from pfc.format.entries import read_line
from pfc.format.envelopes import NOT_RUN
from pfc.format.grants import Root
from pfc.format.jsontext import JsonError, parse
from pfc.format.times import parse_time
from pfc.inputs import lines_backwards
from pfc.limits import MAX_LEDGER_LINE_BYTES

_FIRST_REACH_BYTES = 16 * 1024


class Row(NamedTuple):
    """`agents` are the holders of the call's token and of those above it, nearest first, or their sub-agents."""

    sequence_number: int
    time: str
    receipt_id: str
    token_id: str
    agents: tuple[str, ...]
    target: str
    action: str
    outcome: str
    codes: tuple[str, ...]
    granted_by: Signatory | None
    approved_by: tuple[Signatory, ...]
    subagent: str | None

    def to_json(self) -> JsonObject:
        return {
            "sequenceNumber": self.sequence_number,
            "time": self.time,
            "receiptId": self.receipt_id,
            "tokenId": self.token_id,
            "agents": self.agents,
            "target": self.target,
            "action": self.action,
            "status": "BLOCKED" if self.outcome == "refused" else "PRE_EFFECT",
            "outcome": self.outcome,
            "codes": self.codes,
            "grantedBy": self.granted_by and self.granted_by.to_json(),
            "approvedBy": [each.to_json() for each in self.approved_by],
        }


@dataclass(frozen=True)
class RowFilter:
    since: int | None = None
    until: int | None = None
    agent: str | None = None
    tool: str | None = None
    outcome: str | None = None

    def admits(self, row: Row) -> bool:
        outcomes = (None, row.outcome) if row.outcome == "refused" else (None, row.outcome, "allowed")
        return (
            (self.since is None or parse_time(row.time) >= self.since)
            and (self.until is None or parse_time(row.time) < self.until)
            and self.agent in (None, *row.agents)
            and self.tool in (None, row.target, row.target.partition(":")[2])
            and self.outcome in outcomes
        )


@dataclass
class _Context:
    """What a row needs from other lines: how calls ended, who holds each token, and who signed what."""

    unsuccessful: dict[str, str] = field(default_factory=dict)
    holders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    subagents: dict[str, str] = field(default_factory=dict)
    # By the id of a root or an approval.
    signatories: dict[str, Signatory] = field(default_factory=dict)
    key_owners: dict[str, str] = field(default_factory=dict)
    complete: bool = False


def decisions(path: Path) -> Iterator[Row]:
    """Oldest first. The file is read twice, so that only the calls that did not succeed are remembered."""
    with seekable_input(path) as file:
        size, context = size_of(file), _Context()
        # The first reading also makes each row, so that a damaged file is refused before any is shown.
        for _ in _rows(file, path, size, context):
            pass
        context.complete = True
        yield from _rows(file, path, size, context)


def newest_decisions(path: Path, wanted: RowFilter, count: int) -> Iterable[Row]:
    """The last `count` that are wanted, oldest first. The file is read from its end, as far back as that takes."""
    count = min(count, sys.maxsize)
    # Whatever is odd, the reading of the whole file below either copes with or names.
    with suppress(InputError, KeyError, TypeError, ValueError, AttributeError):
        if path.is_file() and (rows := _near_the_end(path, wanted, count)) is not None:
            return rows
    return deque(filter(wanted.admits, decisions(path)), maxlen=count)


def _near_the_end(path: Path, wanted: RowFilter, count: int) -> Iterable[Row] | None:
    with seekable_input(path) as file:
        size, reach = size_of(file), _FIRST_REACH_BYTES
        first = check_length(file.readline(MAX_LEDGER_LINE_BYTES + 1))
        while reach < size // 2 and isinstance(read_line(first).fact, Genesis):
            start = next(offset for offset, _ in lines_backwards(file) if offset <= size - reach)
            context = _looking_back(file, start)
            deque(_rows(file, path, size, context, start), maxlen=0)
            context.complete = True
            rows = deque(filter(wanted.admits, _rows(file, path, size, context, start)), maxlen=count)
            if len(rows) == count:
                return rows
            reach *= 8
    return None


class _Recalled(dict[str, Any]):
    """Has `recall` fill in an id that it is asked for and lacks."""

    def __init__(self, recall: Callable[[str], None]) -> None:
        self._recall = recall

    def get(self, ref_id: Any, default: Any = None, /) -> Any:
        if ref_id and ref_id not in self:
            self[ref_id] = None  # So that a loop of parents ends.
            self._recall(ref_id)
        return super().get(ref_id) or default


def _looking_back(file: BinaryIO, end: int) -> _Context:
    """A context that searches the file before `end` for each grant, approval or key that it has not met."""

    def recall(ref_id: str) -> None:
        line = _line_that_introduces(ref_id, file, end)
        entry = parse(line)
        if entry["payload"].get("artifactType") == "DelegationToken":
            _note(entry["payload"], context)
        else:
            _note_signer(entry, line, context)

    context = _Context(holders=_Recalled(recall), signatories=_Recalled(recall), key_owners=_Recalled(recall))
    return context


def _line_that_introduces(ref_id: str, file: BinaryIO, end: int) -> bytes:
    with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as text:
        while (hit := text.rfind(b'"refId":' + orjson.dumps(ref_id), 0, end)) >= 0:
            text.seek(end := text.rfind(b"\n", 0, hit) + 1)
            if parse(line := text.readline())["kind"] not in ("REVOCATION", "KEY_REVOKED"):
                return line
    raise KeyError(ref_id)


def _rows(file: BinaryIO, path: Path, size: int, context: _Context, start: int = 0) -> Iterator[Row]:
    file.seek(start)
    started = False
    for shard in split(file, limit=size):
        for number, offset, line in shard.lines():
            try:
                check_length(line)
                entry = parse(line)
                kind, started = entry["kind"], True
                if kind != "ARTIFACT_PUT" or entry["payload"]["artifactType"] == "HumanAuthReceipt":
                    _note_signer(entry, line, context)
                    continue
                if not context.complete:
                    _note(entry["payload"], context)
                if entry["payload"]["artifactType"] == "BoundaryReceipt":
                    yield _row(entry, entry["payload"], context)
            except InputError as error:
                raise type(error)(f"Cannot read {path}: line {number}: {error}.") from error
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
                if not started:
                    raise InputError(f"{path} is not a ledger, which has one JSON entry a line.") from error
                if isinstance(error, JsonError) and b"\n" not in shard.data[offset - shard.offset :]:
                    return  # A write that is under way, or that a crash cut short.
                message = f"Line {number} of {path} is not a whole entry. `pfc verify` says what is wrong."
                raise InputError(message) from error
    if not started:
        raise InputError(f"{path} is empty.")


def _note_signer(entry: JsonObject, line: bytes, context: _Context) -> None:
    if entry["kind"] == "GENESIS" and "payload" not in entry:
        raise InputError(
            "this is a reference ledger, which holds only hashes and so has no decisions to list"
        )
    match fact := read_line(line).fact:  # Refuses a kind or format from a newer pfc.
        case Root():
            context.signatories[fact.id] = fact.grantor
        case Genesis() | KeyRegistration():
            context.key_owners[fact.key.id] = fact.key.owner
        case Answer(consented=Consented() as consented):
            context.signatories[fact.id] = consented.signatory
        case Answer():
            key_id = fact.seal.key_id
            context.signatories[fact.id] = Signatory(
                context.key_owners.get(key_id, ""), SELF_ASSERTED, key_id
            )


def _note(artifact: JsonObject, context: _Context) -> None:
    unsuccessful, holders = context.unsuccessful, context.holders
    extensions = artifact.get("extensions", {})
    match artifact["artifactType"]:
        case "BoundaryReceipt" if artifact["status"] == "PRE_EFFECT":
            unsuccessful[artifact["receiptId"]] = "replayed" if "retryOf" in extensions else "unknown"
        case "ExecutionResultReceipt" if artifact["outcome"] == "SUCCESS":
            unsuccessful.pop(artifact["boundaryReceiptId"], None)
        case "ExecutionResultReceipt":
            has_run = artifact["resultHash"] != NOT_RUN.hash
            unsuccessful[artifact["boundaryReceiptId"]] = "failure" if has_run else "not-run"
        case "DelegationToken":
            above = holders.get(extensions.get("parent", {}).get("tokenId"), (artifact["issuer"]["agentId"],))
            holder = artifact["delegatee"]["agentId"]
            if "subagent" in extensions:
                holder = context.subagents[artifact["tokenId"]] = _texts([extensions["subagent"]])[0]
            holders[artifact["tokenId"]] = _texts([holder, *above])


def _row(entry: JsonObject, call: JsonObject, context: _Context) -> Row:
    receipt_id, token_id, target, action, time = _texts(
        [
            call["receiptId"],
            call["delegation"]["tokenId"],
            call["requestedTarget"],
            call["requestedAction"],
            call["issuedAt"],
        ]
    )
    parse_time(time)
    approvals = map(context.signatories.get, call.get("extensions", {}).get("approvals", ()))
    return Row(
        int(entry["sequenceNumber"]),
        time,
        receipt_id,
        token_id,
        context.holders.get(token_id) or _texts([call["executingAgent"]]),
        target,
        action,
        context.unsuccessful.get(receipt_id, "success") if call["status"] == "PRE_EFFECT" else "refused",
        _texts(call["verification"]["errors"]),
        context.signatories.get(call["root"]["receiptId"]),
        tuple(filter(None, approvals)),
        context.subagents.get(token_id),
    )


def _texts(values: list[Any]) -> tuple[str, ...]:
    if not all(isinstance(value, str) for value in values):
        raise TypeError("not text")
    return tuple(values)
