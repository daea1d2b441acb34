"""A witness: its key, the logs it follows, and the one decision it makes.

It never cosigns two checkpoints of one log that contradict each other, even across a crash.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from pathlib import Path

from pfc.errors import InputError, NewerFormatError, PfcError
from pfc.evidence.witness.protocol import AddCheckpoint, monitor_path
from pfc.signing.keys import SigningKey
from pfc.tlog import merkle
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError
from pfc.tlog.note import KeyType, Signature, SignatureError, VerifierKey, cosign

FORMAT = "pfc-witness/1"

# The key shares a file with the record of what it signed. A witness that lost the record and kept
# the key would cosign a second history under the same name.
_SCHEMA = (
    "CREATE TABLE identity (format TEXT NOT NULL, name TEXT NOT NULL, seed BLOB NOT NULL)",
    "CREATE TABLE log_keys (origin TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (origin, key))",
    "CREATE TABLE cosigned (path TEXT PRIMARY KEY, checkpoint TEXT NOT NULL)",
)


class Refusal(Exception):
    """A request that the protocol turns down. The message is the body of the answer."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Witness:
    """Cosigns a log's checkpoint only if it extends the last one cosigned.

    Any number of threads and processes may share one state file.
    """

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        if not path.is_file():
            raise InputError(f"There is no witness at {path}. Make one with `pfc witness init`.")
        self._path = path
        self._clock = clock
        with _transaction(path) as db:
            stored_format, name, seed = db.execute("SELECT format, name, seed FROM identity").fetchone()
        if stored_format != FORMAT:
            raise NewerFormatError(f"{path} was made by a newer pfc. Upgrade pfc to use it.")
        self._signer = SigningKey(seed)
        self.key = VerifierKey(name, KeyType.WITNESS, self._signer.public_key)

    @classmethod
    def create(cls, path: Path, name: str, clock: Callable[[], float] = time.time) -> "Witness":
        seed = os.urandom(32)
        try:
            key = VerifierKey(name, KeyType.WITNESS, SigningKey(seed).public_key)
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600, exist_ok=False)
        except FormatError as error:
            raise InputError(f"{name!r} cannot name a witness: {error}.") from error
        except OSError as error:
            raise InputError(f"Cannot create the witness {path}: {error.strerror}.") from error
        with _transaction(path) as db:
            for statement in _SCHEMA:
                db.execute(statement)
            db.execute("INSERT INTO identity VALUES (?, ?, ?)", (FORMAT, key.name, seed))
        return cls(path, clock)

    def add_log(self, key: VerifierKey) -> None:
        """Accept checkpoints that `key` signs, for the origin that is its name."""
        with _transaction(self._path) as db:
            db.execute("INSERT OR IGNORE INTO log_keys VALUES (?, ?)", (key.name, str(key)))

    def remove_log(self, key: VerifierKey) -> None:
        """Stop accepting `key`. What was cosigned stays, so the origin's next key must extend it."""
        with _transaction(self._path) as db:
            if not db.execute("DELETE FROM log_keys WHERE key = ?", (str(key),)).rowcount:
                raise InputError("This witness does not have that log key.")

    def latest(self, path: str) -> Checkpoint | None:
        """The largest checkpoint cosigned for the log with this `monitor_path`."""
        with _transaction(self._path) as db:
            return _cosigned(db, path)

    def add_checkpoint(
        self, request: AddCheckpoint, abandoned: Callable[[], bool] = lambda: False
    ) -> Signature:
        """Cosign, or raise Refusal. The new state is on disk before the cosignature leaves.

        A request that waited until its sender gave up is `abandoned`. Dating it now would make the
        entries that the log added meanwhile look backdated.
        """
        checkpoint = request.checkpoint
        path = monitor_path(checkpoint.origin)
        with _transaction(self._path) as db:
            log_signatures = _log_signatures(db, checkpoint)
            last = _cosigned(db, path)
            _check_extends(request, last)
            now = int(self._clock())  # First, so that the sender is known to have waited until then.
            if abandoned():
                raise Refusal(
                    HTTPStatus.REQUEST_TIMEOUT, "the sender closed the connection before the answer"
                )
            cosignature = cosign(checkpoint.note.text, self.key.name, self._signer, now)
            # Anyone can send a checkpoint again. Publishing the later time would make the entries
            # that the log added meanwhile look backdated, so the first cosignature stays.
            if last is None or last.size < checkpoint.size:
                kept = checkpoint.note.text + "\n" + "".join(map(str, [*log_signatures, cosignature]))
                db.execute("INSERT OR REPLACE INTO cosigned VALUES (?, ?)", (path, kept))
        return cosignature


@contextmanager
def _transaction(path: Path) -> Iterator[sqlite3.Connection]:
    # mode=rw: a state file that has gone missing must be an error, never a fresh start.
    uri = f"{path.resolve().as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as db, db:
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("BEGIN IMMEDIATE")
            yield db
    except sqlite3.Error as error:
        raise PfcError(f"Cannot use the witness state in {path}: {error}.") from error


def _cosigned(db: sqlite3.Connection, path: str) -> Checkpoint | None:
    row = db.execute("SELECT checkpoint FROM cosigned WHERE path = ?", (path,)).fetchone()
    return Checkpoint.parse(row[0]) if row else None


def _log_signatures(db: sqlite3.Connection, checkpoint: Checkpoint) -> list[Signature]:
    """One verified line for each of the origin's keys that signed."""
    rows = db.execute("SELECT key FROM log_keys WHERE origin = ?", (checkpoint.origin,))
    keys = [VerifierKey.parse(text, KeyType.LOG) for (text,) in rows]
    if not keys:
        raise Refusal(HTTPStatus.NOT_FOUND, "unknown origin")
    try:
        lines = [checkpoint.note.lines_of(key)[0] for key in keys if checkpoint.note.signed_by(key)]
    except SignatureError as error:
        raise Refusal(HTTPStatus.FORBIDDEN, str(error)) from None
    if not lines:
        raise Refusal(HTTPStatus.FORBIDDEN, "no signature by a key of this log")
    return lines


def _check_extends(request: AddCheckpoint, last: Checkpoint | None) -> None:
    new = request.checkpoint
    old_size = last.size if last else 0
    if request.old_size > new.size:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the old size exceeds the checkpoint's")
    if request.old_size != old_size:
        raise Refusal(HTTPStatus.CONFLICT, str(old_size))
    if last and old_size:
        consistent = merkle.check_consistency(old_size, last.root, new.size, new.root, request.proof)
    else:
        consistent = not request.proof and (new.size > 0 or new.root == merkle.EMPTY_ROOT)
    if not consistent:
        raise Refusal(
            HTTPStatus.UNPROCESSABLE_ENTITY,
            f"the tree of {new.size} is not shown to extend the tree of {old_size} cosigned before",
        )
