"""Rules for a HumanAuthReceipt."""

from pfc.format.codes import Code
from pfc.format.keys import GOVERNANCE
from pfc.format.text import quoted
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


ROOT_RULES: tuple[Rule[RootCase], ...] = (
    Rule("H1", signed_by_governance, shared.SIGNED),
    Rule("H2", issuer_key_active, shared.activity_codes("ISSUER")),
    Rule("H3", usage_is_consistent, (Code.MALFORMED_ARTIFACT,)),
    Rule("H4", authorized_before_issue, (Code.TIMING_VIOLATION,)),
    Rule("X1", extensions_known, (Code.UNKNOWN_EXTENSION,)),
    Rule("X2", made_for_this_ledger, (Code.ORIGIN_MISMATCH,)),
    POLICY_IS_SOUND,
    *ROOT_CONSENT_RULES,
)
