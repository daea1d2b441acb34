"""Rules for a DelegationToken. Its parent is its root, or the token that `extensions.parent` names.

A token can only narrow: no tool, lifetime, depth or term of a valid token is wider than its parent's.
"""

from collections.abc import Sequence
from typing import TypeVar

from pfc.format.codes import Code
from pfc.format.grants import Root, Token
from pfc.format.terms.models import Term, Terms
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.verify.rules import shared
from pfc.verify.rules.base import HOLDS, Findings, Rule, fails
from pfc.verify.rules.cases import TokenCase
from pfc.verify.rules.people import GOES_TO_RECIPIENT
from pfc.verify.rules.policies import TOKEN_FITS_POLICY
from pfc.verify.rules.subjects import SUBJECT_IS_KEPT


def root_resolves(case: TokenCase) -> Findings:
    """The root is earlier in the ledger."""
    root = case.state.artifacts.find(case.token.root_id, Root)
    if root is None:
        return fails(
            Code.ROOT_RECEIPT_NOT_FOUND, f"no readable root {quoted(case.token.root_id)} precedes it"
        )
    case.root = root
    return HOLDS


def root_hash_matches(case: TokenCase) -> Findings:
    """`parentReceiptHash` is the root's hash."""
    return shared.has_hash(case.root.id, case.root.hash, case.token.root_hash)


def parent_token_resolves(case: TokenCase) -> Findings:
    """A parent token, if named, is earlier, has the recorded hash and hangs from the same root."""
    link = case.token.extensions.parent
    if link is None:
        case.parent, case.above = case.root, []
        return HOLDS
    parent = case.state.artifacts.find(link.token_id, Token)
    if parent is None:
        return fails(Code.TOKEN_NOT_FOUND, f"no readable token {quoted(link.token_id)} precedes it")
    if parent.root_id != case.root.id:
        return fails(Code.CHAIN_INTEGRITY_VIOLATION, "the parent token hangs from another root")
    case.parent, case.above = parent, case.state.artifacts.path(parent)
    return shared.has_hash(parent.id, parent.hash, link.token_hash)


def signed_by_issuer(case: TokenCase) -> Findings:
    """It is signed by `issuer.agentId`."""
    return shared.signed_by(case.state, case.token.seal, case.token.issuer)


def delegatee_owns_key(case: TokenCase) -> Findings:
    """The delegatee's key is owned by `delegatee.agentId`."""
    return shared.owned_by(case.state, case.token.grantee_key_id, case.token.grantee)


def issuer_is_authorized(case: TokenCase) -> Findings:
    """The issuer is the agent that the parent authorizes."""
    return shared.same_agent(case.token.issuer, case.parent.grantee)


def actions_narrow(case: TokenCase) -> Findings:
    """Its actions are a subset of the parent's."""
    return _within(case.token.actions, case.parent.actions, "action")


def targets_narrow(case: TokenCase) -> Findings:
    """Its targets are a subset of the parent's."""
    return _within(case.token.targets, case.parent.targets, "target")


def _within(asked: frozenset[str], granted: frozenset[str], noun: str) -> Findings:
    if asked <= granted:
        return HOLDS
    return fails(
        Code.SCOPE_EXCEEDS_PARENT, f"the parent does not grant the {noun} {quoted(min(asked - granted))}"
    )


def lifetime_narrows(case: TokenCase) -> Findings:
    """It ends no later than the parent, and starts no earlier, beyond skew."""
    if case.token.expires_at > case.parent.expires_at:
        message = f"it outlives its parent, which ends at {format_time(case.parent.expires_at)}"
        if case.above:  # Between tokens, whatever is not narrower has one code.
            return (Code.TIMING_VIOLATION, message), (Code.SCOPE_EXCEEDS_PARENT, message)
        return fails(Code.TIMING_VIOLATION, message)
    message = "it is dated before its parent"
    return shared.not_before(case.state, case.token.issued_at, case.parent.issued_at, message)


def parent_unexpired(case: TokenCase) -> Findings:
    """It is issued before the parent expires."""
    return shared.unexpired(case.parent, case.token.issued_at)


def nothing_above_revoked(case: TokenCase) -> Findings:
    """Neither the root nor a token above it is revoked."""
    return shared.unrevoked(case.state, [case.root, *case.above])


def issuer_key_active(case: TokenCase) -> Findings:
    """The issuer's key is active at `issuedAt`, and has not ended by the entry's `recordedAt`."""
    return shared.active_until_recorded(
        case.state, case.token.seal.key_id, case.token.issued_at, case.recorded_at, "ISSUER"
    )


def delegatee_key_active(case: TokenCase) -> Findings:
    """The delegatee's key is active at `issuedAt`, and has not ended by the entry's `recordedAt`."""
    return shared.active_until_recorded(
        case.state, case.token.grantee_key_id, case.token.issued_at, case.recorded_at, "DELEGATEE"
    )


def root_has_uses_left(case: TokenCase) -> Findings:
    """Fewer valid first-level tokens precede it under this root than the root allows."""
    limit = 1 if case.root.single_use else case.root.max_uses
    if case.above or limit is None or case.state.usage.tokens_under(case.root.id) < limit:
        return HOLDS
    return fails(Code.USAGE_LIMIT_EXCEEDED, f"the root's limit of {limit} on tokens is used up")


