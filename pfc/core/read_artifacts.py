"""From an artifact as received to its facts."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from pfc.core.canonical import Encoder, JsonObject, sha256_hex, without
from pfc.core.facts import GOVERNANCE, Artifact, Boundary, Key, Malformed, Result, Root, Token
from pfc.core.models.artifacts import (
    BoundaryReceipt,
    DelegationToken,
    ExecutionResultReceipt,
    HumanAuthReceipt,
    KeyRecord,
)
from pfc.core.models.base import WireModel, describe
from pfc.core.models.extensions import BoundaryExtensions, RootExtensions, TokenExtensions
from pfc.core.signing import Seal, public_key_from_pem
from pfc.core.times import parse_time

# Makes the seal of the document being read, given the signer's key id and the signature.
Sealer = Callable[[str, str], Seal]


def sealer(document: Any, encode: Encoder, keys: Mapping[str, bytes]) -> Sealer:
    """Seals that are checked at once where the signer is among `keys`, and otherwise when a rule asks."""

    def seal(key_id: str, signature: str) -> Seal:
        message = encode(without(document, "signature"))
        return Seal(key_id, message, bytes.fromhex(signature)).checked_ahead(keys)

    if not keys:
        return seal
    try:  # A receipt's seal is made now, so that a batch has all its signatures checked in a row.
        claimed = document["executingAgentKeyId"], document["signature"]
        early = seal(*claimed)
    except (KeyError, TypeError, ValueError):  # Another artifact, or one that its model will refuse.
        return seal
    return lambda *named: early if named == claimed else seal(*named)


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
        return facts(model.model_validate(document), digest, seal, "")
    except ValidationError as error:
        faults = error.errors(include_input=False)
        if any(fault["type"] != "extra_forbidden" for fault in faults):
            return Malformed(artifact_id(document), digest, describe(error))
        # Sound v0.13, with an extension that we do not know: rule X1 refuses it.
        unknown = ".".join(map(str, faults[0]["loc"]))
        return facts(model.model_validate(without(document, "extensions")), digest, seal, unknown)


def key_facts(record: KeyRecord) -> Key:
    return Key(
        record.key_id,
        record.owner,
        public_key_from_pem(record.public_key_pem),
        parse_time(record.registered_at),
        parse_time(record.expires_at),
        None if record.revoked_at is None else parse_time(record.revoked_at),
    )


def _terms(grant: HumanAuthReceipt | DelegationToken) -> JsonObject:
    terms = grant.extensions
    return {
        "has_terms": terms is not None and (bool(terms.listed()) or terms.holder_key_id is not None),
        "listed_actions": grant.permitted_actions,
        "listed_targets": grant.permitted_targets,
        "actions": frozenset(grant.permitted_actions),
        "targets": frozenset(grant.permitted_targets),
        "issued_at": parse_time(grant.issued_at),
        "expires_at": parse_time(grant.expires_at),
    }


def _root(root: HumanAuthReceipt, digest: str, seal: Sealer, unknown_extension: str) -> Root:
    return Root(
        id=root.receipt_id,
        hash=digest,
        seal=seal(root.issuer_key_id, root.signature),
        issuer=GOVERNANCE,
        holder=root.authorized_agent,
        granted_by=root.authority.granted_by,
        authorized_at=parse_time(root.authority.issued_at),
        single_use=root.usage_policy == "SINGLE_USE",
        max_uses=root.max_uses,
        extensions=root.extensions or RootExtensions(),
        unknown_extension=unknown_extension,
        **_terms(root),
    )


def _token(token: DelegationToken, digest: str, seal: Sealer, unknown_extension: str) -> Token:
    return Token(
        id=token.token_id,
        hash=digest,
        seal=seal(token.issuer.key_id, token.signature),
        issuer=token.issuer.agent_id,
        holder=token.delegatee.agent_id,
        holder_key_id=token.delegatee.key_id,
        root_id=token.issuer.parent_receipt_id,
        root_hash=token.issuer.parent_receipt_hash,
        max_age_ms=token.freshness_bound.max_age_ms,
        risk_class=token.freshness_bound.risk_class,
        extensions=token.extensions or TokenExtensions(),
        unknown_extension=unknown_extension,
        **_terms(token),
    )


_usual_extensions: dict[str | None, BoundaryExtensions] = {}


def _shared(extensions: BoundaryExtensions | None) -> BoundaryExtensions:
    """Most boundaries say only who called. One object for all of those is pickled once per shard."""
    if extensions is None:
        return _usual_extensions.get(None) or _usual_extensions.setdefault(None, BoundaryExtensions())
    if extensions.model_fields_set == {"caller"}:
        return _usual_extensions.setdefault(extensions.caller, extensions)
    return extensions


def _boundary(boundary: BoundaryReceipt, digest: str, seal: Sealer, unknown_extension: str) -> Boundary:
    check = boundary.verification
    return Boundary(
        id=boundary.receipt_id,
        hash=digest,
        seal=seal(boundary.executing_agent_key_id, boundary.signature),
        root_id=boundary.root.receipt_id,
        root_hash=boundary.root.receipt_hash,
        token_id=boundary.delegation.token_id,
        token_hash=boundary.delegation.token_hash,
        agent=boundary.executing_agent,
        action=boundary.requested_action,
        target=boundary.requested_target,
        payload_hash=boundary.payload_hash,
        nonce=boundary.nonce,
        idempotency_key=boundary.idempotency_key,
        allowed=boundary.status == "PRE_EFFECT",
        passed=check.result == "PASS",
        recorded_codes=check.errors,
        verified_at=parse_time(check.verified_at),
        head_sequence=check.ledger_head.sequence_number,
        head_hash=check.ledger_head.head_hash,
        captured_at=parse_time(check.ledger_head.captured_at),
        max_age_ms=check.freshness_bound.max_age_ms,
        policy_hash=check.policy_hash,
        issued_at=parse_time(boundary.issued_at),
        extensions=_shared(boundary.extensions),
        unknown_extension=unknown_extension,
    )


def _result(result: ExecutionResultReceipt, digest: str, seal: Sealer, unknown_extension: str) -> Result:
    observed = result.observed_request
    return Result(
        id=result.receipt_id,
        hash=digest,
        seal=seal(result.executing_agent_key_id, result.signature),
        boundary_id=result.boundary_receipt_id,
        boundary_hash=result.boundary_receipt_hash,
        agent=result.executing_agent,
        request=(observed.action, observed.target, observed.payload_hash),
        succeeded=result.outcome == "SUCCESS",
        result_hash=result.result_hash,
        completed_at=parse_time(result.completed_at),
        unfinished=result.extensions is not None and result.extensions.unfinished,
        unknown_extension=unknown_extension,
    )


_READERS: dict[str, tuple[type[WireModel], Callable[[Any, str, Sealer, str], Artifact]]] = {
    "HumanAuthReceipt": (HumanAuthReceipt, _root),
    "DelegationToken": (DelegationToken, _token),
    "BoundaryReceipt": (BoundaryReceipt, _boundary),
    "ExecutionResultReceipt": (ExecutionResultReceipt, _result),
}
