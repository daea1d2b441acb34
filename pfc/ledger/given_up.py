"""Calls whose gateway has stopped waiting for them, so that a key rotation need not wait for them either.

A call that was cancelled after it left has no result in the ledger, and looks there like one that is still running.
Each gets an empty file, named by its receipt id. These are only hints: no verdict reads them, and without one a
rotation waits longer.
"""

from contextlib import suppress
from pathlib import Path

from pfc.format.receipts import Boundary
from pfc.verify.state import LedgerState


class GivenUpCalls:
    def __init__(self, ledger_path: Path) -> None:
        self._folder = ledger_path.with_name(ledger_path.name + ".given-up-v1")

    def add(self, receipt_id: str) -> None:
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            (self._folder / receipt_id).touch()

    def count(self, state: LedgerState, key_id: str) -> int:
        """Of that key's calls that have no result. Hints that can no longer matter are deleted."""
        count = 0
        for hint in self._folder.glob("*"):
            call, now = state.artifacts.find(hint.name, Boundary), state.tip.recorded_at
            if (
                call
                and not state.artifacts.result_of(call.id)
                and state.keys.is_active_at(call.seal.key_id, now)
            ):
                count += call.seal.key_id == key_id
            else:
                with suppress(OSError):
                    hint.unlink()
        return count
