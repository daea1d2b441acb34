"""What the rules on an entry, an act, a root, a token and a boundary are given: that, and the state just before it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from pfc.format.acts import Act
from pfc.format.entries import Entry
from pfc.format.envelopes import Disclosed, unwrap
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.verify.bindings import Binding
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


def likeness(call: Boundary) -> Hashable:
    """What calls that are alike have in common.

    A rule that answers SETTLED has read nothing else of the call, and nothing of the state that a call, a result
    or an answer can change. So it may read the settings, keys, grants and revocations, and who is enrolled.
    """
    stated = call.extensions
    return (
        call.token_id,
        call.token_hash,
        call.root_id,
        call.root_hash,
        call.agent,
        call.action,
        call.target,
        call.policy_hash,
        call.unknown_extension,
        stated.caller,
        stated.subject,
        stated.run_by,
        stated.definition_hash,
        stated.retry_of is None,
        stated.continues is None,
        stated.holder_signature is None,
        stated.policy_proof is None,
    )


class BoundaryCase:
    """`token` and `root` are set by B1 and B2, which end the checks on failure."""

    __slots__ = (
        "_arguments",
        "_binding",
        "boundary",
        "check_proof",
        "disclosed",
        "first_call",
        "recorded_at",
        "root",
        "state",
        "token",
    )

    token: Token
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
        self._arguments = UNDISCLOSED
        self._binding: Binding | None = None

    @property
    def is_safe_retry(self) -> bool:
        return self.first_call is not None and self.first_call.request == self.boundary.request

    @property
    def path(self) -> list[Token]:
        return self.state.artifacts.path(self.token)

    @property
    def binding(self) -> Binding:
        if self._binding is None:
            self._binding = self.state.binding(self.token, self.boundary.target)
        return self._binding

    def arguments(self) -> Any:
        """Those that the receipt was signed over, or UNDISCLOSED. A payload that is no envelope holds none."""
        if self._arguments is UNDISCLOSED:
            self._arguments = self._disclosed_arguments()
        return self._arguments

    def _disclosed_arguments(self) -> Any:
        for item in self.disclosed:
            if item.part == "payload" and item.hash == self.boundary.payload_hash:
                try:
                    return unwrap("payload", item.value)
                except ValueError:
                    return None
        return UNDISCLOSED
