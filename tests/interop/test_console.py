"""`pfc ui` in headless Chromium, beside a real gateway."""

import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect

import pfc
from pfc.console import decisions
from pfc.demo.private import REFERENCES, grant_privately
from tests.console.support import MARKUP, Agent, Client, running
from tests.interop.browser_support import assert_inert_and_fits, chromium, watched_page
from tests.interop.postgres_support import running_cluster

ASK = "APPROVAL_REQUIRED"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def agent(home):
    with closing(Agent(home)) as agent:
        yield agent
    assert pfc.verify_ledger(home.ledger_path, payloads=home.payloads_path).violations == []


@contextmanager
def started(*options):
    """It must end cleanly on Ctrl-C, and have printed nothing since its link."""
    command = [sys.executable, "-m", "pfc", "ui", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.link = process.stdout.readline().strip()
            process.site = process.link.partition("#")[0]
            yield process
        finally:
            process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out, len(err.splitlines())) == (0, "", 2), err


@pytest.fixture
def process(home):
    with started() as process:
        yield process


@pytest.fixture
def page(browser, process):
    with watched_page(browser, process.site) as page:
        page.goto(process.link)
        expect(page.locator("tbody")).to_contain_text("ledger begun")
        yield page


def go_to(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def press(place, label):
    place.get_by_role("button", name=label, exact=True).click()


def test_a_call_is_approved_and_then_denied(page, grant, agent):
    token = grant("bank:pay", terms=pfc.parse_terms(approve_when=["always"]))
    arguments = {"amount": 2**64 + 1, MARKUP: MARKUP, "to": "ACME\u202e" + "x" * 500}
    go_to(page, "Approvals")
    expect(page.get_by_text("No call waits")).to_be_visible()
    assert agent.send(token, "pay", **arguments) == ASK
    expect(page).to_have_title("(1) pfc console")
    press(page, "Approve…")
    dialog = page.get_by_role("dialog")
    for exact in (str(2**64 + 1), f'"{MARKUP}"', "ACME\\u202e" + "x" * 500, "U+202E", token):
        expect(dialog).to_contain_text(exact)
    assert "\u202e" not in dialog.inner_text()
    assert_inert_and_fits(page)
    page.keyboard.press("Enter")
    assert agent.send(token, "pay", **arguments) == ASK
    press(dialog, "Approve")
    expect(page.get_by_role("status")).to_contain_text("Approved.")
    assert [agent.send(token, "pay", **arguments) for _ in range(2)] == ["ran", ASK]

    expect(page.get_by_role("article")).to_contain_text(agent.receipt_id)
    press(page, "Deny…")
    press(dialog, "Deny")
    expect(page.get_by_text("No call waits")).to_be_visible()
    assert agent.send(token, "pay", **arguments) == "APPROVAL_DENIED"
    assert agent.ran == [arguments]


def test_an_approver_hears_of_a_denial_and_can_withdraw(page, home, grant, agent):
    token = grant("bank:pay", terms=pfc.parse_terms(approve_when=["always"]))
    agent.send(token, "pay", n=1)
    go_to(page, "Approvals")
    dialog = page.get_by_role("dialog")
    press(page, "Approve…")
    with pfc.ApprovalDesk(home) as desk:
        desk.deny(agent.receipt_id, reason="Not today")
    press(dialog, "Approve")
    expect(dialog.get_by_role("alert")).to_contain_text("Not today")
    press(dialog, "Cancel")
    assert agent.send(token, "pay", n=1) == "APPROVAL_DENIED"

    expect(page.get_by_text("No call waits")).to_be_visible()
    agent.send(token, "pay", n=2)
    on_its_way = []
    page.route("**/api/approve", lambda route: on_its_way.append(route))
    press(page, "Approve…")
    with page.expect_request("**/api/approve"):
        press(dialog, "Approve")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(dialog).to_be_visible()
    while not on_its_way:
        page.wait_for_timeout(10)
    on_its_way[0].continue_()
    page.get_by_text("Approved, and not yet run: 1").click()
    press(page, "Withdraw…")
    press(dialog, "Withdraw")
    expect(page.get_by_role("status")).to_contain_text("Denied.")
    assert agent.send(token, "pay", n=2) == "APPROVAL_DENIED"


def test_an_approval_under_a_private_policy_stays_out_of_the_ledger(page, home, agent):
    token = grant_privately(home)
    go_to(page, "Grants")
    expect(page.get_by_role("article")).to_contain_text("Whatever the private policy allows")
    assert agent.send(token, "payments.transfer", amount=4500) != "ran"
    before = home.ledger_path.read_bytes()
    go_to(page, "Approvals")
    press(page, "Approve…")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text('bank:payments.transfer"amount"4500')
    expect(dialog.get_by_label("Reason")).to_have_count(0)
    press(dialog, "Approve")
    page.get_by_text("another home folder").click()
    expect(page.get_by_text("pfc-approval-1.")).to_be_visible()
    assert_inert_and_fits(page)
    assert home.ledger_path.read_bytes() == before
    for _ in range(2):
        agent.send(token, "payments.transfer", amount=4500)
    assert agent.ran == [{"amount": 4500}]

    expect(page.get_by_role("article")).to_contain_text(agent.receipt_id)
    press(page, "Deny…")
    press(dialog, "Deny")
    expect(page.get_by_text("No call waits")).to_be_visible()


def test_a_grant_is_revoked_with_a_protected_key(page, home, grant, agent, cli):
    token = grant("bank:pay", terms=pfc.parse_terms(budgets=["calls <= 5"]))
    key, path = home.key("governance-layer"), home.key_path("governance-layer")
    path.unlink()
    key.save(path, "open sesame")
    go_to(page, "Grants")
    expect(page.get_by_role("article")).to_contain_text("5 left")
    assert agent.send(token, "pay") == "ran"
    expect(page.get_by_role("article")).to_contain_text("4 left")
    press(page, "Revoke…")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill(MARKUP)
    dialog.get_by_label("Passphrase").fill("a guess")
    press(dialog, "Revoke")
    expect(dialog.get_by_role("alert")).to_contain_text("the passphrase is wrong")
    assert_inert_and_fits(page)
    dialog.get_by_label("Passphrase").fill("open sesame")
    press(dialog, "Revoke")
    expect(page.get_by_text("No token is in force")).to_be_visible()
    assert agent.send(token, "pay") == "TOKEN_REVOKED"

    with page.expect_download() as saving:
        page.get_by_role("link", name="Save this checkpoint").click()
    assert (
        cli(
            "verify", home.ledger_path, "--trust", home.trust_path, "--checkpoint", saving.value.path()
        ).status
        == 0
    )
    page.get_by_label("Also show").check()
    expect(page.get_by_role("article")).to_contain_text("revoked")
    assert_inert_and_fits(page)
    go_to(page, "Decisions")
    expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text(token)
    assert_inert_and_fits(page)


def test_a_tool_named_like_markup_is_plain_text_in_the_live_list_and_in_its_chain(page, grant, agent):
    token = grant("bank:pay")
    agent.send(token, "pay")
    agent.send(token, MARKUP)
    rows = page.locator("tbody tr")
    expect(rows.first).to_contain_text(f"bank:{MARKUP}")
    assert_inert_and_fits(page)
    page.get_by_label("Outcome").select_option("refused")
    expect(rows).to_have_count(1)
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator(".verdict")).to_contain_text(f"Refused: bank:{MARKUP}, at ")
    call = page.locator(".chain > li").last
    expect(call).to_contain_text(MARKUP)
    call.get_by_text("Every rule").click()
    expect(call.locator("details tr").filter(has_text="B15")).to_contain_text("fails")
    expect(call.locator("details tr").first).to_contain_text("holds")
    assert_inert_and_fits(page)

    go_to(page, "Decisions")
    page.get_by_label("Receipt or grant id").fill(MARKUP)
    press(page, "Open")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    assert_inert_and_fits(page)


