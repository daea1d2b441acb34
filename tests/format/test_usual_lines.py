"""The quick reader of usual lines gives what the careful reader does, or nothing."""

import random
from functools import reduce
from operator import getitem

import orjson
import pytest

import pfc
from pfc.format.canonical import hash_of, without
from pfc.format.entries import artifact_facts, read_line
from pfc.format.keys import Seal
from pfc.format.subjects import OAuthSubject
from pfc.format.usual_lines import read_usual, read_usual_body
from tests.audit.test_tampering import paths
from tests.conformance.builder import Story
from tests.conformance.cases.consent import approved
from tests.gateway.support import READ, Files
from tests.generate import ROOT

ODD_VALUES = [
    *(
        "",
        "x",
        "%s",
        'a"b',
        "a\\b",
        "\x7f",
        "\n",
        "é",
        "<id:text>",
        ',"prevHash":',
        "A" * 64,
        "a" * 63,
        "a" * 64,
    ),
    *("2026-01-01T00:00:00+01:00", "2026-02-30T00:00:00Z", "BLOCKED", "FAIL", "FAILURE", "holder", "LOW"),
    *(0, -1, 1.5, 2**53 - 1, True, None, [], ["X"], ["x"], ["A", "B"], [1], {}),
]


def agrees(line):
    """Whether the quick reader took the line."""
    quick = read_usual(line, {})
    assert quick is None or (quick == read_line(line) and not quick.defects), line
    return quick is not None


@pytest.fixture
def usual_lines(home, grant):
    token = grant("files:read")
    with home.gateway([Files()]) as gateway:
        gateway.call(token, READ)
        gateway.call(token, pfc.Call("files", "read", idempotency_key="once"))
        gateway.admit(token, pfc.Call("files", "write"))
        stating = pfc.Call("files", "read", run_by_client=True, definition_hash="a" * 64)
        gateway.admit(token, stating, caller=OAuthSubject(issuer="https://id.example.com", id="someone"))
    story = Story()
    story.call(
        approved(story)[0], extensions={"spent": [{"field": ["n"], "amount": "1"}], "approvals": ["a"]}
    )
    return [*home.ledger_path.read_bytes().splitlines()[-6:], *map(orjson.dumps, story.entries[-2:])]


def test_it_takes_what_a_gateway_writes(usual_lines):
    assert all(map(agrees, usual_lines))


def test_a_body_that_is_yet_to_be_signed_is_read_as_the_careful_reader_would(usual_lines):
    def is_taken(payload):
        quick = read_usual_body(without(payload, "signature"), "digest", b"key")
        assert quick in (
            None,
            artifact_facts(payload, "digest", lambda key_id, _: Seal(key_id, holds_under=b"key")),
        )
        return quick is not None

    entries = [orjson.loads(line) for line in usual_lines]
    for payload in (entry["payload"] for entry in entries if entry["kind"] == "ARTIFACT_PUT"):
        assert is_taken(payload)
        for *path, last in random.Random(1).sample(list(paths(without(payload, "signature"))), 8):
            for value in ODD_VALUES:
                changed = orjson.loads(orjson.dumps(payload))
                reduce(getitem, path, changed)[last] = value
                is_taken(changed)


def test_it_agrees_on_every_line_of_the_conformance_suite():
    ledgers = (ROOT / "fixtures" / "conformance").glob("*/ledger.jsonl")
    assert sum(map(agrees, {line for path in ledgers for line in path.read_bytes().splitlines()})) > 20


def test_it_agrees_on_any_value_in_any_field_with_sound_hashes(usual_lines):
    taken = 0
    for line in usual_lines:
        for *above, last in paths(orjson.loads(line)):
            for value in ODD_VALUES:
                holder = entry = orjson.loads(line)
                for key in above:
                    holder = holder[key]
                holder[last] = value
                if last != "refHash":
                    entry["refHash"] = hash_of(entry["payload"])
                entry["entryHash"] = hash_of(without(entry, "entryHash"))
                taken += agrees(orjson.dumps(entry))
    assert taken > 200


@pytest.mark.parametrize(
    "written", [b'"caller":"none","caller":"local"', b'"caller":"local"},"extensions":{"caller":"local"']
)
def test_it_takes_no_extension_that_comes_twice(usual_lines, written):
    assert read_usual(usual_lines[0].replace(b'"caller":"local"', written), {}) is None


def test_it_takes_no_line_with_a_changed_byte(usual_lines):
    chance = random.Random(0)
    for line in usual_lines:
        for place in range(len(line)):
            other = bytes([line[place] ^ chance.randrange(1, 128)])
            assert read_usual(line[:place] + other + line[place + 1 :], {}) is None


def test_a_signature_holds_ahead_only_under_its_key(home, usual_lines):
    gateway, other = home.key("gateway"), home.key("orchestrator")
    assert read_usual(usual_lines[0], {gateway.key_id: gateway.public_key}).fact.seal.holds_under
    assert read_usual(usual_lines[0], {gateway.key_id: other.public_key}) == read_line(usual_lines[0])
