"""A payload file as an auditor receives it."""

import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from pfc.audit.shards import Shard, check_length
from pfc.audit.sources import Source
from pfc.audit.storage import Storage
from pfc.audit.workers import Workers
from pfc.errors import InputError, NewerFormatError
from pfc.format.canonical import Encoder, NotCanonicalError, sha256_hex
from pfc.format.envelopes import CALL_PARTS, PAYLOADS_FORMAT, RESULT_PARTS, Disclosed
from pfc.format.jsontext import JsonError, parse_for_hashing
from pfc.format.text import counted
from pfc.verify.gaps import STRAY_PAYLOADS, UNREADABLE_PAYLOADS, Gap

_PARTS = (*CALL_PARTS, *RESULT_PARTS)
# The row before it about the same entry or 0, the line's offset, the part, and its hash if it has one.
_ROW = struct.Struct("<QQB?32s")


class Hashed(NamedTuple):
    """The key, offset, part and hash of everything that a shard discloses, and the lines that are unreadable."""

    parts: list[tuple[str, int, int, str | None]]
    unreadable: list[tuple[int, int]]
    end: int
    last_line: int
    # Why the first line that is past a limit, or from a newer pfc, was not read.
    refusal: InputError | None


class _OnDisk(Disclosed):
    """Most rules want only the hash, so the value is read again for those that ask."""

    __slots__ = ()

    @property
    def value(self) -> Any:
        read: Callable[[], Any] = self[2]
        return read()


@dataclass
class DisclosureTally:
    parts: int = 0
    checked: int = 0
    unreadable_lines: int = 0
    first_unreadable_line: int = 0


class Disclosures:
    """Every line about a receipt is checked, so a false one cannot hide behind a true one."""

    def __init__(self, source: Source, storage: Storage, workers: Workers) -> None:
        self.source = source
        self.tally = DisclosureTally()
        # Whether a line came after the replay had passed its receipt.
        self.came_late = False
        # Raised at the end, unless that would hide a violation.
        self.refusal: InputError | None = None
        self._storage, self._workers = storage, workers
        # Twice the number of the last row about each entry, plus one once the replay has asked about it.
        self._latest = storage.table("disclosed")
        self._rows = storage.spool("disclosed")
        self._torn_line = 0
        # The last value read, by its hash. An approved call has the payload of its refusal.
        self._values: dict[str | None, Any] = {}

    def advance(self) -> None:
        """Take in the lines up to the file's present end."""
        source, size = self.source, self.source.size()
        self._torn_line = 0
        shards = ((shard,) for shard in source.shards(size))
        try:
            with closing(self._workers.map(hash_shard, shards, size - source.offset)) as hashed:
                for shard in hashed:
                    self._index(shard)
        except InputError as error:
            raise type(error)(f"Cannot read {source.path}: {error}.") from error
        if (self.tally.unreadable_lines or self._torn_line) and not (self.tally.parts or self.refusal):
            raise InputError(
                f"{source.path} is not a payload file: no line is an object with a receiptId and a payload."
            )

    def about(self, receipt_id: str, parts: tuple[str, ...]) -> list[Disclosed]:
        key = _key(receipt_id, parts)
        row, asked_before = divmod(self._latest.get(key) or 0, 2)
        self._latest[key] = 2 * row + 1
        found: list[Disclosed] = []
        while row:
            row, offset, part, has_hash, raw = _ROW.unpack(self._rows.read((row - 1) * _ROW.size, _ROW.size))
            digest = raw.hex() if has_hash else None
            found.append(_OnDisk(_PARTS[part], digest, partial(self._read, offset, _PARTS[part], digest)))
        if not asked_before:
            self.tally.checked += len(found)
        return found

    def unchecked(self) -> list[Gap]:
        """What the file says that the ledger does not back."""
        gaps, tally = [], self.tally
        if unreadable := tally.unreadable_lines + bool(self._torn_line):
            lines, first = counted(unreadable, "unreadable line"), tally.first_unreadable_line
            gaps.append(UNREADABLE_PAYLOADS.about(lines=lines, first=first or self._torn_line))
        if tally.checked < tally.parts:
            parts = counted(
                tally.parts - tally.checked, "disclosed payload or result", "disclosed payloads or results"
            )
            gaps.append(STRAY_PAYLOADS.about(parts=parts))
        return gaps

    def _index(self, shard: Hashed) -> None:
        tally, place = self.tally, (shard.end, shard.last_line)
        if shard.refusal and not self.refusal:
            self.refusal = type(shard.refusal)(f"Cannot read {self.source.path}: {shard.refusal}.")
        for key, offset, part, digest in shard.parts:
            earlier, asked = divmod(self._latest.get(key) or 0, 2)
            self.came_late = self.came_late or bool(asked)
            self._rows.append(_ROW.pack(earlier, offset, part, digest, bytes.fromhex(digest or "")))
            tally.parts += 1
            self._latest[key] = 2 * tally.parts
        for number, offset in shard.unreadable:
            if number == shard.last_line:  # It has no newline, so the rest of it may yet be written.
                self._torn_line, place = number, (offset, number)
            else:
                tally.unreadable_lines += 1
                tally.first_unreadable_line = tally.first_unreadable_line or number
        self._storage.compact()
        self.source.passed(*place)

    def _read(self, offset: int, part: str, digest: str | None) -> Any:
        if digest in self._values:
            return self._values[digest]
        with suppress(JsonError, KeyError, TypeError):
            document, encode = parse_for_hashing(self.source.line_at(offset))
            if _hash(document[part], encode) == digest:
                self._values = {digest: document[part]} if digest else {}
                return document[part]
        raise InputError(f"{self.source.path} changed while it was being read")


def _key(receipt_id: str, parts: tuple[str, ...]) -> str:
    return f"{parts[0]}:{receipt_id}"


def _hash(value: Any, encode: Encoder) -> str | None:
    try:
        return sha256_hex(encode(value))
    except NotCanonicalError:
        return None


def hash_shard(shard: Shard) -> Hashed:
    return hash_lines(shard, shard.lines())


def hash_lines(shard: Shard, lines: Iterable[tuple[int, int, bytes]]) -> Hashed:
    hashed = Hashed([], [], shard.end, shard.last_line, None)
    for number, offset, line in lines:
        try:
            hashed.parts.extend(_parts_of(check_length(line, shard.line_limit), offset))
        except JsonError:
            hashed.unreadable.append((number, offset))
        except InputError as error:
            hashed.unreadable.append((number, offset))
            hashed = hashed._replace(refusal=hashed.refusal or type(error)(f"line {number}: {error}"))
    return hashed


def _parts_of(line: bytes, offset: int) -> Iterator[tuple[str, int, int, str | None]]:
    document, encode = parse_for_hashing(line)
    if not isinstance(document, dict) or not isinstance(document.get("receiptId"), str):
        raise JsonError("it is about no receipt")
    if document.get("format", PAYLOADS_FORMAT) != PAYLOADS_FORMAT:
        raise NewerFormatError("it was made by a newer pfc. Upgrade pfc to read it")
    for index, part in enumerate(_PARTS):
        if part in document:
            yield part_row(document["receiptId"], offset, index, _hash(document[part], encode))


def part_row(receipt_id: str, offset: int, part: int, digest: str | None) -> tuple[str, int, int, str | None]:
    return _key(receipt_id, CALL_PARTS if part < len(CALL_PARTS) else RESULT_PARTS), offset, part, digest
