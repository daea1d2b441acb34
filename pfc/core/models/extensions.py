"""The signed `extensions` object of each artifact: everything beyond v0.13 that limits or proves authority."""

from typing import Annotated, Literal

from pydantic import Field

from pfc.core.models.base import ClosedModel, Hash, Omittable
from pfc.limits import MAX_CALL_LEGS, MAX_DELEGATION_DEPTH

CallerKind = Literal["none", "local", "bearer", "holder"]


class RootExtensions(ClosedModel):
    origin: Omittable[str] = None


class ParentToken(ClosedModel):
    token_id: str
    token_hash: Hash


class TokenExtensions(ClosedModel):
    parent: Omittable[ParentToken] = None
    max_depth: Annotated[int, Field(ge=0, le=MAX_DELEGATION_DEPTH)] = 0
    bearer_hash: Omittable[Hash] = None


class Continuation(ClosedModel):
    """A later leg of a call that stopped to ask for input."""

    receipt_id: str
    leg: Annotated[int, Field(ge=2, le=MAX_CALL_LEGS)]
    input_hash: Hash


class BoundaryExtensions(ClosedModel):
    caller: Omittable[CallerKind] = None
    retry_of: Omittable[str] = None
    continues: Omittable[Continuation] = None


class ResultExtensions(ClosedModel):
    unfinished: bool = False
