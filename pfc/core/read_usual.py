"""A quick way to read the calls and results that make up nearly all of a ledger, as pfc writes them.

It takes only lines without a defect. `read_line` stays the definition, and gives the same facts for each.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache

import orjson

from pfc.core.canonical import JsonObject
from pfc.core.facts import Boundary, Entry, Result
from pfc.core.line_shapes import Holes, LineShape
from pfc.core.models.extensions import BoundaryExtensions
from pfc.core.signing import Seal
from pfc.core.times import parse_time

_CALL: JsonObject = {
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
_CALLER = {"extensions": {"caller": "<caller:none|local|bearer>"}}
_RESULT: JsonObject = {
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

# Text that many calls have in common is one object, and so crosses from a worker once in each shard.
_shared = lru_cache(maxsize=64)(str)


def read_usual(line: bytes, keys: Mapping[str, bytes]) -> Entry | None:
    """None for any other line. A signature by one of `keys` is checked at once."""
    if not line.isascii():
        return None
    text = line.decode()
    shape, facts = _reader('"observedRequest"' in text, '"idempotencyKey"' in text)
    if (read := shape.read(text)) is None:
        return None
    holes, message = read
    seal = Seal(holes["key_id"], message, bytes.fromhex(holes["signature"]))
    try:
        recorded_at, fact = parse_time(holes["recorded_at"]), facts(holes, seal.checked_ahead(keys))
    except ValueError:
        return None
    return Entry(
        int(holes["sequence"]),
        holes["prev_hash"],
        "ARTIFACT_PUT",
        fact.id,
        recorded_at,
        holes["entry_hash"],
        fact,
    )


@cache
def _reader(is_result: bool, has_key: bool) -> tuple[LineShape, Callable[[Holes, Seal], Boundary | Result]]:
    payload = _RESULT if is_result else _CALL | (_IDEMPOTENT if has_key else {}) | _CALLER
    line = {
        "sequenceNumber": "<sequence:count>",
        "prevHash": "<prev_hash:hash>",
        "kind": "ARTIFACT_PUT",
        "refId": "<id:text>",
        "refHash": "<ref_hash:hash>",
        "recordedAt": "<recorded_at:text>",
        "payload": payload | {"signature": "<signature:signature>"},
        "entryHash": "<entry_hash:hash>",
    }
    return LineShape(line), _result if is_result else _boundary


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
        extensions=_called_by(holes["caller"]),
        unknown_extension="",
    )


@cache
def _called_by(caller: str) -> BoundaryExtensions:
    return BoundaryExtensions.model_validate({"caller": caller})


def _result(holes: Holes, seal: Seal) -> Result:
    parse_time(holes["started_at"])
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
        completed_at=parse_time(holes["completed_at"]),
        unfinished=False,
        unknown_extension="",
    )
