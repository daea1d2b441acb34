"""The page of `pfc verify --html`, in headless Chromium and for every conformance case."""

import csv
import json
import re
from html import unescape

import pytest
from playwright.sync_api import expect

from tests.conformance.builder import Story
from tests.console.support import MARKUP
from tests.interop.browser_support import assert_inert_and_fits, chromium, watched_page
from tests.manual import ROOT, blocks, shell
from tests.verify.histories import damaged, reckless, retold


def test_the_page_loads_nothing_shows_names_as_text_and_prints(cli, tmp_path):
    story = Story(f"example.com/{'long' * 50}")
    story.register(MARKUP)
    token = story.token(story.root(edits={"authority.grantedBy": MARKUP}))
    story.result(story.call(token))
    refusal = story.call(token, f"files:{MARKUP}", refused=["TARGET_NOT_PERMITTED"])["receiptId"]
    story.call(token, f"files:{MARKUP}", edits={"receiptId": "</style><script>alert(1)</script>"})
    story.revoke(token, edits={"reason": f"{MARKUP}\u202e"})
    ledger, report, receipt = story.write(tmp_path), tmp_path / "report.html", tmp_path / "receipt.html"
    assert cli("verify", ledger, "--html", report).status == 1
    cli("verify", ledger, "--html", receipt, "--receipt", refusal)

    with chromium() as browser, watched_page(browser, (report.as_uri(), receipt.as_uri())) as page:
        page.goto(report.as_uri())
        expect(page.locator("h1")).to_contain_text("Failed")
        expect(page.locator("h2").first).to_have_text("What went wrong")
        expect(page.locator(".verdict")).to_have_css(
            "border-left-width", "5px"
        )  # The policy admits the style.
        for section in (
            "summary",
            "problems",
            "revocations",
            "authority",
            "violations",
            "refusals",
            "tools",
            "events",
        ):
            expect(page.locator(f"#{section}")).to_contain_text(MARKUP)
        for mark in (
            "rect.allowed",
            "rect.violating",
            "rect.refused",
            "circle.revocations",
            "text.violations",
        ):
            expect(page.locator(f"svg {mark}").first).to_be_visible()
        assert "\u202e" not in page.inner_text("body")
        assert_inert_and_fits(page)

        page.emulate_media(media="print", color_scheme="dark")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4 within the page's margins.
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        assert page.evaluate("document.documentElement.scrollWidth") == 688

        page.emulate_media(media="screen")
        page.goto(receipt.as_uri())
        expect(page.locator("#chain")).to_contain_text(MARKUP)
        assert_inert_and_fits(page)


@pytest.mark.parametrize(
    "case", sorted(ROOT.glob("fixtures/conformance/*/expected.json")), ids=lambda path: path.parent.name
)
def test_the_page_says_what_the_json_says(case, cli, tmp_path, monkeypatch):
    expected, page = json.loads(case.read_bytes()), tmp_path / "report.html"
    monkeypatch.chdir(case.parent)
    for options in [[], ["--receipt", expected["subject"]]] if "subject" in expected else [[]]:
        ran = cli("verify", "ledger.jsonl", *expected["args"], *options, "--json", "--html", page)
        text = unescape(page.read_text("utf-8"))
        assert (
            re.findall(r'class="verdict (\w+)"', text)
            in {0: [["good"], ["warn"]], 1: [["bad"]], 3: [["warn"]]}[ran.status]
        )
        assert (ran.status != 1) == expected["auditOk"]
        for failure in ran.json["errors" if options else "violations"]:
            if failure["code"] in ("TOKEN_REVOKED", "ROOT_RECEIPT_REVOKED") and "Since then" in text:
                continue
            assert re.search(
                rf"<strong>{failure['rule']}</strong></td>\s*<td[^>]*><span[^>]*>{failure['code']}<", text
            )
        assert [gap for gap in ran.json["notEstablished"] if gap not in text] == []


@pytest.mark.parametrize("kind", [reckless, retold, damaged])
def test_any_history_gets_a_page_that_agrees_with_its_verdict(kind, cli, tmp_path, monkeypatch):
    for seed in range(6):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        for arguments in kind(folder, seed):
            status = cli("verify", *arguments, "--html", "report.html").status
            if status != 2:
                assert ('class="verdict bad"' in (folder / "report.html").read_text("utf-8")) == (status == 1)


def test_the_commands_in_the_manual(tmp_path):
    for script in blocks("docs/report.md", "sh"):
        shell(script, tmp_path)
    assert "<h1>No violation" in (tmp_path / "report.html").read_text("utf-8")
    shell(f"export PFC_HOME=demo\n{blocks('docs/log.md', 'sh')[0]}", tmp_path)
    with (tmp_path / "refusals.csv").open(newline="", encoding="utf-8") as file:
        assert {row["outcome"] for row in csv.DictReader(file)} == {"refused"}
