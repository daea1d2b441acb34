"""The five tools in which a grant speaks of any coding agent, and how a client's own call is read as one of them.

A reader takes the client's input and its working folder, and gives the tool's name and arguments. Where clients
could take a path in several ways, it lists them all, so that a constraint on `paths.*` must hold for each.
"""

import os
import re
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any
from urllib.parse import unquote

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.text import quoted
from pfc.limits import MAX_CHECKED_TEXT

CONNECTOR = "agent"
SHELL, READ, WRITE, FETCH, OTHER = TOOLS = "shell", "read", "write", "fetch", "other"

# Raises InputError if the input does not say what the call would touch.
Reader = Callable[[JsonObject, str], tuple[str, JsonObject]]

_PATCHED_FILE = re.compile(r"\*\*\* (?:Add File|Update File|Delete File|Move to): ?(.*)")
_WILDCARD = re.compile(r"[*?\[{(!\\]")
# A pattern that may climb, or whose alternatives may start at another root.
_MAY_LEAVE = re.compile(r"\.[\\\]}]*[\\\[{]*\.|[{,(|]\\?[/~]|[{,(|]\.?[,|})]")


def shell(folder_key: str = "") -> Reader:
    def read(given: JsonObject, cwd: str) -> tuple[str, JsonObject]:
        folders = _resolved([given[folder_key]], cwd) if given.get(folder_key) else [os.path.realpath(cwd)]
        if len(folders) > 1:
            raise InputError("its folder can be read in more than one way, so give it plainly")
        return SHELL, {"command": _text(given, "command"), "cwd": folders[0]}

    return read


def file(tool: str, key: str) -> Reader:
    return lambda given, cwd: (tool, {"paths": _resolved([_text(given, key)], cwd)})


def edit_of_a_found_file(given: JsonObject, cwd: str) -> tuple[str, JsonObject]:
    """Given a relative path that leads nowhere, this tool would look for a file of that name, and edit that."""
    path = _text(given, "file_path")
    if not os.path.isabs(path) and not os.path.exists(os.path.join(cwd, path)):
        raise InputError("there is no file at that relative path, so give an absolute one")
    return WRITE, {"paths": _resolved([path], cwd)}


def patch(given: JsonObject, cwd: str) -> tuple[str, JsonObject]:
    lines = (_PATCHED_FILE.match(line.strip()) for line in _text(given, "command").split("\n"))
    names = [line[1] for line in lines if line]  # A further space in front is part of the name.
    if not names:
        raise InputError("the patch names no file")
    paths = _resolved(names, cwd)
    # Deleting or moving a link changes the folder that it stands in, wherever it leads.
    links = (os.path.split(os.path.join(cwd, name.strip())) for name in names)
    places = (os.path.normpath(os.path.join(os.path.realpath(folder), name)) for folder, name in links)
    return WRITE, {"paths": list(dict.fromkeys([*paths, *places]))}


def search(folder_key: str = "", patterns_key: str = "") -> Reader:
    """It reads the folders in which it starts: its own, and any that a pattern of file names leads to."""

    def read(given: JsonObject, cwd: str) -> tuple[str, JsonObject]:
        folders = _resolved([given.get(folder_key) or "."], cwd)
        patterns = given.get(patterns_key) or [""]
        patterns = [*map(_checked, patterns if isinstance(patterns, list) else [patterns])]
        # To one client a backslash escapes, and to another it is a slash.
        starts = [_start_of(each) for pattern in patterns for each in (pattern, pattern.replace("\\", "/"))]
        paths = (path for folder in folders for path in _resolved(starts, folder))
        return READ, {"paths": list(dict.fromkeys(paths))}

    return read


def fetch(given: JsonObject, _cwd: str) -> tuple[str, JsonObject]:
    return FETCH, {"url": _text(given, "url")}


def fetch_by_prompt(given: JsonObject, _cwd: str) -> tuple[str, JsonObject]:
    """The tool fetches each URL in its prompt. One call has one `url`, so a grant can check only one."""
    words = f"{given.get('url') or ''} {given.get('prompt') or ''}".split()
    urls = {word for word in words if "://" in word}
    if len(urls) != 1 or sum(url.count("://") for url in urls) > 1:
        raise InputError("it must name exactly one URL, so fetch them one at a time")
    return FETCH, {"url": urls.pop()}


def other(_given: JsonObject, _cwd: str) -> tuple[str, JsonObject]:
    return OTHER, {}


def _text(given: JsonObject, key: str) -> str:
    if not isinstance(value := given.get(key), str) or not value:
        raise InputError(f"its {quoted(key)} is missing or is not text")
    return value


def _checked(path: Any) -> str:
    if not isinstance(path, str) or len(path) > MAX_CHECKED_TEXT or re.search("[\0\ud800-\udfff]", path):
        raise InputError(f"a path is not plain text of at most {MAX_CHECKED_TEXT:,} characters")
    return path


def _start_of(pattern: str) -> str:
    names = pattern.split("/")
    fixed = list(takewhile(lambda name: not _WILDCARD.search(name), names))
    if _MAY_LEAVE.search("/".join(names[len(fixed) :])):
        return "/"
    return "/".join(fixed) or ("/" if pattern.startswith("/") else ".")


def _resolved(paths: Iterable[Any], cwd: str) -> list[str]:
    """Absolute, with links resolved. Some clients drop `..` by the text, and others leave it to the system."""
    whole = [os.path.join(cwd, reading) for path in paths for reading in _readings(_checked(path))]
    return list(dict.fromkeys(_real(each) for path in whole for each in (path, os.path.normpath(path))))


def _real(path: str) -> str:
    """A path through /proc/self or /dev/fd leads to another place for the client than it does here."""
    own, reached = (os.path.realpath("/proc/self"), os.path.realpath("/dev/fd")), "/"
    for name in path.split("/"):
        reached = os.path.realpath(os.path.join(reached, name))
        if any(f"{reached}/".startswith(f"{folder}/") for folder in own):
            raise InputError("a path depends on the process that opens it, so name the file itself")
        if not os.path.exists(reached):
            break
    return os.path.realpath(path)


def _readings(path: str) -> list[str]:
    """As it is written, and as clients tidy it: trimmed, without `@` or `file://`, decoded, and with `~` expanded."""
    readings = [path]
    for tidy in (
        str.strip,
        lambda text: re.sub(r"^@[/\\]*|^file://(localhost)?", "", text),
        unquote,
        unquote,
        os.path.expanduser,
    ):
        readings = list(dict.fromkeys([*readings, *(_checked(tidy(each)) for each in readings)]))
    return readings
