"""What a refusal asks of the approvers under an ordinary grant, and how to tell that it has been answered."""

from dataclasses import replace

from pfc.format.codes import Code, codes_of
from pfc.format.keys import Key
from pfc.format.receipts import Boundary
from pfc.gateway import decisions
from pfc.gateway.calls import Admission, Question
from pfc.gateway.request import Request
from pfc.ledger.transaction import Transaction
from pfc.signing.governance import new_id
from pfc.verify.approvals import awaits_approval
from pfc.verify.rules.consent import usable_approvals
from pfc.verify.state import LedgerState

# The ledger is locked while a refusal looks through them.
_RECENT_REQUESTS = 32


def with_question(view: Transaction, request: Request, admission: Admission) -> Admission:
    """Call this in the transaction that recorded the decision, so that no answer can slip between the two."""
    refusal, state = admission.boundary, view.state
    if not awaits_approval(refusal):
        return admission
    key, seen = state.keys.get(refusal.seal.key_id), state.approvals.history(refusal)
    assert key is not None

    def is_answered(later: Transaction) -> bool:
        nonlocal seen
        before, seen = seen, later.state.approvals.history(refusal)
        if (seen.ran, seen.denied) != (before.ran, before.denied):
            return True
        return seen.approvals != before.approvals and not _still_asks(later, request, key)

    question = Question(
        request_id=state.artifacts.at(seen.asked).artifact.id,
        is_new=seen.asked == admission.sequence_number,
        is_answered=is_answered,
        approved_instead=_approved_instead(state, refusal, view.ledger_time()),
    )
    return replace(admission, question=question)


def _still_asks(view: Transaction, request: Request, key: Key) -> bool:
    """As after one signature of a quorum of two, which should not cost the ledger another refusal."""
    afresh = replace(request, receipt_id=new_id("bnd"), nonce=new_id("nonce"))
    return codes_of(decisions.objections(view, afresh, key)) == (Code.APPROVAL_REQUIRED,)


def _approved_instead(state: LedgerState, refusal: Boundary, now: int) -> str | None:
    log = state.approvals
    for other in log.open_requests(refusal.token_id.__eq__, among_last=_RECENT_REQUESTS):
        is_reworded = other.target == refusal.target and other.request != refusal.request
        if is_reworded and usable_approvals(state, log.history(other).approvals, other, now):
            return other.id
    return None
