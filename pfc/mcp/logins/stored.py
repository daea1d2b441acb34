"""The file that holds the tokens of one connector at one URL.

The URL is part of the file's name, so a connector that is pointed elsewhere finds no tokens. A file is replaced in
one step under a lock, so any number of processes can share it.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pfc import disk
from pfc.errors import NewerFormatError, PfcError

FORMAT = "pfc-login/1"
FOLDER = "logins"
# The key of a person's tokens. Those of a machine are only a cache, under keys that the SDK derives.
PERSON = "tokens"
_LOCK_SECONDS = 5


@dataclass(frozen=True)
class LoginFile:
    home: Path
    connector: str
    url: str = field(repr=False)

    @classmethod
    def all_of(cls, home: Path, connector: str) -> Iterator[Self]:
        """One for each URL at which the connector has signed in."""
        for path in cls.paths_of(home, connector):
            yield cls(home, connector, _read(path)[0])

    @staticmethod
    def paths_of(home: Path, connector: str) -> list[Path]:
        return sorted((home / FOLDER).glob(f"{_digest(connector)}-*.json"))

    @property
    def path(self) -> Path:
        return self.home / FOLDER / f"{_digest(self.connector)}-{_digest(self.url)}.json"

    def values(self) -> dict[str, str]:
        """The SDK's records, each as the text that it gave."""
        url, values = _read(self.path)
        return values if url == self.url else {}

    def compare_and_set(self, key: str, expected: str | None, value: str | None) -> bool:
        from filelock import FileLock

        self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(self.path.parent / "lock", _LOCK_SECONDS, mode=0o600):
            values = self.values()
            if values.pop(key, None) != expected:
                return False
            if values := values if value is None else values | {key: value}:
                document = {"format": FORMAT, "connector": self.connector, "url": self.url, "values": values}
                disk.write_durably(
                    self.path, json.dumps(document, indent=2).encode() + b"\n", owner_only=True
                )
            else:
                self.path.unlink(missing_ok=True)
        return True


def _read(path: Path) -> tuple[str, dict[str, str]]:
    try:
        document = json.loads(path.read_bytes())
    except FileNotFoundError:
        return "", {}
    except OSError as cause:
        raise PfcError(f"Cannot read {path}: {cause.strerror}.") from None
    except (ValueError, RecursionError):
        document = None
    match document:
        case {"format": str(name)} if name != FORMAT and name.startswith("pfc-login/"):
            raise NewerFormatError(f"{path} was written by a newer pfc.")
        case {"format": str(name), "url": str(url), "values": dict(values)} if name == FORMAT:
            return url, values
    raise PfcError(f"{path} is damaged. Remove it with `pfc logout`, and sign in again.")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]
