"""JSON lines on standard error. Callers pass only what a receipt holds: never arguments, results or secrets."""

import json
import os
import select
from contextlib import suppress
from datetime import UTC, datetime

from pfc.format.text import printable

_STDERR = 2


def log(event: str, **fields: object) -> None:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    _write(json.dumps({"time": now, "event": event, **fields}))


def pass_on(output: str) -> None:
    """A server's stray output joins its standard error. The prefix keeps it from passing for a log line."""
    _write(f"server: {printable(output)}")


def _write(line: str) -> None:
    # A client that never reads our standard error must not stall its own calls. The ledger is the record.
    with suppress(OSError):
        if select.select([], [_STDERR], [], 0)[1]:
            os.write(_STDERR, line.encode() + b"\n")
