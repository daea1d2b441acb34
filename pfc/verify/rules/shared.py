"""Conditions that several rules are made of."""

from collections.abc import Sequence

from pfc.format.canonical import canonical_with_surrogates, sha256_hex
from pfc.format.codes import Code
from pfc.format.envelopes import Disclosed
from pfc.format.grants import Grant, Root
from pfc.format.keys import Key, Seal
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.verify.rules.base import HOLDS, Findings, fails
from pfc.verify.state import LedgerState

OWNED = (Code.UNKNOWN_KEY, Code.KEY_OWNER_MISMATCH)
SIGNED = (*OWNED, Code.INVALID_SIGNATURE)


def activity_codes(role: str) -> tuple[Code, ...]:
    return Code.KEY_NOT_YET_ACTIVE, Code(f"{role}_KEY_EXPIRED"), Code(f"{role}_KEY_REVOKED")


def owned_by(state: LedgerState, key_id: str, agent: str) -> Findings:
    return _ownership(state.keys.get(key_id), key_id, agent)


def _ownership(key: Key | None, key_id: str, agent: str) -> Findings:
    if key is None:
        return fails(Code.UNKNOWN_KEY, f"the key {quoted(key_id)} is not registered")
    if key.fault:
        return fails(
            Code.MALFORMED_ARTIFACT, f"the record of the key {quoted(key_id)} is unusable: {key.fault}"
        )
    if key.owner != agent:
        message = f"the key {quoted(key_id)} belongs to {quoted(key.owner)}, not to {quoted(agent)}"
        return fails(Code.KEY_OWNER_MISMATCH, message)
    return HOLDS


def signed_by(state: LedgerState, seal: Seal, agent: str) -> Findings:
    key = state.keys.get(seal.key_id)
    ownership = _ownership(key, seal.key_id, agent)
    if key is None or key.fault or seal.holds(key.public):
        return ownership
    return (*ownership, (Code.INVALID_SIGNATURE, f"the signature by {quoted(key.id)} does not hold"))


def active_at(state: LedgerState, key_id: str, instant: int, role: str) -> Findings:
    key = state.keys.get(key_id)
    # An unregistered or unreadable key is the fault of the ownership rule beside this one.
    reason = None if key is None or key.fault else state.keys.inactivity(key, instant)
    if reason is None:
        return HOLDS
    code = Code.KEY_NOT_YET_ACTIVE if reason == "NOT_YET_ACTIVE" else Code(f"{role}_KEY_{reason}")
    status = reason.lower().replace("_", " ")
    return fails(code, f"the key {quoted(key_id)} was {status} at {format_time(instant)}")


def active_until_recorded(
    state: LedgerState, key_id: str, dated: int, recorded_at: int, role: str
) -> Findings:
    """A signer writes the date itself, so a key that has ended must not get by with an old one."""
    findings = active_at(state, key_id, dated, role)
    if findings or state.is_reference or recorded_at <= dated:
        return findings
    return active_at(state, key_id, recorded_at, role)


def unexpired(grant: Grant, instant: int) -> Findings:
    if instant < grant.expires_at:
        return HOLDS
    code = Code.ROOT_RECEIPT_EXPIRED if isinstance(grant, Root) else Code.TOKEN_EXPIRED
    return fails(code, f"{quoted(grant.id)} expired at {format_time(grant.expires_at)}")


def unrevoked(state: LedgerState, grants: Sequence[Grant]) -> Findings:
    findings: Findings = HOLDS
    for grant in grants:
        if (position := state.revocations.position(grant.id)) is not None:
            code = Code.ROOT_RECEIPT_REVOKED if isinstance(grant, Root) else Code.TOKEN_REVOKED
            findings = (*findings, (code, revoked_at(grant, position)))
    return findings


def revoked_at(grant: Grant, position: int) -> str:
    return f"{quoted(grant.id)} was revoked at entry {position}"


def not_before(state: LedgerState, later: int, earlier: int, message: str) -> Findings:
    return HOLDS if later + state.skew >= earlier else fails(Code.TIMING_VIOLATION, message)


def has_hash(parent_id: str, actual: str, recorded: str) -> Findings:
    if actual == recorded:
        return HOLDS
    return fails(Code.PARENT_HASH_MISMATCH, f"the recorded hash is not that of {quoted(parent_id)}")


def same_agent(actual: str, expected: str) -> Findings:
    if actual == expected:
        return HOLDS
    return fails(Code.AGENT_MISMATCH, f"{quoted(actual)} acted where only {quoted(expected)} may")


def understood(unknown_extension: str) -> Findings:
    if not unknown_extension:
        return HOLDS
    return fails(Code.UNKNOWN_EXTENSION, f"{quoted(unknown_extension)} is not known to this pfc")


def disclosures_match(state: LedgerState, disclosed: Sequence[Disclosed], hashes: dict[str, str]) -> Findings:
    findings: list[tuple[Code, str]] = []
    for item in disclosed:
        digest = item.hash
        if digest is None and state.is_reference:
            digest = sha256_hex(canonical_with_surrogates(item.value))
        if digest is None or digest != hashes.get(item.part):
            findings.append((Code.PAYLOAD_HASH_MISMATCH, f"the disclosed {item.part} has another hash"))
    return findings