def test_a_search_goes_past_empty_stretches_and_back_keeps_it(browser, home, grant, agent, monkeypatch):
    monkeypatch.setattr(decisions, "_MOST_SEARCHED", 20)
    token = grant("bank:pay")
    agent.send(token, "書く", path="/srv/会計.txt")
    for number in range(60):
        agent.send(token, "pay", amount=number)
    with running(home) as console, watched_page(browser, console.link.partition("#")[0]) as page:
        page.goto(console.link)
        rows, wanted = page.locator("tbody tr"), page.get_by_label("Arguments or result hold")
        wanted.fill("会計")
        page.get_by_label("Outcome").select_option("refused")
        page.get_by_label("Show arguments").check()
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text('{"path":"/srv/会計.txt"}')
        agent.send(token, "wire", note="会計")
        expect(rows).to_have_count(2)
        assert_inert_and_fits(page)

        home.revoke(token)
        page.get_by_role("link", name="bank:書く").click()
        expect(page.locator(".verdict")).to_contain_text("Refused: bank:書く, at ")
        expect(page.locator(".verdict")).to_contain_text("under a grant from human:owner")
        expect(page.locator(".arguments")).to_contain_text("/srv/会計.txt")
        expect(page.locator(".since")).to_contain_text("was revoked")
        offers = page.locator(".chain > li").filter(has=page.get_by_role("button", name="Revoke…"))
        expect(offers.locator(".node-head .tag")).to_have_text(["root"])
        expect(page.locator(".reasons")).not_to_contain_text("REVOKED")
        assert_inert_and_fits(page)
        for return_to_it in (page.go_back, page.reload):
            return_to_it()
            expect(wanted).to_have_value("会計")
            expect(rows).to_have_count(2)

        (emptied := home.path / "emptied").touch()
        emptied.replace(home.payloads_path)
        expect(page.get_by_text("2 calls could not be searched: 2 withheld")).to_be_visible()
        expect(page.get_by_text("Nothing that could be searched matches.")).to_be_visible()
        expect(rows).to_have_count(0)
        press(page, "Clear")
        page.get_by_role("link", name="Older").click()
        expect(rows.last).to_contain_text("ledger begun")


