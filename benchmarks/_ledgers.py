"""Long honest ledgers for benchmarks, cached outside the tree.

    folder = cached(100_000)        ledger.jsonl, payloads.jsonl and trust.json; never write there
    home = copy_as_home(folder, p)  a copy with its private keys, to grant and call in

They have the mix of a working deployment: eight calls in flight, a new grant every thousand calls and
the last one revoked, one call in twenty refused, and one in ten with an idempotency key. There are three kinds:

    plain    The grants have no terms.
    terms    Root and token confine a path, and have a budget of calls in a period and one on a sum. Each call needs
             an approval, so it is four entries: a refusal, the approval, the call and its result.
    gateway  A real gateway writes it. The grants take turns: for a local caller, for a bearer with pinned tools,
             for someone who signs in, and for an agent's hooks with a confined path.
"""

import hashlib
import random
import shutil
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import orjson
from filelock import FileLock
from platformdirs import user_cache_path

import pfc
from pfc.demo.forgery import jsonl
from pfc.format import documents
from pfc.format.canonical import JsonObject, canonical, encode_plain, sha256_hex
from pfc.format.entries import Tip, read_artifact
from pfc.format.envelopes import PAYLOADS_FORMAT
from pfc.format.grants import Token
from pfc.format.keys import GOVERNANCE, Seal, signed
from pfc.format.subjects import OAuthSubject
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR, Home
from pfc.ledger.payloads import PayloadFile
from pfc.signing.keys import SigningKey
from tests.conformance.builder import HOUR, READ, WRITE, Story, fixed_key

CALLS_PER_GRANT = 1000
KINDS = ("plain", "terms", "gateway")
_IN_FLIGHT = 8
_CONFINED = ["path under /srv"]
_TERMS = pfc.parse_terms(
    args=_CONFINED, budgets=["calls <= 5000 per 1h", "sum amount <= 100000"], approve_when=["always"]
).model_dump(mode="json", by_alias=True, exclude_defaults=True)


