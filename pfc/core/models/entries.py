"""A ledger line, and the payloads that are not artifacts."""

from typing import Any, Literal

from pfc.core.models.artifacts import KeyRecord, LedgerHead
from pfc.core.models.base import Count, Hash, Omittable, Signature, Time, WireModel

LEDGER_FORMAT = "pfc-ledger/1"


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
