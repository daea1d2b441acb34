"""The second verifier's page, opened from a file in Chromium and in Firefox."""

import json
import shutil

import pytest
from playwright.sync_api import expect

import pfc
from benchmarks._ledgers import write
from tests.console.support import MARKUP
from tests.interop.browser_support import assert_inert_and_fits, chromium, watched_page
from tests.interop.firefox_support import firefox, wait_for
from tests.interop.verifier_support import BUILT, ROOT

PAGE = (BUILT / "verify.html").as_uri()
CASES = ROOT / "fixtures/conformance"
DISCLOSED, WITNESSED = CASES / "bundles/honest-disclosed", CASES / "honest-witnessed"
SUCCESS, SOUND = "The call was allowed, and is recorded as a success", "No broken rule was found"
HEADLINE = "document.querySelector('#verdict h2')?.textContent"

# Only the page's own thread can run this, so each value that it sees shows that thread to be free during the check.
WATCH_PROGRESS = (
    """setInterval(() => (window.seen ??= new Set()).add(document.querySelector("#progress").value), 20)"""
)
STEPS_SEEN = "[...window.seen].filter((value) => 0 < value && value < 1).length"

# A worker is held to the page's policy too.
TRY_TO_SEND = """new Promise((resolve) => {
    const source = "fetch('%s', {mode: 'no-cors'}).then(() => postMessage('sent'), () => postMessage('refused'))";
    new Worker(URL.createObjectURL(new Blob([source]))).onmessage = (event) => resolve(event.data);
})"""


def inputs(case):
    return sorted(path for path in case.iterdir() if path.name != "expected.json")


@pytest.fixture(scope="module")
def long_ledger(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("long"), 20_000)
    return [folder / "ledger.jsonl", folder / "trust.json"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser, (PAGE, "blob:")) as page:
        page.context.set_offline(True)
        page.goto(PAGE)
        yield page


def give(page, *paths, headline):
    page.set_input_files("#chooser", paths)
    expect(page.locator("#verdict h2")).to_have_text(headline)
    return page.locator("#verdict")


@pytest.mark.parametrize(
    ("case", "headline", "detail"),
    [
        ("honest-witnessed-with-ml-dsa", SOUND, "by another route than the other files"),
        ("honest-call-without-result", f"{SOUND}, but anyone could have made this ledger", "Not established"),
        ("bundles/k3-call-outside-a-constraint-undisclosed", SUCCESS, "Limits on arguments were not checked"),
        ("b14-other-action", "This ledger fails the check", "Rule B14, ACTION_NOT_PERMITTED"),
        ("k3-call-outside-a-constraint", "This ledger fails the check", "Rule K3"),
        ("reference/honest-call", SOUND, "only if the keys file is right"),
        ("bundles/honest-private-opened", SUCCESS, 'amount: "2750"'),
        ("bundles/granted-and-approved-by-people", SUCCESS, "Signed with this"),
        ("bundles/granted-and-approved-by-people", SUCCESS, "needs 1 approval by colleague"),
        ("bundles/honest-refused", "The call was refused", "Why it was refused"),
        (
            "bundles/honest-revoked-since",
            "The call was allowed, and its grant has since been revoked",
            "Revoked since",
        ),
        (
            "bundles/honest-without-result",
            "The call was allowed, and how it ended is not known",
            "How the call ended",
        ),
        ("bundles/c4-no-cosignature", "The call is not shown to be valid", "What the evidence lacks"),
        ("bundles/l0-other-ledger", "These files do not belong to the same ledger", "Do not rely on it"),
    ],
)
def test_the_verdict_is_in_plain_words(page, case, headline, detail):
    expect(give(page, *inputs(CASES / case), headline=headline)).to_contain_text(detail)
    assert_inert_and_fits(page)


