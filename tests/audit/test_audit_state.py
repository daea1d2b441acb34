"""`pfc verify --state`: the report of a full run, for the work of the new entries."""

import copy
import json
import shutil
from functools import partial

import pytest

from pfc import verify_ledger
from pfc.demo.forgery import jsonl
from tests.audit.audit_support import (
    AGAIN,
    CASES,
    FIXTURES,
    RESUMED,
    add_calls,
    check_resumed,
    damaged_ledger,
    eventful_story,
    shrink,
    signatures_checked,
    watched,
)
from tests.conformance.builder import HOUR, Story
from tests.evidence.support import WITNESSES, checkpoint_of, trust_of


@pytest.fixture
def story():
    story = Story()
    add_calls(story, 2)
    return story


@pytest.fixture
def state(tmp_path):
    return tmp_path / "audit.state"


@pytest.fixture
def verify(cli, tmp_path, state):
    return partial(cli, "verify", tmp_path / "ledger.jsonl", "--json", "--state", state)


@pytest.fixture
def agrees(cli, verify, tmp_path):
    """Runs with the state and without, demands the same answer, and returns the first run."""

    def run(*options):
        ran, full = verify(*options), cli("verify", tmp_path / "ledger.jsonl", "--json", *options)
        assert (ran.status, ran.out) == (full.status, full.out)
        return ran

    return run


def saved(folder, name, *checkpoints):
    (folder / name).write_text("".join(map(str, checkpoints)), encoding="utf-8")
    return folder / name


def test_conformance_cases_are_judged_alike_when_their_last_entry_comes_later(tmp_path):
    for case in CASES[::8]:  # tests/interop has them all.
        check_resumed(case, tmp_path, [1])


def test_a_damaged_ledger_that_arrives_in_pieces_is_judged_alike_after_each(tmp_path, state, monkeypatch):
    ledger, options = damaged_ledger(eventful_story(), tmp_path), {"payloads": tmp_path / "payloads.jsonl"}
    whole = ledger.read_bytes()
    newline = whole.index(b"\n", 9000)
    for number, end in enumerate(sorted({*range(3000, len(whole), 4999), newline, len(whole)})):
        ledger.write_bytes(whole[:end])
        with monkeypatch.context() as patch:
            shrink(patch)
            report, told = watched(ledger, state, **options)
        assert report == verify_ledger(ledger, **options)
        assert number == 0 or RESUMED in told


def test_only_new_signatures_are_checked(story, tmp_path, verify, state, monkeypatch):
    monkeypatch.setenv("PFC_NATIVE", "0")  # It counts the calls of libsodium.
    story.write(tmp_path)
    assert verify().err == ""
    assert state.stat().st_mode & 0o077 == 0
    add_calls(story, 1)
    story.write(tmp_path)
    checked = signatures_checked(monkeypatch)
    ran = verify()
    assert (ran.status, ran.json["entries"], len(checked)) == (0, 14, 4)
    assert ran.err == f"{RESUMED}: 10 entries. Checked 4 more entries.\n"


def test_an_old_receipt_gets_its_verdict_with_a_later_revocation(story, tmp_path, agrees):
    token = story.token()
    call = story.call(token)
    story.write(tmp_path)
    assert agrees("--receipt", call["receiptId"]).status == 0
    story.revoke(token)
    story.write(tmp_path)
    ran = agrees("--receipt", call["receiptId"])
    assert (ran.status, RESUMED in ran.err) == (3, True)


def test_a_change_to_the_old_part_is_found_and_a_restored_copy_passes(story, tmp_path, agrees):
    ledger = story.write(tmp_path)
    honest = ledger.read_bytes()
    agrees()
    ledger.write_bytes(honest.replace(b"SUCCESS", b"FAILURE", 1) + b"rubbish\n")
    assert agrees().status == 1
    ledger.write_bytes(honest.replace(b"\n", b"\r\n"))
    assert agrees().status == 0
    assert RESUMED in agrees().err


def test_text_added_to_a_last_line_without_a_newline_is_seen_as_part_of_it(story, tmp_path, agrees, verify):
    ledger = story.write(tmp_path)
    before = ledger.read_bytes()
    ledger.write_bytes(before.rstrip())
    agrees()
    story.token()
    ledger.write_bytes(before.rstrip() + jsonl(story.entries[-2:]))
    ran = verify()
    assert (ran.json["violations"][0]["line"], AGAIN in ran.err) == (10, True)


@pytest.mark.parametrize("fate", ["cut", "rewritten", "another"])
def test_a_sound_ledger_that_lost_what_was_seen_is_a_violation(story, tmp_path, verify, state, fate):
    token = story.token()
    other = Story("example.com/other") if fate == "another" else copy.deepcopy(story)
    story.revoke(token)
    story.write(tmp_path)
    verify()
    evidence = state.read_bytes()
    if fate != "cut":
        add_calls(other, 6)
    assert verify_ledger(other.write(tmp_path)).ok
    for options in ((), ("--trust", tmp_path / "trust.json")):
        ran = verify(*options)
        assert (ran.status, [violation["rule"] for violation in ran.json["violations"]]) == (1, ["S1"])
    assert state.read_bytes() == evidence


