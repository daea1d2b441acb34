"""One writer's state of the ledger, kept level with the file and the database, and saved in the index.

A ledger that has lost an entry that this writer has seen is refused, and never written to. Nothing here knows of
threads. The caller holds the store's lock, except to `close`.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from pfc.errors import LedgerError, LimitError, RollbackError
from pfc.format.acts import CredentialRemoval, KeyRegistration, KeyRevocation, Revocation, Settings
from pfc.format.codes import reasons
from pfc.format.entries import Entry, Tip
from pfc.inputs import is_blank
from pfc.ledger.file_store import FileStore, Line
from pfc.ledger.index import Index, IndexDamagedError, index_path
from pfc.ledger.reading_ahead import SAVE_EVERY, passed_over, read_quickly, rebuild, skim
from pfc.ledger.rows import IndexUnwritableError
from pfc.ledger.shared import Shared, remembered_database
from pfc.ledger.transaction import Clock, Prepared, Transaction
from pfc.ledger.urls import DatabaseUrl
from pfc.verify.replay import Judgement, judge, record
from pfc.verify.state import LedgerState

log = logging.getLogger("pfc")

# Raises if the ledger is not one that this writer may use. Runs whenever someone else has changed the file.
Guard = Callable[[Transaction], None]

# What ends authority, and a stolen key's successor. No rule for these reads a call, so a skim can judge them.
_REVOKING = (Revocation, KeyRevocation, CredentialRemoval, KeyRegistration)
_FLUSH_EVERY = 1024
# A writer that is further behind than this catches up without the lock.
_MOST_READ_UNDER_LOCK = 2048
RECOVERY = (
    "Put the newest copy of the ledger back and check it with `pfc verify`. "
    "If it is lost, start a new home with `pfc init --home NEW_FOLDER` and grant again."
)


class Replica:
    """The arguments are as `Ledger`'s."""

    def __init__(
        self,
        store: FileStore,
        clock: Clock,
        guards: Sequence[Guard],
        database: DatabaseUrl | None,
        *,
        sync: bool,
        revoking: bool,
    ) -> None:
        self.path = store.path
        # The furthest that this writer has seen. The ledger must go on to contain it.
        self.seen = Tip()
        self.settings = Settings()
        self.shared: Shared | None = None
        self.view: Transaction
        self._store, self._clock, self._guards = store, clock, tuple(guards)
        self._given_database, self._sync, self._revoking = database, sync, revoking
        self._index_path = index_path(self.path)
        self._index: Index | None = None
        self._guarded = False

    @property
    def is_caught_up(self) -> bool:
        return self._index is not None

    def sync(self) -> None:
        if self._sync:
            self._store.sync()

    def close(self) -> None:
        if self._index is not None and self._index.unsaved and not self._index.is_skimmed:
            with suppress(LedgerError, OSError):  # Saving the index only speeds up the next start.
                self._save_index()
        self.forget()
        self._store.close()
        if self.shared is not None:
            self.shared.close()

    def unlock(self) -> None:
        try:
            if self.shared is not None:
                self.shared.unlock()
        finally:
            self._store.unlock()

    def _save_index(self) -> None:
        announced = self._store.lock()
        try:
            if not (announced or self._index is None or self._index.changed()):
                self._flush()
        finally:
            self._store.unlock()

    def caught_up(self, announced: bool) -> Transaction:
        """`announced` is what the store's lock returned."""
        self._heed(announced)
        most: int | None = _MOST_READ_UNDER_LOCK
        while not self._read_file(most):
            most = most if self._read_ahead() else None
        if self.shared is not None:
            self._read_database(self.shared)
        view = self.view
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

    def _heed(self, announced: bool) -> None:
        """Drop what another writer's change to the files beside the ledger has outdated."""
        if announced or self._index is None or self._index.changed():
            if not (self._index and self._index.is_skimmed):
                self.forget()
            self._locate()

    def _read_ahead(self) -> bool:
        """Gives the lock up meanwhile. Returns False if what is left has to be read under the lock."""
        self.forget()
        self._store.unlock()
        try:
            if not self._revoking:
                return rebuild(self.path, self._index_path)
            self._use(skim(self._store))
            return False
        finally:
            self._heed(self._store.lock())

    def _locate(self) -> None:
        url = self._given_database or remembered_database(self.path)
        if self.shared is not None and (url is None or url.secret != self.shared.url.secret):
            self.shared.close()
            self.shared = None
        if self.shared is None and url is not None:
            self.sync()  # Other threads may have written to the file alone, and not yet synced.
            self.shared = Shared(url, self._store)

    def _read_file(self, most: int | None) -> bool:
        """Returns False, and reads nothing, if more than `most` lines are new."""
        try:
            return self._read_changes(most)
        except IndexDamagedError as error:
            log.warning("%s", error)
            self.forget(discard=True)
            return self._read_changes(most)

    def _read_changes(self, most: int | None) -> bool:
        try:
            if self._store.changed():
                self._store.unsettle()
                self._guarded = False
                self._open_file()
                if not self._read_on(most):
                    return False
                self._store.settle()
            assert self._index is not None
            if (
                self._index.unsaved >= _FLUSH_EVERY
            ):  # Before the caller's work, which a failure then prevents.
                self._flush()
        except IndexUnwritableError:
            if self._revoking and most is not None:
                return False  # Skimming writes no index.
            raise
        return True

    def _read_database(self, shared: Shared) -> None:
        state = self.view.state
        for line in shared.lock(state.tip):
            self._store.unsettle()
            entry = read_quickly(line)
            judgement = judge(state, entry, check_proof=None)
            if judgement.ledger_failures:
                raise LedgerError(
                    f"The ledger {shared.url} is damaged at entry {state.tip.size}: "
                    f"{reasons(judgement.ledger_failures)}. `pfc ledger copy {self.path} URL` puts the sound "
                    "part in an empty database."
                )
            self._record(entry, judgement, self._store.append(line))
            self._flush_if_far_behind()
        self._store.settle()

    def commit(self, before: Tip) -> None:
        """Send what was written since `before` to the database, if there is one."""
        if self.shared is None or not self.shared.staged:
            return
        try:
            self.shared.commit()
        except BaseException:  # The next transaction learns from the database what became of it.
            self.seen = before
            self.forget()
            raise

    def _open_file(self) -> None:
        if self.shared is not None and not self.path.exists():
            self.path.touch()
        try:
            self._store.reopen_if_replaced()
        except FileNotFoundError as error:
            if self.seen.size:
                raise RollbackError(f"The ledger {self.path} is gone. {RECOVERY}") from error
            raise LedgerError(f"There is no ledger at {self.path}. `pfc init` makes a new one.") from error

    def _read_on(self, most: int | None) -> bool:
        """Replay whatever follows the last entry that the index knows."""
        index = self._index or self._use(Index(self._index_path, self._line_at))
        offset, terminated = index.end()
        if not terminated:
            offset = self._store.append(b"\n") + 1
        if most is not None and not index.is_skimmed and self._store.has_more_lines(offset, most):
            return False
        try:
            for start, line in self._store.lines_from(offset):
                self._replay(index, start, line)
        except LimitError as error:
            raise self._damaged(index.state, str(error)) from error
        return True

    def _use(self, index: Index) -> Index:
        self._index = index
        self.view = Transaction(index.state, index, self._clock, self._write)
        self._guarded = False
        return index

    def _line_at(self, offset: int) -> bytes:
        staged = self.shared and self.shared.staged.get(offset)
        return staged.text if staged else self._store.line_at(offset)

    def _replay(self, index: Index, offset: int, line: bytes) -> None:
        state, terminated = index.state, line.endswith(b"\n")
        if not (is_blank(line) or passed_over(index, offset, line)):
            entry = read_quickly(line)
            if not (terminated or entry.readable) and state.tip.size:
                log.warning("Moved an unfinished last line to %s", self._store.set_aside(offset, line))
                return
            if state.tip.size == 0 and entry.kind == "GENESIS" and entry.fact is None:
                raise LedgerError(
                    f"{self.path} is not a pfc-ledger/1 file. pfc can verify it, but not add to it."
                )
            judgement = judge(state, entry, check_proof=None)
            if judgement.ledger_failures:
                raise self._damaged(state, reasons(judgement.ledger_failures))
            self._record(entry, judgement, offset)
        if not terminated:
            self._store.append(b"\n")
        self._flush_if_far_behind()

    def _damaged(self, state: LedgerState, reason: str) -> LedgerError:
        kind = RollbackError if state.tip.size < self.seen.size else LedgerError
        remedy = (
            RECOVERY if self.shared is None else "It is a local copy: move it away to have it fetched again."
        )
        return kind(f"The ledger {self.path} is damaged at entry {state.tip.size}: {reason}. {remedy}")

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
        entry = prepared.entry
        if self._revoking and not isinstance(entry.fact, _REVOKING):
            raise LedgerError(f"The ledger {self.path} was opened only to revoke.")
        if self.shared is None:
            offset = self._store.append(prepared.line)
            self._store.settle()
        else:
            offset = self.shared.stage(Line(entry.sequence, entry.hash, prepared.line[:-1]))
        self.seen = Tip(entry.sequence + 1, entry.sequence, entry.hash, entry.recorded_at)
        with suppress(IndexDamagedError):  # The entry is written, so it stands.
            self._record(entry, judgement, offset)

    def _record(self, entry: Entry, judgement: Judgement, offset: int) -> None:
        assert self._index is not None
        try:
            self._index.add(entry, offset)
            record(self.view.state, entry, judgement)
        except BaseException as error:  # Even an interrupt must not leave half an entry in the state.
            self.forget(discard=isinstance(error, IndexDamagedError))
            raise

    def _flush_if_far_behind(self) -> None:
        if self._index is not None and self._index.unsaved >= SAVE_EVERY:
            size = self.view.state.tip.size
            log.warning("Checked and indexed %s entries of %s so far.", f"{size:,}", self.path)
            self._flush()

    def _flush(self) -> None:
        assert self._index is not None
        self.sync()  # The index must never know an entry that a crash could lose.
        self._store.announce()
        self._store.reserve.refill()
        try:
            self._index.flush()
        except BaseException:
            self.forget()
            raise

    def forget(self, *, discard: bool = False) -> None:
        if self._index is not None:
            self._index.close()
        self._index = None
        self._store.unsettle()
        if discard:
            self._store.announce()
            Index.discard(self._index_path)
