"""Roots and tokens: their models, and the facts that the rules read from them.

A root (HumanAuthReceipt) is what a human lets one agent do. A token hands part of a root, or of another token,
to an agent. Whatever limits a grant beyond v0.13 stands in its signed `extensions`, where no unknown field is
ignored.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import Field

from pfc.format.canonical import JsonObject, code_units, hash_of, sha256_hex
from pfc.format.commitments import CommittedPolicy
from pfc.format.consents import SELF_ASSERTED, Consent, Consented, Signatory
from pfc.format.keys import GOVERNANCE, Seal, Sealer
from pfc.format.pins import Pin
from pfc.format.subjects import OAuthSubject
from pfc.format.terms.models import Terms
from pfc.format.times import parse_time
from pfc.format.wire import ClosedModel, Count, Hash, Many, Omittable, Signature, Time, WireModel
from pfc.limits import MAX_DELEGATION_DEPTH, MAX_NAME_LENGTH

RiskClass = Literal["HIGH", "MEDIUM", "LOW"]
DEFAULT_MAX_AGE_MS: dict[RiskClass, int] = {"HIGH": 2000, "MEDIUM": 10_000, "LOW": 60_000}

Depth = Annotated[int, Field(ge=0, le=MAX_DELEGATION_DEPTH)]


class Recipient(ClosedModel):
    """Who gets a root's first-level tokens: their delegatee, and what they state of the caller."""

    agent_id: str
    bearer_hash: Omittable[Hash] = None
    caller_name: Omittable[str] = None
    subject: Omittable[OAuthSubject] = None


class Predecessor(ClosedModel):
    """The root that a root replaces. Budgets with a period always keep its charges, and the others if it says so."""

    receipt_id: str
    keeps_totals: bool


class RootExtensions(Terms):
    origin: Omittable[str] = None
    # The most that a token under it may state.
    max_depth: Omittable[Depth] = None
    private_policy: Omittable[CommittedPolicy] = None
    # An approval rule with `after` sees the calls under every root of the same group.
    group: Omittable[Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]] = None
    replaces: Omittable[Predecessor] = None
    pins: Many[Pin] = ()
    recipient: Omittable[Recipient] = None
    consent: Omittable[Consent] = None


class ParentToken(ClosedModel):
    token_id: str
    token_hash: Hash


class TokenExtensions(Terms):
    parent: Omittable[ParentToken] = None
    max_depth: Depth = 0
    bearer_hash: Omittable[Hash] = None
    # Who alone may call under it, once they have signed in.
    subject: Omittable[OAuthSubject] = None
    # The agent that a private policy takes the caller to be.
    caller_name: Omittable[Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]] = None
    # What the issuer calls the sub-agent that it made the token for. It gives no authority.
    subagent: Omittable[Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]] = None


class Authority(WireModel):
    granted_by: str
    issued_at: Time


class HumanAuthReceipt(WireModel):
    """The root of a chain: what a human lets one agent do."""

    artifact_type: Literal["HumanAuthReceipt"]
    receipt_id: str
    authorized_agent: str
    authority: Authority
    permitted_actions: Many[str]
    permitted_targets: Many[str]
    usage_policy: Literal["SINGLE_USE", "MULTI_USE"]
    max_uses: Omittable[Count] = None
    issued_at: Time
    expires_at: Time
    issuer_key_id: str
    extensions: Omittable[RootExtensions] = None
    signature: Signature


class Issuer(WireModel):
    agent_id: str
    key_id: str
    parent_receipt_id: str
    parent_receipt_hash: Hash


class Delegatee(WireModel):
    agent_id: str
    key_id: str


class FreshnessBound(WireModel):
    max_age_ms: int | float
    risk_class: RiskClass


class DelegationToken(WireModel):
    """A part of a root's authority, handed to another agent."""

    artifact_type: Literal["DelegationToken"]
    token_id: str
    issuer: Issuer
    delegatee: Delegatee
    permitted_actions: Many[str]
    permitted_targets: Many[str]
    freshness_bound: FreshnessBound
    issued_at: Time
    expires_at: Time
    extensions: Omittable[TokenExtensions] = None
    signature: Signature


class PolicySnapshot(WireModel):
    """What a boundary's `policyHash` is the hash of."""

    permitted_actions: Many[str]
    permitted_targets: Many[str]
    verifier_version: str
    clock_skew_tolerance_ms: Count
    root_receipt_id: str
    token_id: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Grant:
    """What roots and tokens share: authority that `grantee` has for a time."""

    id: str
    hash: str
    seal: Seal
    issuer: str
    grantee: str
    listed_actions: tuple[str, ...]
    listed_targets: tuple[str, ...]
    actions: frozenset[str]
    targets: frozenset[str]
    issued_at: int
    expires_at: int
    unknown_extension: str
    has_terms: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Root(Grant):
    granted_by: str
    authorized_at: int
    single_use: bool
    max_uses: int | None
    extensions: RootExtensions
    consented: Consented | None = None

    @property
    def grantor(self) -> Signatory:
        if self.consented is not None:
            return self.consented.signatory
        return Signatory(self.granted_by, SELF_ASSERTED, self.seal.key_id)


@dataclass(frozen=True, eq=False, kw_only=True)
class Token(Grant):
    root_id: str
    root_hash: str
    grantee_key_id: str
    max_age_ms: float
    risk_class: str
    extensions: TokenExtensions


def _grant_fields(grant: HumanAuthReceipt | DelegationToken) -> JsonObject:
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


def root_facts(root: HumanAuthReceipt, digest: str, seal: Sealer, unknown_extension: str) -> Root:
    return Root(
        id=root.receipt_id,
        hash=digest,
        seal=seal(root.issuer_key_id, root.signature),
        issuer=GOVERNANCE,
        grantee=root.authorized_agent,
        granted_by=root.authority.granted_by,
        authorized_at=parse_time(root.authority.issued_at),
        single_use=root.usage_policy == "SINGLE_USE",
        max_uses=root.max_uses,
        extensions=root.extensions or RootExtensions(),
        unknown_extension=unknown_extension,
        **_grant_fields(root),
    )


def token_facts(token: DelegationToken, digest: str, seal: Sealer, unknown_extension: str) -> Token:
    return Token(
        id=token.token_id,
        hash=digest,
        seal=seal(token.issuer.key_id, token.signature),
        issuer=token.issuer.agent_id,
        grantee=token.delegatee.agent_id,
        grantee_key_id=token.delegatee.key_id,
        root_id=token.issuer.parent_receipt_id,
        root_hash=token.issuer.parent_receipt_hash,
        max_age_ms=token.freshness_bound.max_age_ms,
        risk_class=token.freshness_bound.risk_class,
        extensions=token.extensions or TokenExtensions(),
        unknown_extension=unknown_extension,
        **_grant_fields(token),
    )


def policy_snapshot(token: Token, verifier_version: str, skew_ms: int) -> JsonObject:
    return {
        "permittedActions": sorted(token.listed_actions, key=code_units),
        "permittedTargets": sorted(token.listed_targets, key=code_units),
        "verifierVersion": verifier_version,
        "clockSkewToleranceMs": skew_ms,
        "rootReceiptId": token.root_id,
        "tokenId": token.id,
    }


@lru_cache(maxsize=1024)
def policy_hash(token: Token, verifier_version: str, skew_ms: int) -> str:
    return hash_of(policy_snapshot(token, verifier_version, skew_ms))


def bearer_hash(secret: str) -> str:
    return sha256_hex(secret.encode(errors="surrogatepass"))
