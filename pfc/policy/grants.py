"""A token under a private policy, as the ledger shows it: with the commitment alone."""

from dataclasses import dataclass
from typing import Self

from pfc.format.commitments import CommittedPolicy
from pfc.format.grants import Token
from pfc.verify.rules.policies import agent_of, private_policy_of
from pfc.verify.state import LedgerState


@dataclass(frozen=True)
class PrivateGrant:
    """What the ledger says of a token under a private policy. None of it is secret, and none of it changes."""

    origin: str
    genesis_hash: str
    token: Token
    agent: str
    committed: CommittedPolicy

    @classmethod
    def of(cls, state: LedgerState, token_id: str) -> Self | None:
        token = state.artifacts.find(token_id, Token)
        committed = None if token is None else private_policy_of(state, token)
        if token is None or committed is None:
            return None
        agent = agent_of(state.artifacts.path(token))
        origin, genesis_hash = state.settings.origin or "", state.entries.hash_at(0) or ""
        return cls(origin, genesis_hash, token, agent, committed)
