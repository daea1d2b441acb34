"""Rules for a root with a private policy, and for the tokens under it."""

from pfc.core.codes import Code
from pfc.core.facts import Root, Token
from pfc.core.private.models import PRIVATE_ACTION, PRIVATE_TARGET, CommittedPolicy
from pfc.core.rules.base import HOLDS, Findings, fails
from pfc.core.state import LedgerState
from pfc.core.terms.models import Terms


def private_policy_of(state: LedgerState, token: Token) -> CommittedPolicy | None:
    root = state.artifacts.find(token.root_id, Root)
    return None if root is None else root.extensions.private_policy


def terms_fault(terms: Terms) -> str | None:
    """Why these terms cannot bind a private call. Budgets on the number of calls can."""
    if terms.constraints:
        return "a constraint would show arguments in the ledger: use `resource` or `max` in the policy"
    if any(budget.field for budget in terms.budgets):
        return "a budget on a sum would show each amount in the ledger: use `max` in the policy"
    if terms.approvals:
        return "an approval rule would show each approval in the ledger: use `approval` or `threshold` in the policy"
    if terms.holder_key_id is not None:
        return "a holder cannot sign a private call, whose hash only the gateway can work out: use a bearer secret"
    if any(budget.target not in (None, PRIVATE_TARGET) for budget in terms.budgets):
        return "a budget cannot name a tool, since the ledger does not show which one is called"
    return None


def policy_findings(state: LedgerState, root: Root) -> Findings:
    policy = root.extensions.private_policy
    if policy is None:
        return HOLDS
    from pfc.core.private.proofs import policy_fault  # Loads the curve arithmetic.

    approver = state.keys.get(policy.approver_key_id)
    if approver is None or approver.public.hex() != policy.approver_key:
        return fails(Code.UNKNOWN_KEY, "the private policy's approver key is not registered")
    if {*root.actions} != {PRIVATE_ACTION} or {*root.targets} != {PRIVATE_TARGET}:
        return _unfit("the root cannot also name tools")
    if root.extensions.origin is None:
        return _unfit("the root must name its ledger's origin")
    return _unfit(terms_fault(root.extensions) or policy_fault(policy))


def token_findings(token: Token, root: Root) -> Findings:
    is_private = root.extensions.private_policy is not None
    if token.extensions.caller_name is not None and (token.extensions.parent or not is_private):
        return fails(
            Code.INVALID_POLICY_STATE, "only the first token under a private policy may name the caller"
        )
    return _unfit(terms_fault(token.extensions)) if is_private else HOLDS


def _unfit(fault: str | None) -> Findings:
    return HOLDS if fault is None else fails(Code.INVALID_POLICY_STATE, f"under a private policy, {fault}")
