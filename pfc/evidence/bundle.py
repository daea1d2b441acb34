"""The bundle: one call's evidence as one JSON document."""

import re
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pfc.core.models.base import ClosedModel, Count, Hash, Many
from pfc.ledger.files import is_blank, open_input
from pfc.limits import BUNDLE_BYTES, MAX_LEDGER_LINE_BYTES

BUNDLE_FORMAT = "pfc-bundle/1"
UNDISCLOSED_ARGUMENTS = "What the arguments were: the bundle has only their hash"

_NAMES_A_BUNDLE = re.compile(rb'"format"\s*:\s*"pfc-bundle\\?/')


class Head(ClosedModel):
    """An entry that the call names as its ledger head. Its hash shows that it exists, and nothing more."""

    sequence_number: Count
    entry_hash: Hash


class Bundle(ClosedModel):
    """`proof` is one inclusion proof for all of `entries` and `heads`, in the tree that `checkpoint` signs."""

    format: Literal["pfc-bundle/1"]
    receipt_id: str
    entries: Many[Any]
    heads: Many[Head] = ()
    proof: Many[str]
    checkpoint: str
    disclosed: dict[Literal["payload", "input", "opening", "result"], Any] = {}  # noqa: RUF012 (pydantic copies it)


def is_bundle(path: Path) -> bool:
    """Whether a file claims to be a bundle rather than a ledger. A pipe is left unread."""
    if not path.is_file():
        return False
    with open_input(path) as file:
        lines = iter(partial(file.readline, MAX_LEDGER_LINE_BYTES), b"")
        first_line = next((line for line in lines if not is_blank(line)), b"")
        if b'"entryHash"' in first_line and first_line.endswith(b"\n"):  # A ledger is not read any further.
            return _NAMES_A_BUNDLE.search(first_line) is not None
        return _NAMES_A_BUNDLE.search(first_line + file.read(BUNDLE_BYTES)) is not None
