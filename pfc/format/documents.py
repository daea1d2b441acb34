"""The unsigned wire form of everything that pfc writes. Ids and times come from the caller."""

from collections.abc import Iterable

from pfc.format.acts import LEDGER_FORMAT, Settings
from pfc.format.canonical import ZERO_HASH, Encoder, JsonObject, canonical, sha256_hex
from pfc.format.entries import Tip
from pfc.format.grants import DEFAULT_MAX_AGE_MS, Token, policy_hash
from pfc.format.keys import Signer, public_key_to_pem
from pfc.format.receipts import Boundary
from pfc.format.times import format_time


def _present(**fields: object) -> JsonObject:
    """Optional fields are absent when there is nothing to say."""
    return {name: value for name, value in fields.items() if value is not None and value != {}}


def key_record(key_id: str, owner: str, public_key: bytes, registered_at: int, expires_at: int) -> JsonObject:
    return {
        "keyId": key_id,
        "owner": owner,
        "publicKeyPem": public_key_to_pem(public_key),
        "registeredAt": format_time(registered_at),
        "expiresAt": format_time(expires_at),
    }


def genesis(settings: Settings, governance_key: JsonObject) -> JsonObject:
    return {
        "format": LEDGER_FORMAT,
        "origin": settings.origin,
        "governanceKey": governance_key,
        "verifierVersion": settings.verifier_version,
        "clockSkewToleranceMs": settings.skew_ms,
        "signerKeyId": governance_key["keyId"],
    }


def head(tip: Tip, captured_at: int) -> JsonObject:
    return {"sequenceNumber": tip.sequence, "headHash": tip.hash, "capturedAt": format_time(captured_at)}


def act(kind: str, fields: JsonObject, signer: Signer, tip: Tip, now: int) -> JsonObject:
    return {"kind": kind, **fields, "ledgerHead": head(tip, now), "signerKeyId": signer.key_id}


def revocation(artifact_id: str, reason: str, revoked_by: str, now: int) -> JsonObject:
    return {
        "artifactId": artifact_id,
        "revokedAt": format_time(now),
        "reason": reason,
        "revokedBy": revoked_by,
    }


def key_revocation(key_id: str, reason: str, now: int) -> JsonObject:
    return {"keyId": key_id, "revokedAt": format_time(now), "reason": reason}


def answer(answer_id: str, refused: Boundary, expires_at: int, reason: str) -> JsonObject:
    return {
        "answerId": answer_id,
        "requestId": refused.id,
        "tokenId": refused.token_id,
        "action": refused.action,
        "target": refused.target,
        "payloadHash": refused.payload_hash,
        "expiresAt": format_time(expires_at),
        "reason": reason,
    }


def root(
    *,
    receipt_id: str,
    key_id: str,
    granted_by: str,
    agent: str,
    actions: Iterable[str],
    targets: Iterable[str],
    max_uses: int | None,
    issued_at: int,
    expires_at: int,
    extensions: JsonObject,
) -> JsonObject:
    return {
        "artifactType": "HumanAuthReceipt",
        "receiptId": receipt_id,
        "authorizedAgent": agent,
        "authority": {"grantedBy": granted_by, "issuedAt": format_time(issued_at)},
        "permittedActions": sorted(actions),
        "permittedTargets": sorted(targets),
        "usagePolicy": "SINGLE_USE" if max_uses == 1 else "MULTI_USE",
        "issuedAt": format_time(issued_at),
        "expiresAt": format_time(expires_at),
        "issuerKeyId": key_id,
        **_present(maxUses=None if max_uses == 1 else max_uses, extensions=extensions),
    }


