"""The proofs of private calls, which the ledger's index leaves for a verdict to check."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from pfc.format.grants import Root
from pfc.format.receipts import Boundary
from pfc.ledger.ledger import Ledger
from pfc.verify.state import LedgerState

_MOST_KEPT = 10_000


class Proofs:
    """A page is read again each second and gateways wait for the lock, so a proof is checked once, outside it.

    This only saves work: a verdict checks for itself any proof that is not known here to hold.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._proven: set[str] = set()

    @contextmanager
    def checked(self, facts_in: Callable[[LedgerState], Iterable[object]]) -> Iterator[LedgerState]:
        """The ledger's state, locked, once the proofs among those facts have been checked."""
        if len(self._proven) > _MOST_KEPT:
            self._proven.clear()
        with self._ledger.transaction() as view:
            unproven = [
                (root, call)
                for call in facts_in(view.state)
                if isinstance(call, Boundary)
                and call.extensions.policy_proof is not None
                and call.hash not in self._proven
                and (root := view.state.artifacts.find(call.root_id, Root))
            ]
        for root, call in unproven:
            from pfc.verify.proofs import receipt_fault  # The curve is slow to load.

            if receipt_fault(root, call) is None:
                self._proven.add(call.hash)
        with self._ledger.transaction() as view:
            view.state.proven_ahead = self._proven
            yield view.state
