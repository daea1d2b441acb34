"""Rules for the ledger itself: its links, its clock, its first entry, and the signed entries that are not artifacts.

A failure of an entry or an act puts the whole ledger in doubt, since it may hide a revocation.
"""

from collections.abc import Sequence

from pfc.format.acts import Act, Answer, Erasure, Genesis, KeyRegistration, KeyRevocation, Revocation
from pfc.format.codes import Code
from pfc.format.credentials import credential_id_of
from pfc.format.entries import Malformed
from pfc.format.grants import Root, Token
from pfc.format.keys import GOVERNANCE, Key
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.verify.rules import shared
from pfc.verify.rules.base import HOLDS, Findings, Rule, fails
from pfc.verify.rules.cases import ActCase, EntryCase
from pfc.verify.rules.people import ACT_CONSENT_RULES, ONLY_RESETS_GO_BACK


def entry_links(case: EntryCase) -> Findings:
    """Entries count up from 0 and link; `entryHash` and `refHash` hold; no artifact id repeats."""
    entry, tip = case.entry, case.state.tip
    if not entry.readable:
        return (*entry.defects, (Code.CHAIN_INTEGRITY_VIOLATION, "the line is not a ledger entry"))
    if entry.sequence != tip.sequence + 1:
        fault = f"it is numbered {entry.sequence} where {tip.sequence + 1} should follow"
    elif entry.prev_hash != tip.hash:
        fault = "prevHash is not the hash of the entry before it"
    elif (entry.kind == "GENESIS") != (tip.size == 0):
        fault = "a ledger has one GENESIS entry, its first"
    elif entry.kind == "ARTIFACT_PUT" and entry.ref_id in case.state.artifacts:
        fault = f"the id {quoted(entry.ref_id)} is already in the ledger"
    else:
        return entry.defects
    return (*entry.defects, (Code.CHAIN_INTEGRITY_VIOLATION, fault))


def genesis_is_self_signed(case: EntryCase) -> Findings:
    """GENESIS is signed by the governance key that it names."""
    genesis = case.entry.fact
    if not isinstance(genesis, Genesis):
        return HOLDS
    if genesis.key.owner != GOVERNANCE or genesis.seal.key_id != genesis.key.id:
        return fails(Code.KEY_OWNER_MISMATCH, "it is not signed by a governance key that it names")
    if not genesis.seal.holds(genesis.key.public):
        return fails(Code.INVALID_SIGNATURE, "the signature by its governance key does not hold")
    return HOLDS


def clock_moves_forward(case: EntryCase) -> Findings:
    """`recordedAt` falls only where governance signs so, and is not before a root's date, beyond skew."""
    state, entry = case.state, case.entry
    if state.is_reference or not entry.readable:
        return HOLDS
    fact = entry.fact
    if entry.recorded_at < state.tip.recorded_at and not (
        isinstance(fact, Act) and ActCase(state, fact, entry.recorded_at).signer == GOVERNANCE
    ):
        return fails(
            Code.TIMING_VIOLATION, f"the ledger's time went back to {format_time(entry.recorded_at)}"
        )
    if isinstance(fact, Root):
        return shared.not_before(
            state, entry.recorded_at, fact.issued_at, "it is recorded before it was signed"
        )
    return HOLDS


def genesis_is_pinned(case: EntryCase) -> Findings:
    """The first entry is a GENESIS with the origin and governance key that the trust file pins, if one is given."""
    trust = case.state.trust
    if case.state.tip.size or trust is None or trust.pins(case.entry.fact):
        return HOLDS
    message = f"this is not the ledger {quoted(trust.origin)} with the governance key that is pinned"
    return fails(Code.TRUST_ROOT_MISMATCH, message)


def signer_is_entitled(case: ActCase) -> Findings:
    """It is signed by governance, a key that revokes itself, an issuer of the token revoked, or a named approver.

    Any key may record a person's answer and, once a person is required, whatever else has a consent.
    """
    if (key := _registers_itself(case)) is not None:
        holds = case.act.seal.holds(key.public)
        return HOLDS if holds else fails(Code.INVALID_SIGNATURE, "the new key's own signature does not hold")
    entitled = case.signer if case.signer in _also_entitled(case) else GOVERNANCE
    return shared.signed_by(case.state, case.act.seal, entitled)


def _registers_itself(case: ActCase) -> Key | None:
    """An admin needs no other key, so whoever revokes them all has locked nobody out."""
    act = case.act
    if isinstance(act, KeyRegistration) and act.key.id == act.seal.key_id and _is_only_recorded(case):
        return act.key
    return None


def _is_only_recorded(case: ActCase) -> bool:
    act = case.act
    return act.consented is not None and (
        isinstance(act, Answer) or case.state.people.required_at is not None
    )


def _also_entitled(case: ActCase) -> Sequence[str]:
    act, artifacts = case.act, case.state.artifacts
    if _is_only_recorded(case):
        return [case.signer]
    if isinstance(act, KeyRevocation) and act.key_id == act.seal.key_id:
        return [case.signer]
    if isinstance(act, Revocation) and (token := artifacts.find(act.artifact_id, Token)):
        return [above.issuer for above in artifacts.path(token)]
    if isinstance(act, Answer) and (token := artifacts.find(act.token_id, Token)):
        return case.state.binding(token, act.request[1]).approvers
    return []


