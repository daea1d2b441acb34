"""Room on the ledger's disk that is set aside, so that a grant can still be revoked once the disk is full.

The file's bytes mean nothing. It is given up a little at a time, so that whatever filled the disk gets little of it.
All use is under the ledger's lock.
"""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

RESERVE_BYTES = 256 * 1024
_STEP_BYTES = 4096


class Reserve:
    def __init__(self, ledger_path: Path) -> None:
        self.path = ledger_path.with_name(ledger_path.name + ".reserve")

    def refill(self) -> None:
        """As far as there is room. Random bytes, which a file system cannot compress."""
        with suppress(OSError), self.path.open("ab") as file:
            file.write(os.urandom(max(0, RESERVE_BYTES - file.tell())))

    def drawn_on(self, write: Callable[[], T]) -> T:
        """Try `write`, which must leave nothing behind if it fails, for as long as it lacks room that is here."""
        while True:
            try:
                return write()
            except Exception as error:
                if not self._made_room_after(error if isinstance(error, OSError) else error.__cause__):
                    raise

    def _made_room_after(self, error: BaseException | None) -> bool:
        is_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        with suppress(OSError):
            if is_full and (size := self.path.stat().st_size):
                os.truncate(self.path, max(0, size - _STEP_BYTES))
                return True
        return False
