"""The words on one call, which the page, the terminal and the console share."""

import re

import pytest

from pfc.demo.forgery import jsonl, rechained
from pfc.format.codes import Code
from pfc.format.entries import artifact_id
from pfc.format.text import spelled_out
from pfc.format.times import MILLISECOND, format_time
from pfc.report.causes import CAUSES
from tests.conformance.builder import HOUR, WRITE, Story
from tests.conformance.cases import people
from tests.conformance.cases.consent import approved_call
from tests.conformance.cases.terms import token_with
from tests.evidence.support import assembled
from tests.report.support import words

NOT_GRANTED = ["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"]
WHEN = "at 2026-01-01 00:00:00 UTC"
GRANTED = f"{WHEN}, under a grant from human:owner"


def retried(story):
    story.result(first := story.call(idempotency_key="once"))
    return story.retry(first)


@pytest.mark.parametrize(
    ("script", "finding", "subject", "status"),
    [
        (lambda story: story.result(), "Ran", f"files:read, {GRANTED}", 0),
        (lambda story: story.result(succeeded=False), "Failed", f"files:read, {GRANTED}", 0),
        (lambda story: story.call(), "Allowed, outcome unknown", f"files:read, {GRANTED}", 0),
        (retried, "Not run again", f"files:read, {GRANTED}", 0),
        (lambda story: story.call(tool=WRITE, refused=NOT_GRANTED), "Refused", f"files:write, {GRANTED}", 3),
        (
            lambda story: story.result(story.call(tool=WRITE)),
            "Ran in violation of the rules",
            f"files:write, {WHEN}",
            1,
        ),
        (
            lambda story: story.call(tool=WRITE),
            "Allowed in violation of the rules",
            f"files:write, {WHEN}",
            1,
        ),
        (
            lambda story: story.call(tamper={"nonce": "x"}),
            "Violation, cannot be relied on",
            f"files:read, {WHEN}",
            1,
        ),
        (lambda story: story.root(), "Valid", "a grant from human:owner to orchestrator", 0),
    ],
)
def test_every_view_leads_with_what_happened(cli, verify, tmp_path, page, script, finding, subject, status):
    story = Story()
    receipt = script(story)["receiptId"]
    ran = verify(story, "--receipt", receipt)
    explained = cli("explain", receipt, "--ledger", tmp_path / "ledger.jsonl")
    assert ran.status == status
    assert ran.out.splitlines()[0] == explained.out.splitlines()[0] == f"{finding.upper()}: {subject}"
    assert f"<h1>{finding}: {subject}</h1>" in page.read_text("utf-8")


def test_a_later_revocation_is_no_reason_for_a_refusal(verify, page):
    story = Story()
    refusal = story.call(token := story.token(), WRITE, refused=NOT_GRANTED)["receiptId"]
    story.wait(3000)
    story.revoke(token)
    later = f"Later, at 2026-01-01 00:00:03 UTC (entry 7), the delegation {token['tokenId']} was revoked by"
    ran = verify(story, "--receipt", refusal)
    assert (later in ran.out, later in words(page, "summary")) == (True, True)
    for mixed_in in ("TOKEN_REVOKED", "does not count against", "withdrawn. Ask"):
        assert mixed_in not in ran.out + words(page)
    assert verify(story, "--receipt", refusal, "--json").json["errors"][-1]["code"] == "TOKEN_REVOKED"
    too_late = story.call(token, refused=["TOKEN_REVOKED"])["receiptId"]
    ran = verify(story, "--receipt", too_late)
    assert ("because the delegation had been revoked" in ran.out, "Later" in ran.out) == (True, False)


@pytest.mark.slow
@pytest.mark.parametrize("link", [list, rechained])
def test_no_edit_is_blamed_on_the_gateway(cli, tmp_path, page, link):
    story = Story()
    story.result(call := approved_call(story))
    story.result(story.call(token := story.token()))
    story.revoke(token)
    story.call(token, refused=["TOKEN_REVOKED"])
    ledger, entries, failed = story.write(tmp_path), story.entries, 0
    for at in range(1, len(entries)):
        before, entry, after = entries[:at], entries[at], entries[at + 1 :]
        altered = entry | {"payload": entry["payload"] | {"requestedTarget": WRITE}}
        for edited in (
            [*before, *after],
            [*before, *after[:1], entry, *after[1:]],
            [*entries, entry],
            [*before, altered, *after],
        ):
            ledger.write_bytes(jsonl(link(edited)))
            for options in ([], ["--receipt", call["receiptId"]]):
                if (ran := cli("verify", ledger, "--html", page, *options)).status == 1:
                    failed += 1
                    assert_blames_nobody(ran, page)
    assert failed > 4 * len(entries)


