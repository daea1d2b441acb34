"""Verification for programs. `pfc verify` is built from the same parts."""

import heapq
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pfc.audit.checkpoints import read_checkpoints
from pfc.audit.run import open_audit
from pfc.errors import InputError
from pfc.format.trust import Trust
from pfc.inputs import StrPath, is_blank, load_trust, open_input
from pfc.limits import BUNDLE_BYTES, MAX_LEDGER_LINE_BYTES
from pfc.verify.bundle import BundleVerdict as BundleVerdict
from pfc.verify.bundle import verify_bundle as verify_bundle
from pfc.verify.coverage import CheckpointInspector
from pfc.verify.report import AuditReport
from pfc.verify.verdicts import ChainVerificationResult


def _loaded(trust: Trust | StrPath | None) -> Trust | None:
    return trust if trust is None or isinstance(trust, Trust) else load_trust(trust)


def verify_ledger(
    path: StrPath,
    *,
    trust: Trust | StrPath | None = None,
    checkpoints: Sequence[StrPath] = (),
    payloads: StrPath | None = None,
    artifacts: StrPath | None = None,
    keys: StrPath | None = None,
    known_versions: Sequence[str] = (),
    jobs: int = 1,
) -> AuditReport:
    """Audit a ledger. Raises InputError if it cannot be verified either way.

    `trust` is a trust file, or what `load_trust` read. `checkpoints` are files of one or more checkpoints each.
    More than one job starts worker processes, so the program needs an `if __name__ == "__main__"` guard.
    """
    trust = _loaded(trust)
    with open_audit(
        path,
        trust=trust,
        payloads=payloads,
        artifacts=artifacts,
        keys=keys,
        known_versions=known_versions,
        jobs=jobs,
        inspectors=checkpoint_inspectors(checkpoints, trust),
    ) as audit:
        audit.advance()
        return audit.conclude().report


def verify_receipt(
    path: StrPath,
    artifact_id: str,
    *,
    trust: Trust | StrPath | None = None,
    checkpoints: Sequence[StrPath] = (),
    payloads: StrPath | None = None,
    artifacts: StrPath | None = None,
    keys: StrPath | None = None,
    known_versions: Sequence[str] = (),
    jobs: int = 1,
) -> ChainVerificationResult:
    """Audit a ledger, and give the verdict on one of its artifacts."""
    trust = _loaded(trust)
    with open_audit(
        path,
        trust=trust,
        payloads=payloads,
        artifacts=artifacts,
        keys=keys,
        known_versions=known_versions,
        jobs=jobs,
        inspectors=checkpoint_inspectors(checkpoints, trust),
    ) as audit:
        audit.advance()
        return audit.verdict(artifact_id)


_NAMES_A_BUNDLE = re.compile(rb'"format"\s*:\s*"pfc-bundle\\?/')


def is_bundle(path: Path) -> bool:
    """Whether a file claims to be a bundle rather than a ledger. A pipe is left unread."""
    if not path.is_file():
        return False
    with open_input(path) as file:
        lines = iter(partial(file.readline, MAX_LEDGER_LINE_BYTES), b"")
        first_line = next((line for line in lines if not is_blank(line)), b"")
        if b'"entryHash"' in first_line and first_line.endswith(b"\n"):  # A ledger is not read any further.
            return _NAMES_A_BUNDLE.search(first_line) is not None
        return _NAMES_A_BUNDLE.search(first_line + file.read(BUNDLE_BYTES)) is not None


def checkpoint_inspectors(paths: Sequence[StrPath], trust: Trust | None) -> list[CheckpointInspector]:
    """What an audit needs for these files of checkpoints, and for the witnesses that `trust` lists."""
    if isinstance(paths, str):
        raise InputError("Give the checkpoint files as a list.")
    if not paths and (trust is None or not trust.witnesses):
        return []
    files = [read_checkpoints(Path(path)) for path in paths]
    return [CheckpointInspector(heapq.merge(*files, key=lambda checkpoint: checkpoint.size), trust)]


def largest_size(paths: Sequence[Path]) -> int | None:
    """Where to save an audit, so that the next one, given a later checkpoint, can still judge it."""
    return max((checkpoint.size for path in paths for checkpoint in read_checkpoints(path)), default=None)