def test_files_come_one_by_one_under_any_name_and_the_verdict_follows_them(page, tmp_path):
    bundle = shutil.copy(DISCLOSED / "bundle.json", tmp_path / "a")
    trust = shutil.copy(DISCLOSED / "trust.json", tmp_path / "b")
    give(page, ROOT / "README.md", headline="Add a ledger or a bundle")
    give(page, bundle, headline="Add the trust file")
    verdict = give(page, trust, headline=f"{SUCCESS} (1 file not checked)")
    expect(verdict).to_contain_text("/srv/docs/a.txt")
    expect(verdict.locator(".caution")).to_contain_text("Not checked: README.md")
    page.get_by_label("Remove README.md").click()

    give(page, CASES / "bundles/l0-other-ledger/trust.json", headline="There is more than one trust file")
    page.get_by_label("Remove trust.json").click()
    expect(page.locator("#verdict h2")).to_have_text(SUCCESS)

    bundle.write_text(bundle.read_text("utf-8").replace("a.txt", "b.txt.x"), "utf-8")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#verdict h2")).to_have_text("A file has changed")
    expect(give(page, bundle, headline="This evidence fails the check")).not_to_contain_text("b.txt.x")


def test_a_trust_file_is_not_set_aside_for_a_reference_ledger(page):
    give(page, *inputs(CASES / "reference/honest-call"), headline=SOUND)
    give(page, WITNESSED / "trust.json", headline="These files do not belong to the same ledger")


