"""A ledger's lines in a PostgreSQL table.

The primary key is what keeps the chain single: two writers cannot both take a position. The lock only spares
them the collision. Nothing outlives a transaction, so a writer that dies or freezes holds nobody up for long.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pfc.errors import LedgerError, NewerFormatError
from pfc.ledger.connection import Connection, ConnectionLostError, DatabaseError, Row
from pfc.ledger.file_store import Line
from pfc.ledger.urls import DatabaseUrl
from pfc.limits import LOCK_TIMEOUT_SECONDS, MAX_LEDGER_LINE_BYTES

log = logging.getLogger("pfc")

SCHEMA_VERSION = 1
BATCH = 256
# The server ends the session of a writer that holds the lock and says nothing for this long.
STALL_SECONDS = 20

_LOCK_CLASS = int.from_bytes(b"pfc")
_NO_SUCH_TABLE, _LOCK_TIMED_OUT = "42P01", "55P03"
_SCHEMA = b"""
CREATE TABLE pfc_schema (version integer NOT NULL);
INSERT INTO pfc_schema VALUES (%d);
CREATE TABLE pfc_entries (
    position bigint PRIMARY KEY CHECK (position >= 0),
    entry_hash text NOT NULL,
    line text NOT NULL CHECK (octet_length(line) <= %d)
)""" % (SCHEMA_VERSION, MAX_LEDGER_LINE_BYTES)
_SELECT = b"SELECT position, entry_hash, line FROM pfc_entries "
_BATCH_FROM = _SELECT + b"WHERE position >= %%d ORDER BY 1 LIMIT %d" % BATCH
_VERSION = b"SELECT max(version) FROM pfc_schema;"
_LOCK = b"SELECT FROM pg_advisory_xact_lock(%d, 'pfc_entries'::regclass::oid::int);" % _LOCK_CLASS


class NoLedgerError(LedgerError):
    def __init__(self, url: DatabaseUrl) -> None:
        super().__init__(f"There is no ledger in {url}. `pfc ledger share URL` puts a home's ledger there.")


class PostgresStore:
    """For one thread at a time. Any failure drops the connection, and the next use makes a new one."""

    def __init__(self, url: DatabaseUrl) -> None:
        self.url = url
        self._connection: Connection | None = None
        self._begin = b""
        self._in_transaction = False

    def lock(self, start: int) -> tuple[list[Line], bool]:
        """Some lines from position `start` on, and whether they are all. Only then is the lock held."""
        rows = self._start(_LOCK + _VERSION + _BATCH_FROM % start)
        self._check_version(rows[1])
        lines = self._lines(rows[2:])
        if len(lines) == BATCH:  # A host that is far behind must not hold up the others.
            self.unlock()
        return lines, len(lines) < BATCH

    def lines(self, start: int = 0) -> Iterator[Line]:
        """Every line from that position on, without the lock. An entry never changes, so batches are safe."""
        while True:
            batch = self._lines(self._look(_BATCH_FROM % start))
            yield from batch
            if len(batch) < BATCH:
                return
            start = batch[-1].position + 1

    def last(self) -> Line | None:
        """None if there is no ledger here."""
        try:
            rows = self._look(_SELECT + b"ORDER BY 1 DESC LIMIT 1")
        except NoLedgerError:
            return None
        return next(iter(self._lines(rows)), None)

    def begin_copy(self) -> None:
        """Take the lock, in a transaction that also makes the tables if there are none."""
        _, (missing, encoding) = self._start(
            b"SELECT FROM pg_advisory_xact_lock(%d, 0);" % _LOCK_CLASS
            + b"SELECT to_regclass('pfc_entries') IS NULL, current_setting('server_encoding')"
        )
        if encoding not in (b"UTF8", b"SQL_ASCII"):
            raise DatabaseError(self.url, f"its encoding is {encoding.decode()}, and a ledger needs UTF8")
        self._run(_SCHEMA if missing == b"t" else _LOCK)

    def insert(self, lines: Sequence[Line]) -> None:
        self._run(self._insertion(lines))

    def commit(self, lines: Sequence[Line] = ()) -> None:
        """Add these last lines and release the lock. If this raises, the caller must not act on any of them."""
        try:
            self._run(self._insertion(lines) + b"COMMIT")
        except DatabaseError as error:
            if error.state is not None:
                raise
            raise LedgerError(
                f"The ledger {self.url} did not confirm a write ({error.cause}), "
                "so it may or may not be recorded. `pfc log` shows which, once the server is back."
            ) from None
        self._in_transaction = False

    def unlock(self) -> None:
        if self._in_transaction:
            with suppress(LedgerError):  # A lost connection has released the lock too.
                self._run(b"ROLLBACK")
            self._in_transaction = False

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection, self._in_transaction = None, False

    def _look(self, query: bytes) -> list[Row]:
        version, *rows = self._first(_VERSION + query)
        self._check_version(version)
        return rows

    def _start(self, script: bytes) -> list[Row]:
        rows = self._first(script, begin=True)
        self._in_transaction = True
        return rows

    def _first(self, script: bytes, *, begin: bool = False) -> list[Row]:
        """Nothing is at stake yet, so a connection that was lost while idle is simply replaced."""
        if self._connection is not None:
            with suppress(ConnectionLostError):
                return self._run(self._begin * begin + script)
        self._connect()
        return self._run(self._begin * begin + script)

    def _connect(self) -> None:
        self._connection = Connection(self.url)
        [[commit_waits, fsync]] = self._run(
            b"SELECT current_setting('synchronous_commit'), current_setting('fsync')"
        )
        if fsync == b"off":
            log.warning("%s runs with fsync off, so a power cut can lose acknowledged entries.", self.url)
        # READ COMMITTED, to see what the lock's last holder wrote. READ WRITE, to refuse a lagging standby.
        self._begin = (
            (
                b"BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE;"
                b"SET LOCAL client_min_messages = warning;"  # Only a warning tells of a commit that no standby has.
                b"SET LOCAL lock_timeout = '%ds'; SET LOCAL idle_in_transaction_session_timeout = '%ds';"
            )
            % (LOCK_TIMEOUT_SECONDS, STALL_SECONDS)
        )
        # Set each time, since the server's own setting can be turned off under a live connection.
        # With `local`, a commit would not wait for a synchronous standby.
        self._begin += b"SET LOCAL synchronous_commit = %s;" % (
            b"on" if commit_waits in (b"off", b"local") else commit_waits
        )

    def _run(self, script: bytes) -> list[Row]:
        assert self._connection is not None
        try:
            return self._connection.run(script)
        except BaseException as error:
            self.close()
            state = error.state if isinstance(error, DatabaseError) else None
            if state == _NO_SUCH_TABLE:
                raise NoLedgerError(self.url) from None
            if state == _LOCK_TIMED_OUT:
                cause = f"other writers have held its lock for {LOCK_TIMEOUT_SECONDS} s"
                raise DatabaseError(self.url, cause, state) from None
            raise

    def _insertion(self, lines: Sequence[Line]) -> bytes:
        assert self._connection is not None
        literal = self._connection.literal
        values = b",".join(
            b"(%d,%s,%s)" % (line.position, literal(line.hash.encode()), literal(line.text)) for line in lines
        )
        return values and b"INSERT INTO pfc_entries (position, entry_hash, line) VALUES %s;" % values

    def _check_version(self, row: Row) -> None:
        if row != [b"%d" % SCHEMA_VERSION]:
            self.close()
            raise NewerFormatError(
                f"The tables in {self.url} are not of version {SCHEMA_VERSION}, "
                "so they were made by a newer pfc. Upgrade pfc to use them."
            )

    def _lines(self, rows: list[Row]) -> list[Line]:
        lines = [Line(int(position), entry_hash.decode(), text) for position, entry_hash, text in rows]
        for line in lines:
            if b"\n" in line.text or len(line.text) > MAX_LEDGER_LINE_BYTES:
                raise DatabaseError(self.url, f"the row at position {line.position} is not one ledger line")
        return lines