def test_findings_are_not_carried_over_to_other_options(story, tmp_path, agrees):
    story.payloads[0]["payload"]["arguments"] = {"forged": True}
    story.write(tmp_path)
    Story("example.com/other").write(tmp_path / "other")
    for options, status in (
        (("--trust", tmp_path / "trust.json"), 0),
        (("--trust", tmp_path / "other/trust.json"), 1),
        (("--payloads", tmp_path / "payloads.jsonl"), 1),
        (("--known-version", "pfc-verifier/0.12.0"), 0),
    ):
        assert agrees().status == 0
        ran = agrees(*options)
        assert (ran.status, AGAIN in ran.err) == (status, True)


def test_a_payload_file_may_grow_but_not_speak_of_a_call_already_checked(story, tmp_path, agrees):
    options = "--payloads", story.write(tmp_path).with_name("payloads.jsonl")
    agrees(*options)
    add_calls(story, 1)
    story.write(tmp_path)
    options[1].write_bytes(jsonl(story.payloads)[:-20])
    assert "1 unreadable line" in agrees(*options).out
    story.write(tmp_path)
    assert "about a call that was checked before" in agrees(*options).err
    add_calls(story, 1)
    story.write(tmp_path)
    assert RESUMED in agrees(*options).err
    story.payloads.append(story.payloads[0] | {"payload": "forged"})
    story.write(tmp_path)
    assert agrees(*options).status == 1
    del story.payloads[-1]
    story.write(tmp_path)
    assert agrees(*options).status == 0


@pytest.mark.parametrize("keeps_all", [False, True])
def test_each_days_checkpoint_is_judged_without_starting_again(story, tmp_path, agrees, keeps_all):
    trust = tmp_path / "witnessed-trust.json"
    trust.write_text(trust_of(story, WITNESSES[:1], 1).model_dump_json(by_alias=True, exclude_none=True))
    checkpoints, token = [], story.token()
    for day in range(4):
        add_calls(story, 1, token)
        story.wait(90_000)
        story.now += HOUR * (day == 2)  # The witness sees that the token has expired.
        checkpoints.append(checkpoint_of(story, seen_by=WITNESSES[:1]))
        story.now -= HOUR * (day == 2)
        add_calls(story, 1, token)
        story.write(tmp_path)
        given = saved(tmp_path, "checkpoints", *(checkpoints if keeps_all else checkpoints[-1:]))
        ran = agrees("--trust", trust, "--checkpoint", given)
        assert day == 0 or RESUMED in ran.err
    assert ("TOKEN_EXPIRED" in ran.out) == keeps_all


def test_a_checkpoint_of_the_old_part_is_never_passed_over(story, tmp_path, agrees):
    fork = copy.deepcopy(story)
    fork.revoke(fork.token())
    add_calls(story, 3)
    story.write(tmp_path)
    agrees()
    forked, whole = (saved(tmp_path, f"{len(s.entries)}", checkpoint_of(s)) for s in (fork, story))
    ran = agrees("--checkpoint", whole)
    assert (ran.status, RESUMED in ran.err) == (0, True)
    assert agrees("--checkpoint", whole, "--checkpoint", forked).status == 1
    assert agrees("--checkpoint", whole).status == 0
    assert "no checkpoint fixes the tail" in agrees().out


def test_a_damaged_state_is_refused_and_left_alone(story, tmp_path, verify, state):
    story.write(tmp_path)
    verify()
    sound = state.read_bytes()
    places = [*range(0, len(sound), len(sound) // 8), 45, len(sound) - 1]
    flipped = [sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :] for place in places]
    for damaged in (*flipped, sound[:-1], sound[:31], sound + b"\n", b""):
        state.write_bytes(damaged)
        ran = verify()
        assert (ran.status, "damaged" in ran.err, state.read_bytes()) == (2, True, damaged)
    state.write_bytes(sound.replace(b"state/1", b"state/2"))
    assert "newer pfc" in verify().err


def test_mistakes_in_the_command_are_named_and_overwrite_nothing(story, tmp_path, cli):
    ledger = story.write(tmp_path)
    for options, cause in (
        (("--state", ledger), "is not a state file"),
        (("--state", tmp_path), "is a folder"),
        (("--state", tmp_path / "missing/state"), "Cannot write the state file"),
        (("--follow", "--receipt", "bnd_1"), "does not go with --receipt"),
    ):
        ran = cli("verify", ledger, *options)
        assert (ran.status, cause in ran.err) == (2, True), ran
    assert ledger.read_bytes() == jsonl(story.entries)


def test_a_state_of_the_first_format_still_binds_the_ledger(tmp_path, verify, state):
    shutil.copytree(FIXTURES / "formats/audit-state-v1", tmp_path, dirs_exist_ok=True)
    ledger, frozen = tmp_path / "ledger.jsonl", state.read_bytes()
    assert json.loads(frozen.split(b"\n")[0])["format"] == "pfc-audit-state/1"
    ran = verify()
    assert (ran.status, "another version of pfc" in ran.err) == (0, True)
    state.write_bytes(frozen)
    ledger.write_bytes(b"".join(ledger.read_bytes().splitlines(keepends=True)[:-1]))
    assert verify().json["violations"][0]["rule"] == "S1"


def test_a_cut_in_mid_line_is_not_passed_off_as_a_crash(cli, tmp_path):
    story = Story()
    story.revoke(story.token())
    ledger = story.write(tmp_path)
    ledger.write_bytes(ledger.read_bytes()[:-40])
    [note] = cli("verify", ledger, "--json").json["notes"]
    assert "or the file was cut there" in note
