"""From a ledger line to its facts. Needs no other line, so any number of lines can be read at once."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from pydantic import ValidationError

from pfc.core import facts
from pfc.core.canonical import (
    ZERO_HASH,
    Encoder,
    JsonObject,
    NotCanonicalError,
    canonical,
    sha256_hex,
    without,
)
from pfc.core.codes import Code
from pfc.core.facts import Entry, Fact
from pfc.core.jsontext import JsonError, parse_for_hashing
from pfc.core.models import entries as models
from pfc.core.models.base import describe
from pfc.core.read_artifacts import Sealer, artifact_facts, key_facts, sealer
from pfc.core.read_usual import read_usual
from pfc.core.signing import Seal
from pfc.core.text import quoted
from pfc.core.times import parse_time
from pfc.errors import NewerFormatError

NO_KEYS: Mapping[str, bytes] = MappingProxyType({})

_ACTS: dict[str, type[models.ActPayload]] = {
    "KEY_REGISTERED": models.KeyRegisteredPayload,
    "KEY_REVOKED": models.KeyRevokedPayload,
    "REVOCATION": models.RevocationPayload,
    "CLOCK_RESET": models.ClockResetPayload,
    "APPROVAL": models.AnswerPayload,
    "DENIAL": models.AnswerPayload,
}
_KINDS = frozenset({"GENESIS", "ARTIFACT_PUT", *_ACTS})


class _DefectError(Exception):
    """The payload does not belong in its envelope."""


# A line's document, and the function that canonicalizes its parts.
_Parsed = tuple[Any, Encoder]
# A sound envelope, the hash of its payload, and the faults found so far.
_Opened = tuple[models.LedgerEntry, Encoder, str, list[tuple[Code, str]]]


def read_line(line: bytes, *, reference: bool = False) -> Entry:
    """Raises only for a line past the limits or from a newer pfc. Any other fault is one of its defects."""
    parsed = _parse(line)
    return parsed if isinstance(parsed, Entry) else read_entry(*parsed, reference=reference)


def read_entry(document: Any, encode: Encoder = canonical, *, reference: bool = False) -> Entry:
    opened = _open((document, encode), reference)
    return opened if isinstance(opened, Entry) else _finish(opened, _sealer(opened, NO_KEYS), reference)


def read_lines(lines: Sequence[bytes], keys: Mapping[str, bytes], *, reference: bool = False) -> list[Entry]:
    """`read_line` for each, with the signatures by `keys` checked ahead.

    Each step runs over all lines before the next begins, which keeps its code in the processor's cache.
    """
    parsed = [(None if reference else read_usual(line, keys)) or _parse(line) for line in lines]
    opened = [item if isinstance(item, Entry) else _open(item, reference) for item in parsed]
    sealed = [item if isinstance(item, Entry) else (item, _sealer(item, keys)) for item in opened]
    return [item if isinstance(item, Entry) else _finish(*item, reference) for item in sealed]


def _parse(line: bytes) -> _Parsed | Entry:
    try:
        return parse_for_hashing(line)
    except JsonError as error:
        return _unreadable(str(error))


def _open(parsed: _Parsed, reference: bool) -> _Opened | Entry:
    document, encode = parsed
    try:
        envelope = models.LedgerEntry.model_validate(document)
        intact = sha256_hex(encode(without(document, "entryHash"))) == envelope.entry_hash
    except ValidationError as error:
        return _unreadable(describe(error))
    except NotCanonicalError as error:
        return _unreadable(str(error))
    defects: list[tuple[Code, str]] = []
    if intact:
        _refuse_newer(envelope)
    else:
        defects.append((Code.CHAIN_INTEGRITY_VIOLATION, "entryHash is not the hash of this entry"))
    digest = sha256_hex(encode(envelope.payload))
    if not reference and digest != envelope.ref_hash:
        defects.append((Code.CHAIN_INTEGRITY_VIOLATION, "refHash is not the hash of the payload"))
    return envelope, encode, digest, defects


def _sealer(opened: _Opened, keys: Mapping[str, bytes]) -> Sealer:
    return sealer(opened[0].payload, opened[1], keys)


def _finish(opened: _Opened, seal: Sealer, reference: bool) -> Entry:
    envelope, _, digest, defects = opened
    kind, payload, ref_id = envelope.kind, envelope.payload, envelope.ref_id
    fact: Fact = None
    try:
        if reference:
            fact = _reference_fact(envelope, digest)
        elif isinstance(payload, dict) and kind in _KINDS:
            fact = payload_facts(kind, payload, digest, seal)
        else:
            raise _DefectError(f"the entry has no payload of kind {quoted(kind)}")
        if ref_id != subject_of(fact, ref_id):
            raise _DefectError("refId is not the id of the payload")
    except _DefectError as error:
        defects.append((Code.CHAIN_INTEGRITY_VIOLATION, str(error)))
    except ValidationError as error:
        defects.append((Code.MALFORMED_ARTIFACT, describe(error)))
    return Entry(
        envelope.sequence_number,
        envelope.prev_hash,
        kind,
        ref_id,
        parse_time(envelope.recorded_at),
        envelope.entry_hash,
        fact,
        tuple(defects),
    )


def _unreadable(reason: str) -> Entry:
    return Entry(-1, ZERO_HASH, "", "", 0, ZERO_HASH, None, ((Code.MALFORMED_ARTIFACT, reason),))


def _refuse_newer(envelope: models.LedgerEntry) -> None:
    if envelope.kind not in _KINDS:
        unknown = f"an entry of kind {quoted(envelope.kind)}"
    elif envelope.kind == "GENESIS" and isinstance(envelope.payload, dict):
        stated = envelope.payload.get("format")
        if stated == models.LEDGER_FORMAT or not isinstance(stated, str):
            return
        unknown = f"the format {quoted(stated)}"
    else:
        return
    raise NewerFormatError(f"the ledger has {unknown}, so it was made by a newer pfc. Upgrade pfc to read it")


def subject_of(fact: Fact, otherwise: str) -> str:
    """The `refId` that an entry with this payload has."""
    match fact:
        case facts.Boundary() | facts.Result() | facts.Grant() | facts.Answer():
            return fact.id
        case facts.Genesis():
            return "genesis"
        case facts.KeyRegistration():
            return fact.key.id
        case facts.KeyRevocation():
            return fact.key_id
        case facts.Revocation() | facts.UnsignedRevocation():
            return fact.artifact_id
        case facts.ClockReset():
            return "clock"
    return otherwise


def payload_facts(kind: str, payload: JsonObject, digest: str, seal: Sealer) -> Fact:
    if kind == "ARTIFACT_PUT":
        return artifact_facts(payload, digest, seal)
    if kind == "GENESIS":
        genesis = models.GenesisPayload.model_validate(payload)
        return facts.Genesis(
            seal(genesis.signer_key_id, genesis.signature),
            genesis.origin,
            key_facts(genesis.governance_key),
            genesis.verifier_version,
            genesis.clock_skew_tolerance_ms,
        )
    act = _ACTS[kind].model_validate(payload)
    if act.kind != kind:
        raise _DefectError(f"the payload was signed as {quoted(act.kind)}, not as {kind}")
    seen = act.ledger_head
    head = facts.Head(seen.sequence_number, seen.head_hash, parse_time(seen.captured_at))
    return _act_facts(act, seal(act.signer_key_id, act.signature), head)


def _act_facts(act: models.ActPayload, seal: Seal, head: facts.Head) -> facts.Act:
    match act:
        case models.KeyRegisteredPayload():
            return facts.KeyRegistration(seal, head, key_facts(act.key))
        case models.KeyRevokedPayload():
            return facts.KeyRevocation(seal, head, act.key_id, act.reason)
        case models.RevocationPayload():
            return facts.Revocation(seal, head, act.artifact_id, act.reason, act.revoked_by)
        case models.ClockResetPayload():
            return facts.ClockReset(seal, head, act.reason)
        case models.AnswerPayload():
            return facts.Answer(
                seal,
                head,
                id=act.answer_id,
                approves=act.kind == "APPROVAL",
                request_id=act.request_id,
                token_id=act.token_id,
                request=(act.action, act.target, act.payload_hash),
                expires_at=parse_time(act.expires_at),
                reason=act.reason,
            )
    raise AssertionError(type(act))


def _reference_fact(envelope: models.LedgerEntry, digest: str) -> Fact:
    if envelope.kind == "GENESIS" and envelope.ref_id == "genesis" and envelope.payload is None:
        return None
    if envelope.kind == "ARTIFACT_PUT" and isinstance(envelope.payload, dict):
        return facts.Pointer(envelope.payload.get("artifactType"), envelope.ref_hash)
    if envelope.kind != "REVOCATION":
        raise _DefectError(f"a reference ledger has no such {quoted(envelope.kind)} entry")
    revocation = models.ReferenceRevocationPayload.model_validate(envelope.payload)
    if digest != envelope.ref_hash:
        raise _DefectError("refHash is not the hash of the payload")
    return facts.UnsignedRevocation(revocation.artifact_id, revocation.reason, revocation.revoked_by)
