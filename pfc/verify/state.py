"""What a ledger says at one position: its keys, grants, revocations, nonces, uses, budgets, approvals and people.

All of it is derived from the entries, by `record`, and any storage will do for it. The tables hold only positions
and counts. Facts always come from the entries themselves.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from pfc.format.acts import Genesis, KeyRegistration, Settings
from pfc.format.codes import Failure
from pfc.format.entries import Artifact, Tip
from pfc.format.grants import Grant, Root, Token
from pfc.format.keys import Key
from pfc.format.receipts import Boundary, Result
from pfc.format.times import MILLISECOND
from pfc.format.trust import Trust
from pfc.limits import MAX_CALL_LEGS, MAX_DELEGATION_DEPTH
from pfc.verify.approvals import ApprovalLog
from pfc.verify.bindings import Binding, binding_of
from pfc.verify.budgets import Spending
from pfc.verify.erasures import Erasures
from pfc.verify.people import People
from pfc.verify.precedents import Precedents
from pfc.verify.tables import Entries, FirstSeen, Listing, Table, scoped

_GRANTS_KEPT = 4096
_FINDINGS_KEPT = 4096

A = TypeVar("A", bound=Artifact)
T = TypeVar("T")


class Stored(NamedTuple):
    """An artifact, with the failures that it had at its position."""

    artifact: Artifact
    position: int
    failures: tuple[Failure, ...]


def _lifetime_fault(key: Key, instant: int) -> str | None:
    if instant < key.registered_at:
        return "NOT_YET_ACTIVE"
    if instant >= key.expires_at:
        return "EXPIRED"
    return "REVOKED" if key.revoked_at is not None and key.revoked_at <= instant else None


class KeyRegistry:
    """Public keys and their lifetimes. `given` are those of a reference ledger, which records none."""

    def __init__(self, table: Callable[[str], Table], entries: Entries, given: Sequence[Key]) -> None:
        self._registrations = Listing(table("key-registrations"))
        self._by_owner = table("keys-by-owner")
        self._positions = table("keys")
        self._revocations = table("key-revocations")
        # By the public key in hex.
        self.first_registered = FirstSeen(table("public-keys"))
        self._entries = entries
        self._given = tuple(given)
        self._known = {key.id: key for key in given}

    def __iter__(self) -> Iterator[Key]:
        yield from self._given
        yield from map(self._key_at, self._registrations)

    def owned_by(self, owner: str) -> Iterator[Key]:
        """Newest first. No other owner's key is read."""
        position = self._by_owner.get(scoped(owner, "newest"))
        while position is not None:
            yield self._key_at(position)
            position = self._by_owner.get(scoped(owner, f"before {position}"))
        yield from (key for key in reversed(self._given) if key.owner == owner)

    def get(self, key_id: str) -> Key | None:
        key = self._known.get(key_id)
        if key is None and (position := self.registration_position(key_id)) is not None:
            key = self._known[key_id] = self._key_at(position)
        return key

    def registration_position(self, key_id: str) -> int | None:
        position: int | None = self._positions.get(key_id)
        return position

    def revocation_position(self, key_id: str) -> int | None:
        position: int | None = self._revocations.get(key_id)
        return position

    def inactivity(self, key: Key, instant: int) -> str | None:
        """Why the key may not be used here for something dated `instant`. Position beats claimed time."""
        return _lifetime_fault(key, instant) or (None if self._revocations.get(key.id) is None else "REVOKED")

    def is_active_at(self, key_id: str, instant: int) -> bool:
        """Whether the key was usable at that time, past times included."""
        key = self.get(key_id)
        if key is None or _lifetime_fault(key, instant):
            return False
        position = self.revocation_position(key_id)
        return position is None or instant < self._entries.load(position).recorded_at

    def register(self, key: Key, position: int) -> None:
        self._positions[key.id] = position
        self._registrations.append(position)
        if (earlier := self._by_owner.get(scoped(key.owner, "newest"))) is not None:
            self._by_owner[scoped(key.owner, f"before {position}")] = earlier
        self._by_owner[scoped(key.owner, "newest")] = position
        self.first_registered.add(key.public.hex(), position)

    def revoke(self, key_id: str, position: int) -> None:
        if self.revocation_position(key_id) is None:
            self._revocations[key_id] = position

    def _key_at(self, position: int) -> Key:
        fact = self._entries.load(position).fact
        assert isinstance(fact, Genesis | KeyRegistration)
        return fact.key


