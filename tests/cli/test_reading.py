"""What `pfc verify`, `pfc log` and `pfc explain` show."""

import csv
import io
import os
import pty
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

from pfc.demo.forgery import jsonl
from tests.conformance.builder import WRITE, Story, edited
from tests.gateway.support import READ, Files


@pytest.fixture
def day(tmp_path):
    """A success, a failure, a refusal and an unknown outcome, an hour apart."""
    story = Story()
    token = story.token(story.root(lasts=10**14), lasts=10**14)
    calls = []
    for tool, succeeded in (("files:read", True), ("files:read", False), (WRITE, None), ("files:read", None)):
        calls.append(story.call(token, tool, refused=["TARGET_NOT_PERMITTED"] if tool == WRITE else []))
        if succeeded is not None:
            story.result(calls[-1], succeeded=succeeded)
        story.wait(3_600_000)
    return SimpleNamespace(
        story=story, token=token, ids=[call["receiptId"] for call in calls], path=story.write(tmp_path)
    )


def test_verify_says_what_it_found_and_what_it_cannot_show(cli, day, tmp_path):
    before = sorted(tmp_path.iterdir())
    ran = cli("verify", day.path)
    assert ran.status == 0
    assert "3 allowed, 1 refused, 1 with outcome unknown" in ran.out
    assert "no trust file" in ran.out
    assert "no trust file" not in cli("verify", day.path, "--trust", tmp_path / "trust.json").out
    assert cli("verify", day.path, "--strict").status == 3
    assert [cli("verify", day.path, "--receipt", name).status for name in (*day.ids, "bnd_x")] == [
        0,
        0,
        3,
        0,
        2,
    ]
    assert sorted(tmp_path.iterdir()) == before


def test_verify_names_the_line_the_rule_and_the_artifact(cli, day):
    lie = day.story.call(day.token, "files:read#purge")["receiptId"]
    day.path.write_bytes(b"\n" + jsonl(day.story.entries))
    ran, size = cli("verify", day.path), len(day.story.entries)
    assert ran.status == 1
    assert f"line {size + 1}, entry {size - 1}, rule B14: ACTION_NOT_PERMITTED {lie}" in ran.out


def test_verify_shows_progress_on_a_terminal_and_keeps_it_out_of_the_json(day):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pfc", "verify", day.path, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    ) as run:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends a terminal with EIO.
            while data := terminal.read(4096):
                shown += data
        assert run.stdout.read().startswith(b'{\n  "ok": true')
    assert b"Verifying" in shown


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ([], [0, 1, 2, 3]),
        (["--outcome", "allowed"], [0, 1, 3]),
        (["--outcome", "Failure"], [1]),
        (["--outcome", "unknown"], [3]),
        (["--tool", "write"], [2]),
        (["--tool", "files:read", "-n", "2"], [1, 3]),
        (["--last", "9" * 30], [0, 1, 2, 3]),
        (["--agent", "orchestrator", "--last", "1"], [3]),
        (["--agent", "nobody"], []),
        (["--since", "2026-01-01 01:00", "--until", "2026-01-01T04:00+01:00"], [1, 2]),
        (["--since", "100y", "--until", "2026-01-01"], []),
    ],
)
def test_log_filters(cli, day, options, wanted):
    rows = cli("log", "--ledger", day.path, "--json", *options).json
    assert [row["receiptId"] for row in rows] == [day.ids[number] for number in wanted]


def test_log_shows_each_outcome(cli, day):
    lines = cli("log", "--home", day.path.parent).out.splitlines()
    assert [line.split()[1] for line in lines] == ["success", "failure", "refused", "unknown"]
    assert lines[2] == (
        f"2026-01-01T02:00:00.000Z  refused   {day.ids[2]}  files:write  TARGET_NOT_PERMITTED  "
        "granted by human:owner (self-asserted)"
    )
    assert cli("--home", day.path.parent, "log").out.splitlines() == lines
    assert "not a time" in cli("log", "--ledger", day.path, "--since", "01/02/2026").err


def test_log_of_a_damaged_ledger_is_one_error_document(cli, day):
    day.path.write_bytes(
        jsonl([*day.story.entries[:-1], edited(day.story.entries[-1], {"payload.issuedAt": 5})])
    )
    ran = cli("log", "--ledger", day.path, "--json")
    assert ran.status == 2
    assert f"ine {len(day.story.entries)}" in ran.json["error"]


