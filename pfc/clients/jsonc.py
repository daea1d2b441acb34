"""Finds values in JSON with comments and trailing commas, so that one can be edited and the rest left as typed."""

import json
import re
from collections.abc import Iterable, Sequence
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


def appended(text: str, path: Sequence[str], value: Any) -> str:
    """With `value` last in the array at `path`, which is made if need be. Raises ValueError if it cannot be."""
    return _extended(text, path, [value])


def with_member(text: str, path: Sequence[str], value: Any) -> str:
    """As `appended`, for a key that its object does not have yet."""
    return _extended(text, path[:-1], {path[-1]: value})


def _extended(text: str, path: Sequence[str], wrapper: Any) -> str:
    line_end = "\r\n" if "\r\n" in text else "\n"
    if is_blank(text):
        text += f"{line_end if text.strip() else ''}{{}}{line_end}"
    holder, missing = parse(text), list(path)
    while missing and missing[0] in holder.members():
        holder = holder.members()[missing.pop(0)]
    if not isinstance(holder.value, dict if missing else type(wrapper)):
        raise ValueError(f"it has no place for {'the list ' * isinstance(wrapper, list)}{'.'.join(path)}")
    for key in reversed(missing):
        wrapper = {key: wrapper}
    indent = "  " * (len(path) - len(missing))
    item = "".join(line_end + indent + line for line in json.dumps(wrapper, indent=2).split("\n")[1:-1])
    if items := holder.items():
        return edited(text, [(items[-1].end, items[-1].end, f",{item}")])
    closing = line_end + indent if holder.end - holder.start == 2 else ""
    return edited(text, [(holder.start + 1, holder.start + 1, item + closing)])


def without(text: str, holder: Node, item: Node) -> str:
    """Without one element of an array, or one value of an object and its key. This undoes `appended`."""
    items = holder.items()
    last = items.index(item)
    first = last - 1 if isinstance(holder.value, dict) else last
    start = len(text[: items[first].start].rstrip())
    if holder._uncommented[start - 1] != text[start - 1]:  # A comment ends there, and needs its line end.
        start = items[first].start
    edits = [(start, item.end, "")]
    comma = holder.after_comma(items[first - 1] if first else item)
    if comma > item.end or first:
        edits.append((comma - 1, comma, ""))
    elif not (text[holder.start + 1 : start] + text[item.end : holder.end - 1]).strip():
        edits = [(holder.start + 1, holder.end - 1, "")]
    return edited(text, edits)
