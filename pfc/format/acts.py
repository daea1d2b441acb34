"""A ledger's first entry, and its acts: the signed entries that are not artifacts.

An act registers or revokes a key, revokes a grant, resets the clock, or answers a request for approval. It signs
its own kind and the entry before it, so it is good in one place only.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pfc.format.keys import Key, KeyRecord, Seal, key_facts
from pfc.format.receipts import LedgerHead
from pfc.format.times import parse_time
from pfc.format.wire import Count, Hash, Signature, Time, WireModel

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


class KeyRegisteredPayload(ActPayload):
    key: KeyRecord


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
    reason: str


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


ACT_MODELS: dict[str, type[ActPayload]] = {
    "KEY_REGISTERED": KeyRegisteredPayload,
    "KEY_REVOKED": KeyRevokedPayload,
    "REVOCATION": RevocationPayload,
    "CLOCK_RESET": ClockResetPayload,
    "APPROVAL": AnswerPayload,
    "DENIAL": AnswerPayload,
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
            return ClockReset(seal, head, act.reason)
        case AnswerPayload():
            return Answer(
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


VERIFIER_VERSION = "pfc-verifier/0.13.0"
DEFAULT_SKEW_MS = 5000


@dataclass
class Settings:
    """What a ledger's genesis fixes. A reference ledger has no origin, and takes the defaults."""

    origin: str | None = None
    verifier_version: str = VERIFIER_VERSION
    skew_ms: int = DEFAULT_SKEW_MS
    other_versions: tuple[str, ...] = ()

    def adopt(self, genesis: Genesis) -> None:
        self.origin = genesis.origin
        self.verifier_version = genesis.verifier_version
        self.skew_ms = genesis.skew_ms
