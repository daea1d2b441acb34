"""The definitions of tools that a grant was made from, kept so that a change can be shown as a diff.

These files give no authority. A pin in the signed root does, and a kept text that does not have the pinned hash is
never shown as the one that was signed.
"""

import difflib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import quote

from pfc import disk
from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.grants import Root, Token
from pfc.format.pins import Pin, by_target, definition_hash
from pfc.format.text import printable
from pfc.format.wire import ClosedModel, refuse_newer
from pfc.verify.state import LedgerState

if TYPE_CHECKING:
    from pfc.home import Home

DEFINITIONS_FORMAT = "pfc-definitions/1"

# Each tool's definition, by its target.
Definitions = Mapping[str, JsonObject]


class _File(ClosedModel):
    format: Literal["pfc-definitions/1"]
    tools: dict[str, JsonObject]


@dataclass(frozen=True)
class Change:
    """`before` is None if this home does not have that text."""

    target: str
    before: JsonObject | None
    after: JsonObject
    is_pinned: bool

    def __str__(self) -> str:
        if (before := self.before) is None:
            return self.target
        members = (name for name in before | self.after if before.get(name) != self.after.get(name))
        return f"{self.target} ({', '.join(members)})"

    def lines(self) -> list[str]:
        """A server wrote these texts, so they are made safe for a terminal."""
        diff = difflib.unified_diff(_text(self.before), _text(self.after), n=2, lineterm="")
        heading = "has changed" if self.before else "has changed, and its earlier text is not in this home"
        return [printable(f"{self.target} {heading}:"), *(f"  {printable(line)}" for line in list(diff)[2:])]


def pins_for(definitions: Definitions) -> list[JsonObject]:
    """As a root states them."""
    return [
        {"target": target, "definitionHash": definition_hash(definition)}
        for target, definition in sorted(definitions.items())
    ]


def keep(home: Path, root_id: str, definitions: Definitions) -> None:
    if definitions:
        path = _path(home, root_id)
        path.parent.mkdir(exist_ok=True)
        document = {"format": DEFINITIONS_FORMAT, "tools": dict(definitions)}
        disk.write_durably(path, json.dumps(document, indent=2).encode() + b"\n")


def read_definitions(path: Path) -> dict[str, JsonObject]:
    try:
        document = json.loads(path.read_bytes())
        refuse_newer(document, DEFINITIONS_FORMAT, path)
        return _File.model_validate(document).tools
    except ValueError:
        raise InputError(
            f"{path} is damaged. It only serves to show changes, so it can be deleted."
        ) from None


def kept_for(home: Path, state: LedgerState, root: Root) -> dict[str, JsonObject]:
    """A renewal asks no server, so its definitions are those of the root that it replaced."""
    earlier: Root | None = root
    while earlier is not None:
        if (path := _path(home, earlier.id)).exists():
            return {target: each for target, each in read_definitions(path).items() if target in root.targets}
        link = earlier.extensions.replaces
        earlier = state.artifacts.find(link.receipt_id, Root) if link else None
    return {}


def changes(pins: Iterable[Pin], kept: Definitions, now: Definitions) -> list[Change]:
    """The tools of `now` that differ from their pin or, if they have none, from the definition that was kept."""
    pinned, found = by_target(pins), []
    for target, definition in sorted(now.items()):
        kept_hash = definition_hash(kept[target]) if target in kept else None
        if (expected := pinned.get(target, kept_hash)) not in (None, definition_hash(definition)):
            before = kept[target] if kept_hash == expected else None
            found.append(Change(target, before, definition, target in pinned))
    return found


class Repinned(NamedTuple):
    """The pins of an amended root, and the lines that show a person how they differ."""

    pins: list[JsonObject]
    lines: list[str]


def repinned(root: Root, targets: frozenset[str], kept: Definitions, taken: Definitions) -> Repinned:
    """The root's pins on `targets`, with those of `taken` in their place or beside them."""
    earlier = root.extensions.pins
    staying = [pin.model_dump(by_alias=True) for pin in earlier if pin.target in targets - taken.keys()]
    lines = [printable(f"+ pin {target}") for target in sorted(taken.keys() - by_target(earlier).keys())]
    lines += [line for change in changes(earlier, kept, taken) for line in change.lines()]
    return Repinned([*staying, *pins_for(taken)], lines)


def changes_under(home: "Home", token_id: str, now: Definitions) -> list[Change]:
    """How the token's tools among `now` differ from those that its root was made from."""
    with home.ledger() as ledger, ledger.transaction() as view:
        token = view.state.artifacts.find(token_id, Token)
        if token is None or (root := view.state.artifacts.find(token.root_id, Root)) is None:
            return []
        kept = kept_for(home.path, view.state, root)
    granted = {target: each for target, each in now.items() if target in token.targets}
    return changes(root.extensions.pins, kept, granted)


def _path(home: Path, root_id: str) -> Path:
    return home / "definitions" / f"{quote(root_id, safe='')}.json"


def _text(definition: JsonObject | None) -> list[str]:
    if definition is None:
        return []
    return json.dumps(definition, indent=1, sort_keys=True, ensure_ascii=False).split("\n")
