"""An entry as it travels between stores."""

from typing import NamedTuple


class Line(NamedTuple):
    """`text` has no line ending."""

    position: int
    hash: str
    text: bytes
