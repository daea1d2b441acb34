"""What the rules on terms read, beyond an entry's signer and its parent. A bundle has to carry these."""

from collections.abc import Iterator

from pfc.core.facts import Answer, Boundary, Fact, Root, Token
from pfc.core.state import LedgerState


def positions_needed(state: LedgerState, fact: Fact) -> Iterator[int | None]:
    if isinstance(fact, Token) and (key_id := fact.extensions.holder_key_id) is not None:
        yield state.keys.registration_position(key_id)
        yield state.keys.revocation_position(key_id)
    elif isinstance(fact, Root) and (policy := fact.extensions.private_policy) is not None:
        yield state.keys.registration_position(policy.approver_key_id)
        yield state.keys.revocation_position(policy.approver_key_id)
    elif isinstance(fact, Boundary):
        yield from map(state.approvals.position, fact.extensions.approvals)
    elif isinstance(fact, Answer) and (token := state.artifacts.get(fact.token_id)) is not None:
        yield token.position
