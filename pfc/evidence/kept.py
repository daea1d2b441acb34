"""The two files of checkpoints that are kept beside a ledger, and the guard against a rollback.

A ledger that does not begin with its latest checkpoint is refused, as is one whose checkpoint cannot be read.
The file of cosigned checkpoints is in order of size, so it can be searched by bisection.
"""

import io
import mmap
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pfc import disk, inputs
from pfc.audit.checkpoints import read_checkpoints
from pfc.errors import InputError, LedgerError, RollbackError
from pfc.ledger.replica import RECOVERY
from pfc.ledger.transaction import Transaction
from pfc.limits import CHECKPOINT_BYTES, LOCK_TIMEOUT_SECONDS
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError
from pfc.tlog.merkle import tree_root
from pfc.tlog.note import SIGNATURE_LINE_START

_SIGNATURE_LINE = re.compile(f"{SIGNATURE_LINE_START}.+\n".encode())


class KeptCheckpoints:
    """A ledger's latest checkpoint, and every one that a witness cosigned. Both files are public."""

    def __init__(self, ledger_path: Path) -> None:
        ledger_path = ledger_path.resolve()  # As the ledger does, so that a link and its target share these.
        self.latest_path = ledger_path.with_suffix(".checkpoint")
        self.witnessed_path = ledger_path.with_suffix(".witnessed")
        self._lock_path = ledger_path.with_suffix(".checkpoint.lock")
        self._floor: tuple[object, int, str | None] = (None, 0, None)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held around every write. Take it before the ledger's lock, never after."""
        try:
            self._lock_path.parent.stat()  # FileLock would make a home that has been deleted again.
            with FileLock(self._lock_path, timeout=LOCK_TIMEOUT_SECONDS):
                yield
        except Timeout as error:
            raise LedgerError(
                f"Another process has held {self._lock_path} for {LOCK_TIMEOUT_SECONDS} s."
            ) from error
        except OSError as error:
            raise LedgerError(f"Cannot keep {self.latest_path}: {error.strerror}.") from error

    def latest(self) -> Checkpoint | None:
        return next(read_checkpoints(self.latest_path)) if self.latest_path.exists() else None

    def save(self, checkpoint: Checkpoint) -> None:
        disk.write_durably(self.latest_path, str(checkpoint).encode())

    def refuse_rollback(self, view: Transaction) -> None:
        """A ledger guard: the ledger must begin with the entries of its latest checkpoint."""
        state, fingerprint = view.state, disk.fingerprint(self.latest_path)
        checked, size, last_hash = self._floor
        if (
            fingerprint == checked
            and 0 < size <= state.tip.size
            and state.entries.hash_at(size - 1) == last_hash
        ):
            return
        try:
            checkpoint = self.latest()
        except InputError as error:
            advice = "Check the ledger against a copy of it with `pfc verify --checkpoint`, then replace or delete it."
            raise RollbackError(f"{error} A rollback cannot be ruled out without it. {advice}") from error
        if checkpoint is None or not checkpoint.size:
            return
        if checkpoint.size > state.tip.size:
            fault = f"has {state.tip.size} entries, but {self.latest_path} covers {checkpoint.size}"
        elif checkpoint.root != tree_root(checkpoint.size, view.subtree):
            fault = f"does not begin with the {checkpoint.size} entries that {self.latest_path} covers"
        else:
            self._floor = (fingerprint, checkpoint.size, state.entries.hash_at(checkpoint.size - 1))
            return
        raise RollbackError(f"The ledger {fault}: it was cut short or replaced. {RECOVERY}")

    def add_witnessed(self, checkpoint: Checkpoint) -> None:
        """Append, unless another process has already added a larger one."""
        with self.witnessed_path.open("a+b") as file:
            start = file.seek(max(0, file.seek(0, io.SEEK_END) - 2 * CHECKPOINT_BYTES))
            tail, size, end = file.read(), 0, 0
            for record in _record_pattern(checkpoint.origin).finditer(tail):
                size, end = int(record["size"]), record.end()
            if size <= checkpoint.size:
                if not _SIGNATURE_LINE.search(tail, end):  # What a crash tore holds no evidence.
                    file.truncate(start + end)
                elif not tail.endswith(b"\n"):
                    file.write(b"\n")
                file.write(str(checkpoint).encode())
                file.flush()
                disk.sync_descriptor(file.fileno())

    def witnessed_from(self, origin: str, size: int) -> Iterator[Checkpoint]:
        """The cosigned checkpoints of at least `size` entries, smallest first, found by bisection."""
        if not self.witnessed_path.exists() or not self.witnessed_path.stat().st_size:
            return
        pattern = _record_pattern(origin)
        with (
            inputs.open_input(self.witnessed_path) as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):

            def size_after(offset: int) -> int:
                record = pattern.search(text, offset)
                return size if record is None else int(record["size"])

            offset = bisect_left(range(len(text)), size, key=size_after)
            while record := pattern.search(text, offset):
                offset = record.end()
                try:
                    yield Checkpoint.parse(record[0].decode(errors="replace"))
                except FormatError as error:
                    raise InputError(f"{self.witnessed_path} is damaged: {error}.") from error


def _record_pattern(origin: str) -> re.Pattern[bytes]:
    signatures = rf"(?:{SIGNATURE_LINE_START}.+\n)+"
    return re.compile(rf"(?m)^{re.escape(origin)}\n(?P<size>[0-9]{{1,20}})\n.+\n\n{signatures}".encode())
