"""Shows how a client's file would change, by its values and not its lines, since a secret can stand on any line.

Nothing that stays the same is shown. Of a server, only its program and the options that pfc writes are.
"""

import copy
import json
from collections.abc import Iterator
from typing import Any

from pfc.clients.entries import ServerEntry, entries_in
from pfc.mcp.jsonrpc import member

_ITS_URL = "(its URL and headers)"
_SHOWN_OPTIONS = ("--home", "--config", "--token", "--connector", "--wait-for-approval")


def differences(old: Any, new: Any) -> list[str]:
    before, after = ({entry.place: entry for entry in entries_in(each)} for each in (old, new))
    lines = []
    for place in before | after:
        if before.get(place) != after.get(place):
            lines.append(_heading(place))
            sides = (("-", before.get(place)), ("+", after.get(place)))
            lines += [f"{sign} {_text(_outline(entry))}" for sign, entry in sides if entry]
    return [*lines, *_other_differences(_without_servers(old), _without_servers(new), ())]


def _outline(entry: ServerEntry) -> list[str]:
    server = entry.server_command[:1] + ["..."] * (len(entry.server_command) > 1)
    if not entry.is_wrapped:
        return [_ITS_URL] if entry.is_remote else server
    options = [word for name in _SHOWN_OPTIONS if (value := entry.option(name)) for word in (name, value)]
    runner = [word for word in entry.command_line[1 : entry.gateway_at] if word in ("-m", "pfc")]
    return [
        entry.command_line[0],
        *runner,
        "gateway",
        *options,
        *([_ITS_URL] if entry.was_remote else ["--", *server]),
    ]


def _without_servers(document: Any) -> Any:
    rest = copy.deepcopy(document)
    for entry in entries_in(document):
        del member(rest, *entry.place[:-1])[entry.name]
    return rest


def _other_differences(old: Any, new: Any, place: tuple[str, ...]) -> Iterator[str]:
    if isinstance(old, dict) or isinstance(new, dict):
        for key in member(old) | member(new):
            yield from _other_differences(member(old).get(key), member(new).get(key), (*place, key))
    elif _text(old) != _text(new):
        gone, come = (each if isinstance(each, list) else [each] * (each is not None) for each in (old, new))
        yield _heading(place)
        yield from (f"- {_text(item)}" for item in gone if item not in come)
        yield from (f"+ {_text(item)}" for item in come if item not in gone)


def _heading(place: tuple[str, ...]) -> str:
    return f"  {' > '.join(place)}"


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
