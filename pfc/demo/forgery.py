"""What someone who can write a ledger's file, or who holds the gateway's key, can do to a copy of it.

Nothing here checks a rule: that is left to the audit.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from uuid import uuid4

import orjson

from pfc.format import documents
from pfc.format.acts import Settings
from pfc.format.canonical import JsonObject, canonical, hash_of, without
from pfc.format.entries import Tip, artifact_id, read_artifact
from pfc.format.grants import Token
from pfc.format.jsontext import parse
from pfc.format.keys import signed
from pfc.format.receipts import Boundary
from pfc.format.scope import action_of, parse_tool, target_of
from pfc.format.times import parse_time
from pfc.home import GATEWAY
from pfc.signing.keys import SigningKey

# Always the same, so that the README can show the verdict on it.
_FORGED_ID = "bnd_00000000-0000-4000-8000-000000000001"


def rechained(entries: Iterable[JsonObject]) -> list[JsonObject]:
    """Renumber and re-hash, as anyone who can write the file could. Signatures are left as they are."""
    chain: list[JsonObject] = []
    for entry in entries:
        linked = {
            **entry,
            "sequenceNumber": len(chain),
            "prevHash": chain[-1]["entryHash"] if chain else Tip().hash,
        }
        if "payload" in entry:
            linked["refHash"] = hash_of(entry["payload"])
        chain.append({**linked, "entryHash": hash_of(without(linked, "entryHash"))})
    return chain


def jsonl(lines: Iterable[JsonObject]) -> bytes:
    return b"".join(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE) for line in lines)


def read_jsonl(path: Path) -> list[JsonObject]:
    return [parse(line) for line in path.read_bytes().split(b"\n") if line]


def tip_of(entries: Sequence[JsonObject]) -> Tip:
    if not entries:
        return Tip()
    last = entries[-1]
    return Tip(len(entries), last["sequenceNumber"], last["entryHash"], parse_time(last["recordedAt"]))


def with_unchecked_call(entries: Sequence[JsonObject], key: SigningKey, tool: str) -> list[JsonObject]:
    """Add a PASS for that tool, and its result, under the token that is the last entry."""
    forged, tip = list(entries), tip_of(entries)
    now = tip.recorded_at

    def put(body: JsonObject) -> JsonObject:
        artifact = signed(body, key)
        named = artifact_id(artifact), hash_of(artifact)
        forged.append(documents.entry(tip_of(forged), "ARTIFACT_PUT", *named, artifact, now))
        return artifact

    token = read_artifact(entries[-1]["payload"], canonical, {})
    assert isinstance(token, Token)
    connector, name, operation = parse_tool(tool)
    allowed = documents.boundary(
        receipt_id=_FORGED_ID,
        token=token,
        settings=Settings(entries[0]["payload"]["origin"]),
        agent=GATEWAY,
        key_id=key.key_id,
        request=(action_of(name, operation), target_of(connector, name), hash_of({})),
        nonce=uuid4().hex,
        idempotency_key=None,
        ledger_head=documents.head(tip, now),
        now=now,
        extensions={},
    )
    call = read_artifact(put(allowed), canonical, {})
    assert isinstance(call, Boundary)
    done = documents.result(
        receipt_id=f"exr_{uuid4()}",
        call=call,
        succeeded=True,
        result_hash=hash_of({}),
        started_at=now,
        completed_at=now,
        unfinished=False,
    )
    put(done)
    return forged
