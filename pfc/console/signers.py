"""The private keys that the console can sign with. Each is read for one act, and not kept."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pfc.console.models import Signer, Signing
from pfc.errors import KeyFileError
from pfc.format.text import quoted
from pfc.home import Home
from pfc.inputs import read_document
from pfc.signing.keys import SigningKey, is_protected


class Signers:
    """`key_files` are kept outside the home. Whether one may sign a thing is for the ledger's rules."""

    def __init__(self, home: Home, key_files: Sequence[Path]) -> None:
        self._home = home
        self._key_files = {str(path): path for path in key_files}

    def offered(self, owners: Iterable[str]) -> list[Signer]:
        return [
            Signer(
                name=name, needs_passphrase=not self._home.passphrase and is_protected(read_document(path))
            )
            for name, path in self._files(owners).items()
        ]

    def key(self, owners: Iterable[str], signing: Signing) -> SigningKey:
        path = self._files(owners).get(signing.signer)
        if path is None:
            raise KeyFileError(
                f"The console has no key of {quoted(signing.signer)} that may sign this. "
                "If the key is kept elsewhere, start the console with `pfc ui --key FILE`."
            )
        return SigningKey.load(path, signing.passphrase or self._home.passphrase or _ask_for_passphrase)

    def _files(self, owners: Iterable[str]) -> dict[str, Path]:
        paths = {owner: self._home.key_path(owner) for owner in owners} | self._key_files
        return {name: path for name, path in paths.items() if path.is_file()}


def _ask_for_passphrase(path: Path) -> str:
    raise KeyFileError(f"The key {path.name} is protected. Enter its passphrase.")
