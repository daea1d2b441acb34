"""`pfc verify --html`. tests/interop opens the page in a browser."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pfc
from pfc.report import shortlist, survey
from pfc.report.timeline import MOST_INTERVALS, Timeline
from pfc.verify.rules.calls import BOUNDARY_RULES
from tests.conformance.builder import READ, WRITE, Story
from tests.gateway.support import Files
from tests.manual import ROOT
from tests.report.support import words

EVIDENCE = ROOT / "fixtures/formats/evidence-v1"
CASES = ROOT / "fixtures/conformance"
NOT_GRANTED = ["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"]


def test_the_page_opens_with_the_period_the_authority_and_what_went_wrong(cli, verify, tmp_path, page):
    story = Story()
    token = story.token()
    story.result(story.call(token))
    story.wait(61_000)
    story.result(story.call(token), succeeded=False)
    story.call(token)
    story.call(token, WRITE, refused=NOT_GRANTED)
    story.wait(2000)
    story.revoke(token)
    ran = verify(story, "--json")
    plain = cli("verify", tmp_path / "ledger.jsonl", "--trust", tmp_path / "trust.json", "--json")
    assert (ran.status, ran.json) == (0, plain.json)
    assert words(page).startswith(f"pfc Audit report No violation in {len(story.entries)} entries")
    for part in (
        "Period From 2026-01-01 00:00:00 to 2026-01-01 00:01:03.",
        "human:owner (self-asserted) gave 1 grant, for files:read (3 calls), files:write.",
        "They made 4 calls. The gateway allowed 3 and refused 1.",
        "Of those allowed, 1 ran and succeeded, 1 failed and 1 had no known outcome.",
        "What went wrong No violation was found. 1 call failed. 1 call has no known outcome",
    ):
        assert part in words(page, "summary")
    for limit in ("What a tool really did", "went round the gateway", *ran.json["notEstablished"]):
        assert limit in words(page, "limits")
    assert "8 2026-01-01 00:01:01 failed files:read Under a grant from human:owner" in words(page, "failures")
    assert "10 2026-01-01 00:01:01 outcome unknown files:read" in words(page, "unknown")
    assert "files:write this tool or operation had not been granted" in words(page, "refusals")
    assert f"revoked {token['tokenId']} By governance-layer (self-asserted): withdrawn" in words(
        page, "revocations"
    )
    assert "gateway revoked 2026-01-01 00:01:03" in words(page, "authority")
    assert words(page, "authority").count("Calls: 3 allowed (1 failed), 1 refused.") == 2
    assert str(tmp_path) not in page.read_text("utf-8")


def test_a_violating_call_comes_first_and_is_never_a_plain_allowed(verify, page):
    story = Story()
    token = story.token()
    story.wait(5000)
    story.result(lie := story.call(token, WRITE))
    story.result(story.call(token, WRITE, refused=NOT_GRANTED))
    assert verify(story).status == 1
    text, problems = words(page), words(page, "problems")
    assert text.index(problems) < text.index("What this report cannot show") < text.index("Grants and")
    assert "Ran in violation of the rules: files:write, at 2026-01-01 00:00:05 (entry 6)" in problems
    assert "Refused, but ran in violation of the rules: files:write" in problems
    assert (
        f"from human:owner, {token['issuer']['parentReceiptId']}, through the delegation {token['tokenId']}"
        in problems
    )
    assert "Of those allowed, 1 had a violation. Of those refused, 1 had a result" in words(page, "summary")
    assert "With a violation Allowed Of those, failed Refused files:write 1 0 0 1" in words(page, "tools")
    assert '<rect class="allowed"' not in page.read_text("utf-8")
    assert f"B15 TARGET_NOT_PERMITTED {lie['receiptId']} line 7, entry 6" in words(page, "violations")


def test_a_call_that_ran_otherwise_than_it_was_checked_is_no_plain_allowed(cli, page):
    cli("verify", CASES / "r7-other-request/ledger.jsonl", "--html", page)
    assert "Of those allowed, 1 had a violation." in words(page, "summary")
    assert "No trust file was given, so anyone could have made this ledger" in words(page, "summary")


def test_a_checkpoint_by_a_revoked_key_does_not_accuse_an_honest_call(cli):
    folder = CASES / "bundles/c1-key-revoked"
    ran = cli("verify", folder / "bundle.json", "--trust", folder / "trust.json")
    assert (ran.status, ran.out.partition(":")[0]) == (1, "VIOLATION, CANNOT BE RELIED ON")


def test_approvers_are_named(cli, page):
    cli("verify", ROOT / "fixtures/formats/people-v1/ledger.jsonl", "--html", page)
    assert "bob (SSH key) approved 1 request and denied 1. carol (passkey) approved 1" in words(
        page, "summary"
    )
    assert "14 2026-12-26 11:10:19 denied files:read By bob (SSH key) cred_" in words(page, "approvals")


def test_a_caller_is_named_as_the_gateways_word(verify, page):
    story, named = Story(), {"subject": {"issuer": "https://id.example.com", "id": "analyst"}}
    call = story.call(story.token(extensions=named), extensions=named)
    for options in ([], ["--receipt", call["receiptId"]]):
        verify(story, *options)
        assert "analyst of https://id.example.com" in words(page, "summary")
        assert "The name of a caller is the gateway's word" in words(page, "limits")


def test_erased_is_told_from_withheld(cli, page, monkeypatch):
    monkeypatch.chdir(CASES / "l7-one-erased-and-one-withheld")
    arguments = ["verify", "ledger.jsonl", "--payloads", "payloads.jsonl", "--html", page]
    cli(*arguments)
    assert "00:00:00 governance-layer (self-asserted): on request files:read of 2026" in words(
        page, "erasures"
    )
    assert "What was asked. That was withheld" in words(page, "limits")
    assert "What the arguments were: the ledger records their erasure (1 call)" in words(page, "limits")
    with open("expected.json") as expected:
        cli(*arguments, "--receipt", json.load(expected)["subject"])
    assert "Erased governance-layer (self-asserted) recorded the erasure" in words(page, "summary")
    assert "withheld" not in words(page)


@pytest.mark.parametrize(
    ("count", "rest"), [(22, "t:tool_number_20_of_a_long_list"), (60, "and 10 more tools")]
)
def test_the_tool_that_was_called_is_never_cut_from_its_grant(verify, page, count, rest):
    story, tools = Story(), [f"t:tool_number_{number:02}_of_a_long_list" for number in range(count)]
    call = story.call(story.token(story.root(tools), tools), tools[-1])
    for options in ([], ["--receipt", call["receiptId"]]):
        verify(story, *options)
        assert f"Tools: {tools[-1]}" in words(page, "authority")
        assert rest in words(page, "authority")


def test_a_reader_is_told_what_a_broken_rule_demands_and_is_not_advised_as_a_caller(cli, tmp_path, page):
    story = Story()
    refusal = story.call(tool=WRITE, refused=["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"])["receiptId"]
    story.result(lie := story.call(tool=WRITE))
    ledger = story.write(tmp_path)
    [rule] = [rule for rule in BOUNDARY_RULES if rule.id == "B15"]
    for options, violates in (
        ([], True),
        (["--receipt", lie["receiptId"]], True),
        (["--receipt", refusal], False),
    ):
        cli("verify", ledger, "--html", page, *options)
        assert f"B15 {rule.statement}" in words(page)
        assert ("revoke its key" in words(page), "ask for a grant" in words(page)) == (violates, not violates)
    cli("verify", ledger, "--html", page)
    assert words(page, "events").count("violation") == 1  # The result adds none to its call's.


def test_a_rule_of_two_checks_does_not_both_fail_and_hold(cli, tmp_path, page):
    story = Story()
    result = story.result(story.call(tool=WRITE, refused=["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"]))
    cli("verify", story.write(tmp_path), "--html", page, "--receipt", result["receiptId"])
    assert ("fails R1" in words(page, "chain"), words(page, "chain").count("R1")) == (True, 1)


def test_the_page_names_the_key_that_it_trusted(cli, home, page):
    key = home.trust().governance_key.public_key_pem.splitlines()[1]
    cli("verify", home.ledger_path, "--trust", home.trust_path, "--html", page)
    assert f"Trusted ledger {home.trust().origin} Trusted key {key}" in words(page)
    cli("verify", home.ledger_path, "--html", page)
    assert "Trusted" not in words(page)


def test_a_bundle_gets_a_page(cli, page):
    ran = cli(
        "verify", EVIDENCE / "bundle.json", "--trust", EVIDENCE / "trust.json", "--html", page, "--json"
    )
    assert ran.status == 0
    assert words(page).startswith("pfc Report on one call Ran: ")
    assert [link["kind"] for link in ran.json["chain"] if link["id"] in words(page, "chain")][:3] == [
        "root",
        "token",
        "call",
    ]


def test_a_bundle_shows_what_it_discloses_unless_that_is_false(cli, page, monkeypatch):
    def shown(case):
        monkeypatch.chdir(CASES / "bundles" / case)
        cli("verify", "bundle.json", "--trust", "trust.json", "--html", page)
        return words(page)

    assert 'What was asked path "/srv/docs/a.txt" What came back done true' in shown("honest-disclosed")
    assert "bundle discloses" not in shown("a6-other-payload") + shown("honest-allowed")


def test_what_is_left_out_is_the_least_important(verify, page, monkeypatch):
    monkeypatch.setattr(shortlist, "LISTED", 3)
    story = Story()
    abused, used, *idle, newest = (story.token() for _ in range(6))
    story.call(used)
    for _ in range(5):
        story.call(abused, WRITE)
    story.revoke(abused)
    story.call(abused, READ)
    verify(story)
    listed = [
        token for token in (abused, used, *idle, newest) if token["tokenId"] in words(page, "authority")
    ]
    assert listed == [abused, used, newest]
    assert "6 of the 12 grants and delegations are not listed, and none of those had calls" in words(page)
    assert "gave 6 grants" in words(page, "summary")
    assert "the delegation had been revoked" in words(page, "problems")
    assert "3 more faulty entries are not listed" in words(page, "problems")


def test_the_page_stops_growing_and_says_what_it_leaves_out(cli, tmp_path, page, monkeypatch):
    monkeypatch.setattr(shortlist, "LISTED", 4)
    monkeypatch.setattr(survey, "LATEST", 4)
    story, sizes = Story(), []
    for count in (10, 30):
        for _ in range(count):
            token = story.token()
            target = f"{len(story.entries):04}{'x' * 1000}"
            story.call(token, refused=["TARGET_NOT_PERMITTED"], edits={"requestedTarget": target})
            story.revoke(token)
        assert cli("verify", story.write(tmp_path), "--html", page).status == 0
        sizes.append(page.stat().st_size)
    assert sizes[1] - sizes[0] < 100
    assert "refused 40" in words(page)
    for left_out in (
        "36 more revocations",
        "72 of the 80 grants",
        "36 refusals of other",
        "160 earlier events",
    ):
        assert left_out in words(page)
    assert "x" * 1000 not in words(page)


@settings(max_examples=30)
@given(st.lists(st.integers(0, 2**63) | st.integers(0, 10**10), min_size=1))
def test_the_timeline_keeps_every_mark_in_a_bounded_number_of_intervals(instants):
    timeline = Timeline()
    for instant in instants:
        timeline.add(instant, "allowed")
    intervals = timeline.intervals()
    assert len(intervals) <= MOST_INTERVALS
    assert {start: counts["allowed"] for start, counts in intervals if counts} == Counter(
        instant - instant % timeline.width for instant in instants
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["ledger.jsonl"], "one of the files to verify"),
        (["payloads.jsonl"], "not an HTML page"),
        (["."], "is a folder"),
        (["nowhere/report.html"], "there is no folder"),
        (["report.html", "--state", "audit.state"], "--state or --follow"),
        (["report.html", "--follow"], "--state or --follow"),
    ],
)
def test_a_page_that_cannot_be_right_is_refused_and_nothing_is_written(
    cli, tmp_path, monkeypatch, options, complaint
):
    story = Story()
    story.call()
    story.write(tmp_path)
    monkeypatch.chdir(tmp_path)
    ran = cli("verify", "ledger.jsonl", "--html", *options)
    assert (ran.status, complaint in ran.err) == (2, True), ran
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == story.files()


def test_disclosed_arguments_stay_off_the_page(cli, home, grant, page):
    token = grant("files:read", terms=pfc.parse_terms(args=["path under /srv"]))
    with home.gateway([Files()]) as gateway:
        gateway.call(token, pfc.Call("files", "read", arguments={"path": "/srv/confidential"}))
        with pytest.raises(pfc.CallRefusedError) as refused:
            gateway.call(token, pfc.Call("files", "read", arguments={"path": "/etc/confidential"}))
    for options in ([], ["--receipt", refused.value.receipt_id]):
        cli("verify", home.ledger_path, "--payloads", home.payloads_path, "--html", page, *options)
        assert "CONSTRAINT_VIOLATED" in words(page)
        assert "confidential" not in page.read_text("utf-8")
