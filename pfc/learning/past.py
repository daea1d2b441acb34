"""The calls that were made under a name: by every token that has had it, and by those delegated from them.

Arguments come from the payload file, and count only if they have the hash in the receipt.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pfc.audit.decision_log import decisions
from pfc.errors import InputError
from pfc.format.codes import Code
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.envelopes import Disclosed, unwrap
from pfc.format.grants import Token
from pfc.format.receipts import Boundary
from pfc.format.scope import Scope, format_tool
from pfc.format.text import quoted
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.verify.approvals import awaits_approval
from pfc.verify.rules.cases import UNDISCLOSED

if TYPE_CHECKING:
    from pfc.home import Home

# No grant would have changed the answer to these.
_NO_REAL_CALL = {
    Code.INVALID_REQUEST,
    Code.CALLER_NOT_AUTHENTICATED,
    Code.NONCE_ALREADY_SEEN,
    Code.IDEMPOTENCY_CONFLICT,
}
_RECEIPTS_PER_LOCK = 256


@dataclass(frozen=True)
class PastCall:
    """`names` are its connector, tool and operation. `arguments` is UNDISCLOSED if they were not kept."""

    receipt: Boundary
    names: tuple[str, str, str]
    arguments: Any

    @property
    def tool(self) -> str:
        return format_tool(*self.names)


def past_calls(home: "Home", name: str) -> list[PastCall]:
    """Oldest first. A retry, a later leg, or asking again for an approval does not count as another call."""
    token_ids = home.grant_names.history(name).token_ids or [home.resolve_id(name)]
    with home.ledger() as ledger:
        family = _with_descendants(ledger, name, token_ids)
        rows = decisions(home.ledger_path)
        receipts = _receipts(ledger, [row.receipt_id for row in rows if row.token_id in family])
    if any(receipt.target == PRIVATE_TARGET for receipt in receipts):
        raise InputError(f"Calls of {quoted(name)} were under a private policy, which hides what they were.")
    last_sent = {(each.token_id, each.request): each.id for each in receipts}
    receipts = [
        each
        for each in receipts
        if each.extensions.starts_a_call
        and _NO_REAL_CALL.isdisjoint(each.recorded_codes)
        and not (awaits_approval(each) and last_sent[each.token_id, each.request] != each.id)
    ]
    payloads = PayloadFile(home.payloads_path).find_each([each.id for each in receipts], "payload")
    return [
        PastCall(each, names, _arguments(each, payloads.get(each.id)))
        for each in receipts
        for names in Scope(frozenset({each.action}), frozenset({each.target})).calls()
    ]


def _with_descendants(ledger: Ledger, name: str, token_ids: list[str]) -> set[str]:
    with ledger.transaction() as view:
        artifacts = view.state.artifacts
        if artifacts.find(token_ids[-1], Token) is None:
            raise InputError(f"There is no token or named grant {quoted(name)}. See `pfc grants --all`.")
        family = set(token_ids)
        for token, *_ in artifacts.grants():
            if isinstance(token, Token) and (parent := token.extensions.parent) and parent.token_id in family:
                family.add(token.id)
    return family


def _receipts(ledger: Ledger, receipt_ids: list[str]) -> list[Boundary]:
    receipts: list[Boundary | None] = []
    for start in range(0, len(receipt_ids), _RECEIPTS_PER_LOCK):
        with ledger.transaction() as view:
            batch = receipt_ids[start : start + _RECEIPTS_PER_LOCK]
            receipts += [view.state.artifacts.find(each, Boundary) for each in batch]
    return [each for each in receipts if each is not None]


def _arguments(receipt: Boundary, kept: Disclosed | None) -> Any:
    if kept is None or kept.hash != receipt.payload_hash:
        return UNDISCLOSED
    return unwrap("payload", kept.value)
