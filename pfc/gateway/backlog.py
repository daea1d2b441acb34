"""Outcomes that the ledger could not take when they were known, kept until it can.

Each is signed at once and saved in a folder beside the ledger, or held in memory while the disk refuses that too.
A background thread offers them to the ledger again, and so does the next gateway to start. A saved receipt is
appended only if its signature and the rules hold, so writing to the folder gives nobody a voice in the ledger.
A file is deleted only once its receipts are durable in the ledger.
"""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from pfc import disk, inputs
from pfc.errors import InputError, KeyFileError, LedgerError, PfcError
from pfc.format.envelopes import NOT_RUN
from pfc.format.receipts import Boundary
from pfc.format.wire import refuse_newer
from pfc.gateway.results import Outcome
from pfc.ledger.batches import JobWithFuture, uncancellable
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.transaction import Transaction, read_clock
from pfc.ledger.turns import LockPerProcess

log = logging.getLogger("pfc")

OUTCOMES_FORMAT = "pfc-outcomes/1"
RETRY_SECONDS = 0.5
# How long an outcome waits for the ledger before it is saved.
PATIENCE_SECONDS = 1.0
_RECEIPTS_PER_FILE = 256


def outcomes_folder(ledger_path: Path) -> Path:
    return ledger_path.with_name(ledger_path.name + ".outcomes")


class Backlog:
    def __init__(self, ledger: Ledger, payloads: PayloadFile | None) -> None:
        self._ledger, self._payloads = ledger, payloads
        self._folder = outcomes_folder(ledger.path)
        # Each with the future that ends once it is safe, in a file or in the ledger.
        self._in_memory: dict[Outcome, Future[None]] = {}
        self._unusable: set[Path] = set()
        self._lock = threading.Lock()
        self._saving = LockPerProcess()
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._on_their_way: dict[Outcome, float] = {}  # Each with the time at which it is overdue.
        self._watch: threading.Timer | None = None
        self._watching = LockPerProcess()

    def add(self, outcome: Outcome) -> "Future[None]":
        """This never waits. The future ends once the end of this process could no longer lose the outcome."""
        with self._lock:
            safe = self._in_memory.setdefault(outcome, uncancellable())
        self._keep_trying()
        return safe

    @contextmanager
    def saving_if_slow(self, outcome: Outcome) -> Iterator[None]:
        """For a block that records the outcome, and may wait so long for the ledger that its process is ended."""
        with self._watching.own():
            self._on_their_way[outcome] = time.monotonic() + PATIENCE_SECONDS
            if not (self._watch and self._watch.is_alive()):
                self._start_watch()
        try:
            yield
        finally:
            self._on_their_way.pop(outcome, None)

    def resume(self) -> None:
        """Record what an earlier gateway left."""
        if self._files():
            with suppress(LedgerError):
                self._forget(*self._ledger.in_turn(self._record_all))
            self._keep_trying()

    def save(self) -> None:
        """Move to files what is only in memory, as far as the disk allows."""
        with self._saving.own(), suppress(OSError, KeyFileError):
            while outcomes := list(self._in_memory)[:_RECEIPTS_PER_FILE]:
                now = read_clock(self._ledger.clock)
                document = {"format": OUTCOMES_FORMAT, "receipts": [each.signed(now) for each in outcomes]}
                self._folder.mkdir(exist_ok=True)
                disk.sync_folder(self._folder.parent)
                text = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
                disk.write_durably(self._folder / f"{secrets.token_hex(8)}.json", text)
                for outcome in outcomes:
                    outcome.keep(self._payloads)
                self._forget(outcomes, [])

    def close(self) -> None:
        """Make one last try."""
        self._is_closed = True
        self._wake.set()
        if watch := self._watch:
            watch.cancel()
        self.save()
        if self._thread is not None:
            with suppress(LedgerError):
                self._forget(*self._ledger.in_turn(self._record_all))
        for outcome in list(self._in_memory):
            log.warning("The outcome of %s could be written nowhere.", outcome.admission.receipt_id)

    def _start_watch(self) -> None:
        """One timer serves many calls, since a thread for each would cost more than its receipt."""
        self._watch = threading.Timer(PATIENCE_SECONDS / 2, self._take_overdue)
        self._watch.daemon = True
        self._watch.start()

    def _take_overdue(self) -> None:
        for outcome, due in self._on_their_way.copy().items():
            if due <= time.monotonic():
                self._on_their_way.pop(outcome, None)
                self.add(outcome)
        with self._watching.own():
            self._watch = None
            if self._on_their_way:
                self._start_watch()

    def _keep_trying(self) -> None:
        with self._lock:
            if not (self._is_closed or (self._thread and self._thread.is_alive())):
                self._thread = threading.Thread(target=self._retry, name="pfc-outcomes", daemon=True)
                self._thread.start()
            self._wake.set()

    def _retry(self) -> None:
        """It never waits for the ledger, so that a held lock keeps no outcome from being saved."""
        attempt: JobWithFuture[tuple[list[Outcome], list[Path]]] | None = None
        while not self._is_closed:
            self._wake.clear()
            self.save()
            if attempt is None or attempt.durable.done():
                with self._lock:
                    if not (self._in_memory or self._files()):
                        self._thread = None
                        return
                attempt = self._ledger.submit(self._record_all)
                attempt.durable.add_done_callback(self._forget_if_durable)
            self._wake.wait(RETRY_SECONDS)

    def _files(self) -> list[Path]:
        try:
            return sorted(set(self._folder.glob("*.json")) - self._unusable)
        except OSError:
            return []

    def _record_all(self) -> tuple[list[Outcome], list[Path]]:
        """Returns what may be forgotten once the transaction is durable."""
        with self._ledger.transaction(sync=False) as view:
            outcomes = [outcome for outcome in list(self._in_memory) if self._record(view, outcome)]
            files = [path for path in self._files() if self._record_file(view, path)]
        self._ledger.sync_writes()  # A result that was found there may be another writer's, and not yet synced.
        return outcomes, files

    def _record(self, view: Transaction, outcome: Outcome) -> bool:
        try:
            if _awaits_result(view, outcome.admission.receipt_id, outcome.part.hash):
                outcome.write(view, self._payloads)
        except LedgerError:
            raise
        except PfcError:  # Such as a signer that is out of reach for now.
            return False
        return True

    def _record_file(self, view: Transaction, path: Path) -> bool:
        """A receipt that cannot be recorded keeps its file, but holds up no other receipt in it."""
        receipts = []
        with self._reporting(path):
            receipts = _read(path)
        for receipt in receipts:
            with self._reporting(path):
                if _awaits_result(view, receipt["boundaryReceiptId"], receipt.get("resultHash")):
                    _append_signed(view, receipt)
        return path not in self._unusable

    @contextmanager
    def _reporting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except LedgerError:
            raise
        except PfcError as error:
            if path.exists():  # Else another gateway has just recorded it.
                self._unusable.add(path)
                log.warning("An outcome in %s cannot be recorded. %s", path, error)

    def _forget_if_durable(self, attempt: "Future[tuple[list[Outcome], list[Path]]]") -> None:
        if attempt.exception() is None:
            self._forget(*attempt.result())

    def _forget(self, outcomes: list[Outcome], files: list[Path]) -> None:
        for path in files:
            try:
                path.unlink(missing_ok=True)
            except OSError:
                self._unusable.add(path)
        with self._lock:
            waiting = [self._in_memory.pop(outcome, None) for outcome in outcomes]
        for safe in filter(None, waiting):
            safe.set_result(None)


