"""What a boundary states so that the rules can check its token's terms."""

from contextlib import suppress

from pfc.format.canonical import JsonObject
from pfc.format.grants import Token
from pfc.format.terms.fields import FieldError, amount_at, number_text
from pfc.gateway.request import Request
from pfc.verify.approvals import Subject
from pfc.verify.budgets import accounts
from pfc.verify.rules.consent import usable_approvals
from pfc.verify.state import LedgerState


def stated_for_terms(
    state: LedgerState, token: Token, request: Request, extensions: JsonObject, agent: str, now: int
) -> JsonObject:
    """It only gathers. Whether any of it is enough is for the rules to say."""
    stated: JsonObject = {}
    if "holderSignature" in extensions and extensions.get("caller") != "none":
        stated["caller"] = "holder"
    if "retryOf" in extensions or "continues" in extensions:
        return stated
    budgets = (account.budget for account in accounts(state.artifacts.grants_over(token), request.target))
    for field in dict.fromkeys(budget.field for budget in budgets if budget.field):
        with suppress(FieldError):
            amount = number_text(amount_at(request.call.arguments, field))
            stated.setdefault("spent", []).append({"field": list(field), "amount": amount})
    if token.extensions.approvals:
        subject = Subject(token.id, request.wire, agent)
        if usable := usable_approvals(state, state.approvals.history(subject).approvals, subject, now):
            stated["approvals"] = [answer.id for answer in usable.values()]
    return stated