class _LongStory(Story):
    """A story that can go on after its entries have been written out and dropped."""

    def __init__(self, kind: str = "plain") -> None:
        self._terms = _TERMS if kind == "terms" else {}
        self._tip = Tip()
        self._random = random.Random(0)
        super().__init__("example.com/benchmark")
        self._token: JsonObject | None = None
        self._open: list[SimpleNamespace] = []

    @property
    def tip(self) -> Tip:
        return self._tip

    def append(self, kind: str, ref_id: str, payload: JsonObject) -> JsonObject:
        digest = sha256_hex(encode_plain(payload))
        entry = documents.entry(self._tip, kind, ref_id, digest, payload, self.now, encode_plain)
        self.entries.append(entry)
        self._tip = Tip(self._tip.size + 1, self._tip.size, entry["entryHash"], self.now)
        return payload

    def calls(self, count: int) -> None:
        """That many calls under a new grant, each with its result."""
        if self._token is not None:
            self.revoke(self._token)
        self._token = self.token(self.root(extensions=self._terms), (READ,), extensions=self._terms)
        token = read_artifact(self._token, canonical, {})
        assert isinstance(token, Token)
        requests = {tool: self.request(tool)[0][:2] for tool in (READ, WRITE)}
        for number in range(count):
            refused = number % 20 == 19
            self._call(token, requests[WRITE if refused else READ], refused=refused, keyed=number % 10 == 0)
            if len(self._open) >= _IN_FLIGHT:
                self._result(self._open.pop(self._random.randrange(_IN_FLIGHT)))
        while self._open:
            self._result(self._open.pop())

    def _call(self, token: Token, names: tuple[str, str], *, refused: bool, keyed: bool) -> None:
        self.wait(3)
        arguments: JsonObject = {"path": f"/srv/{self._hex()}.md"}
        stated: JsonObject = {"caller": "local"}
        if self._terms:
            arguments["amount"] = self._random.randrange(1, 100)
            stated["spent"] = [{"field": ["amount"], "amount": str(arguments["amount"])}]
        ids = [self._id("bnd") for _ in range(2 if self._terms and not refused else 1)]
        request = (*names, self._disclose(ids, "payload", "arguments", arguments))
        key = self._hex() if keyed else None
        if refused:
            self._decide(
                ids[0], token, request, key, stated, ["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"]
            )
            return
        if self._terms:
            asked = self._decide(ids[0], token, request, key, stated, ["APPROVAL_REQUIRED"])
            stated = stated | {"approvals": [self._approve(asked)]}
        self._open.append(self._decide(ids[-1], token, request, key, stated, []))

    def _decide(
        self,
        receipt_id: str,
        token: Token,
        request: tuple[str, str, str],
        idempotency_key: str | None,
        extensions: JsonObject,
        codes: list[str],
    ) -> SimpleNamespace:
        """Gives what a result or an approval needs of the boundary. Reading it back would double the time."""
        key = self.keys[GATEWAY]
        body = documents.boundary(
            receipt_id=receipt_id,
            token=token,
            settings=self.settings,
            agent=GATEWAY,
            key_id=key.key_id,
            request=request,
            nonce=self._hex(),
            idempotency_key=idempotency_key,
            ledger_head=documents.head(self._tip, self.now),
            now=self.now,
            extensions=extensions,
        )
        body = documents.refusal(body, codes) if codes else body
        self.append("ARTIFACT_PUT", receipt_id, signed(body, key, encode_plain))
        call = SimpleNamespace(id=receipt_id, hash=self.entries[-1]["refHash"], agent=GATEWAY)
        call.seal, call.issued_at, call.token_id = Seal(key.key_id), self.now, token.id
        call.action, call.target, call.payload_hash = request
        return call

    def _approve(self, asked: SimpleNamespace) -> str:
        answer_id, key = self._id("apr"), self.keys[APPROVER]
        fields = documents.answer(answer_id, asked, self.now + HOUR // 6, "")
        body = documents.act("APPROVAL", fields, key, self._tip, self.now)
        self.append("APPROVAL", answer_id, signed(body, key, encode_plain))
        return answer_id

    def _result(self, call: SimpleNamespace) -> None:
        self.wait(2)
        outcome = {"content": [{"type": "text", "text": self._hex() * 4}], "isError": False}
        body = documents.result(
            receipt_id=self._id("exr"),
            call=call,
            succeeded=True,
            result_hash=self._disclose([call.id], "result", "result", outcome),
            started_at=call.issued_at,
            completed_at=self.now,
        )
        self.append("ARTIFACT_PUT", body["receiptId"], signed(body, self.keys[GATEWAY], encode_plain))

    def _disclose(self, receipt_ids: list[str], part: str, field: str, value: JsonObject) -> str:
        envelope = {"salt": self._hex(), field: value}
        self.payloads += [
            {"receiptId": each, part: envelope, "format": PAYLOADS_FORMAT} for each in receipt_ids
        ]
        return sha256_hex(encode_plain(envelope))

    def _hex(self) -> str:
        return self._random.randbytes(16).hex()

    def _id(self, prefix: str) -> str:
        return f"{prefix}_{UUID(int=self._random.getrandbits(128), version=4)}"

    def _key_record(self, key: SigningKey, owner: str, starts_in: int, lasts: int) -> JsonObject:
        # Still active today, so that a real gateway can go on from here.
        return super()._key_record(key, owner, starts_in, 100 * 365 * 24 * HOUR)


def _batches(story: _LongStory, calls: int) -> Iterator[tuple[bytes, bytes]]:
    for done in range(0, max(calls, 1), CALLS_PER_GRANT):
        story.calls(min(CALLS_PER_GRANT, calls - done))
        yield jsonl(story.entries), jsonl(story.payloads)
        story.entries.clear()
        story.payloads.clear()


def write(folder: Path, calls: int, kind: str = "plain") -> Path:
    """The same bytes every time. If `calls` is whole grants, every longer ledger begins with this one."""
    story = _LongStory(kind)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trust.json").write_bytes(orjson.dumps(story.trust))
    with (folder / "ledger.jsonl").open("wb") as ledger, (folder / "payloads.jsonl").open("wb") as payloads:
        for entry_lines, payload_lines in _batches(story, calls):
            ledger.write(entry_lines)
            payloads.write(payload_lines)
    return folder


def _write_by_gateway(folder: Path, calls: int) -> Path:
    subject, pinned = OAuthSubject(issuer="https://id.example.com", id="someone"), "ab" * 32
    pins = {"pins": [{"target": READ, "definitionHash": pinned}]}
    # Each is the root's options, the token's extensions, the caller, and what the call states.
    ways = [
        ({}, {}, "local", {}),
        ({"extensions": pins}, {"bearerHash": "cd" * 32}, "bearer", {"definition_hash": pinned}),
        ({}, {"subject": subject.to_json()}, subject, {}),
        ({"terms": pfc.parse_terms(args=_CONFINED)}, {}, "local", {"run_by_client": True}),
    ]
    home, chance = copy_as_home(write(folder, 0), folder / "home"), random.Random(0)
    lasting = {"agent": ORCHESTRATOR, "tools": [READ], "ttl": timedelta(hours=8), "granted_by": "human:owner"}
    with pfc.Ledger(home.ledger_path, sync=False) as ledger:
        gateway = pfc.ConnectorGateway(ledger, home.key(GATEWAY), payloads=PayloadFile(home.payloads_path))
        for done, (options, named, caller, stated) in zip(range(0, calls, CALLS_PER_GRANT), cycle(ways)):
            root = pfc.issue_root(ledger, home.key(GOVERNANCE), **lasting, **options)
            token = pfc.issue_token(
                ledger, home.key(ORCHESTRATOR), root.receipt_id, delegatee=GATEWAY, extensions=named
            )
            count, in_flight = min(CALLS_PER_GRANT, calls - done), []
            for number in range(count):
                tool, name = "write" if number % 20 == 19 else "read", chance.randbytes(16).hex()
                key = name if number % 10 == 0 else None
                call = pfc.Call(
                    "files", tool, arguments={"path": f"/srv/{name}.md"}, idempotency_key=key, **stated
                )
                admission = gateway.admit(token.token_id, call, caller=caller)
                assert admission.allowed == (tool == "read")
                in_flight += [admission] if admission.allowed else []
                while len(in_flight) >= (_IN_FLIGHT if number + 1 < count else 1):
                    outcome = {"content": [{"type": "text", "text": name * 4}], "isError": False}
                    gateway.complete(in_flight.pop(chance.randrange(len(in_flight))), True, outcome)
            pfc.revoke(ledger, home.key(GOVERNANCE), token.token_id, reason="withdrawn")
    for path in (home.ledger_path, home.payloads_path):
        path.replace(folder / path.name)
    shutil.rmtree(home.path)
    return folder


def cached(calls: int, kind: str = "plain", cache: Path | None = None) -> Path:
    """Named by a hash of a story's first calls, so that a change to what pfc writes makes a new one."""
    sample = hashlib.sha256(b"".join(next(_batches(_LongStory(kind), 40)))).hexdigest()[:12]
    cache, name = cache or user_cache_path("pfc-benchmarks"), f"{kind}-{calls}"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / f"{name}-{sample}"
    with FileLock(cache / f"{name}.lock"):
        if not folder.exists():
            for stale in cache.glob(f"{name}-*"):
                shutil.rmtree(stale)
            draft = Path(tempfile.mkdtemp(prefix=f"{name}-draft", dir=cache))
            (_write_by_gateway(draft, calls) if kind == "gateway" else write(draft, calls, kind)).rename(
                folder
            )
    return folder


def copy_as_home(folder: Path, destination: Path) -> Home:
    """It has no index yet: the first command that opens it builds one."""
    home = Home(destination)
    home.keys_path.mkdir(parents=True)
    for name in ("ledger.jsonl", "trust.json"):
        shutil.copyfile(folder / name, destination / name)
    for owner in (GOVERNANCE, ORCHESTRATOR, GATEWAY, APPROVER):
        fixed_key(owner).save(home.key_path(owner))
    return home
