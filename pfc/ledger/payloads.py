"""The private file of arguments and results. The ledger holds only their salted hashes.

It can be switched off or erased without harming the audit, so it is never synced and a failure to write it stops no
call. Only its owner can read it.
"""

import logging
import mmap
import os
from contextlib import suppress
from pathlib import Path

import orjson

from pfc.disk import open_descriptor, write_all
from pfc.format.envelopes import PAYLOADS_FORMAT, Disclosed, disclose
from pfc.format.jsontext import parse
from pfc.ledger.turns import LockPerProcess
from pfc.limits import MAX_PAYLOAD_LINE_BYTES

log = logging.getLogger("pfc")


class PayloadFile:
    """With `keep_all` off, it takes only what an approver has to see."""

    def __init__(self, path: str | os.PathLike[str], *, keep_all: bool = True) -> None:
        self.keep_all = keep_all
        self.path = Path(path)
        self._mutex = LockPerProcess()
        self._own_end = 0

    def keep(self, receipt_id: str, part: Disclosed) -> None:
        """A failure is logged and no more: the evidence of authority is in the ledger."""
        document = {"receiptId": receipt_id, part.part: part.value, "format": PAYLOADS_FORMAT}
        line = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
        if len(line) > MAX_PAYLOAD_LINE_BYTES:
            log.warning("The %s of %s is too large to keep", part.part, receipt_id)
            return
        try:
            with self._mutex.own():
                self._append(line)
        except OSError as error:
            log.warning("Could not keep the %s of %s: %s", part.part, receipt_id, error.strerror)

    def _append(self, line: bytes) -> None:
        # Opened each time, so that deleting the file erases it for good.
        file = open_descriptor(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            size = os.lseek(file, 0, os.SEEK_END)
            if size not in (0, self._own_end) and not _ends_a_line(file, size):
                line = b"\n" + line  # A line that a crash cut short must not swallow this one.
            write_all(file, line)
            self._own_end = size + len(line)
        finally:
            os.close(file)

    def find(self, receipt_id: str, part: str, expected_hash: str | None) -> Disclosed | None:
        """The kept part that has this hash (None: any). The search starts at the end, where recent calls are."""
        needle = orjson.dumps(receipt_id)
        with (
            suppress(OSError, ValueError),  # Erased, or empty.
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text,
        ):
            end = len(text)
            while (hit := text.rfind(needle, 0, end)) >= 0:
                end = text.rfind(b"\n", 0, hit) + 1
                text.seek(end)
                found = _part_of(text.readline(), part)
                if found is not None and expected_hash in (None, found.hash):
                    return found
        return None


def _part_of(line: bytes, part: str) -> Disclosed | None:
    try:
        document = parse(line)
    except ValueError:
        return None
    return disclose(part, document[part]) if isinstance(document, dict) and part in document else None


def _ends_a_line(descriptor: int, size: int) -> bool:
    os.lseek(descriptor, size - 1, os.SEEK_SET)
    return os.read(descriptor, 1) == b"\n"
