"""Finding the calls whose arguments or result hold a text, for `pfc log`, the console and `pfc erase`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pfc.audit.contents import LACKS, Copies, Lack, contents_of
from pfc.audit.rows import Row, folded
from pfc.audit.sources import seekable_input
from pfc.errors import InputError
from pfc.format.envelopes import PART_NAMES, plain_value
from pfc.format.jsontext import dumps_exact, parse
from pfc.format.text import counted
from pfc.inputs import lines_of
from pfc.limits import MAX_PAYLOAD_LINE_BYTES

# A whole run of them, since some characters take two.
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))++')
# How Python passes on the bytes of a command line that it cannot decode.
_UNDECODED = re.compile(r"[\udc80-\udcff]")
# Of JSON inside text inside JSON.
_MOST_LAYERS = 8


class Phrase:
    """A text as a person means it: in any case, within any name or value, however JSON spells that."""

    def __init__(self, text: str) -> None:
        # A script that reads a list saved on Windows passes these on, and nothing would match.
        text = text.removeprefix("\ufeff").removesuffix("\r")
        if not text.strip():
            raise InputError("The text to look for is blank.")
        if _UNDECODED.search(text):
            raise InputError(
                "The text to look for is not UTF-8. If it comes from a file, save that as UTF-8."
            )
        self._wanted = folded(text)

    def is_in(self, value: Any) -> bool:
        return any(self._wanted in folded(text) for text in _texts_in(value))


def _texts_in(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        match value := waiting.pop():
            case dict():
                waiting += [*value, *value.values()]
            case list():
                waiting += value
            case str():
                yield from _readings(value)
            case _:
                yield dumps_exact(value).decode()


def _readings(text: str) -> Iterator[str]:
    """Tools often put JSON into text, whole or in part, and its own escapes would hide a name."""
    yield text
    for _ in range(_MOST_LAYERS):
        text, escapes = _ESCAPES.subn(lambda found: json.loads(f'"{found[0]}"'), text)
        if not escapes:
            return
        yield text


class Search:
    """Picks the rows that hold a text, and counts those that may hold it in a part that cannot be read."""

    def __init__(self, text: str, copies: Copies) -> None:
        self._phrase, self._copies = Phrase(text), copies
        self.unsearched: Counter[Lack] = Counter()

    def admits(self, row: Row) -> bool:
        lacks = set()
        for _, value, lack in contents_of(row, self._copies):
            if lack is None and self._phrase.is_in(value):
                return True
            lacks.add(lack)
        if gravest := next((each for each in LACKS if each in lacks), None):
            self.unsearched[gravest] += 1
        return False

    def shortfall(self) -> str | None:
        if not self.unsearched:
            return None
        causes = "; ".join(f"{number:,} {cause}" for cause, number in self.causes().items())
        return f"{counted(self.unsearched.total(), 'call')} could not be searched: {causes}."

    def causes(self) -> dict[str, int]:
        return {words: self.unsearched[lack] for lack, words in LACKS.items() if self.unsearched[lack]}


def calls_holding(payloads: Path, text: str) -> set[str]:
    """The ids under which a payload file holds the text. No hash is checked, so a damaged copy is found too."""
    phrase, found = Phrase(text), set()
    with seekable_input(payloads, may_be_empty=True) as file:
        for _, line in lines_of(file, MAX_PAYLOAD_LINE_BYTES):
            with suppress(ValueError):
                match parse(line.rstrip()):
                    case {"receiptId": str(receipt_id), **parts}:
                        if phrase.is_in(
                            [plain_value(part, parts[part]) for part in PART_NAMES if part in parts]
                        ):
                            found.add(receipt_id)
    return found
