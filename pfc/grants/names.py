"""Names for tokens, so that a configuration that uses a name outlives each grant.

A name is a file in the home that points to a token. It gives no authority, and no name looks like an id.
A second file lists every token that has had the name. It is written first, so it misses none that pfc pointed to.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import orjson

from pfc import disk, inputs
from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.text import quoted
from pfc.format.wire import refuse_newer

NAME_FORMAT = "pfc-grant-name/1"
_GRANT_NAME = re.compile(r"(?!dtk_|har_)[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_AS_WRITTEN = re.compile(rb'\{"format":"%b","tokenId":"([\w-]{1,100})"\}\n' % NAME_FORMAT.encode())


def checked_grant_name(name: str) -> str:
    if not _GRANT_NAME.fullmatch(name):
        raise InputError(
            f"{quoted(name)} cannot name a grant. Use up to 64 letters, digits, '.', '_' and '-'."
        )
    return name


class History(NamedTuple):
    """Oldest first. It is not whole if a release that kept no history has used the name."""

    token_ids: list[str]
    is_whole: bool


@dataclass(frozen=True)
class GrantNames:
    folder: Path

    def point(self, name: str, token_id: str) -> None:
        path = self.folder / f"{checked_grant_name(name)}.json"
        self.folder.mkdir(exist_ok=True)
        lines = [_line(token_id)]
        with suppress(InputError):  # Pointing a name again is how its damaged file is mended.
            if (current := self.resolve(name)) not in (
                name,
                *(each.get("tokenId") for each in self._listed(name)),
            ):
                lines.insert(0, _line(current, unlisted=True))
        with path.with_suffix(".jsonl").open("ab") as file:
            file.write(b"\n" + b"".join(lines))  # A line that a crash cut short must not swallow these.
            file.flush()
            os.fsync(file.fileno())
        disk.write_durably(path, _line(token_id))

    def history(self, name: str) -> History:
        """Empty for what is no name. A damaged line stops no revocation: it only makes the history less than whole."""
        if (current := self.resolve(name)) == name:
            return History([], is_whole=True)
        listed = self._listed(name)
        token_ids = [each["tokenId"] for each in listed if each.get("tokenId")]
        is_whole = current in token_ids and all(each.keys() == {"format", "tokenId"} for each in listed)
        return History([*(each for each in dict.fromkeys(token_ids) if each != current), current], is_whole)

    def former(self) -> dict[str, str]:
        """For each token that has had a name and has none now, that name."""
        histories = {path.stem: self.history(path.stem).token_ids for path in self.folder.glob("*.json")}
        named = self.by_token()
        return {
            each: name for name, token_ids in histories.items() for each in token_ids if each not in named
        }

    def resolve(self, id_or_name: str) -> str:
        """A gateway asks at every call. The file is read each time, since a changed one can have the same status."""
        if not _GRANT_NAME.fullmatch(id_or_name):
            return id_or_name
        path = f"{self.folder}{os.sep}{id_or_name}.json"
        with suppress(OSError), open(path, "rb", buffering=0) as file:
            if usual := _AS_WRITTEN.fullmatch(file.read(256)):
                return usual[1].decode()
        return _token_named_in(Path(path)) if Path(path).exists() else id_or_name

    def by_token(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for path in sorted(self.folder.glob("*.json")):
            names.setdefault(self.resolve(path.stem), []).append(path.stem)
        return names

    def _listed(self, name: str) -> list[JsonObject]:
        path = self.folder / f"{name}.jsonl"
        return (
            [_read(line) for line in path.read_bytes().splitlines() if line.strip()] if path.exists() else []
        )


def _token_named_in(path: Path) -> str:
    document = inputs.read_json(path)
    refuse_newer(document, NAME_FORMAT, path)
    match document:
        case {"format": stated, "tokenId": str(token_id)} if stated == NAME_FORMAT:
            return token_id
    raise InputError(f"{path} does not name a token.")


def _line(token_id: str, **more: bool) -> bytes:
    return orjson.dumps({"format": NAME_FORMAT, "tokenId": token_id, **more}) + b"\n"


def _read(line: bytes) -> JsonObject:
    with suppress(ValueError):
        match document := orjson.loads(line):
            case {"tokenId": str()}:
                return dict(document)
    return {}
