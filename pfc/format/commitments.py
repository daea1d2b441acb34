"""The public side of a private policy, as it stands in a root's and a boundary's `extensions`."""

from typing import Annotated, Literal

from pydantic import Field

from pfc.format.wire import ClosedModel, Hash, Many

# Every receipt under a private policy names this action and target, whatever was called.
PRIVATE_ACTION = "private.call"
PRIVATE_TARGET = "private:private"

PointHex = Hash
ScalarHex = Hash


class CommittedPolicy(ClosedModel):
    format: Literal["pfc-private-policy/1"]
    commitment: Hash
    rows: Many[PointHex]
    nullifier_key: PointHex
    approver_key_id: str
    approver_key: PointHex


class Commitments(ClosedModel):
    agent: PointHex
    connector: PointHex
    tool: PointHex
    resource: PointHex
    amount: PointHex
    nonce: PointHex
    deadline: PointHex
    approved: PointHex


class PolicyProof(ClosedModel):
    """`not_after` is in Unix seconds, and `proof` in base64. The token names the agent, so that one is opened."""

    not_after: Annotated[int, Field(ge=0, lt=2**53)]
    commitments: Commitments
    agent_blinding: ScalarHex
    nullifier: PointHex
    proof: str