class UsageLedger:
    """How much of each grant has been used."""

    def __init__(self, table: Callable[[str], Table]) -> None:
        self._tokens = table("tokens-issued")
        self._open_calls = table("open-calls")

    def tokens_under(self, root_id: str) -> int:
        return self._tokens.get(root_id) or 0

    def count_token(self, root_id: str) -> None:
        self._tokens[root_id] = self.tokens_under(root_id) + 1

    def open_calls(self, key_id: str) -> int:
        """How many calls this key has allowed that have no result yet."""
        return self._open_calls.get(key_id) or 0

    def count_open_call(self, key_id: str, change: int) -> None:
        self._open_calls[key_id] = self.open_calls(key_id) + change


class IdempotencyLog:
    """The allowed call that first took each idempotency key. A key belongs to its token."""

    def __init__(self, table: Table, entries: Entries) -> None:
        self._taken = FirstSeen(table)
        self._entries = entries

    def first_call(self, token_id: str, key: str | None) -> Boundary | None:
        if key is None or (position := self._taken.position(scoped(token_id, key))) is None:
            return None
        fact = self._entries.load(position).fact
        return fact if isinstance(fact, Boundary) else None

    def take(self, token_id: str, key: str, position: int) -> None:
        self._taken.add(scoped(token_id, key), position)


class ArtifactStore:
    """Artifacts by id."""

    def __init__(self, table: Callable[[str], Table], entries: Entries) -> None:
        self._positions = table("artifacts")
        self._failures = table("failures")
        self._results = FirstSeen(table("results"))
        # From the position of each result to that of the next one of its call. An honest ledger has none.
        self._next_results = table("next-results")
        self._last_results = table("last-results")
        self._grant_positions = Listing(table("grants"))
        self._entries = entries
        self._grants: dict[str, Stored] = {}

    def __contains__(self, artifact_id: str) -> bool:
        return self._positions.get(artifact_id) is not None

    def get(self, artifact_id: str) -> Stored | None:
        stored = self._grants.get(artifact_id)
        if stored is None and (position := self._positions.get(artifact_id)) is not None:
            stored = self.at(position)
            if isinstance(stored.artifact, Grant):
                if len(self._grants) >= _GRANTS_KEPT:
                    self._grants.clear()
                self._grants[artifact_id] = stored
        return stored

    def find(self, artifact_id: str, kind: type[A]) -> A | None:
        stored = self.get(artifact_id)
        return stored.artifact if stored is not None and isinstance(stored.artifact, kind) else None

    def at(self, position: int) -> Stored:
        artifact = self._entries.load(position).fact
        assert isinstance(artifact, Artifact)
        failures = self._failures.get(str(position))
        return Stored(artifact, position, tuple(Failure(*row) for row in failures) if failures else ())

    def result_of(self, boundary_id: str) -> Stored | None:
        position = self._results.position(boundary_id)
        return None if position is None else self.at(position)

    def results_of(self, boundary_id: str) -> Iterator[Stored]:
        """Its one result, and then any others, each of which breaks A5."""
        position = self._results.position(boundary_id)
        while position is not None:
            yield self.at(position)
            position = self._next_results.get(str(position))

    def rested_on(self, call: Boundary) -> Stored | None:
        """The allowed call, of the same token and request, that a retry repeats or a later leg continues."""
        stored = None if (earlier_id := call.extensions.rests_on) is None else self.get(earlier_id)
        if stored is None or not isinstance(earlier := stored.artifact, Boundary) or not earlier.allowed:
            return None
        return stored if (earlier.token_id, earlier.request) == (call.token_id, call.request) else None

    def calls_behind(self, stored: Stored) -> list[Stored]:
        """All that an allowed call rests on, nearest first. A longer list than the limit is invalid anyway."""
        calls: list[Stored] = []
        while isinstance(call := stored.artifact, Boundary) and call.allowed and len(calls) < MAX_CALL_LEGS:
            earlier = self.rested_on(call)
            if earlier is None or earlier.position >= stored.position:
                break
            calls.append(stored := earlier)
        return calls

    def grants(self, skipped: int = 0) -> Iterator[Stored]:
        return map(self.at, self._grant_positions.since(skipped))

    def path(self, token: Token) -> list[Token]:
        """The token and the tokens above it, nearest first. A path longer than the limit is invalid anyway."""
        path = [token]
        while (link := path[-1].extensions.parent) is not None and len(path) <= MAX_DELEGATION_DEPTH:
            parent = self.find(link.token_id, Token)
            if parent is None or parent.hash != link.token_hash:
                break
            path.append(parent)
        return path

    def grants_over(self, token: Token) -> list[Root | Token]:
        """The token's path and then its root: all whose terms bind a call under it."""
        root = self.find(token.root_id, Root)
        return [*self.path(token), *([] if root is None else [root])]

    def put(self, artifact_id: str, artifact: Artifact, position: int, failures: Sequence[Failure]) -> None:
        self._positions[artifact_id] = position
        if failures:
            self._failures[str(position)] = [list(failure) for failure in failures]
        if isinstance(artifact, Result):
            if (first := self._results.position(call_id := artifact.boundary_id)) is None:
                self._results.add(call_id, position)
            else:
                self._next_results[str(self._last_results.get(call_id) or first)] = position
                self._last_results[call_id] = position
        elif isinstance(artifact, Grant):
            self._grant_positions.append(position)


