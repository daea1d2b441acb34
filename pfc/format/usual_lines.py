"""A quick way to read the calls, results and approvals that make up nearly all of a ledger, as pfc writes them.

It takes only lines without a defect. `read_line` stays the definition, and gives the same facts for each.

A shape is a line with holes, each written `<name:kind>`. What fits a hole is already canonical JSON, so a
line's canonical forms are the shape's with the same holes filled. Only a call's extensions have to be put in order.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from operator import itemgetter

import orjson

from pfc.format.acts import Answer, Head
from pfc.format.canonical import JsonObject, canonical, encode_plain, is_plain, sha256_hex, without
from pfc.format.entries import Entry
from pfc.format.keys import Seal
from pfc.format.receipts import Boundary, BoundaryExtensions, Result
from pfc.format.times import parse_time

Holes = dict[str, str]
_Matcher = Callable[[str], re.Match[str] | None]

_HOLE = re.compile(r'"<(\w+):([\w|]+)>"')
# A hole's kind is one of these, or else the words that it may hold, with `|` between them.
_TEXTS = {"text": r"[ !#-\[\]-~]*+", "hash": "[0-9a-f]{64}", "signature": "[0-9a-f]{128}"}
_OTHERS = {
    "count": "0|[1-9][0-9]{0,14}",
    "codes": r'\[(?:"[A-Z_]++"(?:,"[A-Z_]++")*+)?\]',
    "object": r"\{.{0,2000}?\}",
}
_SIGNATURE_LENGTH = len('""') + 128


class LineShape:
    def __init__(self, line: JsonObject) -> None:
        self._match = _matcher(line)
        hashed = canonical(without(line, "entryHash")).decode()
        self._hashed = _HOLE.sub(lambda hole: _quoted_for(hole[2], "%s"), hashed)
        self._in_hashed_order = itemgetter(*(name for name, _ in _HOLE.findall(hashed)))

    def read(self, text: str) -> tuple[Holes, bytes] | None:
        """What is in the holes, and what the payload's signature covers, if the line fits and its hashes hold.

        Raises ValueError for extensions that are not as pfc writes them.
        """
        if (match := self._match(text)) is None:
            return None
        holes = _holes_in(match)
        entry = (self._hashed % self._in_hashed_order(holes)).encode()
        # Only the extensions can hold a quote, and they lie between the payload's start and its signature.
        payload = entry[entry.index(b',"payload":') + len(b',"payload":') : entry.rindex(b',"prevHash":')]
        if sha256_hex(payload) != holes["ref_hash"] or sha256_hex(entry) != holes["entry_hash"]:
            return None
        before, _, rest = payload.rpartition(b',"signature":')
        return holes, before + rest[_SIGNATURE_LENGTH:]


def _holes_in(match: re.Match[str]) -> Holes:
    holes = match.groupdict()
    if "extensions" in holes:
        holes["extensions"] = _in_order(holes["extensions"])
    return holes


@lru_cache(maxsize=64)
def _in_order(text: str) -> str:
    value = orjson.loads(text)
    # Text that survives a round trip cannot have lost a duplicate key.
    if not is_plain(value) or orjson.dumps(value).decode() != text:
        raise ValueError("the careful reader must decide")
    return encode_plain(value).decode()


def _matcher(shape: JsonObject) -> _Matcher:
    """A name that comes twice must hold the same text both times."""
    first, *rest = _HOLE.split(orjson.dumps(shape).decode())
    pattern, seen = re.escape(first), set()
    for name, kind, literal in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        group = f"(?P={name})" if name in seen else f"(?P<{name}>{(_TEXTS | _OTHERS).get(kind, kind)})"
        pattern += _quoted_for(kind, group) + re.escape(literal)
        seen.add(name)
    return re.compile(pattern).fullmatch


def _quoted_for(kind: str, text: str) -> str:
    return text if kind in _OTHERS else f'"{text}"'


CALL: JsonObject = {
    "artifactType": "BoundaryReceipt",
    "receiptId": "<id:text>",
    "root": {"receiptId": "<root_id:text>", "receiptHash": "<root_hash:hash>"},
    "delegation": {"tokenId": "<token_id:text>", "tokenHash": "<token_hash:hash>"},
    "executingAgent": "<agent:text>",
    "executingAgentKeyId": "<key_id:text>",
    "requestedAction": "<action:text>",
    "requestedTarget": "<target:text>",
    "payloadHash": "<payload_hash:hash>",
    "nonce": "<nonce:text>",
    "status": "<status:PRE_EFFECT|BLOCKED>",
    "verification": {
        "result": "<result:PASS|FAIL>",
        "verifiedAt": "<verified_at:text>",
        "ledgerHead": {
            "sequenceNumber": "<head_sequence:count>",
            "headHash": "<head_hash:hash>",
            "capturedAt": "<captured_at:text>",
        },
        "freshnessBound": {"maxAgeMs": "<max_age_ms:count>", "riskClass": "<risk:HIGH|MEDIUM|LOW>"},
        "policyHash": "<policy_hash:hash>",
        "errors": "<errors:codes>",
    },
    "issuedAt": "<issued_at:text>",
}
_IDEMPOTENT = {"idempotencyKey": "<idempotency_key:text>"}
_EXTENDED = {"extensions": "<extensions:object>"}
RESULT: JsonObject = {
    "artifactType": "ExecutionResultReceipt",
    "receiptId": "<id:text>",
    "boundaryReceiptId": "<boundary_id:text>",
    "boundaryReceiptHash": "<boundary_hash:hash>",
    "executingAgent": "<agent:text>",
    "executingAgentKeyId": "<key_id:text>",
    "observedRequest": {
        "action": "<action:text>",
        "target": "<target:text>",
        "payloadHash": "<payload_hash:hash>",
    },
    "outcome": "<outcome:SUCCESS|FAILURE>",
    "resultHash": "<result_hash:hash>",
    "startedAt": "<started_at:text>",
    "completedAt": "<completed_at:text>",
}
ANSWER_KIND = "<kind:APPROVAL|DENIAL>"
ANSWER: JsonObject = {
    "kind": ANSWER_KIND,
    "answerId": "<id:text>",
    "requestId": "<request_id:text>",
    "tokenId": "<token_id:text>",
    "action": "<action:text>",
    "target": "<target:text>",
    "payloadHash": "<payload_hash:hash>",
    "expiresAt": "<expires_at:text>",
    "reason": "<reason:text>",
    "ledgerHead": CALL["verification"]["ledgerHead"],
    "signerKeyId": "<key_id:text>",
}

# Text that many calls have in common is one object, and so crosses from a worker once in each shard.
_shared = lru_cache(maxsize=64)(str)


def read_usual(line: bytes, keys: Mapping[str, bytes]) -> Entry | None:
    """None for any other line. A signature by one of `keys` is checked at once."""
    if not line.isascii():
        return None
    text = line.decode()
    is_result = '"observedRequest"' in text
    shape, facts = _reader(
        "result" if is_result else "call" if '"requestedAction"' in text else "answer",
        not is_result and '"idempotencyKey"' in text,
    )
    try:
        if (read := shape.read(text)) is None:
            return None
        holes, message = read
        seal = Seal(holes["key_id"], message, bytes.fromhex(holes["signature"]))
        recorded_at, fact = parse_time(holes["recorded_at"]), facts(holes, seal.checked_ahead(keys))
    except ValueError:
        return None
    return Entry(
        int(holes["sequence"]),
        holes["prev_hash"],
        holes.get("kind", "ARTIFACT_PUT"),
        fact.id,
        recorded_at,
        holes["entry_hash"],
        fact,
    )


@cache
def _reader(
    what: str, has_key: bool
) -> tuple[LineShape, Callable[[Holes, Seal], Boundary | Result | Answer]]:
    if what == "call":
        return LineShape(line_of(_call_shape(has_key))), _boundary
    if what == "result":
        return LineShape(line_of(RESULT)), _result
    return LineShape(line_of(ANSWER) | {"kind": ANSWER_KIND}), _answer


def read_usual_body(body: JsonObject, digest: str, public_key: bytes) -> Boundary | Result | None:
    """A call or result that is yet to be signed, as it will be read once that key has. None for any other."""
    if (kind := body.get("artifactType")) not in (CALL["artifactType"], RESULT["artifactType"]):
        return None
    match, facts = _body_reader(kind == RESULT["artifactType"], "idempotencyKey" in body)
    try:
        if (found := match(orjson.dumps(body).decode())) is None:
            return None
        holes = _holes_in(found) | {"ref_hash": digest}
        return facts(holes, Seal(holes["key_id"], holds_under=public_key))
    except (ValueError, orjson.JSONEncodeError):
        return None


@cache
def _body_reader(
    is_result: bool, has_key: bool
) -> tuple[_Matcher, Callable[[Holes, Seal], Boundary | Result]]:
    return (_matcher(RESULT), _result) if is_result else (_matcher(_call_shape(has_key)), _boundary)


def _call_shape(has_key: bool) -> JsonObject:
    return CALL | (_IDEMPOTENT if has_key else {}) | _EXTENDED


def line_of(payload: JsonObject) -> JsonObject:
    """The shape of the entry whose payload has this shape, and a signature."""
    return {
        "sequenceNumber": "<sequence:count>",
        "prevHash": "<prev_hash:hash>",
        "kind": "ARTIFACT_PUT",
        "refId": "<id:text>",
        "refHash": "<ref_hash:hash>",
        "recordedAt": "<recorded_at:text>",
        "payload": payload | {"signature": "<signature:signature>"},
        "entryHash": "<entry_hash:hash>",
    }


def _boundary(holes: Holes, seal: Seal) -> Boundary:
    return Boundary(
        id=holes["id"],
        hash=holes["ref_hash"],
        seal=seal,
        root_id=_shared(holes["root_id"]),
        root_hash=_shared(holes["root_hash"]),
        token_id=_shared(holes["token_id"]),
        token_hash=_shared(holes["token_hash"]),
        agent=_shared(holes["agent"]),
        action=_shared(holes["action"]),
        target=_shared(holes["target"]),
        payload_hash=holes["payload_hash"],
        nonce=holes["nonce"],
        idempotency_key=holes.get("idempotency_key"),
        allowed=holes["status"] == "PRE_EFFECT",
        passed=holes["result"] == "PASS",
        recorded_codes=tuple(orjson.loads(holes["errors"])),
        verified_at=parse_time(holes["verified_at"]),
        head_sequence=int(holes["head_sequence"]),
        head_hash=holes["head_hash"],
        captured_at=parse_time(holes["captured_at"]),
        max_age_ms=int(holes["max_age_ms"]),
        policy_hash=_shared(holes["policy_hash"]),
        issued_at=parse_time(holes["issued_at"]),
        extensions=extensions_of(holes["extensions"]),
        unknown_extension="",
    )


@lru_cache(maxsize=64)
def extensions_of(text: str | None) -> BoundaryExtensions:
    """From canonical JSON whose numbers are all safe integers, if the call has any extensions."""
    return BoundaryExtensions.model_validate(orjson.loads(text or "{}"))


def _answer(holes: Holes, seal: Seal) -> Answer:
    return Answer(
        seal,
        Head(int(holes["head_sequence"]), holes["head_hash"], parse_time(holes["captured_at"])),
        id=holes["id"],
        approves=holes["kind"] == "APPROVAL",
        request_id=holes["request_id"],
        token_id=_shared(holes["token_id"]),
        request=(_shared(holes["action"]), _shared(holes["target"]), holes["payload_hash"]),
        expires_at=parse_time(holes["expires_at"]),
        reason=holes["reason"],
    )


def _result(holes: Holes, seal: Seal) -> Result:
    return Result(
        id=holes["id"],
        hash=holes["ref_hash"],
        seal=seal,
        boundary_id=holes["boundary_id"],
        boundary_hash=holes["boundary_hash"],
        agent=_shared(holes["agent"]),
        request=(_shared(holes["action"]), _shared(holes["target"]), holes["payload_hash"]),
        succeeded=holes["outcome"] == "SUCCESS",
        result_hash=holes["result_hash"],
        started_at=parse_time(holes["started_at"]),
        completed_at=parse_time(holes["completed_at"]),
        unfinished=False,
        unknown_extension="",
    )
