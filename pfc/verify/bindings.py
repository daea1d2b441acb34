"""The terms that bind the calls to one tool under one token, gathered from the token and each grant above it."""

from collections.abc import Sequence
from typing import NamedTuple

from pfc.format.grants import Root, Token
from pfc.format.terms.models import ApprovalRule, Constraint
from pfc.verify.approvals import approval_rules, approvers_of
from pfc.verify.budgets import Account, accounts


class Binding(NamedTuple):
    constraints: Sequence[Constraint]
    accounts: Sequence[Account]
    # The fields that those budgets sum, each once.
    summed: Sequence[tuple[str, ...]]
    # Each with its wording, which every call that it holds back is told.
    approval_rules: Sequence[tuple[ApprovalRule, str]]
    approvers: Sequence[str]


def binding_of(grants: Sequence[Root | Token], target: str) -> Binding:
    charged = list(accounts(grants, target))
    return Binding(
        constraints_on(grants, target),
        charged,
        list(dict.fromkeys(account.budget.field for account in charged if account.budget.field)),
        [(rule, str(rule)) for rule in approval_rules(grants, target)],
        approvers_of(grants, target),
    )


def constraints_on(grants: Sequence[Root | Token], target: str) -> list[Constraint]:
    """Each once, however many grants restate it. They are told apart as JSON, where 1 is not true."""
    terms = (term for grant in grants for term in grant.extensions.constraints if term.applies_to(target))
    return list({term.model_dump_json(): term for term in terms}.values())