class LedgerState:
    """`trust` is what an auditor pins. `reference_keys` are given for a reference ledger, and only for one."""

    def __init__(
        self,
        entries: Entries,
        table: Callable[[str], Table] = lambda _name: {},
        *,
        trust: Trust | None = None,
        reference_keys: Sequence[Key] | None = None,
    ) -> None:
        self.trust = trust
        self.entries = entries
        self.tip = Tip()
        self.settings = Settings()
        self.is_reference = reference_keys is not None
        # A bundle holds only some of the entries.
        self.is_excerpt = False
        self.keys = KeyRegistry(table, entries, reference_keys or ())
        self.revocations = FirstSeen(table("revocations"))
        # By the id of the root that each replaces.
        self.successors = FirstSeen(table("successors"))
        # Those of refusals too.
        self.nonces = FirstSeen(table("nonces"))
        self.usage = UsageLedger(table)
        self.idempotency = IdempotencyLog(table("idempotency"), entries)
        self.artifacts = ArtifactStore(table, entries)
        self.spending = Spending(table)
        self.approvals = ApprovalLog(table, entries)
        self.people = People(table, entries)
        self.precedents = Precedents(table("precedents"))
        self.erasures = Erasures(table, entries)
        self.continued = FirstSeen(table("continued"))
        self.bearers = FirstSeen(table("bearers"))
        self.nullifiers = FirstSeen(table("nullifiers"))
        # The calls whose proofs a writer left unchecked as it caught up. A verdict checks them when it needs them.
        self.unchecked_proofs = FirstSeen(table("unchecked-proofs"))
        self.highest_heads = table("highest-heads")
        # Entries whose number is not their position, so that one lost line does not fail every later head.
        self.misplaced = FirstSeen(table("misplaced"))
        # What was worked out from the keys, grants and revocations. It is in no table, and may be dropped at any time.
        self.remembered: dict[Hashable, Any] = {}

    @property
    def skew(self) -> int:
        return self.settings.skew_ms * MILLISECOND

    def remember(self, about: Hashable, found: T) -> T:
        """Until `record` passes an entry that is not a call, a result or an answer."""
        if len(self.remembered) >= _FINDINGS_KEPT:
            self.remembered.clear()
        self.remembered[about] = found
        return found

    def binding(self, token: Token, target: str) -> Binding:
        return self.remembered.get((token, target)) or self.remember(
            (token, target), binding_of(self.artifacts.grants_over(token), target)
        )

    def has_entry(self, sequence: int, entry_hash: str) -> bool:
        if sequence == self.tip.sequence and entry_hash == self.tip.hash:
            return True
        if 0 <= sequence < self.tip.size and self.entries.hash_at(sequence) == entry_hash:
            return True
        return f"{sequence}:{entry_hash}" in self.misplaced
