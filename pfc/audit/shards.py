"""The parallel part of an audit: parsing, hashing and checking signatures and proofs, none of which need the state.

A worker is given a guess at the keys and roots that its shard will want. No guess is believed: a wrong or missing
one only leaves a signature or a proof for the replay to check.
"""

import copyreg
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from pfc.errors import InputError
from pfc.format.acts import Genesis, Head, KeyRegistration
from pfc.format.entries import Entry, Fact, read_line, read_lines
from pfc.format.grants import Root
from pfc.format.keys import Seal
from pfc.format.receipts import Boundary, Result
from pfc.format.usual_lines import read_usual
from pfc.inputs import is_blank, line_too_long
from pfc.limits import MAX_LEDGER_LINE_BYTES, MIB
from pfc.verify.rules.policies import check_proof
from pfc.verify.state import LedgerState

SHARD_BYTES = MIB // 2


class Shard(NamedTuple):
    """Whole lines. Only the file's last shard can end without a newline."""

    offset: int
    first_line: int
    # The number of the line after the last newline.
    last_line: int
    data: bytes
    line_limit: int

    @property
    def end(self) -> int:
        return self.offset + len(self.data)

    def lines(self) -> Iterator[tuple[int, int, bytes]]:
        """The number, offset and text of each line that is not blank."""
        offset = self.offset
        for number, line in enumerate(self.data.split(b"\n"), self.first_line):
            # A line past the limit stays whole, so that spaces cannot hide that `split` cut it short.
            if len(line) > self.line_limit + 1:
                yield number, offset, line
            elif line[:1] == b"{" or not is_blank(line):
                yield number, offset, line.strip()
            offset += len(line) + 1


def split(
    file: BinaryIO, first_line: int = 1, limit: int | None = None, line_limit: int = MAX_LEDGER_LINE_BYTES
) -> Iterator[Shard]:
    """From the file's current place to `limit`, so that an audit of a growing ledger ends."""
    offset = file.tell()
    while data := file.read(SHARD_BYTES if limit is None else max(0, min(SHARD_BYTES, limit - offset))):
        if not data.endswith(b"\n"):
            data += file.readline(line_limit + 3)
        newlines = len(data) - len(data.replace(b"\n", b""))  # Ten times as fast as `count` on long lines.
        shard = Shard(offset, first_line, first_line + newlines, data, line_limit)
        yield shard
        if not data.endswith(b"\n"):
            return
        # The file may have been read elsewhere meanwhile.
        offset, first_line = file.seek(shard.end), shard.last_line


def check_length(line: bytes, limit: int = MAX_LEDGER_LINE_BYTES) -> bytes:
    if len(line) > limit:
        raise line_too_long(limit)
    return line


class ReadShard(NamedTuple):
    """Each entry with its line number and offset, up to any line that could not be verified at all."""

    entries: list[tuple[int, int, Entry]]
    end: int
    last_line: int
    refusal: InputError | None = None
    # The hashes of the boundaries whose proofs hold.
    proven: Sequence[str] = ()


def read_shard(
    shard: Shard, keys: Mapping[str, bytes], roots: Mapping[str, Root], reference: bool
) -> ReadShard:
    """`keys` and `roots` only let signatures and proofs be checked early. The replay decides which each needed."""
    lines = list(shard.lines())
    try:
        texts = (check_length(text) for _, _, text in lines)
        quickly = [text if reference else read_usual(text, keys) or text for text in texts]
        entries = read_lines(quickly, keys, reference=reference)
    except InputError:
        return _up_to_the_refusal(shard, reference)
    placed = [(number, offset, entry) for (number, offset, _), entry in zip(lines, entries, strict=True)]
    return ReadShard(placed, shard.end, shard.last_line, proven=_proven(entries, roots) if roots else ())


def _up_to_the_refusal(shard: Shard, reference: bool) -> ReadShard:
    entries = []
    for number, offset, text in shard.lines():
        try:
            entries.append((number, offset, read_numbered(number, text, reference=reference)))
        except InputError as error:
            return ReadShard(entries, offset, number, error)
    return ReadShard(entries, shard.end, shard.last_line)


def read_numbered(number: int, text: bytes, *, reference: bool = False) -> Entry:
    try:
        return read_line(check_length(text), reference=reference)
    except InputError as error:
        raise type(error)(f"line {number}: {error}") from error


def _proven(entries: Sequence[Entry], roots: Mapping[str, Root]) -> list[str]:
    calls = (entry.fact for entry in entries if isinstance(entry.fact, Boundary))
    return [
        call.hash for call in calls if call.root_id in roots and not check_proof(roots[call.root_id], call)
    ]


def _as_plain_tuple(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple.__new__, (type(row), tuple(row))


# Pickle's own way with named tuples runs Python code on both sides, and the replay's side is sequential.
for _kind in (Entry, Boundary, Result, Seal, Head):
    copyreg.pickle(_kind, _as_plain_tuple)


class Scout:
    """A quick look at each shard on its way to a worker. The replay is some shards behind, so it cannot say."""

    def __init__(self, state: LedgerState) -> None:
        self._state = state
        self._keys: dict[str, bytes] = {}
        self._roots_ahead: dict[str, Root] = {}

    def keys(self, shard: Shard) -> dict[str, bytes]:
        """Each result is left as it is, since it may not have been sent yet."""
        self._keys = self._keys or {key.id: key.public for key in self._state.keys}
        for fact in _facts_naming(b"publicKeyPem", shard):
            if isinstance(fact, Genesis | KeyRegistration):
                self._keys = {fact.key.id: fact.key.public} | self._keys
        return self._keys

    def roots(self, shard: Shard) -> dict[str, Root]:
        """The roots of the calls in the shard that carry a proof."""
        stored = self._state.artifacts
        ahead = self._roots_ahead = {
            name: root for name, root in self._roots_ahead.items() if name not in stored
        }
        ahead |= {fact.id: fact for fact in _facts_naming(b"privatePolicy", shard) if isinstance(fact, Root)}
        named = {fact.root_id for fact in _facts_naming(b"policyProof", shard) if isinstance(fact, Boundary)}
        return {name: root for name in named if (root := ahead.get(name) or stored.find(name, Root))}


def _facts_naming(field: bytes, shard: Shard) -> Iterator[Fact]:
    if field in shard.data:
        with suppress(InputError):  # The worker reports it.
            yield from (read_line(check_length(text)).fact for _, _, text in shard.lines() if field in text)
