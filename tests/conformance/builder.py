"""Writes any ledger, with fixed keys and a fixed clock. It checks nothing, so it can play a lying key holder."""

import copy
import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pfc.demo.forgery import jsonl, tip_of
from pfc.format import documents
from pfc.format.acts import DEFAULT_SKEW_MS, Settings
from pfc.format.canonical import JsonObject, canonical, hash_of
from pfc.format.entries import Artifact, Tip, artifact_id, read_artifact
from pfc.format.envelopes import PAYLOADS_FORMAT, wrap
from pfc.format.grants import Token
from pfc.format.keys import GOVERNANCE, signed
from pfc.format.receipts import Boundary
from pfc.format.scope import Scope, action_of, parse_tool, target_of
from pfc.format.times import MILLISECOND, SECOND, format_time, parse_time
from pfc.format.trust import TRUST_FORMAT
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from pfc.signing.keys import SigningKey
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.merkle import leaf_hash, node_hash, tree_root
from pfc.tlog.note import KeyType, VerifierKey, cosign

START = parse_time("2026-01-01T00:00:00.000Z")
HOUR = 3600 * SECOND
SKEW_MS = DEFAULT_SKEW_MS
READ, WRITE = "files:read", "files:write"
_WITNESS = "example.org/witness"

# Changes by dotted path, such as {"verification.result": "FAIL"}.
Edits = Mapping[str, Any] | None
ABSENT = object()


def fixed_key(name: str) -> SigningKey:
    """A key that anyone can compute. Never use one for real."""
    return SigningKey(hashlib.sha256(f"pfc public test key: {name}".encode()).digest())


def edited(document: JsonObject, edits: Edits) -> JsonObject:
    if not edits:
        return document
    document = copy.deepcopy(document)
    for path, value in edits.items():
        *outer, last = path.split(".")
        place = document
        for name in outer:
            place = place.setdefault(name, {})
        if value is ABSENT:
            del place[last]
        else:
            place[last] = value
    return document


