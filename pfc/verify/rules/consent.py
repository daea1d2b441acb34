"""Rules for the signatures that a call needs from others than the gateway: its approvers and its holder."""

from collections.abc import Iterable, Mapping

from pfc.format import receipts
from pfc.format.acts import Act, Answer
from pfc.format.canonical import canonical
from pfc.format.codes import Code
from pfc.format.consents import SELF_ASSERTED, Signatory
from pfc.format.receipts import Boundary
from pfc.format.terms.models import ApprovalRule
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.tlog import ed25519
from pfc.verify import gaps
from pfc.verify.approvals import Subject
from pfc.verify.gaps import Gap
from pfc.verify.people import DEFAULT_APPROVER
from pfc.verify.rules.base import HOLDS, SETTLED, Findings, Rule, fails
from pfc.verify.rules.cases import BoundaryCase
from pfc.verify.rules.demands import DEMAND_GAPS, demand
from pfc.verify.state import LedgerState


def approval_findings(
    state: LedgerState, position: int | None, call: Boundary | Subject, now: int
) -> Findings:
    """Why the entry at `position` cannot approve this call at that time."""
    if position is None or not (answer := state.approvals.at(position)).approves:
        return fails(Code.INVALID_APPROVAL, "it names an approval that is not earlier in the ledger")
    history = state.approvals.history(call)
    # This comes first since a bundle shows it too, whereas it may lack the call that used the approval.
    if (answer.token_id, answer.request) != (call.token_id, call.request):
        fault = "is for another request"
    elif (used := state.approvals.used_at(answer.id)) is not None:
        return _unusable(Code.APPROVAL_ALREADY_USED, answer, f"was used at entry {used}")
    elif history.ran > position:
        # Otherwise approvals beyond the quorum would pass one request twice.
        return _unusable(
            Code.APPROVAL_ALREADY_USED, answer, f"is of a request that ran at entry {history.ran}"
        )
    elif now >= answer.expires_at:
        fault = f"expired at {format_time(answer.expires_at)}"
    elif history.denied > position:
        fault = "was followed by a denial"
    elif not (fault := _signer_fault(state, answer, call.agent, now)):
        return HOLDS
    return _unusable(Code.INVALID_APPROVAL, answer, fault)


def _unusable(code: Code, approval: Answer, fault: str) -> Findings:
    return fails(code, f"the approval {quoted(approval.id)} {fault}")


def _signer_fault(state: LedgerState, answer: Answer, gateway: str, now: int) -> str:
    if answer.consented is not None:
        has_ended = answer.consented.consent.credential_id in state.people.removals
        return "is by a credential that has ended" if has_ended else ""
    key = state.keys.get(answer.seal.key_id)
    if key is None or state.keys.inactivity(key, now):
        return "is by a key that is no longer active"
    if key.owner == gateway:
        return "is by the gateway itself"
    return "" if state.people.required_at is None else "is by a key, and only a person's counts"


def answerer(state: LedgerState, answer: Act) -> Signatory:
    """The person who consented, or else the owner of the key that signed."""
    if answer.consented is not None:
        return answer.consented.signatory
    key = state.keys.get(answer.seal.key_id)
    return Signatory("" if key is None else key.owner, SELF_ASSERTED, answer.seal.key_id)


def usable_approvals(
    state: LedgerState, positions: Iterable[int | None], call: Boundary | Subject, now: int
) -> dict[str, Answer]:
    """Those of the entries that approve the call, by approver. Two keys or credentials of one count once."""
    usable = {}
    for position in positions:
        if position is not None and not approval_findings(state, position, call, now):
            answer = state.approvals.at(position)
            usable[answerer(state, answer).name] = answer
    return usable


def seats_filled(state: LedgerState, rule: ApprovalRule, given: Mapping[str, Answer]) -> int:
    """How many of the rule's approvers have signed. An admin whom it does not name stands for the default one."""
    filled = given.keys() & rule.approvers
    if len(filled) == len(given):
        return len(filled)
    others = (answer for name, answer in given.items() if name not in rule.approvers)
    if DEFAULT_APPROVER in rule.approvers and any(state.people.is_admins(each.consented) for each in others):
        filled.add(DEFAULT_APPROVER)
    return len(filled)


