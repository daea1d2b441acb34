"""Rules for a HumanAuthReceipt."""

from pfc.format.codes import Code
from pfc.format.grants import Root
from pfc.format.keys import GOVERNANCE
from pfc.format.text import quoted
from pfc.verify import gaps
from pfc.verify.rules import shared
from pfc.verify.rules.base import HOLDS, Findings, Rule, fails
from pfc.verify.rules.cases import RootCase
from pfc.verify.rules.people import ROOT_CONSENT_RULES
from pfc.verify.rules.policies import POLICY_IS_SOUND


def signed_by_governance(case: RootCase) -> Findings:
    """It is signed by `governance-layer`."""
    return shared.signed_by(case.state, case.root.seal, GOVERNANCE)


def issuer_key_active(case: RootCase) -> Findings:
    """The issuer's key is active at `issuedAt`, and has not ended by the entry's `recordedAt`."""
    return shared.active_until_recorded(
        case.state, case.root.seal.key_id, case.root.issued_at, case.recorded_at, "ISSUER"
    )


def usage_is_consistent(case: RootCase) -> Findings:
    """A `SINGLE_USE` root has no `maxUses`."""
    if case.root.single_use and case.root.max_uses is not None:
        return fails(Code.MALFORMED_ARTIFACT, "a SINGLE_USE root has maxUses")
    return HOLDS


def authorized_before_issue(case: RootCase) -> Findings:
    """The human's decision is not dated after the root, beyond skew."""
    message = "the human's decision is dated after the root"
    return shared.not_before(case.state, case.root.issued_at, case.root.authorized_at, message)


def extensions_known(case: RootCase) -> Findings:
    """Every extension is known to this verifier."""
    return shared.understood(case.root.unknown_extension)


def made_for_this_ledger(case: RootCase) -> Findings:
    """The origin that it names, if any, is this ledger's."""
    origin = case.root.extensions.origin
    if origin is None or origin == case.state.settings.origin:
        return HOLDS
    return fails(Code.ORIGIN_MISMATCH, f"the root was made for the ledger {quoted(origin)}")


def predecessor_resolves(case: RootCase) -> Findings:
    """The root that it `replaces`, if any, is earlier in the ledger, and no valid root has replaced it yet."""
    if (link := case.root.extensions.replaces) is None:
        return HOLDS
    if (position := case.state.successors.position(link.receipt_id)) is not None:
        return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"entry {position} replaced {quoted(link.receipt_id)}")
    if case.state.is_excerpt:
        return (gaps.UNSEEN_PREDECESSOR,)
    if case.state.artifacts.find(link.receipt_id, Root) is None:
        return fails(Code.ROOT_RECEIPT_NOT_FOUND, f"no readable root {quoted(link.receipt_id)} precedes it")
    return HOLDS


def predecessor_has_ended(case: RootCase) -> Findings:
    """The root that it replaces is revoked, or has expired by the entry's `recordedAt`. A bundle skips this."""
    link, state = case.root.extensions.replaces, case.state
    earlier = None if link is None or state.is_excerpt else state.artifacts.find(link.receipt_id, Root)
    if earlier is None or earlier.id in state.revocations or earlier.expires_at <= case.recorded_at:
        return HOLDS
    return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"it replaces {quoted(earlier.id)}, which is still in force")


PREDECESSOR_HAS_ENDED = Rule("H6", predecessor_has_ended, (Code.CHAIN_INTEGRITY_VIOLATION,))

ROOT_RULES: tuple[Rule[RootCase], ...] = (
    Rule("H1", signed_by_governance, shared.SIGNED),
    Rule("H2", issuer_key_active, shared.activity_codes("ISSUER")),
    Rule("H3", usage_is_consistent, (Code.MALFORMED_ARTIFACT,)),
    Rule("H4", authorized_before_issue, (Code.TIMING_VIOLATION,)),
    Rule(
        "H5",
        predecessor_resolves,
        (Code.ROOT_RECEIPT_NOT_FOUND, Code.CHAIN_INTEGRITY_VIOLATION),
        (gaps.UNSEEN_PREDECESSOR,),
    ),
    PREDECESSOR_HAS_ENDED,
    Rule("X1", extensions_known, (Code.UNKNOWN_EXTENSION,)),
    Rule("X2", made_for_this_ledger, (Code.ORIGIN_MISMATCH,)),
    POLICY_IS_SOUND,
    *ROOT_CONSENT_RULES,
)