def signer_key_active(case: ActCase) -> Findings:
    """The signer's key is active."""
    return shared.active_at(case.state, case.act.seal.key_id, case.act.head.captured_at, "ISSUER")


def stands_where_signed(case: ActCase) -> Findings:
    """Its signed head is the entry just before it, and its signed time is within skew of `recordedAt`."""
    head, tip = case.act.head, case.state.tip
    if (head.sequence, head.hash) != (tip.sequence, tip.hash):
        message = "it was signed over another head: it was moved, or the entries before it were changed"
        return fails(Code.FRESHNESS_VIOLATION, message)
    if abs(head.captured_at - case.recorded_at) > case.state.skew:
        return fails(
            Code.TIMING_VIOLATION, f"it was signed at {format_time(head.captured_at)}, not when recorded"
        )
    return HOLDS


def subject_fits(case: ActCase) -> Findings:
    """A new key's id and public key are new, as is an answer's id; the key or grant that it is about is earlier."""
    act, state = case.act, case.state
    if isinstance(act, KeyRegistration) and state.keys.get(act.key.id):
        return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"the key id {quoted(act.key.id)} is already registered")
    if isinstance(act, KeyRegistration) and act.key.public.hex() in state.keys.first_registered:
        # Otherwise one signer could count as two approvers, or outlive its revocation.
        return fails(
            Code.CHAIN_INTEGRITY_VIOLATION, "that public key is already registered, under another id"
        )
    if isinstance(act, KeyRegistration) and state.people.positions(credential_id_of(act.key.public)):
        return fails(Code.CHAIN_INTEGRITY_VIOLATION, "that public key is already a person's credential")
    if isinstance(act, KeyRevocation) and not state.keys.get(act.key_id):
        return fails(Code.UNKNOWN_KEY, f"the key {quoted(act.key_id)} is not registered")
    if isinstance(act, Answer):
        if state.approvals.position(act.id) is not None:
            return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"the id {quoted(act.id)} is already in the ledger")
        if state.artifacts.find(act.token_id, Token) is None:
            return fails(Code.TOKEN_NOT_FOUND, f"there is no token {quoted(act.token_id)}")
    if isinstance(act, Revocation):
        stored = state.artifacts.get(act.artifact_id)
        if stored is None or isinstance(stored.artifact, Boundary | Result):
            return fails(Code.TOKEN_NOT_FOUND, f"there is no root or token {quoted(act.artifact_id)}")
    return HOLDS


def erased_calls_exist(case: ActCase) -> Findings:
    """An erasure names only earlier calls, none of them twice, and none whose erasure is already recorded."""
    if not isinstance(case.act, Erasure):
        return HOLDS
    named: set[str] = set()
    for call_id in case.act.calls:
        if call_id in named or call_id in case.state.erasures:
            return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"the call {quoted(call_id)} is erased already")
        if case.state.artifacts.find(call_id, Boundary) is None:
            return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"there is no call {quoted(call_id)} to erase")
        named.add(call_id)
    return HOLDS


ENTRY_RULES: tuple[Rule[EntryCase], ...] = (
    Rule("A7", entry_links, (Code.CHAIN_INTEGRITY_VIOLATION, Code.MALFORMED_ARTIFACT)),
    Rule("L1", genesis_is_self_signed, (Code.KEY_OWNER_MISMATCH, Code.INVALID_SIGNATURE)),
    Rule("L2", clock_moves_forward, (Code.TIMING_VIOLATION,)),
    Rule("L0", genesis_is_pinned, (Code.TRUST_ROOT_MISMATCH,)),
    ONLY_RESETS_GO_BACK,
)

ACT_RULES: tuple[Rule[ActCase], ...] = (
    Rule("L3", signer_is_entitled, shared.SIGNED, voids_act=True),
    Rule("L4", signer_key_active, shared.activity_codes("ISSUER"), voids_act=True),
    Rule("L5", stands_where_signed, (Code.FRESHNESS_VIOLATION, Code.TIMING_VIOLATION)),
    Rule(
        "L6",
        subject_fits,
        (Code.CHAIN_INTEGRITY_VIOLATION, Code.UNKNOWN_KEY, Code.TOKEN_NOT_FOUND),
        voids_act=True,
    ),
    Rule("L7", erased_calls_exist, (Code.CHAIN_INTEGRITY_VIOLATION,), voids_act=True),
    *ACT_CONSENT_RULES,
)


def well_formed(artifact: Malformed) -> Findings:
    """The artifact has the fields and types of its kind, real times, lowercase hex and no duplicate key."""
    return fails(Code.MALFORMED_ARTIFACT, artifact.reason)


# Reading decides this one: only an artifact that it could not read comes here.
WELL_FORMED = Rule("M1", well_formed, (Code.MALFORMED_ARTIFACT,))
MALFORMED_RULES = (WELL_FORMED,)
