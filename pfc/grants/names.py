"""Names for tokens, so that a configuration that uses a name outlives each grant.

A name is a file in the home that points to a token. It gives no authority, and no name looks like an id.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import orjson

from pfc import disk, inputs
from pfc.errors import InputError
from pfc.format.text import quoted
from pfc.format.wire import refuse_newer

NAME_FORMAT = "pfc-grant-name/1"
_GRANT_NAME = re.compile(r"(?!dtk_|har_)[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def checked_grant_name(name: str) -> str:
    if not _GRANT_NAME.fullmatch(name):
        raise InputError(
            f"{quoted(name)} cannot name a grant. Use up to 64 letters, digits, '.', '_' and '-'."
        )
    return name


@dataclass(frozen=True)
class GrantNames:
    folder: Path

    def point(self, name: str, token_id: str) -> None:
        path = self.folder / f"{checked_grant_name(name)}.json"
        self.folder.mkdir(exist_ok=True)
        disk.write_durably(path, orjson.dumps({"format": NAME_FORMAT, "tokenId": token_id}) + b"\n")

    def resolve(self, id_or_name: str) -> str:
        if not _GRANT_NAME.fullmatch(id_or_name) or not (path := self.folder / f"{id_or_name}.json").exists():
            return id_or_name
        document = inputs.read_json(path)
        refuse_newer(document, NAME_FORMAT, path)
        match document:
            case {"format": stated, "tokenId": str(token_id)} if stated == NAME_FORMAT:
                return token_id
        raise InputError(f"{path} does not name a token.")

    def by_token(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for path in sorted(self.folder.glob("*.json")):
            names.setdefault(self.resolve(path.stem), []).append(path.stem)
        return names
