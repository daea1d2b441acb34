"""An audit between two entries, as bytes, and the conditions under which another run may go on from there."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO, Protocol, runtime_checkable

from pydantic import TypeAdapter

from pfc.audit.disclosures import DisclosureTally
from pfc.audit.run import Audit
from pfc.audit.sources import Mark
from pfc.format.acts import Settings
from pfc.format.entries import Tip
from pfc.verify.ledger import Inspector, Tally
from pfc.verify.state import LedgerState


class OutdatedError(Exception):
    """What was found earlier is not what a run from the start would find now. The message says why."""


@runtime_checkable
class Resumable(Inspector, Protocol):
    def save(self) -> Any:
        """What it has found so far, as JSON."""

    def resume(self, saved: Any, state: LedgerState) -> None:
        """Go on as if it had observed all of `state`, or raise OutdatedError. `saved` is None if it was not there."""


@dataclass
class _Summary:
    trust: str | None
    settings: Settings
    tip: Tip
    ledger: Mark
    payloads: tuple[Mark, DisclosureTally] | None
    tally: Tally
    inspectors: dict[str, Any]
    storage: dict[str, Any]


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    """Between a value of this type and JSON. It is built on first use, which most audits never make."""
    return TypeAdapter(kind)


def snapshot(audit: Audit) -> Iterator[bytes | bytearray]:
    payloads = audit.disclosures
    summary = _Summary(
        _trust_of(audit),
        audit.state.settings,
        audit.state.tip,
        audit.source.mark(),
        None if payloads is None else (payloads.source.mark(), payloads.tally),
        audit.auditor.tally,
        {name: inspector.save() for name, inspector in _inspectors_of(audit).items()},
        audit.storage.contents(),
    )
    yield json.dumps(adapter(_Summary).dump_python(summary)).encode() + b"\n"
    yield from audit.storage.dump()


def restore(audit: Audit, file: BinaryIO) -> None:
    """Move a new audit to where the snapshot was taken. After an OutdatedError it is of no more use."""
    saved: _Summary = adapter(_Summary).validate_python(json.loads(file.readline()))
    payloads = audit.disclosures
    if saved.trust != _trust_of(audit):
        raise OutdatedError("the earlier run had another --trust")
    if saved.settings.other_versions != audit.state.settings.other_versions:
        raise OutdatedError("the earlier run had another --known-version")
    if (saved.payloads is None) != (payloads is None):
        raise OutdatedError("only one of the two runs has --payloads")
    if not audit.source.resume(saved.ledger):
        raise OutdatedError(changed(audit.source.path))
    if payloads is not None and saved.payloads is not None:
        mark, payloads.tally = saved.payloads
        if not payloads.source.resume(mark):
            raise OutdatedError(changed(payloads.source.path))
    audit.storage.load(saved.storage, file)
    audit.state.settings, audit.state.tip, audit.auditor.tally = saved.settings, saved.tip, saved.tally
    for name, inspector in _inspectors_of(audit).items():
        inspector.resume(saved.inspectors.get(name), audit.state)


def changed(path: object) -> str:
    return f"the part of {path} that was read before has changed"


def _trust_of(audit: Audit) -> str | None:
    return None if audit.trust is None else audit.trust.model_dump_json()


def _inspectors_of(audit: Audit) -> dict[str, Resumable]:
    named = {type(each).__name__: each for each in audit.inspectors if isinstance(each, Resumable)}
    assert len(named) == len(audit.inspectors), "an inspector would miss the entries of the earlier run"
    return named
