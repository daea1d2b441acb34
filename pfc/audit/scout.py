"""A quick look at each shard on its way to a worker, for the keys and roots that the worker will want.

The replay is some shards behind, so it has not met the newest of them. Nothing here is believed: a wrong or
missing guess only leaves a signature or a proof for the replay to check.
"""

from collections.abc import Iterator
from contextlib import suppress

from pfc.audit.shards import Shard, check_length
from pfc.errors import InputError
from pfc.format.acts import Genesis, KeyRegistration
from pfc.format.entries import Fact, read_line
from pfc.format.grants import Root
from pfc.format.receipts import Boundary
from pfc.verify.state import LedgerState


class Scout:
    def __init__(self, state: LedgerState) -> None:
        self._state = state
        self._keys: dict[str, bytes] = {}
        self._roots_ahead: dict[str, Root] = {}

    def keys(self, shard: Shard) -> dict[str, bytes]:
        """Each result is left as it is, since it may not have been sent yet."""
        self._keys = self._keys or {key.id: key.public for key in self._state.keys}
        for fact in _facts_naming(b"publicKeyPem", shard):
            if isinstance(fact, Genesis | KeyRegistration):
                self._keys = {fact.key.id: fact.key.public} | self._keys
        return self._keys

    def roots(self, shard: Shard) -> dict[str, Root]:
        """The roots of the calls in the shard that carry a proof."""
        stored = self._state.artifacts
        ahead = self._roots_ahead = {
            name: root for name, root in self._roots_ahead.items() if name not in stored
        }
        ahead |= {fact.id: fact for fact in _facts_naming(b"privatePolicy", shard) if isinstance(fact, Root)}
        named = {fact.root_id for fact in _facts_naming(b"policyProof", shard) if isinstance(fact, Boundary)}
        return {name: root for name in named if (root := ahead.get(name) or stored.find(name, Root))}


def _facts_naming(field: bytes, shard: Shard) -> Iterator[Fact]:
    if field in shard.data:
        with suppress(InputError):  # The worker reports it.
            yield from (read_line(check_length(text)).fact for _, _, text in shard.lines() if field in text)
