"""Long honest ledgers for benchmarks, written without a gateway and cached outside the tree.

    folder = cached(100_000)        ledger.jsonl, payloads.jsonl and trust.json; never write there
    home = copy_as_home(folder, p)  a copy with its private keys, to grant and call in

They have the mix of a working deployment: eight calls in flight, a new grant every thousand calls and
the last one revoked, one call in twenty refused, and one in ten with an idempotency key.
"""

import hashlib
import random
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID

import orjson
from filelock import FileLock
from platformdirs import user_cache_path

from pfc.demo.forgery import jsonl
from pfc.format import documents
from pfc.format.canonical import JsonObject, canonical, encode_plain, sha256_hex
from pfc.format.entries import Tip, read_artifact
from pfc.format.envelopes import PAYLOADS_FORMAT
from pfc.format.grants import Token
from pfc.format.keys import GOVERNANCE, Seal, signed
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR, Home
from pfc.signing.keys import SigningKey
from tests.conformance.builder import HOUR, READ, WRITE, Story, fixed_key

CALLS_PER_GRANT = 1000
_IN_FLIGHT = 8


class _LongStory(Story):
    """A story that can go on after its entries have been written out and dropped."""

    def __init__(self) -> None:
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
        self._token = self.token(None, (READ,))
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
        receipt_id, key = self._id("bnd"), self.keys[GATEWAY]
        payload_hash = self._disclose(receipt_id, "payload", "arguments", {"path": f"/srv/{self._hex()}.md"})
        body = documents.boundary(
            receipt_id=receipt_id,
            token=token,
            settings=self.settings,
            agent=GATEWAY,
            key_id=key.key_id,
            request=(*names, payload_hash),
            nonce=self._hex(),
            idempotency_key=self._hex() if keyed else None,
            ledger_head=documents.head(self._tip, self.now),
            now=self.now,
            extensions={"caller": "local"},
        )
        if refused:
            body = documents.refusal(body, ["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"])
        self.append("ARTIFACT_PUT", receipt_id, signed(body, key, encode_plain))
        if not refused:
            # What a result needs of its boundary. Reading the boundary back would double the time.
            call = SimpleNamespace(id=receipt_id, hash=self.entries[-1]["refHash"], agent=GATEWAY)
            call.seal, call.issued_at = Seal(key.key_id), self.now
            call.action, call.target, call.payload_hash = *names, payload_hash
            self._open.append(call)

    def _result(self, call: SimpleNamespace) -> None:
        self.wait(2)
        outcome = {"content": [{"type": "text", "text": self._hex() * 4}], "isError": False}
        body = documents.result(
            receipt_id=self._id("exr"),
            call=call,
            succeeded=True,
            result_hash=self._disclose(call.id, "result", "result", outcome),
            started_at=call.issued_at,
            completed_at=self.now,
        )
        self.append("ARTIFACT_PUT", body["receiptId"], signed(body, self.keys[GATEWAY], encode_plain))

    def _disclose(self, receipt_id: str, part: str, field: str, value: JsonObject) -> str:
        envelope = {"salt": self._hex(), field: value}
        self.payloads.append({"receiptId": receipt_id, part: envelope, "format": PAYLOADS_FORMAT})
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


def write(folder: Path, calls: int) -> Path:
    """The same bytes every time. If `calls` is whole grants, every longer ledger begins with this one."""
    story = _LongStory()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trust.json").write_bytes(orjson.dumps(story.trust))
    with (folder / "ledger.jsonl").open("wb") as ledger, (folder / "payloads.jsonl").open("wb") as payloads:
        for entry_lines, payload_lines in _batches(story, calls):
            ledger.write(entry_lines)
            payloads.write(payload_lines)
    return folder


def cached(calls: int) -> Path:
    """Named by a hash of its first calls, so that a change to what pfc writes makes a new one."""
    sample = hashlib.sha256(b"".join(next(_batches(_LongStory(), 40)))).hexdigest()[:12]
    cache = user_cache_path("pfc-benchmarks", ensure_exists=True)
    folder = cache / f"{calls}-{sample}"
    with FileLock(cache / f"{calls}.lock"):
        if not folder.exists():
            for stale in cache.glob(f"{calls}-*"):
                shutil.rmtree(stale)
            write(Path(tempfile.mkdtemp(prefix=f"{calls}-draft", dir=cache)), calls).rename(folder)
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
