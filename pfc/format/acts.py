"""A ledger's first entry, and its acts: the signed entries that are not artifacts.

An act changes a key or a person, revokes a grant, resets the clock, answers a request for approval, or records an
erasure. It signs its own kind and the entry before it, so it is good in one place only. Some carry a person's consent.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from pfc.format.consents import Consent, Consented, Name
from pfc.format.credentials import Credential
from pfc.format.keys import Key, KeyRecord, Seal, key_facts
from pfc.format.receipts import LedgerHead
from pfc.format.times import parse_time
from pfc.format.wire import ClosedModel, Count, Hash, Many, Omittable, Signature, Time, WireModel

LEDGER_FORMAT = "pfc-ledger/1"


class SignedPayload(WireModel):
    signer_key_id: str
    signature: Signature


class GenesisPayload(SignedPayload):
    format: Literal["pfc-ledger/1"]
    origin: str
    governance_key: KeyRecord
    verifier_version: str
    clock_skew_tolerance_ms: Count


class ActPayload(SignedPayload):
    """Names its own kind and the head that its signer saw, so that it is good in one place only."""

    kind: str
    ledger_head: LedgerHead


class SeenEntry(ClosedModel):
    """An earlier entry, by its place and its hash."""

    sequence_number: Count
    entry_hash: Hash


class KeyRegisteredPayload(ActPayload):
    key: KeyRecord
    consent: Omittable[Consent] = None


class KeyRevokedPayload(ActPayload):
    key_id: str
    revoked_at: Time
    reason: str


class ReferenceRevocationPayload(WireModel):
    artifact_id: str
    revoked_at: Time
    reason: str
    revoked_by: str


class RevocationPayload(ActPayload, ReferenceRevocationPayload):
    pass


class ClockResetPayload(ActPayload):
    """With a consent, it names the earliest time that it may set, and the reset before it."""

    reason: str
    not_before: Omittable[Time] = None
    last_reset: Omittable[SeenEntry] = None
    consent: Omittable[Consent] = None


class AnswerPayload(ActPayload):
    """An APPROVAL or a DENIAL of one exact request under one token."""

    answer_id: str
    request_id: str
    token_id: str
    action: str
    target: str
    payload_hash: Hash
    expires_at: Time
    reason: str


class PersonDenialPayload(AnswerPayload):
    consent: Consent


class PersonApprovalPayload(AnswerPayload):
    """It names the request's latest denial and latest allowed call, if there are any."""

    last_denial: Omittable[SeenEntry] = None
    last_call: Omittable[SeenEntry] = None
    consent: Consent


class CredentialAddedPayload(ActPayload, ClosedModel):
    person: Name
    admin: bool
    # All that it may grant. Without this, any.
    connectors: Omittable[Many[str]] = None
    credential: Credential
    consent: Omittable[Consent] = None


class CredentialRemovedPayload(ActPayload):
    credential_id: str
    reason: str
    consent: Consent


class PersonRequiredPayload(ActPayload, ClosedModel):
    """`survivors` are the hashes of the entries whose credentials, keys, roots and tokens stay in force."""

    survivors: Many[Hash]
    consent: Consent


class ErasurePayload(ActPayload, ClosedModel):
    """`calls` are the ids of the calls whose arguments and results are no longer kept."""

    calls: Annotated[Many[str], Field(min_length=1)]
    reason: str
    consent: Omittable[Consent] = None


ACT_MODELS: dict[str, type[ActPayload]] = {
    "KEY_REGISTERED": KeyRegisteredPayload,
    "KEY_REVOKED": KeyRevokedPayload,
    "REVOCATION": RevocationPayload,
    "CLOCK_RESET": ClockResetPayload,
    "APPROVAL": AnswerPayload,
    "DENIAL": AnswerPayload,
    "PERSON_APPROVAL": PersonApprovalPayload,
    "PERSON_DENIAL": PersonDenialPayload,
    "CREDENTIAL_ADDED": CredentialAddedPayload,
    "CREDENTIAL_REMOVED": CredentialRemovedPayload,
    "PERSON_REQUIRED": PersonRequiredPayload,
    "ERASURE": ErasurePayload,
}