def token(
    *,
    token_id: str,
    issuer: str,
    key_id: str,
    root_id: str,
    root_hash: str,
    delegatee: str,
    delegatee_key_id: str,
    actions: Iterable[str],
    targets: Iterable[str],
    max_age_ms: float,
    risk_class: str,
    issued_at: int,
    expires_at: int,
    extensions: JsonObject,
) -> JsonObject:
    return {
        "artifactType": "DelegationToken",
        "tokenId": token_id,
        "issuer": {
            "agentId": issuer,
            "keyId": key_id,
            "parentReceiptId": root_id,
            "parentReceiptHash": root_hash,
        },
        "delegatee": {"agentId": delegatee, "keyId": delegatee_key_id},
        "permittedActions": sorted(actions),
        "permittedTargets": sorted(targets),
        "freshnessBound": {"maxAgeMs": max_age_ms, "riskClass": risk_class},
        "issuedAt": format_time(issued_at),
        "expiresAt": format_time(expires_at),
        **_present(extensions=extensions),
    }


def boundary(
    *,
    receipt_id: str,
    token: Token | None,
    settings: Settings,
    agent: str,
    key_id: str,
    request: tuple[str, str, str],
    nonce: str,
    idempotency_key: str | None,
    ledger_head: JsonObject,
    now: int,
    extensions: JsonObject,
) -> JsonObject:
    """An allowed boundary. With no token it has empty ids and zero hashes, and can only become a refusal."""
    action, target, payload_hash = request
    return {
        "artifactType": "BoundaryReceipt",
        "receiptId": receipt_id,
        "root": {
            "receiptId": token.root_id if token else "",
            "receiptHash": token.root_hash if token else ZERO_HASH,
        },
        "delegation": {"tokenId": token.id if token else "", "tokenHash": token.hash if token else ZERO_HASH},
        "executingAgent": agent,
        "executingAgentKeyId": key_id,
        "requestedAction": action,
        "requestedTarget": target,
        "payloadHash": payload_hash,
        "nonce": nonce,
        "status": "PRE_EFFECT",
        "verification": {
            "result": "PASS",
            "verifiedAt": format_time(now),
            "ledgerHead": ledger_head,
            "freshnessBound": {
                "maxAgeMs": token.max_age_ms if token else DEFAULT_MAX_AGE_MS["HIGH"],
                "riskClass": token.risk_class if token else "HIGH",
            },
            "policyHash": policy_hash(token, settings.verifier_version, settings.skew_ms)
            if token
            else ZERO_HASH,
            "errors": [],
        },
        "issuedAt": format_time(now),
        **_present(idempotencyKey=idempotency_key, extensions=extensions),
    }


def refusal(allowed: JsonObject, codes: Iterable[str]) -> JsonObject:
    """The same boundary, refused."""
    errors = list(dict.fromkeys(map(str, codes)))
    return {
        **allowed,
        "status": "BLOCKED",
        "verification": {**allowed["verification"], "result": "FAIL", "errors": errors},
    }


def result(
    *,
    receipt_id: str,
    call: Boundary,
    succeeded: bool,
    result_hash: str,
    started_at: int,
    completed_at: int,
    unfinished: bool = False,
) -> JsonObject:
    return {
        "artifactType": "ExecutionResultReceipt",
        "receiptId": receipt_id,
        "boundaryReceiptId": call.id,
        "boundaryReceiptHash": call.hash,
        "executingAgent": call.agent,
        "executingAgentKeyId": call.seal.key_id,
        "observedRequest": {"action": call.action, "target": call.target, "payloadHash": call.payload_hash},
        "outcome": "SUCCESS" if succeeded else "FAILURE",
        "resultHash": result_hash,
        "startedAt": format_time(started_at),
        "completedAt": format_time(completed_at),
        **({"extensions": {"unfinished": True}} if unfinished else {}),
    }


def entry(
    tip: Tip,
    kind: str,
    ref_id: str,
    ref_hash: str,
    payload: JsonObject | None,
    now: int,
    encode: Encoder = canonical,
) -> JsonObject:
    """The ledger line that follows `tip`."""
    line: JsonObject = {
        "sequenceNumber": tip.sequence + 1,
        "prevHash": tip.hash,
        "kind": kind,
        "refId": ref_id,
        "refHash": ref_hash,
        "recordedAt": format_time(now),
    }
    if payload is not None:
        line["payload"] = payload
    line["entryHash"] = sha256_hex(encode(line))
    return line