def _read(path: Path) -> list[dict[str, Any]]:
    document = inputs.read_json(path)
    refuse_newer(document, OUTCOMES_FORMAT, path)
    match document:
        case {"format": stated, "receipts": list(receipts)} if stated == OUTCOMES_FORMAT:
            if all(map(_is_result, receipts)):
                return receipts
    raise InputError("It does not hold result receipts.")


def _is_result(receipt: object) -> bool:
    match receipt:
        case {"artifactType": "ExecutionResultReceipt", "boundaryReceiptId": str(), "signature": str()}:
            return True
    return False


def _awaits_result(view: Transaction, receipt_id: str, result_hash: object) -> bool:
    if view.state.artifacts.find(receipt_id, Boundary) is not None:
        return view.state.artifacts.result_of(receipt_id) is None
    if result_hash == NOT_RUN.hash:  # Its own receipt's commit failed, which is why it did not run.
        return False
    raise InputError("The ledger does not have the call that one of them belongs to.")


@dataclass(frozen=True)
class _GivenSignature:
    """Stands in for a key that has signed already. The ledger checks it as it checks any outside signer."""

    key_id: str
    public_key: bytes
    signature: str

    def sign(self, message: bytes) -> bytes:
        return bytes.fromhex(self.signature)


def _append_signed(view: Transaction, receipt: dict[str, Any]) -> None:
    body = {name: value for name, value in receipt.items() if name != "signature"}
    if (key := view.state.keys.get(str(body.get("executingAgentKeyId")))) is None:
        raise InputError("The ledger does not know the key that signed one of them.")
    signer = _GivenSignature(key.id, key.public, receipt["signature"])
    view.append(view.prepare("ARTIFACT_PUT", body, signer, view.ledger_time()))
