"""The private file of arguments and results. The ledger holds only their salted hashes.

It can be switched off or erased without harming the audit, so it is never synced and a failure to write it stops no
call. Only its owner can read it.
"""

import logging
import mmap
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import orjson

from pfc.disk import open_descriptor, write_all
from pfc.format.envelopes import PAYLOADS_FORMAT, Disclosed, disclose
from pfc.format.jsontext import parse
from pfc.inputs import lines_backwards
from pfc.ledger.turns import LockPerProcess
from pfc.limits import MAX_PAYLOAD_LINE_BYTES, MAX_REFUSED_PAYLOAD_BYTES

log = logging.getLogger("pfc")

_OFFSETS_KEPT = 1 << 16
_RECEIPT_ID = re.compile(rb'"receiptId"\s*:\s*"([^"]*)"')


class PayloadFile:
    """With `keep_all` off, it takes only what an approver has to see."""

    def __init__(self, path: str | os.PathLike[str], *, keep_all: bool = True) -> None:
        self.keep_all = keep_all
        self.path = Path(path)
        self._mutex = LockPerProcess()
        self._own_end = 0
        # Where `find_each` last found each part, by receipt id and part. It may have moved since.
        self._offsets: dict[tuple[str, str], int] = {}

    def keep(self, receipt_id: str, part: Disclosed, *, refused: bool = False) -> None:
        """A failure is logged and no more: the evidence of authority is in the ledger.

        What was `refused` for good is kept only if it is small, so that a caller with no authority costs little.
        """
        document = {"receiptId": receipt_id, part.part: part.value, "format": PAYLOADS_FORMAT}
        line = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
        if refused and len(line) > MAX_REFUSED_PAYLOAD_BYTES:
            return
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
                found = _part_of(text.readline(), part, receipt_id)
                if found is not None and expected_hash in (None, found.hash):
                    return found
        return None

    def find_each(self, receipt_ids: Collection[str], part: str) -> dict[str, Disclosed]:
        """The newest such part of each that has one, in one pass. Asked again, it looks only for what is new."""
        found: dict[str, Disclosed] = {}
        offsets: dict[tuple[str, str], int] = {}
        missing = set(receipt_ids)

        def take(offset: int, line: bytes) -> None:
            for named in _RECEIPT_ID.findall(line):
                receipt_id = named.decode(errors="replace")
                if receipt_id in missing and (kept := _part_of(line, part, receipt_id)):
                    found[receipt_id], offsets[receipt_id, part] = kept, offset
                    missing.remove(receipt_id)

        with suppress(OSError), self.path.open("rb") as file:
            for receipt_id in receipt_ids:
                if (offset := self._offsets.get((receipt_id, part))) is not None:
                    take(file.seek(offset), file.readline(MAX_PAYLOAD_LINE_BYTES))
            lines = lines_backwards(file)
            while missing and (line := next(lines, None)):
                take(*line)
        self._offsets = (self._offsets if len(self._offsets) < _OFFSETS_KEPT else {}) | offsets
        return found


def _part_of(line: bytes, part: str, receipt_id: str) -> Disclosed | None:
    try:
        document = parse(line)
    except ValueError:
        return None
    if isinstance(document, dict) and document.get("receiptId") == receipt_id and part in document:
        return disclose(part, document[part])
    return None


def _ends_a_line(descriptor: int, size: int) -> bool:
    os.lseek(descriptor, size - 1, os.SEEK_SET)
    return os.read(descriptor, 1) == b"\n"
