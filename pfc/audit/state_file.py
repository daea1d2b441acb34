"""The file that `pfc verify --state` keeps, and the conditions under which another run may go on from it.

Its first line is a JSON header, and its last 32 bytes are the SHA-256 of all before them. Between them is a
snapshot of an audit between two entries, which only the build that wrote it reads. Every later build reads the
header, so that no upgrade makes an auditor forget what the ledger held.
"""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Literal

from pydantic import TypeAdapter, ValidationError

from pfc.audit.disclosures import DisclosureTally
from pfc.audit.run import Audit
from pfc.audit.sources import Mark, hash_of_start, size_of
from pfc.audit.workers import build_id
from pfc.disk import sync_descriptor, sync_folder
from pfc.errors import InputError, NewerFormatError
from pfc.format.acts import Settings
from pfc.format.entries import Tip
from pfc.format.wire import ClosedModel, Count, Hash
from pfc.inputs import open_input
from pfc.limits import MIB
from pfc.verify.coverage import Covered
from pfc.verify.ledger import Tally


class OutdatedError(Exception):
    """What was found earlier is not what a run from the start would find now. The message says why."""


@dataclass
class _Summary:
    trust: str | None
    settings: Settings
    tip: Tip
    ledger: Mark
    payloads: tuple[Mark, DisclosureTally] | None
    tally: Tally
    covered: Covered
    storage: dict[str, Any]


@cache
def _adapter() -> TypeAdapter[_Summary]:
    """It is built on first use, which most audits never make."""
    return TypeAdapter(_Summary)


def snapshot(audit: Audit) -> Iterator[bytes | bytearray]:
    payloads = audit.disclosures
    summary = _Summary(
        _trust_of(audit),
        audit.state.settings,
        audit.state.tip,
        audit.source.mark(),
        None if payloads is None else (payloads.source.mark(), payloads.tally),
        audit.replay.tally,
        audit.replay.coverage.found,
        audit.storage.contents(),
    )
    yield json.dumps(_adapter().dump_python(summary)).encode() + b"\n"
    yield from audit.storage.dump()


def restore(audit: Audit, file: BinaryIO) -> None:
    """Move a new audit to where the snapshot was taken. After an OutdatedError it is of no more use."""
    saved = _adapter().validate_python(json.loads(file.readline()))
    payloads = audit.disclosures
    if saved.trust != _trust_of(audit):
        raise OutdatedError("the earlier run had another --trust")
    if saved.settings.other_versions != audit.state.settings.other_versions:
        raise OutdatedError("the earlier run had another --known-version")
    if saved.settings.demands_person != audit.state.settings.demands_person:
        raise OutdatedError("only one of the two runs has --require-person")
    if (saved.payloads is None) != (payloads is None):
        raise OutdatedError("only one of the two runs has --payloads")
    if not audit.source.resume(saved.ledger):
        raise OutdatedError(changed(audit.source.path))
    if payloads is not None and saved.payloads is not None:
        mark, payloads.tally = saved.payloads
        if not payloads.source.resume(mark):
            raise OutdatedError(changed(payloads.source.path))
    audit.storage.load(saved.storage, file)
    audit.state.settings, audit.state.tip, audit.replay.tally = saved.settings, saved.tip, saved.tally
    if not audit.replay.coverage.resume(saved.covered):
        raise OutdatedError("the earlier run had other checkpoints of the entries that it checked")


def changed(path: object) -> str:
    return f"the part of {path} that was read before has changed"


def _trust_of(audit: Audit) -> str | None:
    return None if audit.state.trust is None else audit.state.trust.model_dump_json()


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
