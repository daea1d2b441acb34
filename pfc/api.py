"""Verification for programs. `pfc verify` is built from the same parts."""

from collections.abc import Sequence
from pathlib import Path

from pfc.audit.report import AuditReport
from pfc.audit.run import StrPath, open_audit
from pfc.core.models.trust import Trust
from pfc.core.verdict import ChainVerificationResult
from pfc.evidence.inspector import checkpoint_inspectors
from pfc.evidence.verify import BundleVerdict as BundleVerdict
from pfc.evidence.verify import verify_bundle as verify_bundle
from pfc.ledger.files import read_trust


def load_trust(path: StrPath) -> Trust:
    """Read a trust.json."""
    return read_trust(Path(path))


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