def is_met(state: LedgerState, rule: ApprovalRule, given: Mapping[str, Answer]) -> bool:
    return seats_filled(state, rule, given) >= rule.quorum


def approvals_are_usable(case: BoundaryCase) -> Findings:
    """Each named approval is of this request since it last ran, unexpired, not withdrawn, and not the gateway's."""
    call, state = case.boundary, case.state
    findings = HOLDS
    for answer_id in call.extensions.approvals:
        findings = findings or approval_findings(
            state, state.approvals.position(answer_id), call, call.issued_at
        )
    return findings


def approvals_suffice(case: BoundaryCase) -> Findings:
    """Each approval rule over the call, in the token and above it, has its quorum. Retries and later legs skip this."""
    call, state = case.boundary, case.state
    if not (case.token.has_terms and (rules := case.binding.approval_rules)):
        return SETTLED
    if not call.extensions.starts_a_call:
        return (gaps.UNAPPROVED_LEG,) if call.extensions.continues else HOLDS
    positions = [state.approvals.position(answer_id) for answer_id in call.extensions.approvals]
    if not call.allowed:  # Leaving out an approval that was there is no reason to refuse.
        positions += state.approvals.history(call).approvals
    given = usable_approvals(state, positions, call, call.issued_at)
    left_open: list[Gap] = []
    for rule, wording in rules:
        if is_met(state, rule, given):
            continue
        demanded = demand(state, case.root, rule, call, case.arguments(), case.recorded_at)
        if isinstance(demanded, Gap):
            left_open.append(demanded)
        elif demanded:
            history = state.approvals.history(call)
            is_last_word = history.denied > history.ran and not history.approvals
            if is_last_word and call.issued_at < (until := state.approvals.at(history.denied).expires_at):
                message = f"this request was denied at entry {history.denied}, until {format_time(until)}"
                return fails(Code.APPROVAL_DENIED, message)
            return fails(Code.APPROVAL_REQUIRED, wording)
    return list(dict.fromkeys(left_open)) if left_open else HOLDS


def holder_signed(case: BoundaryCase) -> Findings:
    """If the token names a holder key, that key is active, is not the gateway's, and signed this request anew."""
    call, state = case.boundary, case.state
    key_id, signature = case.token.extensions.holder_key_id, call.extensions.holder_signature
    is_later_leg = call.extensions.continues is not None
    if (key_id is None or is_later_leg) and (signature is not None or call.extensions.caller == "holder"):
        return fails(Code.CALLER_NOT_AUTHENTICATED, "it claims a holder's signature where none belongs")
    if key_id is None:
        return SETTLED
    key = state.keys.get(key_id)
    signed = receipts.holder_request(state.settings.origin or "", call.token_id, call.request, call.nonce)
    if key is None or state.keys.inactivity(key, call.issued_at):
        fault = "is not active"
    elif is_later_leg:
        return (gaps.UNSIGNED_LEG,)
    elif signature is None:
        fault = "did not sign the request"
    elif key.owner == call.agent:
        fault = "is the gateway's own"
    elif not ed25519.verify(key.public, canonical(signed), bytes.fromhex(signature)):
        fault = "did not sign this request"
    elif call.nonce in state.nonces and call.extensions.retry_of is None:
        # B12 lets a safe retry run again, and the gateway could pass an old signature off as one.
        fault = "signed this for an earlier call"
    else:
        return HOLDS
    return fails(Code.CALLER_NOT_AUTHENTICATED, f"the holder key {quoted(key_id)} {fault}")


_UNUSABLE = (Code.INVALID_APPROVAL, Code.APPROVAL_ALREADY_USED)
HOLDER_SIGNED = Rule("P3", holder_signed, (Code.CALLER_NOT_AUTHENTICATED,), (gaps.UNSIGNED_LEG,))
CONSENT_RULES: tuple[Rule[BoundaryCase], ...] = (
    Rule("P1", approvals_are_usable, _UNUSABLE, self_inflicted=_UNUSABLE),
    Rule(
        "P2",
        approvals_suffice,
        (Code.APPROVAL_REQUIRED, Code.APPROVAL_DENIED),
        (*DEMAND_GAPS, gaps.UNAPPROVED_LEG),
        needs_disclosure=True,
    ),
    HOLDER_SIGNED,
)
