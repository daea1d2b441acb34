"""Ledgers, good and bad, on which every way of running an audit must agree."""

import json
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from pfc import load_trust, verify_ledger
from pfc.audit import shards, storage, workers
from pfc.audit.checkpoints import largest_size, merged_checkpoints
from pfc.audit.run import open_audit
from pfc.audit.watch import Watch
from pfc.demo.forgery import jsonl
from pfc.errors import InputError
from pfc.tlog import ed25519
from tests.conformance.builder import GATEWAY, WRITE, Story

RESUMED, AGAIN = "Unchanged since the earlier run", "Checking every entry again"
FIXTURES = Path(__file__).parents[2] / "fixtures"
CASES = sorted(path.parent for path in FIXTURES.glob("conformance/*/expected.json"))


def options_of(case):
    """The case's own inputs, as keywords of `verify_ledger`."""
    arguments = json.loads((case / "expected.json").read_text(encoding="utf-8"))["args"]
    options = {"known_versions": [], "checkpoints": [], "require_person": "--require-person" in arguments}
    arguments = [each for each in arguments if each != "--require-person"]
    for name, value in zip(arguments[::2], arguments[1::2], strict=True):
        if name == "--known-version":
            options["known_versions"].append(value)
        elif name == "--checkpoint":
            options["checkpoints"].append(case / value)
        else:
            options[name.removeprefix("--")] = load_trust(case / value) if name == "--trust" else case / value
    return options


def opened(ledger, *, checkpoints=(), **options):
    return open_audit(ledger, checkpoints=merged_checkpoints(checkpoints), **options)


def report_on(workers, ledger, progress=None, **options):
    with opened(ledger, cluster=workers, **options) as audit:
        audit.advance(progress)
        return audit.conclude().report


def watched(ledger, state, **options):
    """The report of a run with a state file, and what the run had to say about that."""
    told, save_at = [], largest_size(options.get("checkpoints", ()))
    with closing(
        Watch(partial(opened, ledger, marked=True, **options), told.append, state, save_at)
    ) as watch:
        return watch.catch_up().report, "".join(told)


def check_resumed(case, folder, cuts):
    """Audit the case with a state file as its lines arrive, stopping short by each of `cuts` lines."""
    ledger, state = folder / "ledger.jsonl", folder / f"{case.name}.state"
    lines, options = (case / "ledger.jsonl").read_bytes().splitlines(keepends=True), options_of(case)
    was_saved = False
    for cut in (cut for cut in cuts if cut < len(lines)):
        ledger.write_bytes(b"".join(lines[:-cut]))
        try:
            watched(ledger, state, **options)
            was_saved = True
        except InputError:  # Evidence that cannot be read gives no verdict until there is a violation.
            with pytest.raises(InputError):
                verify_ledger(ledger, **options)
    ledger.write_bytes(b"".join(lines))
    report, told = watched(ledger, state, **options)
    assert report == verify_ledger(ledger, **options), case.name
    assert RESUMED in told or not was_saved, case.name


def shrink(monkeypatch):
    """Make a few entries cross every boundary that otherwise takes thousands."""
    monkeypatch.setattr(shards, "SHARD_BYTES", 3000)
    monkeypatch.setattr(workers, "PARALLEL_FROM_BYTES", 0)
    monkeypatch.setattr(storage, "ROWS_IN_A_DICT", 2)
    monkeypatch.setattr(storage, "BUCKETS", 4)
    monkeypatch.setattr(storage, "SPOOL_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr("pfc.ledger.recent._GENERATION", 2)


def add_calls(story, count, token=None):
    token = token or story.token()
    for number in range(count):
        story.wait(1)
        story.result(story.call(token, arguments={"n": number}))
    return token


def eventful_story(calls=3):
    """Rules broken in ways that only the state of much earlier entries shows."""
    story = Story()
    token, revoked = story.token(), story.token()
    first = story.call(token, idempotency_key="once")
    story.call(token, WRITE, refused=["ACTION_NOT_PERMITTED"])
    story.revoke(revoked)
    story.call(token, key="approver")
    add_calls(story, calls, token)
    story.register(GATEWAY, name="second")
    story.result(story.call(token, key="second"), key="second")
    story.call(token, tamper={"nonce": "changed"})
    add_calls(story, calls, token)
    story.call(token, edits={"nonce": first["nonce"]})
    story.call(token, arguments={"other": 1}, idempotency_key="once")
    story.call(revoked)
    story.result(first)
    story.result(first)
    story.payloads[0]["payload"]["arguments"] = {"forged": True}
    story.payloads.append({"receiptId": "bnd_stranger", "payload": {}})
    return story


def damaged_ledger(story, folder):
    """The story's ledger with a line lost, a line of rubbish, a changed line and a torn tail."""
    ledger = story.write(folder)
    lines = ledger.read_bytes().splitlines(keepends=True)
    lines[-2] = lines[-2].replace(b"SUCCESS", b"FAILURE")
    lines[15:17] = [b"\r\n", b"rubbish\n", b"\n"]
    del lines[18]
    ledger.write_bytes(b"".join(lines) + jsonl(story.entries[-1:])[:200])
    return ledger


def signatures_checked(monkeypatch):
    """The messages that libsodium checks from now on. Threads that earlier tests left running do not count."""
    messages, verify, earlier = [], ed25519.verify, set(threading.enumerate()) - {threading.current_thread()}

    def counting(key, message, signature):
        if threading.current_thread() not in earlier:
            messages.append(message)
        return verify(key, message, signature)

    monkeypatch.setattr(ed25519, "verify", counting)
    return messages


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
