"""The file that `pfc verify --state` keeps.

Its first line is a JSON header, and its last 32 bytes are the SHA-256 of all before them. Between them is a
snapshot, which only the build that wrote it reads. Every later build reads the header, so that no upgrade
makes an auditor forget what the ledger held.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

from pydantic import ValidationError

from pfc.audit.build import build_id
from pfc.audit.sources import hash_of_start, size_of
from pfc.disk import sync_descriptor, sync_folder
from pfc.errors import InputError, NewerFormatError
from pfc.format.wire import ClosedModel, Count, Hash
from pfc.inputs import open_input
from pfc.limits import MIB

STATE_FORMAT = "pfc-audit-state/1"
_START = re.compile(rb'\{"format":"(pfc-audit-state/[0-9]+)"')
_CHECKSUM_BYTES = 32
_HEADER_BYTES = 1024


class Header(ClosedModel):
    """`entries` and `head_hash` are those of the longest sound ledger that the auditor has seen."""

    format: Literal["pfc-audit-state/1"]
    entries: Count
    head_hash: Hash
    build: Hash


class StateFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Made now, so that a folder that cannot be written is found before the audit, not after it.
        with self._writing():
            self._snapshot = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115 (see `close`)

    @contextmanager
    def read(self) -> Iterator[tuple[Header, BinaryIO]]:
        """The header, and the file at the start of its snapshot."""
        with open_input(self.path) as file:
            first_line = file.readline(_HEADER_BYTES)
            if (start := _START.match(first_line)) is None:
                raise InputError(
                    f"{self.path} is not a state file of `pfc verify`, or is damaged. "
                    "For a first run, name a file that does not exist yet."
                )
            if start[1].decode() != STATE_FORMAT:
                raise NewerFormatError(f"{self.path} was made by a newer pfc. Upgrade pfc to read it.")
            header = None
            if hash_of_start(file, size_of(file) - _CHECKSUM_BYTES).digest() == file.read(_CHECKSUM_BYTES):
                with suppress(ValidationError):
                    header = Header.model_validate_json(first_line)
            if header is None:
                raise InputError(
                    f"{self.path} is damaged. Restore it, or delete it to audit from the start, "
                    "which forgets what earlier runs saw."
                )
            file.seek(len(first_line))
            yield header, file

    def stage(self, snapshot: Iterable[bytes | bytearray]) -> None:
        """Hold a snapshot until the verdict is known."""
        with self._writing():
            self._snapshot.seek(0)
            self._snapshot.truncate()
            self._snapshot.writelines(snapshot)

    def commit(self, entries: int, head_hash: str) -> None:
        """Replace the file, all at once. Only its owner can read the new one."""
        fields = {"format": STATE_FORMAT, "entries": entries, "headHash": head_hash, "build": build_id()}
        header = Header.model_validate(fields).model_dump_json(by_alias=True).encode() + b"\n"
        digest = hashlib.sha256()
        with self._writing(), tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".pfc-") as folder:
            self._snapshot.seek(0)
            with open(Path(folder, "draft"), "wb", opener=partial(os.open, mode=0o600)) as draft:
                for chunk in chain([header], iter(partial(self._snapshot.read, MIB), b"")):
                    digest.update(chunk)
                    draft.write(chunk)
                draft.write(digest.digest())
                draft.flush()
                sync_descriptor(draft.fileno())
            os.replace(draft.name, self.path)
            sync_folder(self.path.parent)

    def close(self) -> None:
        with suppress(OSError):  # A full disk, which `stage` has reported.
            self._snapshot.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write the state file {self.path}: {error.strerror}.") from error
