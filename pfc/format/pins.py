"""Pins: the hash of a tool's definition, as a root signs it and as a gateway states what it saw.

Only what a model or a client acts on is hashed, so a server's `_meta` and icons may change freely. No rule computes
this hash. The rules only compare it.
"""

import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from pfc.format.canonical import MAX_SAFE_INTEGER, JsonObject, canonical_with_surrogates, sha256_hex
from pfc.format.wire import ClosedModel, Hash

_MEMBERS = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")


class Pin(ClosedModel):
    """`target` may be called only while its server gives it the definition that has this hash."""

    target: str
    definition_hash: Hash


def by_target(pins: Iterable[Pin]) -> dict[str, str]:
    return {pin.target: pin.definition_hash for pin in pins}


def definition_of(tool: Mapping[str, Any]) -> JsonObject:
    """The part of an entry in a server's list of tools that a pin covers."""
    return {name: _with_doubles(tool[name]) for name in _MEMBERS if tool.get(name) is not None}


def definition_hash(tool: Mapping[str, Any]) -> str:
    return sha256_hex(canonical_with_surrogates(definition_of(tool)))


def _with_doubles(value: Any) -> Any:
    """Schemas often hold bounds such as 2**63 - 1, which canonical JSON has only as the nearest double."""
    if isinstance(value, dict):
        return {key: _with_doubles(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_doubles(item) for item in value]
    if isinstance(value, Decimal | float) or (type(value) is int and abs(value) > MAX_SAFE_INTEGER):
        return max(-sys.float_info.max, min(float(Decimal(value)), sys.float_info.max))
    return value
