"""What a call said and got back. A part is shown only if it has the hash that its receipt holds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pfc.audit.disclosures import Disclosures
from pfc.audit.rows import Row
from pfc.audit.sources import Source, seekable_input
from pfc.audit.storage import Storage
from pfc.audit.workers import LocalWorkers
from pfc.format.canonical import JsonObject
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.envelopes import CALL_PARTS, NOT_RUN, PART_NAMES, RESULT_PARTS, Disclosed, plain_value
from pfc.format.jsontext import dumps_readable
from pfc.limits import MAX_PAYLOAD_LINE_BYTES

Lack = Literal["altered", "erased", "private", "withheld"]
# The gravest first.
LACKS: dict[Lack, str] = {
    "altered": "altered (the copy does not match the receipt's hash)",
    "erased": "erased",
    "private": "private (under a private policy, and not disclosed)",
    "withheld": "withheld (not kept, or not handed over)",
}

# From a receipt's id, the name of a part and its hash, to the copies that claim to be it.
Copies = Callable[[str, str, str], Sequence[Disclosed]]


class Content(NamedTuple):
    """The arguments, a later leg's input, or the result: its value, or else why that cannot be shown."""

    name: str
    value: Any = None
    lack: Lack | None = None

    def __str__(self) -> str:
        return dumps_readable(self.value) if self.lack is None else f"not shown: {LACKS[self.lack]}"


def contents_json(contents: Sequence[Content]) -> JsonObject:
    shown = {each.name: each.value for each in contents if each.lack is None}
    lacking = {each.name: each.lack for each in contents if each.lack is not None}
    return shown | ({"notShown": lacking} if lacking else {})


def contents_of(row: Row, copies: Copies) -> Iterator[Content]:
    for part, wanted in row.hashes.items():
        if wanted == NOT_RUN.hash:
            continue
        found = copies(row.receipt_id, part, wanted)
        if true := next((each for each in found if each.hash == wanted), None):
            yield Content(PART_NAMES[part], plain_value(part, true.value))
        else:
            yield Content(PART_NAMES[part], lack="altered" if found else _why_missing(row))


def _why_missing(row: Row) -> Lack:
    if row.is_erased:
        return "erased"
    return "private" if row.target == PRIVATE_TARGET else "withheld"


def no_copies(_receipt_id: str, _part: str, _hash: str) -> Sequence[Disclosed]:
    return ()


class PayloadCopies:
    """The copies in a payload file, which is read once and then only for the values that are asked for."""

    def __init__(self, disclosures: Disclosures) -> None:
        self._disclosures = disclosures

    def __call__(self, receipt_id: str, part: str, _hash: str) -> Sequence[Disclosed]:
        found = self._disclosures.about(receipt_id, CALL_PARTS if part in CALL_PARTS else RESULT_PARTS)
        return [each for each in found if each.part == part]

    def catch_up(self) -> None:
        self._disclosures.advance()
        if self._disclosures.refusal is not None:
            raise self._disclosures.refusal


@contextmanager
def payload_copies(path: Path) -> Iterator[PayloadCopies]:
    with seekable_input(path, may_be_empty=True) as file, closing(Storage()) as storage:
        copies = PayloadCopies(
            Disclosures(Source(file, path, MAX_PAYLOAD_LINE_BYTES), storage, LocalWorkers(1))
        )
        copies.catch_up()
        yield copies
