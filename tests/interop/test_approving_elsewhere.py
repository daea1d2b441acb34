"""People sign by passkey in Chromium and by ssh-keygen, also from a second host, for a call to the real git server."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import pfc
from tests.approvals.support import eventually
from tests.console.support import MARKUP, Agent
from tests.interop.browser_support import NARROW, assert_inert_and_fits, chromium, watched_page
from tests.interop.hosts_support import SERVER_IP, SERVER_NAME, make_certificate, two_hosts
from tests.mcp.rig import PFC, receipt_of
from tests.mcp.wire import StdioClient, tool_call

ADDRESS = f"https://{SERVER_NAME}:8443/approvals/"
GRANT = ("grant", "--name", "git", "--tool", "git:git_commit", "--require-approval", "--max-calls", "5")
SCREENSHOTS = os.environ.get("PFC_TEST_SCREENSHOTS")


@contextmanager
def started(command, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*map(str, command)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.terminate()


def hold_a_passkey(page):
    """Gives the page a device that has a fingerprint reader."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    abilities = dict.fromkeys(("hasResidentKey", "hasUserVerification", "isUserVerified"), True)
    devtools.send(
        "WebAuthn.addVirtualAuthenticator",
        {"options": {"protocol": "ctap2", "transport": "internal", **abilities}},
    )


def look(page, name):
    """Set PFC_TEST_SCREENSHOTS to a folder, to keep each screen as a phone shows it."""
    assert_inert_and_fits(page)
    page.set_viewport_size(NARROW)
    if SCREENSHOTS:
        page.screenshot(path=f"{SCREENSHOTS}/{name}.png", full_page=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def by_link(page, arguments, button, shows, status=0):
    """Runs a command that prints a link, and follows that. Returns the command's last output."""
    with started([*PFC, *arguments], stderr=subprocess.STDOUT, text=True) as command:
        said = []
        link = next((line for line in command.stdout if said.append(line) or "#link=" in line), None)
        assert link, said
        page.goto(link.strip())
        expect(page.get_by_role("article")).to_contain_text(shows)
        look(page, f"link-{arguments[0]}-{arguments[1][:7]}")
        press(page, button)
        expect(page.get_by_role("status")).to_be_visible()
        rest = command.stdout.read()
        assert command.wait() == status, rest
    return rest


@pytest.fixture
def site(home, tmp_path):
    """The page on one host, over TLS, and a visitor on another who cannot see the home folder."""
    certificate, key, pin = make_certificate(tmp_path)
    (home.path / "approvals.toml").write_text(f'page = "{ADDRESS}"')
    with two_hosts(tmp_path, home.path) as (server, visitor):
        visitor.shell(f"test ! -e {shlex.quote(str(home.ledger_path))}")
        command = server.command(*PFC, "page", "--listen", f"{SERVER_IP}:8443")
        with started([*command, "--tls-cert", certificate, "--tls-key", key], text=True) as page:
            assert page.stdout.readline().strip() == ADDRESS, page.stderr.read()
            yield SimpleNamespace(server=server, visitor=visitor, certificate=certificate, pin=pin)


@contextmanager
def waiting_commit(home, folder, message):
    """Gives the request's id. On leaving, the call must have gone on to make that commit, and is exported."""
    git = ["git", "-C", folder / "repository"]
    git[-1].mkdir()
    (git[-1] / "a.txt").write_text("a")
    for step in (
        ["init"],
        ["config", "user.name", "t"],
        ["config", "user.email", "t@example.com"],
        ["add", "a.txt"],
    ):
        subprocess.run([*git, *step], check=True, capture_output=True)
    options = ["--token", "git", "--connector", "git", "--wait-for-approval", "10m"]
    with started([*PFC, "gateway", *options, "--", sys.executable, "-m", "mcp_server_git"]) as gateway:
        client = StdioClient(gateway).shake_hands()
        client.send(tool_call("git_commit", {"repo_path": str(git[-1]), "message": message}))
        with pfc.ApprovalDesk(home) as desk:
            [request] = eventually(desk.pending)
        assert subprocess.run([*git, "log"], capture_output=True).returncode != 0
        yield request.request_id
        (folder / "call.json").write_bytes(home.export(receipt_of(client.receive()), disclose=True))
    log = subprocess.run([*git, "log", "--format=%s"], check=True, capture_output=True, text=True)
    assert log.stdout == f"{message}\n"


def test_a_passkey_enrols_grants_and_approves_from_another_host(home, site, tmp_path, cli):
    launcher = tmp_path / "chromium"
    launcher.write_text(
        f'#!/bin/sh\nexec {shlex.join(site.visitor.command(shutil.which("chromium")))} "$@"\n'
    )
    launcher.chmod(0o755)
    trusting = f"--ignore-certificate-errors-spki-list={site.pin}"
    with chromium(launcher, "--no-proxy-server", trusting) as browser, watched_page(browser, ADDRESS) as page:
        hold_a_passkey(page)
        by_link(
            page, ["person", "add", "owner", "--passkey", "--admin"], "Make passkey", "change people and keys"
        )
        by_link(page, ["person", "require", "--as", "owner"], "Sign with passkey", "Only these survive")
        by_link(page, [*GRANT, "--as", "owner"], "Sign with passkey", "git:git_commit")
        look(page, "signed")
        with waiting_commit(home, tmp_path, f"Fix the parser {MARKUP}") as request_id:
            page.goto(f"{ADDRESS}#request={request_id}")
            expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
            look(page, "sign-in")
            press(page, "Sign in with passkey")
            page.get_by_role("link", name="All calls").click()
            expect(page.get_by_role("heading", name="Calls that wait")).to_be_visible()
            look(page, "list")
            page.get_by_role("link", name="git:git_commit").click()
            expect(page.get_by_role("article")).to_contain_text("(5 left)")
            expect(page.get_by_role("article")).to_contain_text(f'"Fix the parser {MARKUP}"')
            look(page, "request")
            press(page, "Approve")
            expect(page.get_by_role("status")).to_contain_text("Approved.")
            look(page, "approved")
    verified = cli("verify", tmp_path / "call.json", "--trust", home.trust_path, "--require-person")
    assert verified.status == 0
    assert "with the approval of owner (passkey" in verified.out, verified
    assert pfc.verify_ledger(home.ledger_path, jobs=1).violations == []


@pytest.mark.parametrize("in_agent", [False, True])
def test_an_ssh_key_approves_from_another_host(home, site, tmp_path, cli, in_agent):
    key, socket = tmp_path / "id", tmp_path / "agent"
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ecdsa" if in_agent else "ed25519", "-N", "", "-f", key], check=True
    )
    assert cli("person", "add", "owner", "--ssh-key", f"{key}.pub", "--admin", "--yes").status == 0
    assert cli(*GRANT, "--as", "owner", "--key", key, "--yes").status == 0
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "SSH_AUTH_SOCK": str(socket)}
    remotely = ["--server", ADDRESS, "--as", "owner", *([] if in_agent else ["--key", key])]

    def visit(*arguments):
        command = site.visitor.command(*PFC, *arguments, *remotely)
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    with ExitStack() as stack:
        if in_agent:
            assert stack.enter_context(
                started(["ssh-agent", "-D", "-a", socket], env=environment)
            ).stdout.readline()
            subprocess.run(["ssh-add", "-q", key], env=environment, check=True)
            key.unlink()
        else:
            assert "--ca-file" in visit("pending").stderr
        remotely += ["--ca-file", site.certificate]
        request_id = stack.enter_context(waiting_commit(home, tmp_path, "Fix the parser"))
        assert [each["requestId"] for each in json.loads(visit("pending", "--json").stdout)] == [request_id]
        approved = visit("approve", request_id[:12], "--yes")
        assert approved.returncode == 0, approved.stderr
        assert '"message": "Fix the parser"' in approved.stderr
    verified = cli("verify", tmp_path / "call.json", "--trust", home.trust_path, "--require-person")
    assert verified.status == 0
    assert "with the approval of owner (SSH key" in verified.out, verified


