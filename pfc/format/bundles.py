"""The bundle: one call's evidence as one JSON document."""

from typing import Any, Literal

from pfc.format.acts import SeenEntry
from pfc.format.wire import ClosedModel, Many

BUNDLE_FORMAT = "pfc-bundle/1"


class Bundle(ClosedModel):
    """`proof` is one inclusion proof for all of `entries` and `heads`, in the tree that `checkpoint` signs.

    `heads` are entries that a call or a consent names as seen. A hash shows that one exists, and nothing more.
    """

    format: Literal["pfc-bundle/1"]
    receipt_id: str
    entries: Many[Any]
    heads: Many[SeenEntry] = ()
    proof: Many[str]
    checkpoint: str
    disclosed: dict[Literal["payload", "input", "opening", "result"], Any] = {}  # noqa: RUF012 (pydantic copies it)
