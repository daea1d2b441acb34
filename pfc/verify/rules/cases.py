"""What the rules on an entry, an act, a root, a token and a boundary are given: that, and the state just before it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pfc.format.acts import Act
from pfc.format.entries import Entry
from pfc.format.envelopes import Disclosed, unwrap
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.verify.state import LedgerState

# Says why the proof of a call under a private policy does not hold, or gives None if it does.
ProofChecker = Callable[[Root, Boundary], str | None]


@dataclass(slots=True)
class EntryCase:
    state: LedgerState
    entry: Entry


@dataclass(slots=True)
class ActCase:
    state: LedgerState
    act: Act
    recorded_at: int

    @property
    def signer(self) -> str:
        key = self.state.keys.get(self.act.seal.key_id)
        return "" if key is None else key.owner


@dataclass(slots=True)
class RootCase:
    state: LedgerState
    root: Root
    recorded_at: int


class TokenCase:
    """`root`, `parent` and `above` are set by the rules that resolve them, which end the checks on failure."""

    __slots__ = ("above", "parent", "recorded_at", "root", "state", "token")

    root: Root
    parent: Root | Token
    above: list[Token]

    def __init__(self, state: LedgerState, token: Token, recorded_at: int) -> None:
        self.state = state
        self.token = token
        self.recorded_at = recorded_at


UNDISCLOSED: Any = object()


class BoundaryCase:
    """`token`, `path` and `root` are set by B1 and B2, which end the checks on failure."""

    __slots__ = (
        "boundary",
        "check_proof",
        "disclosed",
        "first_call",
        "path",
        "recorded_at",
        "root",
        "state",
        "token",
    )

    token: Token
    path: list[Token]
    root: Root

    def __init__(
        self,
        state: LedgerState,
        boundary: Boundary,
        recorded_at: int,
        disclosed: Sequence[Disclosed],
        check_proof: ProofChecker | None,
    ) -> None:
        self.state = state
        self.boundary = boundary
        self.recorded_at = recorded_at
        self.disclosed = disclosed
        self.check_proof = check_proof
        self.first_call = state.idempotency.first_call(boundary.token_id, boundary.idempotency_key)

    @property
    def is_safe_retry(self) -> bool:
        return self.first_call is not None and self.first_call.request == self.boundary.request

    @property
    def grants(self) -> list[Root | Token]:
        return [*self.path, self.root]

    def arguments(self) -> Any:
        """Those that the receipt was signed over, or UNDISCLOSED. A payload that is no envelope holds none."""
        for item in self.disclosed:
            if item.part == "payload" and item.hash == self.boundary.payload_hash:
                try:
                    return unwrap("payload", item.value)
                except ValueError:
                    return None
        return UNDISCLOSED