def test_the_page_does_not_listen_beyond_its_host_without_tls(home, tmp_path):
    with two_hosts(tmp_path, home.path) as (server, _):
        command = server.command(*PFC, "page", "--listen", f"{SERVER_IP}:8080")
        assert "over TLS only" in subprocess.run(command, capture_output=True, text=True, timeout=100).stderr


def test_with_no_page_each_command_serves_its_own_link(home):
    with (
        chromium() as browser,
        watched_page(browser, "http://localhost:") as page,
        closing(Agent(home)) as agent,
    ):
        hold_a_passkey(page)
        by_link(page, ["person", "add", "owner", "--passkey", "--admin"], "Make passkey", "owner")
        grant = ["grant", "--name", "bank", "--tool", "bank:pay", "--require-approval", "--as", "owner"]
        assert "declined" in by_link(page, grant, "Decline", "bank:pay", status=2)
        assert home.grants() == []
        by_link(page, grant, "Sign with passkey", "bank:pay")
        token = home.resolve_token("bank")
        agent.send(token, "pay", amount=7)
        by_link(page, ["approve", agent.receipt_id, "--as", "owner"], "Sign with passkey", '"amount": 7')
        assert agent.send(token, "pay", amount=7) == "ran"

        agent.send(token, "pay", amount=8)
        with started([*PFC, "page", "--listen", "0"], text=True) as server:
            page.goto(f"{server.stdout.readline().strip()}#request={agent.receipt_id}")
            press(page, "Sign in with passkey")
            expect(page.get_by_role("article")).to_be_visible()
            with pfc.ApprovalDesk(home) as desk:
                desk.deny(agent.receipt_id, reason="Not today")
            press(page, "Approve")
            expect(page.get_by_role("alert")).to_contain_text("Not today")
            look(page, "denied-meanwhile")
            page.reload()
            press(page, "Overrule and approve")
            expect(page.get_by_role("status")).to_contain_text("Approved.")
            page.reload()
            press(page, "Withdraw approval")
            expect(page.get_by_role("status")).to_contain_text("Denied.")
            look(page, "withdrawn")
        assert agent.send(token, "pay", amount=8) == "APPROVAL_DENIED"
