"""`pfc witness fetch`, from witnesses that are honest, silent or lying."""

import copy
import json
from contextlib import ExitStack

import pytest

from pfc.audit.checkpoints import read_checkpoints
from pfc.tlog.note import cosign
from tests.conformance.builder import fixed_key
from tests.evidence.support import WITNESSES, checkpoint_of, mentions
from tests.evidence.witness.support import stand_in

ONE, TWO, _ = WITNESSES


@pytest.fixture
def fetch(story, cli, tmp_path):
    """fetch(a, b, c) asks three witnesses. Each publishes a checkpoint or None."""

    def run(*answers, quorum=2, output="latest"):
        with ExitStack() as servers:
            listed = []
            for key, answer in zip(WITNESSES, answers, strict=True):
                reply = (404, "", {}) if answer is None else (200, str(answer), {})
                url = servers.enter_context(stand_in(lambda _, r=reply: r))
                listed.append({"key": str(key.as_witness), "url": url})
            trust = tmp_path / "trust.json"
            trust.write_text(json.dumps(story.trust | {"witnesses": listed, "quorum": quorum}))
            return cli("witness", "fetch", "--trust", trust, "-o", tmp_path / output)

    return run


@pytest.fixture
def audit(story, cli, tmp_path):
    options = ["--trust", tmp_path / "trust.json", "--checkpoint", tmp_path / "latest", "--json"]
    return lambda: cli("verify", story.write(tmp_path / "ledger"), *options).json


def test_one_witness_cannot_spoil_what_the_others_cosigned(story, fetch, audit):
    false_line = cosign("other text\n", TWO.name, TWO, 1)
    spoiled = checkpoint_of(story, seen_by=[ONE]).with_signatures([false_line])
    ran = fetch(spoiled, checkpoint_of(story, seen_by=[TWO]), None)
    assert (ran.status, "a later checkpoint may exist" in ran.err) == (0, False)
    report = audit()
    assert (report["ok"], report["notEstablished"]) == (True, [])


def test_a_checkpoint_that_a_witness_invents_fails_the_audit_as_unsigned(story, fetch, audit):
    story.keys["witness"] = fixed_key("witness")
    assert fetch(checkpoint_of(story, "witness", seen_by=[ONE]), None, None).status == 0
    assert [(each["rule"], each["code"]) for each in audit()["violations"]] == [("C1", "UNKNOWN_KEY")]


def test_the_silence_of_a_quorum_is_pointed_out(story, fetch, audit):
    ran = fetch(checkpoint_of(story, seen_by=[ONE]), None, None)
    assert (ran.status, "a later checkpoint may exist" in ran.err) == (0, True)
    assert mentions(audit()["notEstablished"], "That witnesses saw the last 4 entries")
    assert fetch(None, None, None).status == 2


def test_witnesses_that_hold_two_histories_are_reported_and_both_are_kept(story, fetch, tmp_path):
    fork = copy.deepcopy(story)
    story.root()
    fork.root(max_uses=2)
    histories = [checkpoint_of(story, seen_by=[ONE]), checkpoint_of(fork, seen_by=[TWO])]
    ran = fetch(*histories, None)
    assert (ran.status, "different histories of 5 entries" in ran.err) == (1, True)
    assert list(read_checkpoints(tmp_path / "latest")) == histories


def test_the_trust_file_is_not_overwritten(story, fetch, tmp_path):
    assert fetch(checkpoint_of(story, seen_by=[ONE]), None, None, output="trust.json").status == 2
    assert json.loads((tmp_path / "trust.json").read_text())["quorum"] == 2