def extensions_known(case: TokenCase) -> Findings:
    """Every extension is known to this verifier."""
    return shared.understood(case.token.unknown_extension)


def depth_and_freshness_narrow(case: TokenCase) -> Findings:
    """Its depth is within the root's. Under a token, it allows less depth than that one, and no older a head."""
    if not case.above:
        most = case.root.extensions.max_depth
        if most is not None and case.token.extensions.max_depth > most:
            return fails(Code.SCOPE_EXCEEDS_PARENT, f"its depth must be at most {most}")
        return HOLDS
    parent = case.above[0]
    if parent.extensions.max_depth == 0:
        return fails(Code.SCOPE_EXCEEDS_PARENT, "the parent token may not be delegated further")
    if case.token.extensions.max_depth >= parent.extensions.max_depth:
        return fails(Code.SCOPE_EXCEEDS_PARENT, f"its depth must be below {parent.extensions.max_depth}")
    if case.token.max_age_ms > parent.max_age_ms:
        return fails(Code.SCOPE_EXCEEDS_PARENT, "its freshness bound is looser than the parent's")
    return HOLDS


def terms_narrow(case: TokenCase) -> Findings:
    """It keeps each constraint, budget and approval rule of the parent, or a narrower one, and its holder key."""
    if not case.parent.has_terms:
        return HOLDS
    own, parent = case.token.extensions, case.parent.extensions
    if parent.holder_key_id not in (None, own.holder_key_id):
        return fails(Code.SCOPE_EXCEEDS_PARENT, "it does not name the parent's holder key")
    if (term := first_loosened(own, parent, case.token.targets)) is not None:
        return fails(
            Code.SCOPE_EXCEEDS_PARENT, f"it is not shown to be within the parent's {quoted(str(term))}"
        )
    return HOLDS


T = TypeVar("T", bound=Term)


def first_loosened(child: Terms, parent: Terms, targets: frozenset[str]) -> Term | None:
    """A term of the parent that the child is not shown to keep, on one of the child's `targets`."""
    return (
        _loosened(child.constraints, parent.constraints, targets)
        or _loosened(child.budgets, parent.budgets, targets)
        or _loosened(child.approvals, parent.approvals, targets)
    )


def _loosened(child: Sequence[T], parent: Sequence[T], targets: frozenset[str]) -> T | None:
    for term in parent:
        open_targets = reach_of(term, targets)
        for own in child:
            if (covered := reach_of(own, open_targets)) and own.implies(term):
                open_targets -= covered
        if open_targets:
            return term
    return None


def reach_of(term: Term, targets: frozenset[str]) -> frozenset[str]:
    return targets if term.target is None else targets & {term.target}


def holder_key_is_registered(case: TokenCase) -> Findings:
    """A holder key, if it names one, is registered."""
    key_id = case.token.extensions.holder_key_id
    if key_id is None or case.state.keys.get(key_id) is not None:
        return HOLDS
    return fails(Code.UNKNOWN_KEY, f"the holder key {quoted(key_id)} is not registered")


_WIDER = (Code.SCOPE_EXCEEDS_PARENT,)
_PARENT_CODES = (Code.TOKEN_NOT_FOUND, Code.CHAIN_INTEGRITY_VIOLATION, Code.PARENT_HASH_MISMATCH)

TOKEN_RULES: tuple[Rule[TokenCase], ...] = (
    Rule("T1", root_resolves, (Code.ROOT_RECEIPT_NOT_FOUND,), ends=True),
    Rule("T2", root_hash_matches, (Code.PARENT_HASH_MISMATCH,), ends=True),
    Rule("X3", parent_token_resolves, _PARENT_CODES, ends=True),
    Rule("T3", signed_by_issuer, shared.SIGNED),
    Rule("T4", delegatee_owns_key, shared.OWNED),
    Rule("T5", issuer_is_authorized, (Code.AGENT_MISMATCH,)),
    Rule("T6", actions_narrow, _WIDER),
    Rule("T7", targets_narrow, _WIDER),
    Rule("T8", lifetime_narrows, (Code.TIMING_VIOLATION, *_WIDER)),
    Rule("T9", parent_unexpired, (Code.ROOT_RECEIPT_EXPIRED, Code.TOKEN_EXPIRED)),
    Rule("T10", nothing_above_revoked, (Code.ROOT_RECEIPT_REVOKED, Code.TOKEN_REVOKED)),
    Rule("T11", issuer_key_active, shared.activity_codes("ISSUER")),
    Rule("T12", delegatee_key_active, shared.activity_codes("DELEGATEE")),
    Rule("T13", root_has_uses_left, (Code.USAGE_LIMIT_EXCEEDED,)),
    Rule("X1", extensions_known, (Code.UNKNOWN_EXTENSION,)),
    Rule("X4", depth_and_freshness_narrow, _WIDER),
    Rule("K1", terms_narrow, _WIDER),
    Rule("K2", holder_key_is_registered, (Code.UNKNOWN_KEY,)),
    SUBJECT_IS_KEPT,
    TOKEN_FITS_POLICY,
    GOES_TO_RECIPIENT,
)
