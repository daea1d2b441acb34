"""A person's answer to a request for approval: proposing it, and recording the consent that comes back.

The two steps may be far apart, and the second may be taken by any registered key. The rules refuse an approval
whose request was denied or ran in between.
"""

from datetime import timedelta

from pfc.errors import InputError
from pfc.format import documents
from pfc.format.canonical import JsonObject
from pfc.format.consents import Consent
from pfc.format.keys import Signer
from pfc.format.receipts import Boundary
from pfc.format.scope import tool_of
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Transaction
from pfc.signing.consents import Proposal, propose, seen_entry
from pfc.signing.governance import append_consented, checked_lifetime, new_id

_KINDS = {True: "PERSON_APPROVAL", False: "PERSON_DENIAL"}


def propose_answer(
    view: Transaction, refusal: Boundary, person: str, *, approves: bool, ttl: timedelta, reason: str = ""
) -> Proposal:
    """Its lines do not hold the call's arguments, which whoever asks must show beside them."""
    state, now = view.state, view.ledger_time()
    fields = documents.answer(new_id("ans"), refusal, now + checked_lifetime(ttl), reason)
    tool = tool_of(refusal.action, refusal.target)
    lines = [f"{'Approve' if approves else 'Deny'} the call of {tool} that {refusal.id} asks for."]
    if approves:
        history = state.approvals.history(refusal)
        fields |= seen_entry(state, "lastDenial", history.denied) | seen_entry(state, "lastCall", history.ran)
        lines += [f"The same call was denied at entry {history.denied}."] * (history.denied >= 0)
        lines += [f"The same call ran at entry {history.ran}."] * (history.ran >= 0)
    document = {"kind": _KINDS[approves], **fields}
    return propose(state, person, "approve" if approves else "deny", [document], lines, now)


def record_answer(ledger: Ledger, recorder: Signer, document: JsonObject, consent: Consent) -> None:
    """`document` is the proposal's, and may have come back from elsewhere. Raises RefusedError if it does not count."""
    if document.get("kind") not in _KINDS.values():
        raise InputError("This is neither an approval nor a denial.")
    with ledger.transaction() as view:
        append_consented(view, document, consent, recorder)
