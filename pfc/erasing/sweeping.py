"""Removing from a home's payload file what the ledger records as erased.

A file beside it holds the hash of the entry up to which that was done. It is only a hint: without it, the next
gateway looks through the payload file again.
"""

import logging
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from pfc.errors import LedgerError, PfcError
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile, ids_in_line, owner_of_line
from pfc.limits import LOCK_TIMEOUT_SECONDS

log = logging.getLogger("pfc")

RETRY_SECONDS = 10.0


def sweep(
    ledger: Ledger,
    payloads: PayloadFile,
    *,
    strays: Collection[str] = (),
    damaged_lines: bool = False,
    trust_hint: bool = False,
) -> int:
    """Returns how many lines went. `strays` and `damaged_lines` go as well, though no erasure can name them."""
    try:
        with FileLock(payloads.beside("draft.lock"), LOCK_TIMEOUT_SECONDS):
            return _sweep(ledger, payloads, strays, damaged_lines, trust_hint)
    except OSError as error:
        cause = "another process is still writing it anew" if isinstance(error, Timeout) else error.strerror
        raise LedgerError(
            f"What was erased may still be in {payloads.path}: {cause}. Removing it takes room for a second copy "
            "of that file. To try again, run `pfc erase --recorded`."
        ) from error


def _sweep(
    ledger: Ledger, payloads: PayloadFile, strays: Collection[str], damaged_lines: bool, trust_hint: bool
) -> int:
    hint = payloads.beside("erased-v1")
    with ledger.transaction() as view:
        latest = view.state.erasures.latest
        reached = "" if latest is None else f"{view.state.entries.hash_at(latest)}\n"
        if trust_hint and _read(hint) == reached:
            return 0
        erased = {*view.state.erasures, *strays}
    ledger.sync()  # What is gone with no record looks withheld.

    def goes(line: bytes) -> bool:
        if (owner := owner_of_line(line)) is not None:
            return owner in erased
        return damaged_lines or not erased.isdisjoint(ids_in_line(line))

    removed = payloads.remove(goes)
    if reached:
        with suppress(OSError):
            hint.write_text(reached)
    return removed


def _read(hint: Path) -> str:
    with suppress(OSError, ValueError):
        return hint.read_text()
    return ""


class Sweeper:
    """Within a `with` block, sweeps in the background whenever the ledger has recorded more as erased."""

    def __init__(self, ledger: Ledger, payloads: PayloadFile) -> None:
        self._ledger, self._payloads = ledger, payloads
        self._changed = threading.Condition()
        self._is_due = self._is_closing = False
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        self._ledger.on_erasure = self._wake
        return self

    def __exit__(self, *_: object) -> None:
        """Waits for the sweep, or a host whose gateways are short-lived would never finish one."""
        self._ledger.on_erasure = None
        with self._changed:
            self._is_closing, thread = True, self._thread
            self._changed.notify()
        if thread is not None:
            thread.join()

    def _wake(self) -> None:
        with self._changed:
            self._is_due = True
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._work, name="pfc-erasures", daemon=True)
                self._thread.start()

    def _work(self) -> None:
        while self._takes_turn():
            try:
                sweep(self._ledger, self._payloads, trust_hint=True)
            except PfcError as error:
                log.warning("An erasure is not finished. %s", error)
                with self._changed:
                    self._is_due = not self._changed.wait_for(lambda: self._is_closing, RETRY_SECONDS)

    def _takes_turn(self) -> bool:
        with self._changed:
            is_due, self._is_due = self._is_due, False
            if not is_due:
                self._thread = None
            return is_due
