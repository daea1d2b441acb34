"""Finds values in JSON with comments and trailing commas, so that one can be edited and the rest left as typed."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\r\n]*|/\*.*?(?:\*/|\Z)|\A\ufeff", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[\]}])")
_SEPARATORS = re.compile(r"[\s,:]*")
_COMMA = re.compile(r"\s*,")
_DECODER = json.JSONDecoder()

# Where a span of the text starts and ends, and what takes its place.
Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Node:
    """A value and where it stands in the text."""

    value: Any
    start: int
    end: int
    _plain: str
    _uncommented: str

    def items(self) -> list["Node"]:
        """The elements of an array, or the keys and values of an object in turn."""
        nodes, position = [], self.start + 1
        while (
            isinstance(self.value, list | dict) and (position := _skip(self._plain, position)) < self.end - 1
        ):
            nodes.append(_node(self._plain, self._uncommented, position))
            position = nodes[-1].end
        return nodes

    def after_comma(self, item: "Node") -> int:
        """Where the comma that follows `item` ends, or where `item` does if none follows."""
        comma = _COMMA.match(self._uncommented, item.end)
        return comma.end() if comma else item.end

    def members(self) -> dict[str, "Node"]:
        nodes = self.items() if isinstance(self.value, dict) else []
        return {key.value: node for key, node in zip(nodes[::2], nodes[1::2], strict=True)}


def parse(text: str) -> Node:
    """Raises ValueError, with a line and column, if `text` is not such JSON."""
    uncommented = _COMMENT.sub(_blank, text)
    plain = _TRAILING_COMMA.sub(_blank, uncommented)
    try:
        json.loads(plain)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return _node(plain, uncommented, _skip(plain, 0))


def is_blank(text: str) -> bool:
    return not _COMMENT.sub(_blank, text).strip()


def _blank(match: re.Match[str]) -> str:
    """Strings stay. Anything else becomes spaces, so that positions and line numbers hold."""
    return match[1] or re.sub(r"[^\n]", " ", match[0])


def _skip(plain: str, position: int) -> int:
    gap = _SEPARATORS.match(plain, position)
    return gap.end() if gap else position


def _node(plain: str, uncommented: str, start: int) -> Node:
    value, end = _DECODER.raw_decode(plain, start)
    return Node(value, start, end, plain, uncommented)


def edited(text: str, edits: Iterable[Edit]) -> str:
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
