"""The signed `extensions` object of each artifact: everything beyond v0.13 that limits or proves authority."""

from typing import Annotated, Literal

from pydantic import Field

from pfc.core.models.base import ClosedModel, Hash, Many, Omittable, Signature
from pfc.core.private.models import CommittedPolicy, PolicyProof
from pfc.core.terms.models import Amount, FieldPath, Terms
from pfc.limits import MAX_CALL_LEGS, MAX_DELEGATION_DEPTH, MAX_NAME_LENGTH, MAX_TERMS

CallerKind = Literal["none", "local", "bearer", "holder"]
Depth = Annotated[int, Field(ge=0, le=MAX_DELEGATION_DEPTH)]


class RootExtensions(Terms):
    origin: Omittable[str] = None
    # The most that a token under it may state.
    max_depth: Omittable[Depth] = None
    private_policy: Omittable[CommittedPolicy] = None


class ParentToken(ClosedModel):
    token_id: str
    token_hash: Hash


class TokenExtensions(Terms):
    parent: Omittable[ParentToken] = None
    max_depth: Depth = 0
    bearer_hash: Omittable[Hash] = None
    # The agent that a private policy takes the caller to be.
    caller_name: Omittable[Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]] = None


class Continuation(ClosedModel):
    """A later leg of a call that stopped to ask for input."""

    receipt_id: str
    leg: Annotated[int, Field(ge=2, le=MAX_CALL_LEGS)]
    input_hash: Hash


class Spent(ClosedModel):
    """What a call adds to the budgets on one field."""

    field: FieldPath
    amount: Amount


class BoundaryExtensions(ClosedModel):
    caller: Omittable[CallerKind] = None
    retry_of: Omittable[str] = None
    continues: Omittable[Continuation] = None
    spent: Many[Spent] = ()
    approvals: Annotated[Many[str], Field(max_length=MAX_TERMS)] = ()
    holder_signature: Omittable[Signature] = None
    policy_proof: Omittable[PolicyProof] = None

    @property
    def starts_a_call(self) -> bool:
        """A retry or a later leg rests on an earlier boundary, and uses up nothing more."""
        return self.retry_of is None and self.continues is None


class ResultExtensions(ClosedModel):
    unfinished: bool = False
