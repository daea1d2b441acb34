"""From a ledger's line to its facts: validated, hashed, and with times as instants.

Reading a line needs no other line, so any number can be read at once. It raises only for a line past the limits
or from a newer pfc. Any other fault becomes one of the entry's `defects`, for the rules to report.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, NamedTuple

from pydantic import ValidationError

from pfc.errors import NewerFormatError
from pfc.format.acts import (
    ACT_MODELS,
    LEDGER_FORMAT,
    Act,
    Answer,
    ClockReset,
    CredentialRemoval,
    Enrolment,
    Erasure,
    Genesis,
    GenesisPayload,
    Head,
    KeyRegistration,
    KeyRevocation,
    ReferenceRevocationPayload,
    Requirement,
    Revocation,
    UnsignedRevocation,
    act_facts,
)
from pfc.format.canonical import (
    ZERO_HASH,
    Encoder,
    JsonObject,
    NotCanonicalError,
    canonical,
    sha256_hex,
    without,
)
from pfc.format.codes import Code
from pfc.format.consents import Consented, act_subject, root_subject
from pfc.format.grants import (
    DelegationToken,
    Grant,
    HumanAuthReceipt,
    Root,
    Token,
    root_facts,
    token_facts,
)
from pfc.format.jsontext import JsonError, parse_for_hashing
from pfc.format.keys import Sealer, key_facts, sealer
from pfc.format.receipts import (
    Boundary,
    BoundaryReceipt,
    ExecutionResultReceipt,
    Result,
    boundary_facts,
    result_facts,
)
from pfc.format.text import quoted
from pfc.format.times import parse_time
from pfc.format.wire import Count, Hash, Omittable, Time, WireModel, describe


class LedgerEntry(WireModel):
    """One line of a ledger."""

    sequence_number: Count
    prev_hash: Hash
    kind: str
    ref_id: str
    ref_hash: Hash
    recorded_at: Time
    payload: Omittable[Any] = None
    entry_hash: Hash


class Malformed(NamedTuple):
    """An artifact that has an id but cannot be read. Whatever hangs from it inherits that."""

    id: str
    hash: str
    reason: str


Artifact = Root | Token | Boundary | Result | Malformed


@dataclass(frozen=True)
class Pointer:
    """An artifact that a reference ledger names and keeps in another file."""

    artifact_type: object
    hash: str


Fact = Artifact | Genesis | Act | UnsignedRevocation | Pointer | None


class Entry(NamedTuple):
    """One ledger line. `defects` are the faults that show without any other line."""

    sequence: int
    prev_hash: str
    kind: str
    ref_id: str
    recorded_at: int
    hash: str
    fact: Fact
    defects: tuple[tuple[Code, str], ...] = ()

    @property
    def readable(self) -> bool:
        return self.sequence >= 0


class Tip(NamedTuple):
    """The last entry. `size` is also the position of the next one."""

    size: int = 0
    sequence: int = -1
    hash: str = ZERO_HASH
    recorded_at: int = 0


NO_KEYS: Mapping[str, bytes] = MappingProxyType({})
_KINDS = frozenset({"GENESIS", "ARTIFACT_PUT", *ACT_MODELS})


class _DefectError(Exception):
    """The payload does not belong in its envelope."""


# A line's document, and the function that canonicalizes its parts.
_Parsed = tuple[Any, Encoder]
# A sound envelope, the hash of its payload, and the faults found so far.
_Opened = tuple[LedgerEntry, Encoder, str, list[tuple[Code, str]]]


def read_line(line: bytes, *, reference: bool = False) -> Entry:
    """Raises only for a line past the limits or from a newer pfc. Any other fault is one of its defects."""
    parsed = _parse(line)
    return parsed if isinstance(parsed, Entry) else read_entry(*parsed, reference=reference)


def read_entry(document: Any, encode: Encoder = canonical, *, reference: bool = False) -> Entry:
    opened = _open((document, encode), reference)
    return opened if isinstance(opened, Entry) else _finish(opened, _sealer(opened, NO_KEYS), reference)


def read_lines(
    lines: Sequence[bytes | Entry], keys: Mapping[str, bytes], *, reference: bool = False
) -> list[Entry]:
    """`read_line` for each that is not an entry already, with the signatures by `keys` checked ahead.

    Each step runs over all lines before the next begins, which keeps its code in the processor's cache.
    """
    parsed = [line if isinstance(line, Entry) else _parse(line) for line in lines]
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
        envelope = LedgerEntry.model_validate(document)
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


def _refuse_newer(envelope: LedgerEntry) -> None:
    if envelope.kind not in _KINDS:
        unknown = f"an entry of kind {quoted(envelope.kind)}"
    elif envelope.kind == "GENESIS" and isinstance(envelope.payload, dict):
        stated = envelope.payload.get("format")
        if stated == LEDGER_FORMAT or not isinstance(stated, str):
            return
        unknown = f"the format {quoted(stated)}"
    else:
        return
    raise NewerFormatError(f"the ledger has {unknown}, so it was made by a newer pfc. Upgrade pfc to read it")


def subject_of(fact: Fact, otherwise: str) -> str:
    """The `refId` that an entry with this payload has."""
    match fact:
        case Boundary() | Result() | Grant() | Answer():
            return fact.id
        case Genesis():
            return "genesis"
        case KeyRegistration():
            return fact.key.id
        case KeyRevocation():
            return fact.key_id
        case Revocation() | UnsignedRevocation():
            return fact.artifact_id
        case ClockReset():
            return "clock"
        case Enrolment():
            return fact.credential.id
        case CredentialRemoval():
            return fact.credential_id
        case Requirement():
            return "people"
        case Erasure():
            return "payloads"
    return otherwise


def payload_facts(kind: str, payload: JsonObject, digest: str, seal: Sealer) -> Fact:
    if kind == "ARTIFACT_PUT":
        return artifact_facts(payload, digest, seal)
    if kind == "GENESIS":
        genesis = GenesisPayload.model_validate(payload)
        return Genesis(
            seal(genesis.signer_key_id, genesis.signature),
            genesis.origin,
            key_facts(genesis.governance_key),
            genesis.verifier_version,
            genesis.clock_skew_tolerance_ms,
        )
    act = ACT_MODELS[kind].model_validate(payload)
    if act.kind != kind:
        raise _DefectError(f"the payload was signed as {quoted(act.kind)}, not as {kind}")
    seen = act.ledger_head
    head = Head(seen.sequence_number, seen.head_hash, parse_time(seen.captured_at))
    fact = act_facts(act, seal(act.signer_key_id, act.signature), head)
    consent = getattr(act, "consent", None)
    return fact if consent is None else replace(fact, consented=Consented(consent, act_subject(payload)))


def _reference_fact(envelope: LedgerEntry, digest: str) -> Fact:
    if envelope.kind == "GENESIS" and envelope.ref_id == "genesis" and envelope.payload is None:
        return None
    if envelope.kind == "ARTIFACT_PUT" and isinstance(envelope.payload, dict):
        return Pointer(envelope.payload.get("artifactType"), envelope.ref_hash)
    if envelope.kind != "REVOCATION":
        raise _DefectError(f"a reference ledger has no such {quoted(envelope.kind)} entry")
    revocation = ReferenceRevocationPayload.model_validate(envelope.payload)
    if digest != envelope.ref_hash:
        raise _DefectError("refHash is not the hash of the payload")
    return UnsignedRevocation(revocation.artifact_id, revocation.reason, revocation.revoked_by)


def artifact_id(document: JsonObject) -> str:
    found = document.get("tokenId" if document.get("artifactType") == "DelegationToken" else "receiptId")
    return found if isinstance(found, str) else ""


def read_artifact(document: JsonObject, encode: Encoder, keys: Mapping[str, bytes]) -> Artifact:
    return artifact_facts(document, sha256_hex(encode(document)), sealer(document, encode, keys))


def artifact_facts(document: JsonObject, digest: str, seal: Sealer) -> Artifact:
    type_name = document.get("artifactType")
    if not isinstance(type_name, str) or type_name not in _READERS:
        return Malformed(artifact_id(document), digest, "artifactType is not one of the four artifacts")
    model, facts = _READERS[type_name]
    try:
        fact = facts(model.model_validate(document), digest, seal, "")
    except ValidationError as error:
        faults = error.errors(include_input=False)
        if any(fault["type"] != "extra_forbidden" for fault in faults):
            return Malformed(artifact_id(document), digest, describe(error))
        # Sound v0.13, with an extension that we do not know: rule X1 refuses it.
        unknown = ".".join(map(str, faults[0]["loc"]))
        return facts(model.model_validate(without(document, "extensions")), digest, seal, unknown)
    if isinstance(fact, Root) and (consent := fact.extensions.consent) is not None:
        return replace(fact, consented=Consented(consent, root_subject(document)))
    return fact


_READERS: dict[str, tuple[type[WireModel], Callable[[Any, str, Sealer, str], Artifact]]] = {
    "HumanAuthReceipt": (HumanAuthReceipt, root_facts),
    "DelegationToken": (DelegationToken, token_facts),
    "BoundaryReceipt": (BoundaryReceipt, boundary_facts),
    "ExecutionResultReceipt": (ExecutionResultReceipt, result_facts),
}
ARTIFACT_MODELS = {name: model for name, (model, _) in _READERS.items()}
