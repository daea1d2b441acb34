"""Until when a call was possible."""

from pfc.core.facts import Boundary, Token
from pfc.core.state import LedgerState


def authority_ends(state: LedgerState, call: Boundary) -> int:
    """The first expiry among its token, approvals and keys. A call that witnesses saw by then was in time."""
    token = state.artifacts.find(call.token_id, Token)
    if token is None:
        return 0
    positions = map(state.approvals.position, call.extensions.approvals)
    approvals = [state.approvals.at(position) for position in positions if position is not None]
    key_ids = [call.seal.key_id, token.extensions.holder_key_id, *(each.seal.key_id for each in approvals)]
    keys = filter(None, map(state.keys.get, filter(None, key_ids)))
    return min(
        [token.expires_at, *(each.expires_at for each in approvals), *(key.expires_at for key in keys)]
    )
