"""A payload file as an auditor receives it."""

from pathlib import Path
from typing import Any, BinaryIO

from pfc.audit.compact import CompactTable
from pfc.audit.history import line_at
from pfc.core.envelopes import disclose
from pfc.core.jsontext import JsonError, parse
from pfc.core.rules.base import Disclosed
from pfc.core.text import counted
from pfc.errors import InputError, LimitError, NewerFormatError
from pfc.ledger.files import is_blank, lines_of
from pfc.ledger.payloads import PAYLOADS_FORMAT
from pfc.limits import MAX_PAYLOAD_LINE_BYTES

CALL_PARTS = ("payload", "input")
RESULT_PARTS = ("result",)


class Disclosures:
    """Only offsets are kept. Every line about a receipt is checked, so a false one cannot hide behind a true one."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file = file
        self._path = path
        self._last_line = CompactTable()
        self._earlier_line: dict[tuple[int, str], int] = {}
        self._unreadable: list[int] = []
        self._parts = 0
        self._checked = 0
        try:
            for number, (offset, line) in enumerate(lines_of(file, MAX_PAYLOAD_LINE_BYTES), 1):
                if not is_blank(line):
                    self._index(number, offset, line.strip())
        except LimitError as error:
            raise LimitError(f"Cannot read {path}: {error}.") from error
        if self._unreadable and not self._parts:
            raise InputError(
                f"{path} is not a payload file: no line is an object with a receiptId and a payload."
            )

    def about(self, receipt_id: str, parts: tuple[str, ...]) -> list[Disclosed]:
        found = []
        for part in parts:
            offset = self._last_line.get(f"{part}:{receipt_id}")
            while offset is not None:
                found.append(disclose(part, self._read(offset, part)))
                offset = self._earlier_line.get((offset, part))
        self._checked += len(found)
        return found

    def unchecked(self) -> list[str]:
        """What the file says that the ledger does not back."""
        gaps = []
        if self._unreadable:
            lines = counted(len(self._unreadable), "unreadable line")
            gaps.append(f"Anything in {lines} of the payload file, from line {self._unreadable[0]}")
        if self._checked < self._parts:
            parts = counted(
                self._parts - self._checked, "disclosed payload or result", "disclosed payloads or results"
            )
            gaps.append(f"The truth of {parts} for which the ledger has no receipt")
        return gaps

    def _read(self, offset: int, part: str) -> Any:
        try:
            return parse(line_at(self._file, offset, MAX_PAYLOAD_LINE_BYTES))[part]
        except (JsonError, KeyError, TypeError) as error:
            raise InputError(f"{self._path} changed while it was being read") from error

    def _index(self, number: int, offset: int, line: bytes) -> None:
        try:
            document = parse(line)
        except JsonError:
            document = None
        if not isinstance(document, dict) or not isinstance(document.get("receiptId"), str):
            self._unreadable.append(number)
            return
        if document.get("format", PAYLOADS_FORMAT) != PAYLOADS_FORMAT:
            raise NewerFormatError(
                f"Line {number} of {self._path} was made by a newer pfc. Upgrade pfc to read it."
            )
        for part in (*CALL_PARTS, *RESULT_PARTS):
            if part in document:
                key = f"{part}:{document['receiptId']}"
                if (earlier := self._last_line.get(key)) is not None:
                    self._earlier_line[offset, part] = earlier
                self._last_line[key] = offset
                self._parts += 1
