"""A ledger that any number of threads and processes share."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from pfc.core.facts import Entry, Genesis
from pfc.core.read_entries import read_line
from pfc.core.refusals import reasons
from pfc.core.replay import Judgement, judge, record
from pfc.core.state import LedgerState, Settings, Tip
from pfc.errors import LedgerError, LimitError, RollbackError
from pfc.ledger.file_store import FileStore
from pfc.ledger.files import is_blank
from pfc.ledger.index import Index, IndexDamagedError
from pfc.ledger.transaction import Clock, Prepared, Transaction

log = logging.getLogger("pfc")

# Raises if the ledger is not one that this writer may use. Runs whenever the state is loaded afresh.
Guard = Callable[[Transaction], None]

_FLUSH_EVERY = 1024
RECOVERY = (
    "Put the newest copy of the ledger back and check it with `pfc verify`. "
    "If it is lost, start a new home with `pfc init --home NEW_FOLDER` and grant again."
)


class Ledger:
    """An existing ledger file. `clock` gives nanoseconds since 1970.

    With `sync=False` a crash of the machine can lose acknowledged entries: it is for benchmarks and tests.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        clock: Clock = time.time_ns,
        sync: bool = True,
        guards: Sequence[Guard] = (),
    ) -> None:
        self.path = Path(path).resolve()
        self.clock = clock
        # The furthest that this writer has seen. The ledger must go on to contain it.
        self.seen = Tip()
        self.settings = Settings()
        self._sync = sync
        self._guards = tuple(guards)
        self._index_path = self.path.with_name(self.path.name + ".index")
        self._closed = False
        self._attach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Lock, catch up, and on leaving make durable whatever was appended."""
        if self._process != os.getpid():
            self._attach()  # A forked child would otherwise share its parent's lock.
        try:
            with self._mutex:
                if self._closed:
                    raise LedgerError(f"The ledger {self.path} is closed.")
                self._store.lock()
                try:
                    view = self._caught_up()
                    before = self.seen
                    yield view
                    appended = self.seen != before
                    self._flush_if_due(_FLUSH_EVERY)
                except IndexDamagedError:
                    self._forget(discard=True)
                    raise
                finally:
                    self._store.unlock()
        except OSError as error:
            raise LedgerError(f"Cannot use the ledger {self.path}: {error.strerror or error}.") from error
        if appended:
            self.sync()

    def sync(self) -> None:
        """Make every entry seen so far durable, those of other writers included."""
        if self._sync:
            self._store.sync()

    def close(self) -> None:
        if self._index is not None and self._index.unsaved:
            with suppress(LedgerError), self.transaction():  # Saving the index only speeds up the next start.
                self._flush_if_due(1)
        with self._mutex:
            self._closed = True
            self._forget()
            self._store.close()

    def _attach(self) -> None:
        self._process = os.getpid()
        self._mutex = threading.Lock()
        self._store = FileStore(self.path)
        self._index: Index | None = None
        self._view: Transaction
        self._guarded = False

    def _caught_up(self) -> Transaction:
        if self._index is not None and self._index.changed():
            self._forget()
        if self._store.changed():
            self._store.unsettle()
            self._open_file()
            try:
                self._read_on()
            except IndexDamagedError as error:
                log.info("%s", error)
                self._forget(discard=True)
                self._read_on()
            self._store.settle()
        view = self._view
        if view.state.tip != self.seen:
            self._refuse_rollback(view.state)
        elif not self.seen.size:
            raise RollbackError(f"The ledger {self.path} is empty. {RECOVERY}")
        if not self._guarded:
            for guard in self._guards:
                guard(view)
            self._guarded = True
        self.seen, self.settings = view.state.tip, view.state.settings
        return view

    def _open_file(self) -> None:
        try:
            self._store.reopen_if_replaced()
        except FileNotFoundError as error:
            if self.seen.size:
                raise RollbackError(f"The ledger {self.path} is gone. {RECOVERY}") from error
            raise LedgerError(f"There is no ledger at {self.path}. `pfc init` makes a new one.") from error

    def _read_on(self) -> None:
        """Replay whatever follows the last entry that the index knows."""
        if self._index is None:
            self._load_index()
        assert self._index is not None
        state, offset = self._view.state, 0
        if state.tip.size:
            last = state.tip.size - 1
            line, _ = self._index.line(last)
            offset = self._index.locate(last)[0] + len(line)
            if not line.endswith(b"\n"):
                offset = self._store.append(b"\n") + 1
        try:
            for start, line in self._store.lines_from(offset):
                self._replay(state, start, line)
        except LimitError as error:
            raise self._damaged(state, str(error)) from error

    def _load_index(self) -> None:
        index = self._index = Index(self._index_path, self._store.line_at)
        state = LedgerState(index, index.table)
        state.tip = index.saved_tip
        if state.tip.size and isinstance(genesis := index.load(0).fact, Genesis):
            state.settings.adopt(genesis)
        self._view = Transaction(state, index, self.clock, self._write)
        self._guarded = False

    def _replay(self, state: LedgerState, offset: int, line: bytes) -> None:
        terminated = line.endswith(b"\n")
        if not is_blank(line):
            entry = read_line(line)
            if not (terminated or entry.readable) and state.tip.size:
                log.warning("Moved an unfinished last line to %s", self._store.set_aside(offset, line))
                return
            if state.tip.size == 0 and entry.kind == "GENESIS" and entry.fact is None:
                raise LedgerError(
                    f"{self.path} is not a pfc-ledger/1 file. pfc can verify it, but not add to it."
                )
            judgement = judge(state, entry)
            if judgement.ledger_failures:
                raise self._damaged(state, reasons(judgement.ledger_failures))
            self._record(entry, judgement, offset)
        if not terminated:
            self._store.append(b"\n")
        if self._index is not None and self._index.unsaved >= 16 * _FLUSH_EVERY:
            self._flush()

    def _damaged(self, state: LedgerState, reason: str) -> LedgerError:
        kind = RollbackError if state.tip.size < self.seen.size else LedgerError
        return kind(f"The ledger {self.path} is damaged at entry {state.tip.size}: {reason}. {RECOVERY}")

    def _refuse_rollback(self, state: LedgerState) -> None:
        if state.tip.size < self.seen.size:
            fault = f"has {state.tip.size} entries, but it had {self.seen.size}"
        elif self.seen.size and state.entries.hash_at(self.seen.size - 1) != self.seen.hash:
            fault = f"no longer has the entry {self.seen.sequence} that it had"
        else:
            return
        raise RollbackError(f"The ledger {self.path} {fault}: it was cut short or replaced. {RECOVERY}")

    def _write(self, prepared: Prepared, judgement: Judgement) -> None:
        if self._index is None:
            raise IndexDamagedError("it failed during this transaction")
        offset = self._store.append(prepared.line)
        entry = prepared.entry
        self.seen = Tip(entry.sequence + 1, entry.sequence, entry.hash, entry.recorded_at)
        self._store.settle()
        with suppress(IndexDamagedError):  # The entry is written, so it stands.
            self._record(entry, judgement, offset)

    def _record(self, entry: Entry, judgement: Judgement, offset: int) -> None:
        assert self._index is not None
        try:
            self._index.add(entry, offset)
            record(self._view.state, entry, judgement)
        except BaseException as error:  # Even an interrupt must not leave half an entry in the state.
            self._forget(discard=isinstance(error, IndexDamagedError))
            raise

    def _flush_if_due(self, threshold: int) -> None:
        if self._index is not None and self._index.unsaved >= threshold:
            try:
                self._flush()
            except IndexDamagedError as error:
                log.warning("%s", error)
                self._forget(discard=True)

    def _flush(self) -> None:
        assert self._index is not None
        self.sync()  # The index must never know an entry that a crash could lose.
        self._index.flush(self._view.state.tip)

    def _forget(self, *, discard: bool = False) -> None:
        if self._index is not None:
            self._index.close()
        self._index = None
        self._store.unsettle()
        if discard:
            Index.discard(self._index_path)
