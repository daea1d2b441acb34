"""JSON lines on standard error. Callers pass only what a receipt holds: never arguments, results or secrets."""

import json
import os
import select
from contextlib import suppress
from datetime import UTC, datetime

_STDERR = 2


def log(event: str, **fields: object) -> None:
    line = json.dumps(
        {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "event": event, **fields}
    )
    # A client that never reads our standard error must not stall its own calls. The ledger is the record.
    with suppress(OSError):
        if select.select([], [_STDERR], [], 0)[1]:
            os.write(_STDERR, line.encode() + b"\n")
