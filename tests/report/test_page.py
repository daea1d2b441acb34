"""`pfc verify --html`. tests/interop opens the page in a browser."""

import re
from collections import Counter
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pfc
from pfc.report import survey
from pfc.report.timeline import MOST_INTERVALS, Timeline
from pfc.verify.rules.calls import BOUNDARY_RULES
from tests.conformance.builder import WRITE, Story
from tests.gateway.support import Files
from tests.manual import ROOT

EVIDENCE = ROOT / "fixtures/formats/evidence-v1"


@pytest.fixture
def page(tmp_path):
    return tmp_path / "report.html"


def words(page, section=None):
    markup = page.read_text("utf-8").partition("<body>")[2]
    if section is not None:
        markup = markup.partition(f'<section id="{section}">')[2].partition("</section>")[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_the_page_leads_with_the_verdict_and_its_limits(cli, tmp_path, page):
    story = Story()
    token = story.token()
    story.result(story.call(token))
    story.call(token, WRITE, refused=["TARGET_NOT_PERMITTED"])
    story.revoke(token)
    ledger = story.write(tmp_path)
    ran = cli("verify", ledger, "--html", page, "--json")
    assert (ran.status, ran.json) == (0, cli("verify", ledger, "--json").json)
    lead = words(page).partition("Timeline")[0]
    assert f"No violation in {len(story.entries)} entries" in lead
    assert [gap for gap in ran.json["notEstablished"] if gap in lead] == ran.json["notEstablished"] != []
    assert "1 allowed 1 refused 0 with outcome unknown 1 revocation" in lead
    assert f"revoked {token['tokenId']}" in words(page, "timeline")
    assert f"{token['tokenId']} revoked entry 5 · 1 allowed, 1 refused" in words(page, "delegation")
    assert "files:write TARGET_NOT_PERMITTED" in words(page, "refusals")
    assert str(tmp_path) not in page.read_text("utf-8")


def test_a_violation_is_shown_with_its_rule_for_the_ledger_and_for_the_receipt(cli, tmp_path, page):
    story = Story()
    lie = story.call(tool=WRITE)["receiptId"]
    ledger = story.write(tmp_path)
    assert cli("verify", ledger, "--html", page).status == 1
    assert "No violation" not in words(page)
    assert f"B15 TARGET_NOT_PERMITTED {lie}" in words(page, "violations")
    assert cli("verify", ledger, "--html", page, "--receipt", lie).status == 1
    assert words(page).startswith("pfc Receipt report Allowed, with a violation: files:write")
    assert f"B15 TARGET_NOT_PERMITTED {lie}" in words(page, "errors")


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
    assert words(page).startswith("pfc Receipt report Ran")
    assert [link["kind"] for link in ran.json["chain"] if link["id"] in words(page, "chain")][:3] == [
        "root",
        "token",
        "call",
    ]


def test_the_page_stops_growing_and_says_what_it_leaves_out(cli, tmp_path, page, monkeypatch):
    monkeypatch.setattr(survey, "LISTED", 4)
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
    assert "40 refused" in words(page)
    for left_out in ("36 later revocations", "76 later grants", "36 refusals of other", "160 earlier events"):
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
