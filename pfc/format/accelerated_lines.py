"""What the accelerator is told about lines: their shapes, and recipes that make facts of what is in the holes.

It parses a line, fits it to a shape, and checks an entry's two hashes and its signature, all on a thread of its own.
It takes only lines without a defect. `read_line` stays the definition, and gives the same facts for each.

Its shapes are those of `usual_lines`, with a little more. A key that ends in `?` may be absent. The key `...` allows
other members, and its hole takes the whole object. A `json` hole takes a value whose numbers are all safe integers, and
a `digest` hole the hash of any value.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import orjson

from pfc.accelerator import Lines, Native, Reader
from pfc.format.acts import ACT_MODELS, Answer, Head
from pfc.format.canonical import JsonObject
from pfc.format.entries import NO_KEYS, Entry, Fact, payload_facts, subject_of
from pfc.format.envelopes import CALL_PARTS, PAYLOADS_FORMAT, RESULT_PARTS
from pfc.format.keys import Seal
from pfc.format.receipts import Boundary, Result, ResultExtensions
from pfc.format.usual_lines import ANSWER, ANSWER_KIND, CALL, RESULT, extensions_of, line_of
from pfc.limits import MAX_LEDGER_LINE_BYTES
from pfc.tlog.ed25519 import PUBLIC_KEY_BYTES

# A step's name and its two arguments, as native/src/recipes.rs reads them.
Recipe = tuple[str, Any, Any]


class Form(NamedTuple):
    """One kind of line. If it is an entry, `signer` is the hole with the id of the key that signed it."""

    shape: JsonObject
    signer: str | None
    recipe: Recipe


class Reading:
    """Whole lines, which a thread reads from now on."""

    def __init__(self, reader: Reader, data: bytes, keys: Mapping[str, bytes] = NO_KEYS) -> None:
        self._keys = {key_id: key for key_id, key in keys.items() if len(key) == PUBLIC_KEY_BYTES}
        self._reading = reader.start(data, MAX_LEDGER_LINE_BYTES, self._keys)

    def finish(self, first_line: int = 1, offset: int = 0) -> tuple[Lines, Lines]:
        """The lines that were accepted, and the bytes of those that are left for the general reader."""
        seals = {key_id: Seal(key_id, holds_under=key) for key_id, key in self._keys.items()}
        return self._reading.finish(first_line, offset, seals)


@cache
def entry_reader(native: Native) -> Reader:
    """Makes an `Entry` of each call, result and act whose signature holds under one of the keys."""
    call = CALL | {"idempotencyKey?": "<idempotency_key:text>", "extensions?": "<extensions:json>"}
    result = RESULT | {"extensions?": "<extensions:json>"}
    kind = f"<kind:{'|'.join(ACT_MODELS)}>"
    act = {"kind": kind, "signerKeyId": "<key_id:text>", "...": "<payload:json>"}
    return native.Reader(
        [
            Form(line_of(call), "key_id", _entry(_constant("ARTIFACT_PUT"), _BOUNDARY)),
            Form(line_of(result), "key_id", _entry(_constant("ARTIFACT_PUT"), _RESULT)),
            Form(line_of(ANSWER) | {"kind": ANSWER_KIND}, "key_id", _entry(_shared("kind"), _ANSWER)),
            Form(line_of(act) | {"kind": kind}, "key_id", _entry(_shared("kind"), _ACT)),
        ]
    )


@cache
def payload_reader(native: Native) -> Reader:
    """Makes of each line of a payload file its receipt's id, and for each part its hash or None."""
    parts = (*CALL_PARTS, *RESULT_PARTS)
    shape = {"receiptId": "<id:text>", "format?": PAYLOADS_FORMAT}
    shape |= {f"{part}?": f"<{part}:digest>" for part in parts}
    return native.Reader([Form(shape, None, _tuple(_text("id"), _tuple(*map(_text, parts))))])


def _constant(value: object) -> Recipe:
    return "constant", value, None


