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
    approval_rules: Sequence[ApprovalRule]
    approvers: Sequence[str]


def binding_of(grants: Sequence[Root | Token], target: str) -> Binding:
    return Binding(
        constraints_on(grants, target),
        list(accounts(grants, target)),
        approval_rules(grants, target),
        approvers_of(grants, target),
    )


def constraints_on(grants: Sequence[Root | Token], target: str) -> list[Constraint]:
    """Each once, however many grants restate it. They are told apart as JSON, where 1 is not true."""
    terms = (term for grant in grants for term in grant.extensions.constraints if term.applies_to(target))
    return list({term.model_dump_json(): term for term in terms}.values())
