"""A grant under a private policy: signing its root, and finding its commitment in the ledger.

The ledger gets the commitment alone. The policy's secret is on disk before the root that needs it is signed.
"""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Self

from pfc.errors import InputError
from pfc.format.commitments import PRIVATE_TARGET, CommittedPolicy
from pfc.format.grants import HumanAuthReceipt, Token
from pfc.format.keys import Signer
from pfc.format.terms.models import Terms
from pfc.format.text import quoted
from pfc.grants.issuing import issue_root
from pfc.grants.terms_text import DEFAULT_APPROVER
from pfc.ledger.ledger import Ledger
from pfc.policy.rules import Policy
from pfc.policy.store import PolicyStore
from pfc.signing.governance import active_keys
from pfc.verify.rules.policies import agent_of, private_policy_of, terms_fault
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


def issue_private_root(
    ledger: Ledger,
    governance: Signer,
    policy: Policy,
    folder: Path,
    *,
    agent: str,
    ttl: timedelta,
    granted_by: str,
    approver: str = DEFAULT_APPROVER,
    max_tokens: int | None = 1,
    terms: Terms | None = None,
    depth: int | None = None,
) -> HumanAuthReceipt:
    """As `issue_root`, with a policy in place of tools. Its secret goes to `folder`, a home's `policies_path`.

    `approver` owns the key that approves its calls. Of `terms`, only budgets on the number of calls can apply.
    """
    if fault := terms_fault(terms or Terms()):
        raise InputError(f"Under a private policy, {fault}.")
    with ledger.transaction() as view:
        keys = active_keys(view.state, approver, view.now())
    if not keys:
        raise InputError(f"The approver {quoted(approver)} has no active key. See `pfc key register`.")
    return issue_root(
        ledger,
        governance,
        agent=agent,
        tools=[PRIVATE_TARGET],
        ttl=ttl,
        granted_by=granted_by,
        max_tokens=max_tokens,
        terms=terms,
        depth=depth,
        extensions={"privatePolicy": PolicyStore(folder).commit(policy, keys[-1])},
    )