class Story:
    """Each method appends an entry and returns its payload. `edits` apply before signing, `tamper` after."""

    def __init__(self, origin: str = "example.com/story") -> None:
        self.now = START
        self.settings = Settings(origin)
        self.entries: list[JsonObject] = []
        self.payloads: list[JsonObject] = []
        # Further files that go with the ledger, by name.
        self.attachments: dict[str, bytes] = {}
        # The payloads of the entries that a bundle of this story does not hold.
        self.left_out: list[JsonObject] = []
        self.keys = {GOVERNANCE: fixed_key(GOVERNANCE)}
        self._facts: dict[str, Artifact] = {}
        self._serial = 0
        genesis = documents.genesis(
            self.settings, self._key_record(self.keys[GOVERNANCE], GOVERNANCE, 0, 24 * HOUR)
        )
        self.append("GENESIS", "genesis", signed(genesis, self.keys[GOVERNANCE]))
        for owner in (ORCHESTRATOR, GATEWAY, APPROVER):
            self.register(owner)

    @classmethod
    def going_on_from(cls, entries: Sequence[JsonObject], keys: Mapping[str, SigningKey]) -> Self:
        """Continue a real ledger with the keys that a dishonest party has."""
        story = cls(entries[0]["payload"]["origin"])
        story.entries, story.keys = list(entries), dict(keys)
        story.now = story.tip.recorded_at
        return story

    @property
    def tip(self) -> Tip:
        return tip_of(self.entries)

    @property
    def trust(self) -> JsonObject:
        genesis = self.entries[0]["payload"]
        return {
            "format": TRUST_FORMAT,
            "origin": genesis["origin"],
            "governanceKey": genesis["governanceKey"],
        }

    def wait(self, milliseconds: int) -> None:
        self.now += milliseconds * MILLISECOND

    def time(self, milliseconds: int = 0) -> str:
        """The time that many milliseconds from now, as it is written."""
        return format_time(self.now + milliseconds * MILLISECOND)

    def append(self, kind: str, ref_id: str, payload: JsonObject) -> JsonObject:
        self.entries.append(documents.entry(self.tip, kind, ref_id, hash_of(payload), payload, self.now))
        return payload

    def act(
        self, kind: str, ref_id: str, fields: JsonObject, by: str = GOVERNANCE, edits: Edits = None
    ) -> JsonObject:
        body = documents.act(kind, fields, self.keys[by], self.tip, self.now)
        return self.append(kind, ref_id, signed(edited(body, edits), self.keys[by]))

    def register(
        self, owner: str, *, name: str = "", starts_in: int = 0, lasts: int = 24 * HOUR, by: str = GOVERNANCE
    ) -> SigningKey:
        """Register a key, known to this story as `name` or else by its owner."""
        key = self.keys[name or owner] = fixed_key(name or owner)
        self.act("KEY_REGISTERED", key.key_id, {"key": self._key_record(key, owner, starts_in, lasts)}, by)
        return key

    def revoke_key(self, name: str, by: str = GOVERNANCE, edits: Edits = None) -> JsonObject:
        key_id = self.keys[name].key_id
        return self.act(
            "KEY_REVOKED", key_id, documents.key_revocation(key_id, "withdrawn", self.now), by, edits
        )

    def revoke(self, grant: JsonObject, by: str = GOVERNANCE, edits: Edits = None) -> JsonObject:
        grant_id = artifact_id(grant)
        return self.act(
            "REVOCATION", grant_id, documents.revocation(grant_id, "withdrawn", by, self.now), by, edits
        )

    def root(
        self,
        tools: Sequence[str] = (READ, WRITE),
        *,
        max_uses: int | None = None,
        lasts: int = HOUR,
        extensions: JsonObject | None = None,
        key: str = GOVERNANCE,
        edits: Edits = None,
        tamper: Edits = None,
    ) -> JsonObject:
        scope = Scope.of(tools)
        body = documents.root(
            receipt_id=self._id("har"),
            key_id=self.keys[key].key_id,
            granted_by="human:owner",
            agent=ORCHESTRATOR,
            actions=scope.actions,
            targets=scope.targets,
            max_uses=max_uses,
            issued_at=self.now,
            expires_at=self.now + lasts,
            extensions=extensions or {},
        )
        return self._put(body, key, edits, tamper)

    def token(
        self,
        parent: JsonObject | None = None,
        tools: Sequence[str] = (READ,),
        *,
        issuer: str = ORCHESTRATOR,
        to: str = GATEWAY,
        lasts: int = HOUR // 2,
        extensions: JsonObject | None = None,
        key: str = "",
        edits: Edits = None,
        tamper: Edits = None,
    ) -> JsonObject:
        """`parent` is a root or a token. Without one, a new root is made."""
        parent = parent or self.root()
        scope, link = Scope.of(tools), {}
        root_id, root_hash = artifact_id(parent), hash_of(parent)
        if "tokenId" in parent:
            link = {"parent": {"tokenId": root_id, "tokenHash": root_hash}}
            root_id, root_hash = parent["issuer"]["parentReceiptId"], parent["issuer"]["parentReceiptHash"]
        body = documents.token(
            token_id=self._id("dtk"),
            issuer=issuer,
            key_id=self.keys[key or issuer].key_id,
            root_id=root_id,
            root_hash=root_hash,
            delegatee=to,
            delegatee_key_id=self.keys[to].key_id,
            actions=scope.actions,
            targets=scope.targets,
            max_age_ms=10_000,
            risk_class="MEDIUM",
            issued_at=self.now,
            expires_at=self.now + lasts,
            extensions={**link, **(extensions or {})},
        )
        return self._put(body, key or issuer, edits, tamper)

    def call(
        self,
        token: JsonObject | None = None,
        tool: str = READ,
        arguments: Any = None,
        *,
        refused: Sequence[str] = (),
        agent: str = GATEWAY,
        idempotency_key: str | None = None,
        extensions: JsonObject | None = None,
        key: str = "",
        edits: Edits = None,
        tamper: Edits = None,
    ) -> JsonObject:
        """A boundary that says PASS whatever the rules say, unless it is `refused` with some codes."""
        facts = self.facts_of(token or self.token())
        assert isinstance(facts, Token)
        receipt_id, nonce = self.next_call()
        self._serial += 1
        request, envelope = self.request(tool, arguments)
        body = documents.boundary(
            receipt_id=receipt_id,
            token=facts,
            settings=self.settings,
            agent=agent,
            key_id=self.keys[key or agent].key_id,
            request=request,
            nonce=nonce,
            idempotency_key=idempotency_key,
            ledger_head=documents.head(self.tip, self.now),
            now=self.now,
            extensions=extensions or {},
        )
        self.payloads.append({"receiptId": receipt_id, "payload": envelope, "format": PAYLOADS_FORMAT})
        return self._put(documents.refusal(body, refused) if refused else body, key or agent, edits, tamper)

    def next_call(self) -> tuple[str, str]:
        """The receipt id and the nonce of a call that comes next."""
        return _numbered("bnd", self._serial + 1), f"nonce-{self._serial + 1}"

    @staticmethod
    def request(tool: str = READ, arguments: Any = None) -> tuple[tuple[str, str, str], JsonObject]:
        """The action, target and payload hash of a call, and its payload."""
        connector, name, operation = parse_tool(tool)
        payload = wrap("payload", "0" * 32, {} if arguments is None else arguments)
        return (action_of(name, operation), target_of(connector, name), str(payload.hash)), payload.value

    def result(
        self,
        call: JsonObject | None = None,
        *,
        succeeded: bool = True,
        unfinished: bool = False,
        key: str = GATEWAY,
        edits: Edits = None,
        tamper: Edits = None,
    ) -> JsonObject:
        boundary = self.facts_of(call or self.call())
        assert isinstance(boundary, Boundary)
        outcome = wrap("result", "0" * 32, {"done": succeeded})
        body = documents.result(
            receipt_id=self._id("exr"),
            call=boundary,
            succeeded=succeeded,
            result_hash=str(outcome.hash),
            started_at=boundary.issued_at,
            completed_at=self.now,
            unfinished=unfinished,
        )
        self.payloads.append({"receiptId": boundary.id, "result": outcome.value, "format": PAYLOADS_FORMAT})
        return self._put({**body, "executingAgentKeyId": self.keys[key].key_id}, key, edits, tamper)

    def next_leg(self, first: JsonObject, *, first_stopped_to_ask: bool = True) -> JsonObject:
        """The result of a call, and its next leg."""
        self.result(first, unfinished=first_stopped_to_ask)
        added = wrap("input", "0" * 32, {"confirmed": True})
        leg = first.get("extensions", {}).get("continues", {"leg": 1})["leg"] + 1
        call = self._again(
            first, {"continues": {"receiptId": first["receiptId"], "leg": leg, "inputHash": added.hash}}
        )
        self.payloads.append(
            {"receiptId": call["receiptId"], "input": added.value, "format": PAYLOADS_FORMAT}
        )
        return call

    def retry(self, first: JsonObject) -> JsonObject:
        """A safe retry of a call that has an idempotency key."""
        return self._again(first, {"retryOf": first["receiptId"]})

    def _again(self, first: JsonObject, link: JsonObject) -> JsonObject:
        token = next(each for each in self.entries if each["refId"] == first["delegation"]["tokenId"])[
            "payload"
        ]
        payload = next(
            line for line in self.payloads if line["receiptId"] == first["receiptId"] and "payload" in line
        )
        tool, arguments = first["requestedTarget"], payload["payload"]["arguments"]
        return self.call(token, tool, arguments, idempotency_key=first.get("idempotencyKey"), extensions=link)

    def leave_out(self, payload: JsonObject) -> JsonObject:
        self.left_out.append(payload)
        return payload

    def subtree(self, level: int, index: int) -> bytes:
        if level == 0:
            return leaf_hash(bytes.fromhex(self.entries[index]["entryHash"]))
        return node_hash(self.subtree(level - 1, 2 * index), self.subtree(level - 1, 2 * index + 1))

    def checkpoint(self, by: str = GATEWAY) -> Checkpoint:
        size = len(self.entries)
        return Checkpoint.sign(self.trust["origin"], size, tree_root(size, self.subtree), self.keys[by])

    def trust_witness(self) -> None:
        """Make trust.json list one witness, and demand its cosignature."""
        listed = [{"key": str(VerifierKey(_WITNESS, KeyType.WITNESS, fixed_key("witness").public_key))}]
        self.attachments["trust.json"] = jsonl([self.trust | {"witnesses": listed, "quorum": 1}])

    def cosigned(self, seconds_later: int = 0, text: str = "") -> Checkpoint:
        """A checkpoint with the cosignature of a trusted witness, who signs `text` instead if there is one."""
        self.trust_witness()
        checkpoint, time = self.checkpoint(), self.now // SECOND + seconds_later
        line = cosign(text or checkpoint.note.text, _WITNESS, fixed_key("witness"), time)
        return checkpoint.with_signatures([line])

    def files(self) -> dict[str, bytes]:
        return {
            "ledger.jsonl": jsonl(self.entries),
            "trust.json": jsonl([self.trust]),
            "payloads.jsonl": jsonl(self.payloads),
            **self.attachments,
        }

    def write(self, folder: Path) -> Path:
        """Write the story's files, and return the ledger's path."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in self.files().items():
            (folder / name).write_bytes(data)
        return folder / "ledger.jsonl"

    def _id(self, prefix: str) -> str:
        self._serial += 1
        return _numbered(prefix, self._serial)

    def _key_record(self, key: SigningKey, owner: str, starts_in: int, lasts: int) -> JsonObject:
        start = self.now + starts_in
        return documents.key_record(key.key_id, owner, key.public_key, start, start + lasts)

    def _put(self, body: JsonObject, key: str, edits: Edits, tamper: Edits) -> JsonObject:
        artifact = edited(signed(edited(body, edits), self.keys[key]), tamper)
        if (edits or tamper) and "tokenId" in body and not isinstance(_read(artifact), Token):
            # A liar can build on a token that no honest reader accepts.
            sound = _read(signed(body, self.keys[key]))
            assert isinstance(sound, Token)
            self._facts[sound.id] = dataclasses.replace(sound, hash=hash_of(artifact))
        return self.append("ARTIFACT_PUT", artifact_id(artifact), artifact)

    def facts_of(self, artifact: JsonObject) -> Artifact:
        return self._facts.get(artifact_id(artifact)) or _read(artifact)


class ReferenceStory(Story):
    """Keeps artifacts and keys beside a ledger that holds only hashes."""

    def __init__(self):
        self.artifacts, self.key_records = [], []
        super().__init__()

    def append(self, kind, ref_id, payload):
        if kind == "ARTIFACT_PUT":
            self.artifacts.append(payload)
        else:
            self.key_records.append(payload.get("key") or payload["governanceKey"])
        if kind != "KEY_REGISTERED":
            pointer = {"artifactType": payload["artifactType"]} if kind == "ARTIFACT_PUT" else None
            self.entries.append(documents.entry(self.tip, kind, ref_id, hash_of(payload), pointer, self.now))
        return payload

    def files(self):
        return {
            "ledger.jsonl": jsonl(self.entries),
            "artifacts.jsonl": jsonl(self.artifacts),
            "keys.json": jsonl([self.key_records]),
        }

    def save(self, folder):
        """Writes the files, and returns the arguments that verify them."""
        return [self.write(folder), "--artifacts", folder / "artifacts.jsonl", "--keys", folder / "keys.json"]


def _numbered(prefix: str, serial: int) -> str:
    return f"{prefix}_00000000-0000-4000-8000-{serial:012}"


def _read(artifact: JsonObject) -> Artifact:
    return read_artifact(artifact, canonical, {})
