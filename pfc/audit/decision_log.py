"""A ledger file's calls and answers as rows. This reads what the gateway wrote; it verifies nothing."""

import mmap
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from pfc.audit.rows import Answered, Authority, Row, RowFilter, answer_row, ending
from pfc.audit.shards import check_length, split
from pfc.audit.sources import seekable_input, size_of
from pfc.errors import InputError
from pfc.format.acts import Answer, Erasure, Genesis, KeyRegistration
from pfc.format.canonical import JsonObject
from pfc.format.consents import SELF_ASSERTED, Signatory
from pfc.format.entries import read_line
from pfc.format.grants import Root
from pfc.format.jsontext import JsonError, parse
from pfc.format.subjects import OAuthSubject
from pfc.format.times import parse_time
from pfc.inputs import lines_backwards
from pfc.limits import MAX_LEDGER_LINE_BYTES

_FIRST_REACH_BYTES = 16 * 1024


@dataclass
class _Context:
    """What a row needs from other lines: how calls ended, what is above each token, and who signed what."""

    unsuccessful: dict[str, str] = field(default_factory=dict)
    # By the call's id. None if they are not wanted, since there is one for nearly every call.
    result_hashes: dict[str, str] | None = None
    authorities: dict[str, Authority] = field(default_factory=dict)
    grantors: dict[str, Signatory] = field(default_factory=dict)
    answers: dict[str, Answered] = field(default_factory=dict)
    key_owners: dict[str, str] = field(default_factory=dict)
    erased: set[str] = field(default_factory=set)
    complete: bool = False


def decisions(path: Path) -> Iterator[Row]:
    """The calls, oldest first."""
    return filter(RowFilter().admits, logged(path))


def logged(path: Path, *, with_results: bool = False) -> Iterator[Row]:
    """The calls and answers, oldest first. Only `with_results` does a row have its result's hash.

    The file is read twice, so that otherwise only the calls that did not succeed are remembered.
    """
    with seekable_input(path) as file:
        size, context = size_of(file), _Context(result_hashes={} if with_results else None)
        # The first reading also makes each row, so that a damaged file is refused before any is shown.
        for _ in _rows(file, path, size, context):
            pass
        context.complete = True
        yield from _rows(file, path, size, context)


def newest_decisions(
    path: Path, wanted: RowFilter, count: int, *, with_results: bool = False
) -> Iterable[Row]:
    """The last `count` that are wanted, oldest first. The file is read from its end, as far back as that takes."""
    # Whatever is odd, the reading of the whole file below either copes with or names.
    with suppress(InputError, KeyError, TypeError, ValueError, AttributeError):
        if path.is_file() and (rows := _near_the_end(path, wanted, count, with_results)) is not None:
            return rows
    return newest(filter(wanted.admits, logged(path, with_results=with_results)), count)


def newest(rows: Iterable[Row], count: int) -> deque[Row]:
    return deque(rows, maxlen=min(count, sys.maxsize))


def _near_the_end(path: Path, wanted: RowFilter, count: int, with_results: bool) -> Iterable[Row] | None:
    with seekable_input(path) as file:
        size, reach = size_of(file), _FIRST_REACH_BYTES
        first = check_length(file.readline(MAX_LEDGER_LINE_BYTES + 1))
        while reach < size // 2 and isinstance(read_line(first).fact, Genesis):
            start = next(offset for offset, _ in lines_backwards(file) if offset <= size - reach)
            context = _looking_back(file, start)
            context.result_hashes = {} if with_results else None
            deque(_rows(file, path, size, context, start), maxlen=0)
            context.complete = True
            rows = newest(filter(wanted.admits, _rows(file, path, size, context, start)), count)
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

    context = _Context(
        authorities=_Recalled(recall),
        grantors=_Recalled(recall),
        answers=_Recalled(recall),
        key_owners=_Recalled(recall),
    )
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
                    if answer := _note_signer(entry, line, context):
                        yield answer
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


def _note_signer(entry: JsonObject, line: bytes, context: _Context) -> Row | None:
    """Returns the row of an answer."""
    if entry["kind"] == "GENESIS" and "payload" not in entry:
        raise InputError("this is a reference ledger, which holds only hashes. Add --artifacts and --keys")
    read = read_line(line)  # Refuses a kind or format from a newer pfc.
    match fact := read.fact:
        case Root():
            context.grantors[fact.id] = fact.grantor
        case Genesis() | KeyRegistration():
            context.key_owners[fact.key.id] = fact.key.owner
        case Erasure():
            context.erased.update(fact.calls)
        case Answer(consented=consented, seal=seal):
            owner = Signatory(context.key_owners.get(seal.key_id, ""), SELF_ASSERTED, seal.key_id)
            by = owner if consented is None else consented.signatory
            context.answers[fact.id] = Answered(fact.id, by, fact.reason)
            authority = context.authorities.get(fact.token_id)
            grantor = context.grantors.get(authority.grant_ids[-1]) if authority else None
            authority = authority or Authority((fact.token_id,), ())
            return answer_row(read, fact, by, fact.request_id in context.erased, authority, grantor)
    return None


def _note(artifact: JsonObject, context: _Context) -> None:
    extensions = artifact.get("extensions", {})
    match artifact["artifactType"]:
        case "BoundaryReceipt" if artifact["status"] == "PRE_EFFECT":
            context.unsuccessful[artifact["receiptId"]] = "replayed" if "retryOf" in extensions else "unknown"
        case "ExecutionResultReceipt":
            call_id, result_hash = artifact["boundaryReceiptId"], artifact["resultHash"]
            if artifact["outcome"] == "SUCCESS":
                context.unsuccessful.pop(call_id, None)
            else:
                context.unsuccessful[call_id] = ending(False, result_hash)
            if context.result_hashes is not None:
                context.result_hashes[call_id] = result_hash
        case "DelegationToken":
            issuer, subagent = artifact["issuer"], extensions.get("subagent")
            above = context.authorities.get(extensions.get("parent", {}).get("tokenId")) or Authority(
                (issuer["parentReceiptId"],), (issuer["agentId"],)
            )
            context.authorities[artifact["tokenId"]] = Authority(
                _texts([artifact["tokenId"], *above.grant_ids]),
                _texts([subagent or artifact["delegatee"]["agentId"], *above.agents]),
                subagent,
                _subject(extensions),
            )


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
    extensions, hashes = call.get("extensions", {}), {"payload": call["payloadHash"]}
    if "continues" in extensions:
        hashes["input"] = extensions["continues"]["inputHash"]
    if context.result_hashes and receipt_id in context.result_hashes:
        hashes["result"] = context.result_hashes[receipt_id]
    return Row(
        int(entry["sequenceNumber"]),
        time,
        receipt_id,
        context.authorities.get(token_id) or Authority((token_id,), _texts([call["executingAgent"]])),
        context.grantors.get(call["root"]["receiptId"]),
        target,
        action,
        context.unsuccessful.get(receipt_id, "success") if call["status"] == "PRE_EFFECT" else "refused",
        _texts(call["verification"]["errors"]),
        tuple(filter(None, map(context.answers.get, extensions.get("approvals", ())))),
        hashes,
        receipt_id in context.erased,
        _subject(extensions),
    )


def _subject(extensions: JsonObject) -> OAuthSubject | None:
    return OAuthSubject.model_validate(extensions["subject"]) if "subject" in extensions else None


def _texts(values: list[Any]) -> tuple[str, ...]:
    if not all(isinstance(value, str) for value in values):
        raise TypeError("not text")
    return tuple(values)
