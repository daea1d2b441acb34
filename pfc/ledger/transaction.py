"""What a writer may do while it holds the ledger's lock: read the state, sign an entry, judge it and append it.

Nothing unreadable is ever written, because each entry is first read back as any reader will read it. Nothing is
appended that an audit would call a violation, because the same `judge` sees it first.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import orjson
from pydantic import ValidationError

from pfc.errors import InputError, KeyFileError, LimitError
from pfc.format import documents
from pfc.format.canonical import JsonObject, NotCanonicalError, canonical, encode_plain, is_plain, sha256_hex
from pfc.format.codes import RefusedError, reasons
from pfc.format.entries import Artifact, Entry, Fact, Malformed, Tip, payload_facts, subject_of
from pfc.format.envelopes import Disclosed
from pfc.format.jsontext import parse
from pfc.format.keys import Seal, Signer
from pfc.format.receipts import Boundary
from pfc.format.times import MILLISECOND
from pfc.format.usual_lines import read_usual_body
from pfc.format.wire import describe
from pfc.ledger.index import Index
from pfc.limits import MAX_LEDGER_LINE_BYTES, MIB
from pfc.tlog import ed25519
from pfc.verify.replay import Judgement, judge
from pfc.verify.rules.results import RAN_WHAT_WAS_CHECKED
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import violations

Clock = Callable[[], int]


class Prepared(NamedTuple):
    """A signed entry that would come next. It is nothing until it is appended."""

    payload: JsonObject
    entry: Entry
    line: bytes


def read_unsigned(body: JsonObject, public_key: bytes) -> Boundary:
    """A boundary as the rules will see it once that key has signed it. It has no hash yet."""
    boundary = _read_back("ARTIFACT_PUT", body, "0" * 128, "", public_key)
    assert isinstance(boundary, Boundary)
    return boundary


def prepare(
    tip: Tip, kind: str, body: JsonObject, signer: Signer, recorded_at: int, read: Boundary | None = None
) -> Prepared:
    """Sign `body` as the entry after `tip`. `read` is what `read_unsigned` gave for it, if it has been read."""
    encode = encode_plain if is_plain(body) else canonical
    try:
        signature = signature_by(signer, encode(body)).hex()
        payload = {**body, "signature": signature}
        digest = sha256_hex(encode(payload))
    except NotCanonicalError as error:
        raise InputError(f"This cannot be signed: {error}.") from error
    fact = (
        read._replace(hash=digest) if read else _read_back(kind, body, signature, digest, signer.public_key)
    )
    ref_id = subject_of(fact, "")
    document = documents.entry(tip, kind, ref_id, digest, payload, recorded_at, encode)
    line = orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)
    if len(line) > MAX_LEDGER_LINE_BYTES:
        raise LimitError(f"This entry would be longer than the limit of {MAX_LEDGER_LINE_BYTES // MIB} MiB.")
    entry = Entry(tip.sequence + 1, tip.hash, kind, ref_id, recorded_at, document["entryHash"], fact)
    return Prepared(payload, entry, line)


def signature_by(signer: Signer, message: bytes) -> bytes:
    """A signer that keeps its key elsewhere is checked, since one bad signature would spoil the ledger for good."""
    if getattr(signer, "_holds_its_seed", False):
        return signer.sign(message)
    try:
        signature = signer.sign(message)
    except Exception as error:
        raise KeyFileError(f"The signer of {signer.key_id} failed with {type(error).__name__}.") from error
    if not (isinstance(signature, bytes) and ed25519.verify(signer.public_key, message, signature)):
        raise KeyFileError(f"The signer of {signer.key_id} gave no Ed25519 signature by its public key.")
    return signature


def _read_back(kind: str, body: JsonObject, signature: str, digest: str, public_key: bytes) -> Fact:
    if kind == "ARTIFACT_PUT" and (usual := read_usual_body(body, digest, public_key)):
        return usual
    payload = {**body, "signature": signature}
    try:
        fact = payload_facts(kind, payload, digest, lambda key_id, _: Seal(key_id, holds_under=public_key))
    except ValidationError as error:
        raise InputError(f"This cannot be signed: {describe(error)}.") from error
    if isinstance(fact, Malformed):
        raise InputError(f"This cannot be signed: {fact.reason}.")
    return fact


def read_clock(clock: Clock) -> int:
    """The time in whole milliseconds, as it is written."""
    return clock() // MILLISECOND * MILLISECOND


class Transaction:
    """A locked, caught-up view. It must not be used after its `with` block."""

    def __init__(
        self, state: LedgerState, index: Index, clock: Clock, write: Callable[[Prepared, Judgement], None]
    ) -> None:
        self.state = state
        self.subtree = index.subtree
        self._index = index
        self._clock = clock
        self._write = write

    def clock_reading(self) -> int:
        return read_clock(self._clock)

    def ledger_time(self) -> int:
        """The clock, held at the last entry's time if it is behind that."""
        return max(self.clock_reading(), self.state.tip.recorded_at)

    def now(self) -> int:
        """The time to put on something that grants or uses authority.

        A clock that is behind beyond skew is not hidden, so that the rules refuse what it dates.
        """
        reading, floor = self.clock_reading(), self.state.tip.recorded_at
        return reading if reading + self.state.skew < floor else max(reading, floor)

    def document_at(self, position: int) -> JsonObject:
        """An entry as the file holds it."""
        document: JsonObject = parse(self._index.line(position)[0])
        return document

    def prepare(
        self, kind: str, body: JsonObject, signer: Signer, now: int, read: Boundary | None = None
    ) -> Prepared:
        return prepare(self.state.tip, kind, body, signer, max(now, self.state.tip.recorded_at), read)

    def judge(self, boundary: Boundary, now: int, disclosed: Sequence[Disclosed] = ()) -> Judgement:
        """What an audit would find if the boundary came next. It need not be signed yet."""
        tip = self.state.tip
        recorded_at = max(now, tip.recorded_at)
        entry = Entry(tip.sequence + 1, tip.hash, "ARTIFACT_PUT", boundary.id, recorded_at, "", boundary)
        return judge(self.state, entry, disclosed)

    def append(self, prepared: Prepared, judgement: Judgement | None = None) -> None:
        """Write the entry, unless an audit would call it a violation. It is on disk when the block ends.

        The one exception is a result which says that another request ran. To refuse that would only hide it.
        """
        judgement = judgement or judge(self.state, prepared.entry)
        broken = judgement.ledger_failures
        if judgement.failures and isinstance(prepared.entry.fact, Artifact):
            failures = [each for each in judgement.failures if not RAN_WHAT_WAS_CHECKED.gave(each)]
            broken = [*broken, *violations(self.state, prepared.entry.fact, failures)]
        if broken:
            raise RefusedError(f"Refused: {reasons(broken)}.", broken)
        self._write(prepared, judgement)