def test_no_csv_cell_is_a_formula(cli, tmp_path):
    story = Story()
    story.call(edits={"requestedTarget": "=1+1", "requestedAction": 'a;@b,"\n-c'})
    (row,) = csv.DictReader(io.StringIO(cli("log", "--ledger", story.write(tmp_path), "--csv").out))
    assert (row["target"], row["action"]) == ("'=1+1", "a;'@b,\"\\n-c")


def test_explain_shows_the_chain_the_failing_rule_and_the_remedy(cli, day):
    document = cli("explain", day.ids[2], "--ledger", day.path, "--json").json
    assert [link["kind"] for link in document["chain"]] == ["root", "token", "call"]
    failing = [
        rule["rule"] for link in document["chain"] for rule in link["rules"] if rule["outcome"] == "fails"
    ]
    assert failing == ["B14", "B15"]
    text = cli("explain", day.ids[2], "--ledger", day.path).out
    for part in (
        f"└─ token {day.token['tokenId']}",
        "B15 fails",
        "REFUSED: files:write",
        "What to do: Use a connector",
    ):
        assert part in text
    assert "R4 holds: It is signed" in cli("explain", day.ids[0], "--ledger", day.path, "--all").out


def test_explain_claims_no_rule_that_did_not_run(cli, tmp_path):
    story = Story()
    call = story.call(refused=["TOKEN_NOT_FOUND"], edits={"delegation.tokenId": ""})
    (link,) = cli("explain", call["receiptId"], "--ledger", story.write(tmp_path), "--json").json["chain"]
    outcomes = {rule["rule"]: rule["outcome"] for rule in link["rules"]}
    assert [outcomes[rule] for rule in ("B1", "B14", "B5", "A6")] == [
        "fails",
        "not run",
        "holds",
        "needs the payload",
    ]


def test_grant_call_revoke_and_explain_in_a_home(cli, home):
    granted = cli("grant", "--tool", "files:read", "--name", "docs", "--json").json
    with home.gateway([Files()]) as gateway:
        call = gateway.call(granted["tokenId"], READ).receipt_id
    assert cli("explain", "docs", "--json").json["verdict"]["valid"]
    assert "Revoke its token" in cli("revoke", call).err
    assert [cli("revoke", granted["receiptId"], "--json").json["alreadyRevoked"] for _ in range(2)] == [
        False,
        True,
    ]
    text = cli("explain", call).out
    assert text.startswith("RAN: files:read")
    assert "was revoked by human:" in text
    assert "(self-asserted).\nThat came after the call, and does not count against it." in text
    assert ("What to do" in text, "What to do" in cli("explain", "docs").out) == (False, True)
    for unknown in ("bnd_unknown", "\udcff"):
        assert cli("explain", unknown).status == cli("revoke", unknown).status == 2
    with home.ledger_path.open("ab") as ledger:
        ledger.write(b"rubbish\n")
    assert "VIOLATION" in cli("explain", call).out


@pytest.mark.parametrize(
    "command", [["log"], ["explain", "x"], ["revoke", "x"], ["key", "list"], ["key", "rotate", "gateway"]]
)
def test_a_command_without_a_home_says_how_to_make_one(cli, command):
    ran = cli(*command)
    assert ran.status == 2
    assert "pfc init" in ran.err


def test_text_from_a_ledger_cannot_act_on_the_terminal(cli, tmp_path):
    hostile = "\x1b]0;title\x07\x9b2J\r\nOK\u202e"
    story = Story(f"origin{hostile}")
    story.register(hostile)
    root = story.root(edits={"receiptId": f"har{hostile}", "authority.grantedBy": hostile})
    token = story.token(root, edits={"permittedTargets": [f"{hostile}:read"], "delegatee.agentId": hostile})
    story.call(token, refused=[hostile], edits={"requestedTarget": hostile, "receiptId": hostile})
    story.call(token, extensions={hostile: 1}, edits={"requestedAction": hostile})
    story.revoke(root, edits={"reason": hostile})
    path = story.write(tmp_path / "home")
    for command in (
        ["verify", path],
        ["verify", path, "--json"],
        ["verify", path, "--receipt", hostile],
        ["explain", hostile, "--ledger", path, "--all"],
        ["log"],
        ["log", "--csv"],
        ["log", "--json"],
        ["key", "list"],
    ):
        ran = cli(*command)
        assert "title" in ran.out, ran
        assert all(
            line.isprintable() and not line.startswith("OK") for line in (ran.out + ran.err).split("\n")
        )
