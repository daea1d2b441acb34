"""`pfc verify --follow`, on a ledger that changes under it."""

import json
import signal
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from pfc import verify_ledger
from pfc.audit import watch
from pfc.audit.run import open_audit
from pfc.demo.forgery import jsonl
from tests.audit.audit_support import add_calls
from tests.conformance.builder import Story


@pytest.fixture
def story():
    story = Story()
    add_calls(story, 2)
    return story


@pytest.fixture
def followed(story, tmp_path, monkeypatch):
    """Follows the story's ledger, makes one change before each look, and is stopped after the last."""
    monkeypatch.setattr(watch, "POLL_SECONDS", 0)

    def run(*changes, **options):
        waiting, told = list(changes), []

        def stopped():
            waiting.pop(0)()
            return not waiting

        opener = partial(open_audit, story.write(tmp_path), marked=True, **options)
        with closing(watch.Watch(opener, told.append)) as follower:
            return follower.follow(follower.catch_up(), stopped).report, told

    return run


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_half_written_and_abandoned_lines_are_waited_for(story, tmp_path, followed):
    ledger, later = tmp_path / "ledger.jsonl", Story()
    add_calls(later, 2)
    add_calls(later, 1)
    old, new = jsonl(story.entries), jsonl(later.entries[10:])
    report, told = followed(
        partial(append, ledger, b'{"sequenceNumber":10,"torn'),
        partial(ledger.write_bytes, old + new[:100]),
        partial(append, ledger, new[100:-1]),
        partial(append, ledger, b"\n"),
    )
    assert (report, report.ok) == (verify_ledger(ledger), True)
    assert told == [f"Following: no violation in {count} entries." for count in (10, 14)]


def test_it_ends_at_the_first_violation(story, tmp_path, followed):
    def lie():
        token = story.token()
        story.revoke(token)
        story.call(token)
        story.write(tmp_path)

    report, _ = followed(lie, partial(pytest.fail, "it went on"))
    assert [violation.code for violation in report.violations] == ["TOKEN_REVOKED"]


def test_new_payloads_are_checked(story, tmp_path, followed):
    def forge():
        add_calls(story, 1)
        story.payloads[-1]["result"] = "forged"
        story.write(tmp_path)

    report, told = followed(forge, payloads=tmp_path / "payloads.jsonl")
    assert ([violation.rule for violation in report.violations], len(told)) == (["A6"], 1)


@pytest.mark.parametrize(
    ("fate", "rules"), [("cut", "S1"), ("swapped", "S1"), ("edited", "A7"), ("copied", "")]
)
def test_a_ledger_that_does_not_only_grow_is_read_again(story, tmp_path, followed, fate, rules):
    ledger, other = tmp_path / "ledger.jsonl", Story()
    other.wait(fate == "swapped")
    add_calls(other, 2)

    def change():
        if fate == "cut":
            ledger.write_bytes(jsonl(story.entries[:-1]))
        elif fate == "edited":
            ledger.write_bytes(ledger.read_bytes().replace(b"SUCCESS", b"FAILURE", 1))
        else:
            other.token()
            other.write(tmp_path / "other").replace(ledger)

    report, told = followed(lambda: None, change)
    assert "".join(violation.rule for violation in report.violations[:1]) == rules
    assert "Checking every entry again" in told[-1]


def test_the_command_follows_a_real_gateway_and_reports_when_stopped(home, grant, cli, tmp_path):
    options = [home.ledger_path, "--json", "--payloads", home.payloads_path]
    state = ["--state", tmp_path / "audit.state"]
    command = [sys.executable, "-m", "pfc", "verify", *options, *state, "--follow"]
    with home.gateway() as gateway:
        read = gateway.guard(grant("files:read"), "files:read")(lambda path: "contents")
        read("/srv/a")
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as follower:
            try:
                assert follower.stderr.readline().startswith("Following")
                read("/srv/b")
                follower.send_signal(signal.SIGTERM)
                out, _ = follower.communicate(timeout=100)
            finally:
                follower.kill()
    assert (follower.returncode, json.loads(out)) == (0, cli("verify", *options).json)
    assert json.loads(out)["calls"]["allowed"] == 2
    assert "Checked 0 more" in cli("verify", *options, *state).err