class Head(NamedTuple):
    sequence: int
    hash: str
    captured_at: int


@dataclass(frozen=True)
class Genesis:
    seal: Seal
    origin: str
    key: Key
    verifier_version: str
    skew_ms: int


@dataclass(frozen=True)
class Act:
    """A signed entry that is not an artifact."""

    seal: Seal
    head: Head
    consented: Consented | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class KeyRegistration(Act):
    key: Key


@dataclass(frozen=True)
class KeyRevocation(Act):
    key_id: str
    reason: str


@dataclass(frozen=True)
class Revocation(Act):
    artifact_id: str
    reason: str
    revoked_by: str


@dataclass(frozen=True)
class ClockReset(Act):
    reason: str
    not_before: int | None
    last_reset: SeenEntry | None


@dataclass(frozen=True)
class Answer(Act):
    """An approval or a denial."""

    id: str
    approves: bool
    request_id: str
    token_id: str
    request: tuple[str, str, str]
    expires_at: int
    reason: str
    last_denial: SeenEntry | None = None
    last_call: SeenEntry | None = None


@dataclass(frozen=True)
class Enrolment(Act):
    """A credential, whose it is, and its rights."""

    person: str
    admin: bool
    connectors: tuple[str, ...] | None
    credential: Credential


@dataclass(frozen=True)
class CredentialRemoval(Act):
    credential_id: str
    reason: str


@dataclass(frozen=True)
class Requirement(Act):
    """From here on, authority needs a person."""

    survivors: frozenset[str]


@dataclass(frozen=True)
class Erasure(Act):
    calls: tuple[str, ...]
    reason: str


@dataclass(frozen=True)
class UnsignedRevocation:
    """A revocation in a reference ledger."""

    artifact_id: str
    reason: str
    revoked_by: str


def act_facts(act: ActPayload, seal: Seal, head: Head) -> Act:
    match act:
        case KeyRegisteredPayload():
            return KeyRegistration(seal, head, key_facts(act.key))
        case KeyRevokedPayload():
            return KeyRevocation(seal, head, act.key_id, act.reason)
        case RevocationPayload():
            return Revocation(seal, head, act.artifact_id, act.reason, act.revoked_by)
        case ClockResetPayload():
            not_before = None if act.not_before is None else parse_time(act.not_before)
            return ClockReset(seal, head, act.reason, not_before, act.last_reset)
        case CredentialAddedPayload():
            return Enrolment(seal, head, act.person, act.admin, act.connectors, act.credential)
        case CredentialRemovedPayload():
            return CredentialRemoval(seal, head, act.credential_id, act.reason)
        case PersonRequiredPayload():
            return Requirement(seal, head, frozenset(act.survivors))
        case ErasurePayload():
            return Erasure(seal, head, act.calls, act.reason)
        case AnswerPayload():
            return Answer(
                seal,
                head,
                id=act.answer_id,
                approves=act.kind in ("APPROVAL", "PERSON_APPROVAL"),
                request_id=act.request_id,
                token_id=act.token_id,
                request=(act.action, act.target, act.payload_hash),
                expires_at=parse_time(act.expires_at),
                reason=act.reason,
                last_denial=getattr(act, "last_denial", None),
                last_call=getattr(act, "last_call", None),
            )
    raise AssertionError(type(act))


VERIFIER_VERSION = "pfc-verifier/0.13.0"
DEFAULT_SKEW_MS = 5000


@dataclass
class Settings:
    """What a ledger's genesis fixes. A reference ledger has no origin, and takes the defaults."""

    origin: str | None = None
    verifier_version: str = VERIFIER_VERSION
    skew_ms: int = DEFAULT_SKEW_MS
    # The auditor's choices: `--known-version` and `--require-person`.
    other_versions: tuple[str, ...] = ()
    demands_person: bool = False

    def adopt(self, genesis: Genesis) -> None:
        self.origin = genesis.origin
        self.verifier_version = genesis.verifier_version
        self.skew_ms = genesis.skew_ms
