"""Until when a call was possible."""

from collections.abc import Iterator

from pfc.core.facts import Boundary, Root, Token
from pfc.core.state import LedgerState
from pfc.core.times import SECOND


def authority_ends(state: LedgerState, call: Boundary) -> int:
    """The first expiry among all that it rests on. A call that witnesses saw by then was in time."""
    token = state.artifacts.find(call.token_id, Token)
    return 0 if token is None else min(_expiries(state, call, token))


def _expiries(state: LedgerState, call: Boundary, token: Token) -> Iterator[int]:
    key_ids = [call.seal.key_id, token.extensions.holder_key_id]
    for grant in state.artifacts.grants_over(token):
        yield grant.expires_at
        key_ids.append(grant.seal.key_id)  # An expired key could have signed the grant under an earlier date.
        if isinstance(grant, Root) and grant.extensions.private_policy is not None:
            key_ids.append(grant.extensions.private_policy.approver_key_id)
    for position in map(state.approvals.position, call.extensions.approvals):
        if position is not None:
            approval = state.approvals.at(position)
            yield approval.expires_at
            key_ids.append(approval.seal.key_id)
    if call.extensions.policy_proof is not None:
        yield call.extensions.policy_proof.not_after * SECOND
    for key in filter(None, map(state.keys.get, filter(None, key_ids))):
        yield key.expires_at