def test_files_can_be_dropped_and_options_change_the_verdict(page):
    files = {path.name: path.read_text("utf-8") for path in inputs(WITNESSED)}
    dropped = """(files) => {
        const transfer = new DataTransfer();
        for (const [name, text] of Object.entries(files)) transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.dispatch_event("#drop", "drop", {"dataTransfer": page.evaluate_handle(dropped, files)})
    headline = page.locator("#verdict h2")
    expect(headline).to_have_text(SOUND)

    page.get_by_text("Options").click()
    page.fill("#receipt", "no such id")
    expect(headline).to_have_text("There is no verdict")
    page.fill("#receipt", json.loads((WITNESSED / "expected.json").read_text())["subject"])
    expect(headline).to_have_text(SUCCESS)
    page.check("#require-person")
    expect(headline).to_have_text("This evidence fails the check")


def test_a_bundle_is_no_answer_about_another_call(page):
    give(page, *inputs(DISCLOSED), headline=SUCCESS)
    page.get_by_text("Options").click()
    page.fill("#receipt", "another")
    expect(page.locator("#verdict")).to_contain_text("it is not about 'another'")


@pytest.mark.parametrize(
    ("ledger", "marker", "headline", "detail"),
    [
        (
            CASES / "honest-call/ledger.jsonl",
            '"HumanAuthReceipt"',
            "The grant was properly given",
            "until 2026-01-01T01:00",
        ),
        (ROOT / "fixtures/formats/subjects-v1.jsonl", '"PRE_EFFECT"', "The call", "Who had signed in"),
        (
            CASES / "k3-later-leg/ledger.jsonl",
            '"unfinished":true',
            "stopped to ask for more input",
            "What was granted",
        ),
    ],
)
def test_the_verdict_on_one_artifact_says_what_it_is(page, ledger, marker, headline, detail):
    line = next(line for line in ledger.read_text("utf-8").splitlines() if marker in line)
    page.get_by_text("Options").click()
    page.fill("#receipt", json.loads(line)["refId"])
    page.set_input_files("#chooser", ledger)
    expect(page.locator("#verdict h2")).to_contain_text(headline)
    expect(page.locator("#verdict")).to_contain_text(detail)


def test_text_from_the_files_stays_text(page, tmp_path):
    home = pfc.Home(tmp_path / "home").initialize()
    token = home.grant(["notes:write"], ttl="1h", by=MARKUP).token_id
    with home.gateway() as gateway:
        admission = gateway.admit(
            token, pfc.Call("notes", "write", arguments={MARKUP: f"\u4f1a\u202e{'long' * 99}"})
        )
        gateway.complete(admission, succeeded=True, result=MARKUP)
    (bundle := tmp_path / "<img src=x>.json").write_bytes(home.export(admission.receipt_id, disclose=True))

    verdict = give(page, bundle, tmp_path / "home/trust.json", headline=SUCCESS)
    expect(verdict).to_contain_text(MARKUP)
    expect(verdict).to_contain_text("\u4f1a\\u{202e}long")
    assert_inert_and_fits(page)


def test_a_later_revocation_is_no_reason_for_a_refusal(page, tmp_path):
    home = pfc.Home(tmp_path).initialize()
    token = home.grant(["notes:read"], ttl="1h").token_id
    with home.gateway() as gateway:
        earlier = gateway.admit(token, pfc.Call("notes", "write"))
        home.revoke(token)
        later = gateway.admit(token, pfc.Call("notes", "read"))

    for name, refusal, heading in (("a", earlier, "Revoked since"), ("b", later, "Why it was refused")):
        (tmp_path / name).write_bytes(home.export(refusal.receipt_id))
        give(page, tmp_path / name, tmp_path / "trust.json", headline="The call was refused")
        expect(page.locator(f"h3:text('{heading}') + ul")).to_contain_text("Rule B9")


@pytest.mark.parametrize("part", ["payload", "input", "result", "opening"])
def test_a_value_that_nobody_signed_is_never_shown_as_disclosed(page, tmp_path, part):
    bundle = json.loads((DISCLOSED / "bundle.json").read_text("utf-8"))
    opening = {
        "format": "pfc-opening/1",
        "opened": {"connector": {"value": "invented", "blinding": "0" * 64}},
    }
    bundle["disclosed"][part] = opening
    (tmp_path / "bundle.json").write_text(json.dumps(bundle))
    files = tmp_path / "bundle.json", DISCLOSED / "trust.json"
    expect(give(page, *files, headline="This evidence fails the check")).not_to_contain_text("invented")


@pytest.mark.timeout(900)
def test_chromium_checks_a_long_ledger_without_freezing_and_can_cancel(page, long_ledger):
    page.set_input_files("#chooser", long_ledger)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#verdict h2")).to_have_text("The check was cancelled")

    page.evaluate(WATCH_PROGRESS)
    page.get_by_role("button", name="Check again").click()
    expect(page.locator("#verdict h2")).to_have_text(SOUND, timeout=600_000)
    expect(page.locator("#verdict")).to_contain_text("19,000 allowed and 1,000 refused")
    assert page.evaluate(STEPS_SEEN) > 20


@pytest.mark.timeout(900)
def test_firefox_gives_the_same_verdicts_and_sends_nothing(long_ledger, tmp_path):
    with firefox(tmp_path) as browser:

        def headline_for(paths):
            browser.send("Navigate", url=PAGE)
            browser.evaluate(WATCH_PROGRESS)
            browser.choose_files("#chooser", paths)
            wait_for(lambda: browser.evaluate(HEADLINE) not in (None, "Add a ledger or a bundle"), 600)
            return browser.evaluate(HEADLINE)

        assert headline_for(inputs(CASES / "bundles/honest-private-opened")) == SUCCESS
        assert headline_for(inputs(CASES / "bundles/a6-other-payload")) == "This evidence fails the check"
        assert headline_for(inputs(CASES / "honest-witnessed-with-ml-dsa")) == SOUND
        assert headline_for(long_ledger) == SOUND
        assert browser.evaluate(STEPS_SEEN) > 20
        assert browser.evaluate(TRY_TO_SEND % browser.proxy_url) == "refused"
        assert browser.requests() == []

        # Without the page's policy, a request does show.
        (tmp_path / "blank.html").touch()
        browser.send("Navigate", url=(tmp_path / "blank.html").as_uri())
        browser.evaluate(f"void fetch('{browser.proxy_url}', {{mode: 'no-cors'}})")
        assert browser.proxy_url in wait_for(browser.requests)[0]
