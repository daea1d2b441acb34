"""The bundle: one call's evidence as one JSON document."""

from typing import Any, Literal

from pfc.format.wire import ClosedModel, Count, Hash, Many

BUNDLE_FORMAT = "pfc-bundle/1"


class NamedHead(ClosedModel):
    """An entry that the call names as its ledger head. Its hash shows that it exists, and nothing more."""

    sequence_number: Count
    entry_hash: Hash


class Bundle(ClosedModel):
    """`proof` is one inclusion proof for all of `entries` and `heads`, in the tree that `checkpoint` signs."""

    format: Literal["pfc-bundle/1"]
    receipt_id: str
    entries: Many[Any]
    heads: Many[NamedHead] = ()
    proof: Many[str]
    checkpoint: str
    disclosed: dict[Literal["payload", "input", "opening", "result"], Any] = {}  # noqa: RUF012 (pydantic copies it)
