"""Renames, sets and removes the members of one entry, in JSON or TOML. The rest of the text stays as typed."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pfc.clients import jsonc
from pfc.clients.editing import edited_toml, nodes_to
from pfc.mcp.jsonrpc import member


@dataclass
class Draft:
    """A file's text while one entry is edited. Each path starts at the entry. Raises ValueError if it cannot be."""

    text: str
    is_toml: bool
    place: tuple[str, ...]

    @property
    def definition(self) -> dict[str, Any]:
        document = (
            tomllib.loads(self.text.removeprefix("\ufeff")) if self.is_toml else jsonc.parse(self.text).value
        )
        return member(document, *self.place)

    def rename(self, path: Sequence[str], name: str) -> None:
        *holder, old = *self.place, *path
        if self.is_toml:
            self.text = _renamed_in_toml(self.text, holder, old, name)
        else:
            keys = nodes_to(self.text, holder)[-1].items()[::2]
            edits = [(key.start, key.end, json.dumps(name)) for key in keys if key.value == old]
            self.text = jsonc.edited(self.text, edits)

    def put(self, path: Sequence[str], value: Any) -> None:
        *holder, key = *self.place, *path
        if self.is_toml:
            self._edit_table(holder, lambda table: table.update({key: _inline(value)}))
        elif old := nodes_to(self.text, holder)[-1].members().get(key):
            self.text = jsonc.edited(self.text, [(old.start, old.end, json.dumps(value, ensure_ascii=False))])
        else:
            self.text = jsonc.with_member(self.text, [*holder, key], value)

    def remove(self, path: Sequence[str]) -> None:
        *holder, key = *self.place, *path
        if self.is_toml:
            self._edit_table(holder, lambda table: table.pop(key))
        else:
            self.text = jsonc.without(self.text, *nodes_to(self.text, [*holder, key])[-2:])

    def _edit_table(self, place: Sequence[str], edit: Callable[[Any], object]) -> None:
        """tomlkit changes the spaces at the end of an inline table, so they are put back."""
        from tomlkit.items import InlineTable

        mended: list[tuple[str, str]] = []

        def noting_the_end(table: Any) -> None:
            before = table.as_string() if isinstance(table, InlineTable) else ""
            edit(table)
            if before:
                after, end = table.as_string(), before[len(before[:-1].rstrip(" ")) :]
                mended.append((after, after[:-1].rstrip(" ") + end))

        self.text = edited_toml(self.text, place, noting_the_end)
        for after, with_its_end in mended:
            self.text = self.text.replace(after, with_its_end, self.text.count(after) == 1)


def _renamed_in_toml(text: str, holder: Sequence[str], old: str, new: str) -> str:
    """tomlkit can only remove a key and add another. So each word that looks like the key is tried in turn."""
    for word in re.finditer(rf"""(?<![\w-]){re.escape(old)}(?=["']?\s*[=\]])""", text):
        tried = text[: word.start()] + new + text[word.end() :]
        try:
            table = member(tomllib.loads(tried.removeprefix("\ufeff")), *holder)
        except tomllib.TOMLDecodeError:
            continue
        if new in table and old not in table:
            return tried
    raise ValueError(f"write {old} once, as a plain key or the name of a table")


def _inline(value: Any) -> Any:
    import tomlkit

    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table
