"""Rules for the constraints, pins and budgets that bind a call.

A valid token restates the terms above it, so one without terms has none to keep. Where it has some, those of
every grant above it are checked as well, and nothing rests on the proof that a token narrows its parent.
"""

from decimal import Decimal

from pfc.format.codes import Code
from pfc.format.terms.fields import FieldError, amount_at, field_text, number_text
from pfc.format.text import quoted
from pfc.verify import gaps
from pfc.verify.budgets import costs_of
from pfc.verify.rules.base import HOLDS, SETTLED, Findings, Rule, fails
from pfc.verify.rules.cases import UNDISCLOSED, BoundaryCase


def arguments_within_constraints(case: BoundaryCase) -> Findings:
    """The arguments keep to every constraint on this tool, in the token and in each grant above it."""
    if not (case.token.has_terms and (terms := case.binding.constraints)):
        return SETTLED
    leg = HOLDS if case.boundary.extensions.continues is None else (gaps.UNCHECKED_LEG,)
    if (arguments := case.arguments()) is UNDISCLOSED:
        return gaps.UNSEEN_ARGUMENTS, *leg
    faults = [
        f"the constraint {quoted(str(term))} is not met: {fault}"
        for term in terms
        if (fault := term.fault(arguments))
    ]
    return [(Code.CONSTRAINT_VIOLATED, fault) for fault in dict.fromkeys(faults)] if faults else leg


def definition_is_pinned(case: BoundaryCase) -> Findings:
    """`definitionHash` is that of every pin that the root has on this tool."""
    target, seen = case.boundary.target, case.boundary.extensions.definition_hash
    pins = case.root.extensions.pins
    if not pins or all(pin.definition_hash == seen for pin in pins if pin.target == target):
        return SETTLED
    why = "its server has changed its definition" if seen else "the gateway saw no definition of it"
    return fails(Code.TOOL_CHANGED, f"the tool {quoted(target)} is pinned, and {why}")


def spending_is_stated(case: BoundaryCase) -> Findings:
    """For each budget on a sum, `spent` holds the amount in the arguments. Retries and later legs skip this."""
    boundary = case.boundary
    if not (case.token.has_terms and boundary.extensions.starts_a_call and (fields := case.binding.summed)):
        return SETTLED
    arguments, costs = case.arguments(), costs_of(boundary)
    for field in fields:
        stated = costs.get(field)
        try:
            actual = stated if arguments is UNDISCLOSED else amount_at(arguments, field)
        except FieldError as error:
            return fails(
                Code.CONSTRAINT_VIOLATED, f"a budget counts the argument {_named(field)}, which {error}"
            )
        if stated is None and not boundary.allowed:  # A refusal had no amount to state.
            continue
        if stated is None or stated != actual:
            return fails(
                Code.SPENDING_MISSTATED, f"the receipt does not state the call's amount of {_named(field)}"
            )
    return (gaps.UNSEEN_AMOUNT,) if arguments is UNDISCLOSED else HOLDS


def _named(field: tuple[str, ...]) -> str:
    return quoted(field_text(field))


def within_budgets(case: BoundaryCase) -> Findings:
    """With this call, every budget of the token and above it is kept. Retries and later legs skip this."""
    boundary, spending, now = case.boundary, case.state.spending, case.recorded_at
    if not (case.token.has_terms and case.binding.accounts) or boundary.extensions.retry_of is not None:
        return SETTLED
    if boundary.extensions.continues is not None:
        return (gaps.UNCHARGED_LEG,)
    findings, costs = HOLDS, costs_of(boundary)
    for account in case.binding.accounts:
        cost = costs.get(account.budget.field)
        if cost is not None and not spending.covers(account, cost, now):
            budget = f"{quoted(str(account.budget))} of {quoted(account.grant_id)}"
            rest = number_text(max(spending.left(account, now), Decimal(0)))
            return fails(
                Code.BUDGET_EXCEEDED, f"the call would go over the budget {budget}, which has {rest} left"
            )
        if account.budget.period_ms is not None:
            was_reset = spending.was_redated(account, now)
            findings = (gaps.OWN_PACE, gaps.RESET_PACE) if was_reset else findings or (gaps.OWN_PACE,)
    return findings


TERM_RULES: tuple[Rule[BoundaryCase], ...] = (
    Rule(
        "K3",
        arguments_within_constraints,
        (Code.CONSTRAINT_VIOLATED,),
        (gaps.UNSEEN_ARGUMENTS, gaps.UNCHECKED_LEG),
        needs_disclosure=True,
    ),
    Rule("K4", definition_is_pinned, (Code.TOOL_CHANGED,)),
    Rule(
        "Q1",
        spending_is_stated,
        (Code.SPENDING_MISSTATED, Code.CONSTRAINT_VIOLATED),
        (gaps.UNSEEN_AMOUNT,),
        needs_disclosure=True,
        self_inflicted=(Code.SPENDING_MISSTATED,),
    ),
    Rule("Q2", within_budgets, (Code.BUDGET_EXCEEDED,), (gaps.OWN_PACE, gaps.RESET_PACE, gaps.UNCHARGED_LEG)),
)