def _text(hole: str) -> Recipe:
    return "text", hole, None


def _count(hole: str) -> Recipe:
    return "count", hole, None


def _time(hole: str) -> Recipe:
    return "time", hole, None


def _shared(hole: str, make: Callable[[Any], object] = str) -> Recipe:
    """Made once for each different text. Like any function in a recipe, it raises ValueError to leave the line."""
    return "shared", hole, make


def _tuple(*parts: Recipe) -> Recipe:
    return "tuple", tuple, parts


def _call(function: Callable[..., object], *arguments: Recipe) -> Recipe:
    return "call", function, arguments


def _named(kind: Any, /, **fields: Recipe) -> Recipe:
    return "tuple", kind, kind(**fields)


def _entry(kind: Recipe, fact: Recipe) -> Recipe:
    return _named(
        Entry,
        sequence=_count("sequence"),
        prev_hash=_text("prev_hash"),
        kind=kind,
        ref_id=_text("id"),
        recorded_at=_time("recorded_at"),
        hash=_text("entry_hash"),
        fact=fact,
        defects=_constant(()),
    )


def _is_unfinished(extensions: str | None) -> bool:
    return extensions is not None and ResultExtensions.model_validate(orjson.loads(extensions)).unfinished


def _act(kind: str, ref_id: str, payload: str, digest: str, seal: Seal) -> Fact:
    fact = payload_facts(kind, orjson.loads(payload), digest, lambda *_: seal)
    if subject_of(fact, ref_id) != ref_id:
        raise ValueError("refId is not the id of the payload")
    return fact


_SEAL: Recipe = "seal", None, None
_REQUEST = _tuple(_shared("action"), _shared("target"), _text("payload_hash"))
_ACT = _call(_act, _shared("kind"), _text("id"), _text("payload"), _text("ref_hash"), _SEAL)
_ANSWER = _call(
    Answer,
    _SEAL,
    _named(Head, sequence=_count("head_sequence"), hash=_text("head_hash"), captured_at=_time("captured_at")),
    _text("id"),
    _shared("kind", "APPROVAL".__eq__),
    _text("request_id"),
    _shared("token_id"),
    _REQUEST,
    _time("expires_at"),
    _text("reason"),
)
_BOUNDARY = _named(
    Boundary,
    id=_text("id"),
    hash=_text("ref_hash"),
    seal=_SEAL,
    root_id=_shared("root_id"),
    root_hash=_shared("root_hash"),
    token_id=_shared("token_id"),
    token_hash=_shared("token_hash"),
    agent=_shared("agent"),
    action=_shared("action"),
    target=_shared("target"),
    payload_hash=_text("payload_hash"),
    nonce=_text("nonce"),
    idempotency_key=_text("idempotency_key"),
    allowed=_shared("status", "PRE_EFFECT".__eq__),
    passed=_shared("result", "PASS".__eq__),
    recorded_codes=_shared("errors", lambda text: tuple(orjson.loads(text))),
    verified_at=_time("verified_at"),
    head_sequence=_count("head_sequence"),
    head_hash=_text("head_hash"),
    captured_at=_time("captured_at"),
    max_age_ms=_count("max_age_ms"),
    policy_hash=_shared("policy_hash"),
    issued_at=_time("issued_at"),
    extensions=_shared("extensions", extensions_of),
    unknown_extension=_constant(""),
)
_RESULT = _named(
    Result,
    id=_text("id"),
    hash=_text("ref_hash"),
    seal=_SEAL,
    boundary_id=_text("boundary_id"),
    boundary_hash=_text("boundary_hash"),
    agent=_shared("agent"),
    request=_REQUEST,
    succeeded=_shared("outcome", "SUCCESS".__eq__),
    result_hash=_text("result_hash"),
    started_at=_time("started_at"),
    completed_at=_time("completed_at"),
    unfinished=_shared("extensions", _is_unfinished),
    unknown_extension=_constant(""),
)