def paced(story, milliseconds=60_000):
    story.call(token := token_with(story, budgets=["calls <= 1 per 1m"]))
    story.wait(milliseconds)
    return story.call(token)


def assert_blames_nobody(ran, page):
    assert ran.status == 1
    assert "does not show who did" in words(page)
    assert not re.search("evoke its key|Revoke the|distrust|signed record|in violation of", words(page))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "moved"),
    [
        (paced, -MILLISECOND),
        (Story.root, 72 * HOUR),
        (lambda story: story.token(), 72 * HOUR),
        (lambda story: people._people_required(story) and people._root(story), HOUR),
    ],
)
def test_an_edit_to_an_entrys_time_is_blamed_on_no_signer(cli, tmp_path, page, script, moved):
    story = Story()
    subject = artifact_id(script(story))
    ledger, last = story.write(tmp_path), story.entries[-1]
    assert cli("verify", ledger).status == 0
    last["recordedAt"] = format_time(story.now + moved)
    ledger.write_bytes(jsonl(rechained(story.entries)))
    for options in ([], ["--receipt", subject]):
        assert_blames_nobody(cli("verify", ledger, "--html", page, *options), page)


def test_a_budget_that_is_broken_at_the_signed_time_is_the_gateways_fault(verify, page):
    story = Story()
    call = paced(story, 59_999)
    for options in ([], ["--receipt", call["receiptId"]]):
        verify(story, *options)
        assert "Allowed in violation of the rules" in words(page)


@pytest.mark.slow
@pytest.mark.parametrize(
    "script",
    [approved_call, retried, lambda story: story.next_leg(story.call()), people.n1_granted_by_a_person],
)
def test_what_is_left_out_of_a_bundle_is_blamed_on_no_signer(cli, tmp_path, page, script):
    story, bundle, failed = Story(), tmp_path / "bundle.json", 0
    call, trust = script(story), story.write(tmp_path).with_name("trust.json")
    for at in range(4, len(story.entries)):
        bundle.write_text(assembled(story, call, without=[at]))
        if (ran := cli("verify", bundle, "--trust", trust, "--html", page)).status == 1:
            failed += 1
            assert_blames_nobody(ran, page)
    assert failed > 3


def test_every_code_has_plain_words():
    assert CAUSES.keys() == set(Code)


@pytest.mark.parametrize(
    "name", ["会议:创建", "ملفات:قراءة", "банк:платить", "crm:café", "GitHub\uff08测试\uff09"]
)
def test_a_name_keeps_its_script(name):
    assert spelled_out(name) == name


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("bank:p\u0430y", r"bank:p\u0430y"),
        ("会\u202e议\x1b\n", r"会\u202e议\x1b\n"),
        ("pay\u3164", r"pay\u3164"),
        ("\U0001d5c9", r"\U0001d5c9"),
        (r"\u202e", r"\\u202e"),
    ],
)
def test_what_hides_or_poses_in_a_name_is_made_visible(name, shown):
    assert spelled_out(name) == shown


def test_other_scripts_stand_as_themselves_on_the_page_and_in_the_terminal(verify, page):
    story, tools = Story(), ["会议:创建", "ملفات:قراءة"]
    token = story.token(story.root(tools, edits={"authority.grantedBy": "قسم المالية\u202e"}), tools)
    call = story.call(token, tools[0])["receiptId"]
    assert "会议:创建, at" in verify(story, "--receipt", call).out
    verify(story)
    assert "قسم المالية\\u202e (self-asserted) gave 1 grant, for 会议:创建 (1 call), ملفات:قراءة." in words(
        page
    )
    assert "<bdi>قسم المالية</bdi>" in page.read_text("utf-8")
