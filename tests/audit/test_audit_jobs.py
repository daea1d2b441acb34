"""However an audit is cut up and stored, its report is the same."""

import io
import multiprocessing
import os
import re
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pfc.audit import storage
from pfc.audit.run import open_audit
from pfc.audit.workers import LocalWorkers
from pfc.errors import InputError, PfcError
from pfc.limits import MAX_LEDGER_LINE_BYTES
from pfc.tlog import ed25519
from tests.audit.audit_support import (
    add_calls,
    damaged_ledger,
    eventful_story,
    report_on,
    shrink,
)
from tests.conformance.builder import Story


@pytest.fixture(scope="module")
def pool():
    with closing(LocalWorkers(2)) as workers:
        yield workers


def test_the_command_prints_the_same_for_any_jobs_on_a_damaged_ledger(cli, tmp_path, monkeypatch):
    command = [
        "verify",
        damaged_ledger(eventful_story(), tmp_path),
        "--payloads",
        tmp_path / "payloads.jsonl",
    ]
    expected = cli(*command, "--json", "--jobs", 1)
    rules = {violation["rule"] for violation in expected.json["violations"]}
    assert rules >= {"A5", "A6", "A7", "B5", "B9", "B12", "B13"}
    shrink(monkeypatch)
    for jobs in (1, 2):
        ran = cli(*command, "--json", "--jobs", jobs)
        assert (ran.status, ran.out) == (1, expected.out)


@pytest.mark.parametrize("bad", [b"[" * 200 + b"]" * 200, b" " * MAX_LEDGER_LINE_BYTES + b"  {}"], ids=len)
def test_the_first_line_that_cannot_be_verified_is_the_one_named(pool, tmp_path, monkeypatch, bad):
    ledger = eventful_story().write(tmp_path)
    lines = ledger.read_bytes().splitlines()
    lines[19] = lines[24] = bad
    ledger.write_bytes(b"\n".join(lines))
    shrink(monkeypatch)
    for workers in (None, pool):
        report = report_on(workers, ledger)
        assert (report.ok, report.entries) == (False, 19)
        assert any(re.search("not read: line 20: .* the limit of", text) for text in report.not_established)


def test_the_replay_is_left_no_signature_to_check_even_by_a_new_key(pool, tmp_path, monkeypatch):
    story = Story()
    token = add_calls(story, 3)
    story.register("gateway", name="second")
    story.result(story.call(token, key="second"), key="second")
    ledger = story.write(tmp_path)
    shrink(monkeypatch)
    monkeypatch.setattr(ed25519, "verify", lambda *_: pytest.fail("checked outside the workers"))
    assert report_on(pool, ledger).ok


def test_a_line_that_changes_behind_the_replay_gives_no_verdict(tmp_path, monkeypatch):
    story = Story()
    call = story.call()
    add_calls(story, 4)
    ledger = story.write(tmp_path)
    shrink(monkeypatch)
    with open_audit(ledger) as audit:
        audit.advance()
        ledger.write_bytes(ledger.read_bytes().replace(call["nonce"].encode(), b"nonce-x", 1))
        with pytest.raises(InputError, match="changed while"):
            audit.verdict(call["receiptId"])


def test_a_worker_that_dies_gives_no_verdict(monkeypatch):
    shrink(monkeypatch)
    others = set(multiprocessing.active_children())
    with closing(LocalWorkers(2)) as workers, pytest.raises(PfcError, match="no verdict"):
        list(workers.map(os._exit, [(1,)], 0))
    assert set(multiprocessing.active_children()) <= others


def test_workers_end_when_the_audit_is_killed():
    program = (
        "import os; from pfc.audit.workers import LocalWorkers; workers = LocalWorkers(2);"
        "print(*workers.map(abs, [(-7,)], 1 << 30), flush=True); os._exit(9)"
    )
    # The pipe closes only when every process that inherited it has ended.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=100)
    assert (done.returncode, done.stdout.strip()) == (9, b"7")


VALUES = st.sampled_from([0, 7, -1, 2**63 - 1, 2**63, True, 1.5, "text", [["a", 1]], {"k": "\ud800"}])


@given(st.lists(st.tuples(st.sampled_from(["", "a", "b", "é", "\ud800", "1", "2"]), VALUES), max_size=12))
def test_a_compact_table_holds_what_a_dict_would(rows):
    with pytest.MonkeyPatch.context() as monkeypatch, closing(storage.Storage()) as stored:
        shrink(monkeypatch)
        table, model = stored.table("any"), {}
        for key, value in rows:
            assert repr(table.get(key)) == repr(model.get(key))
            table[key] = model[key] = value
            stored.compact()
        assert repr({key: table.get(key) for key in model}) == repr(model)
        with closing(storage.Storage()) as loaded:
            loaded.load(stored.contents(), io.BytesIO(b"".join(stored.dump())))
            assert repr({key: loaded.table("any").get(key) for key in model}) == repr(model)


def test_keys_with_one_hash_keep_their_own_rows(monkeypatch):
    shrink(monkeypatch)
    monkeypatch.setattr(storage, "hash", lambda _key: 0, raising=False)
    with closing(storage.Storage()) as stored:
        table = stored.table("any")
        for number in range(100):
            table[str(number % 60)] = number
            stored.compact()
        assert [table.get(str(number)) for number in range(61)] == [*range(60, 100), *range(40, 60), None]
