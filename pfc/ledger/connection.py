"""A connection to PostgreSQL on which every wait has an end, and no error shows a password."""

import os
import selectors
from typing import TYPE_CHECKING

from pfc.errors import InputError, LedgerError
from pfc.ledger.urls import DatabaseUrl
from pfc.limits import LOCK_TIMEOUT_SECONDS

if TYPE_CHECKING:
    from psycopg.pq.abc import PGresult

try:
    import psycopg
    from psycopg import pq
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise InputError("A ledger in PostgreSQL needs an extra: pip install 'pfc[postgres]'") from None

Row = list[bytes]

CONNECT_SECONDS = 5
# Longer than the server waits for the lock, so that its more telling error comes first.
SILENCE_SECONDS = LOCK_TIMEOUT_SECONDS + 5


class DatabaseError(LedgerError):
    """`state` is the SQLSTATE of a statement that the server refused, and None if there was no such answer."""

    def __init__(self, url: DatabaseUrl, cause: object, state: str | None = None) -> None:
        self.cause, self.state = " ".join(str(cause).split()).rstrip("."), state
        super().__init__(f"Cannot use the ledger {url}: {self.cause}.")


class ConnectionLostError(DatabaseError):
    pass


class Connection:
    """Drives libpq directly, since a cursor would wait for ever on a server that has frozen."""

    def __init__(self, url: DatabaseUrl) -> None:
        self._url = url
        try:
            given = conninfo_to_dict(url.secret)
        except (psycopg.Error, UnicodeError):  # Its message quotes the URL.
            raise InputError(
                "PostgreSQL cannot read the ledger's URL. Check the names of its parameters, "
                "and write '%' as %25, '&' as %26 and a space as %20."
            ) from None
        patience = given.get("connect_timeout") or os.environ.get("PGCONNECT_TIMEOUT") or CONNECT_SECONDS
        # Of several hosts libpq takes the first that answers, and a standby would refuse every transaction.
        has_several_hosts = "," in f"{given.get('host', '')}{given.get('hostaddr', '')}"
        wanted = given.get("target_session_attrs") or os.environ.get("PGTARGETSESSIONATTRS")
        try:
            self._owner = psycopg.connect(
                url.secret,
                target_session_attrs=wanted or ("primary" if has_several_hosts else None),
                connect_timeout=patience,
                client_encoding="UTF8",
                fallback_application_name="pfc",
            )
        except (psycopg.Error, UnicodeError) as error:
            advice = ". Give it in PFC_LEDGER or ~/.pgpass" if "no password supplied" in str(error) else ""
            raise DatabaseError(url, f"{str(error).strip()}{advice}") from None
        self._link = self._owner.pgconn
        self.literal = pq.Escaping(self._link).escape_literal
        self._unreplicated = False
        self._owner.add_notice_handler(self._hear)

    def run(self, script: bytes) -> list[Row]:
        """Send statements in one round trip, and return the rows of them all."""
        results = []
        try:
            self._link.send_query(script)
            while self._link.flush():
                self._wait(selectors.EVENT_READ | selectors.EVENT_WRITE)
            while True:
                while self._link.is_busy():
                    self._wait(selectors.EVENT_READ)
                if (result := self._link.get_result()) is None:
                    break
                self._refuse_failure(result)
                results.append(result)
        except psycopg.Error as error:
            raise ConnectionLostError(self._url, error) from None
        if self._unreplicated:
            raise DatabaseError(self._url, "the wait for its synchronous standby was cancelled")
        return [
            [result.get_value(row, column) or b"" for column in range(result.nfields)]
            for result in results
            for row in range(result.ntuples)
        ]

    def close(self) -> None:
        self._owner.close()

    def _hear(self, notice: psycopg.errors.Diagnostic) -> None:
        """The server reports such a commit as a success. Its warning has no code of its own, and is translated."""
        self._unreplicated |= notice.source_function == "SyncRepWaitForLSN"

    def _wait(self, events: int) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._link.socket, events)
            if not selector.select(SILENCE_SECONDS):
                raise DatabaseError(self._url, f"the server has not answered for {SILENCE_SECONDS} s")
        self._link.consume_input()

    def _refuse_failure(self, result: "PGresult") -> None:
        if result.status != pq.ExecStatus.FATAL_ERROR:
            return
        fields = pq.DiagnosticField
        severity, state, message = (
            (result.error_field(field) or b"").decode(errors="replace")
            for field in (fields.SEVERITY_NONLOCALIZED, fields.SQLSTATE, fields.MESSAGE_PRIMARY)
        )
        if severity == "ERROR" and state:
            raise DatabaseError(self._url, message, state)
        raise ConnectionLostError(self._url, message or "the connection was lost")