def test_a_renewed_grant_keeps_its_name_and_revoking_lists_what_ends(page, home, agent):
    expect(page.locator(".next-step")).to_contain_text("pfc setup")
    tools = [f"bank:tool{number}" for number in range(22)]
    home.grant(tools, name="books")
    expect(page.locator(".next-step")).to_contain_text("No call has come yet")
    agent.send("books", "tool9")
    home.renew(["books"])
    expect(page.locator("tbody tr").first).to_contain_text("books")
    expect(page.get_by_role("row").filter(has_text="bank:tool9")).to_contain_text("books")
    expect(page.locator(".next-step")).to_have_count(0)

    parent = home.grant(tools, to="orchestrator", depth=1, name="planner").token_id
    home.delegate(parent, to="gateway", tools=tools[:1], name="worker")
    go_to(page, "Grants")
    page.get_by_label("Also show").check()
    expect(page.get_by_role("heading", name="books (earlier token)")).to_be_visible()
    press(page.get_by_role("article").filter(has=page.get_by_role("heading", name="planner")), "Revoke…")
    ending = page.get_by_role("dialog").locator(".ending li")
    expect(ending).to_contain_text(["planner", "worker"])
    expect(ending).to_have_count(2)
    assert all(tool in ending.first.inner_text() for tool in tools)
    assert_inert_and_fits(page)


def test_a_failed_call_is_not_listed_as_a_plain_allowed(page, grant, agent):
    agent.gateway.complete(agent.gateway.admit(grant("bank:pay"), pfc.Call("bank", "pay")), False, "no")
    expect(page.locator("tbody .event").first).to_have_text("failed")


def test_a_hung_console_does_not_look_live(page, process):
    process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text("may be out of date")
        expect(page.locator("#page")).to_have_css("filter", "grayscale(1)")
    finally:
        process.send_signal(signal.SIGCONT)
    expect(page.locator("#page")).to_have_css("filter", "none")
    expect(page).to_have_title("pfc console")


def test_the_link_works_in_one_browser_and_a_stopped_console_says_so(page, browser, process):
    assert "login" not in page.url
    with watched_page(browser, process.site) as other:
        other.goto(process.link)
        expect(other.get_by_role("alert")).to_contain_text("stop pfc ui and start it again")
        assert other.locator("tbody").count() == 0
    page.reload()
    expect(page.locator("tbody")).to_contain_text("ledger begun")
    process.send_signal(signal.SIGINT)
    process.wait(30)
    expect(page.get_by_role("alert")).to_contain_text("may be out of date")
    expect(page.locator("#page")).to_have_css("filter", "grayscale(1)")


@pytest.mark.parametrize("scenario", ["revocation", "private-policy"])
def test_tampering_in_the_playground_fails_the_audit(page, scenario):
    go_to(page, "Playground")
    press(page, f"Run the {scenario} scenario")
    call = page.get_by_role("article").filter(has=page.locator("[data-is=allowed]")).first
    expect(call).to_contain_text("The owner knows")
    expect(page.get_by_text("not as expected")).to_have_count(0)
    press(call, "Tamper…")
    dialog = page.get_by_role("dialog")
    press(dialog, "Change one digit of a time")
    expect(dialog.get_by_role("status")).to_contain_text("INVALID_SIGNATURE")
    assert_inert_and_fits(page)
    press(dialog, "Restore")
    expect(dialog.get_by_role("status")).to_contain_text("no violation")
    dialog.get_by_role("textbox").press("x")
    expect(dialog.get_by_role("status")).to_contain_text("Changed since the last audit")
    expect(dialog.locator(".verdict")).to_have_count(0)


def test_only_the_owner_sees_what_a_private_policy_hides(page):
    go_to(page, "Playground")
    press(page, "Run the private-policy scenario")
    expect(page.locator(".owner").first).to_contain_text('"LegalAgent" may call "documents.read"')
    owner, public = (" ".join(page.locator(side).all_inner_texts()) for side in (".owner", ".public"))
    for secret in (
        "matter:thompson",
        "matter:unrelated-client",
        "approved",
        *(call.tool for call in REFERENCES),
    ):
        assert (secret in owner, secret in public) == (True, False), secret
    assert public.count("some rule allows it") == 4


@pytest.mark.parametrize("named_by", ["--ledger", "PFC_LEDGER"])
def test_on_a_shared_ledger_it_revokes_there_and_the_playground_stays_away(
    home, grant, monkeypatch, named_by
):
    token = grant("bank:pay")
    with running_cluster() as cluster:
        home.share_ledger(url := cluster.new_database())
        if named_by == "PFC_LEDGER":
            monkeypatch.setenv(named_by, url)
        with (
            started(*(["--ledger", url] if named_by == "--ledger" else [])) as process,
            closing(Agent(home)) as agent,
        ):
            console = Client(process.link).log_in()
            before = console.get("status")
            for scenario in ("revocation", "private"):
                assert console.post("playground/play", scenario=scenario)["audit"]["ok"]
            assert console.get("status") == before
            console.post("revoke", id=token, signer="governance-layer")
            assert agent.send(token, "pay") == "TOKEN_REVOKED"
