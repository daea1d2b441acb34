"""Puts words in front of one entry's command, and takes them away again. The rest of the text stays as typed."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

from pfc.clients import jsonc
from pfc.clients.configuration import ClientFile
from pfc.clients.entries import ServerEntry

_ADDED_ARGS = ', "args": '


def with_prefix(file: ClientFile, text: str, entry: ServerEntry, prefix: Sequence[str]) -> str:
    """`text` is the file's, with any earlier edits."""
    program, *words = prefix

    def in_toml(table: Any) -> None:
        if "args" not in table:
            table["args"] = [*words, table["command"]]
        else:
            for position, word in enumerate([*words, table["command"]]):
                table["args"].insert(position, word)
        table["command"] = program

    if file.is_toml:
        return edited_toml(text, entry.place, in_toml)
    members = nodes_to(text, entry.place)[-1].members()
    command, args = members["command"], members.get("args")
    added = ", ".join([*map(json.dumps, words), text[command.start : command.end]])
    if args is None:
        return jsonc.edited(
            text, [(command.start, command.end, f"{json.dumps(program)}{_ADDED_ARGS}[{added}]")]
        )
    inserted = (args.start + 1, args.start + 1, added + ("," if args.value else ""))
    return jsonc.edited(text, [(command.start, command.end, json.dumps(program)), inserted])


def without_gateway(file: ClientFile, text: str, entry: ServerEntry) -> str:
    def in_toml(table: Any) -> None:
        table["command"] = table["args"][entry.server_at - 1]
        for _ in range(entry.server_at):
            del table["args"][0]
        if not table["args"]:
            del table["args"]

    if file.is_toml:
        return edited_toml(text, entry.place, in_toml)
    members = nodes_to(text, entry.place)[-1].members()
    command, args = members["command"], members["args"]
    original, *rest = args.items()[entry.server_at - 1 :]
    if not rest and text[command.end : args.start] == _ADDED_ARGS:
        removed = (command.end, args.end, "")
    else:
        removed = (args.start + 1, args.after_comma(original), "")
    return jsonc.edited(text, [(command.start, command.end, text[original.start : original.end]), removed])


def without_entry(text: str, entry: ServerEntry) -> str:
    """Of a JSON file. What held nothing else goes with it."""
    nodes = nodes_to(text, entry.place)
    while len(nodes) > 2 and len(nodes[-2].value) == 1:
        nodes.pop()
    return jsonc.without(text, nodes[-2], nodes[-1])


def nodes_to(text: str, place: Sequence[str]) -> list[jsonc.Node]:
    nodes = [jsonc.parse(text)]
    for key in place:
        nodes.append(nodes[-1].members()[key])
    return nodes


def edited_toml(text: str, place: Sequence[str], edit: Callable[[Any], None]) -> str:
    import tomlkit

    mark = "\ufeff" * text.startswith("\ufeff")
    document: Any = tomlkit.parse(text.removeprefix(mark).replace("\r\n", "\n"))
    edit(functools.reduce(lambda table, key: table[key], place, document))
    return mark + tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
