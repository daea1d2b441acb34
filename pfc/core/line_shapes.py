"""Ledger lines of one fixed shape, read by a regular expression.

A shape is a line with holes, each written `<name:kind>`. What fits a hole is already canonical JSON, so a
line's canonical forms are the shape's with the same holes filled.
"""

import re
from operator import itemgetter

import orjson

from pfc.core.canonical import JsonObject, canonical, sha256_hex, without

Holes = dict[str, str]

_HOLE = re.compile(r'"<(\w+):([\w|]+)>"')
# A hole's kind is one of these, or else the words that it may hold, with `|` between them.
_TEXTS = {"text": r"[ !#-\[\]-~]*+", "hash": "[0-9a-f]{64}", "signature": "[0-9a-f]{128}"}
_OTHERS = {"count": "0|[1-9][0-9]{0,14}", "codes": r'\[(?:"[A-Z_]++"(?:,"[A-Z_]++")*+)?\]'}
_SIGNATURE_LENGTH = len('""') + 128


class LineShape:
    def __init__(self, line: JsonObject) -> None:
        self._match = re.compile(_pattern(orjson.dumps(line).decode())).fullmatch
        hashed = canonical(without(line, "entryHash")).decode()
        self._hashed = _HOLE.sub(lambda hole: _quoted_for(hole[2], "%s"), hashed)
        self._in_hashed_order = itemgetter(*(name for name, _ in _HOLE.findall(hashed)))

    def read(self, text: str) -> tuple[Holes, bytes] | None:
        """What is in the holes, and what the payload's signature covers, if the line fits and its hashes hold."""
        if (match := self._match(text)) is None:
            return None
        holes = match.groupdict()
        entry = (self._hashed % self._in_hashed_order(holes)).encode()
        # No text in a hole has a quote in it, so these can only be the keys.
        payload = entry[entry.index(b',"payload":') + len(b',"payload":') : entry.rindex(b',"prevHash":')]
        if sha256_hex(payload) != holes["ref_hash"] or sha256_hex(entry) != holes["entry_hash"]:
            return None
        before, _, rest = payload.rpartition(b',"signature":')
        return holes, before + rest[_SIGNATURE_LENGTH:]


def _pattern(text: str) -> str:
    """A name that comes twice must hold the same text both times."""
    first, *rest = _HOLE.split(text)
    pattern, seen = re.escape(first), set()
    for name, kind, literal in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        group = f"(?P={name})" if name in seen else f"(?P<{name}>{(_TEXTS | _OTHERS).get(kind, kind)})"
        pattern += _quoted_for(kind, group) + re.escape(literal)
        seen.add(name)
    return pattern


def _quoted_for(kind: str, text: str) -> str:
    return text if kind in _OTHERS else f'"{text}"'
