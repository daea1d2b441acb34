"""People sign in to `pfc serve` with the official SDK's client, at a real issuer."""

import asyncio
import csv
import subprocess
import time
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx2
import jwt
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.interop import oidc_support
from tests.interop.oidc_support import MACHINE_ID, browser_auth, issuer, protected_upstream, sign_in
from tests.mcp.rig import PFC, Rig, eventually
from tests.mcp.sdk import receipt_id, refusal_codes
from tests.mcp.wire import ENVELOPE, HttpClient, tool_call
from tests.service.support import upstream as command_upstream

TOKEN_SECONDS = 6


@pytest.fixture(scope="module")
def company():
    with issuer(TOKEN_SECONDS) as started:
        yield started


@pytest.fixture(scope="module")
def vendor():
    """The issuer of the hosted server, which is not the company's."""
    with issuer() as started:
        yield started


@pytest.fixture
def rig(tmp_path, monkeypatch):
    with Rig(tmp_path) as made:
        monkeypatch.setenv("PFC_HOME", str(made.home.path))
        yield made


def serve(rig, port=0):
    before = len(rig.events("serving"))
    with rig.log_path.open("ab") as log:
        rig.process = rig.spawn([*PFC, "serve", "--listen", str(port)], stdin=subprocess.DEVNULL, stderr=log)
    eventually(lambda: rig.events("serving")[before:] or rig.process.poll() is not None)
    assert rig.process.poll() is None, rig.log_path.read_text()
    return rig.events("listening")[-1]["url"]


def wait_for_the_end_of(access_token):
    end = jwt.decode(access_token, options={"verify_signature": False})["exp"]
    eventually(lambda: time.time() > end)


class Person:
    """Their client is given an address, and nothing else."""

    def __init__(self, account, url, mode):
        self.url, self.mode, self.auth, self.tokens = url, mode, browser_auth(account), []

    @asynccontextmanager
    async def connected(self):
        async def note_token(request):
            token = request.headers.get("authorization", "").removeprefix("Bearer ")
            self.tokens += [token] if token and token not in self.tokens else []

        async with (
            httpx2.AsyncClient(
                auth=self.auth, trust_env=False, timeout=100, event_hooks={"request": [note_token]}
            ) as http,
            Client(streamable_http_client(self.url, http_client=http), mode=self.mode) as client,
        ):
            yield client


def test_two_people_reach_an_oauth_upstream_under_their_own_grants(rig, company, vendor, cli, monkeypatch):
    hosted = rig.enter_context(protected_upstream(vendor, rig.folder / "hosted"))
    rig.configure(
        f'[sign_in]\nissuer = "{company.url}"\nscopes = ["mcp"]\n[upstreams.x]\nurl = "{hosted.url}"\n'
    )
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 100)
    monkeypatch.setattr("pfc.cli.login._ask_for_address", lambda url: sign_in(url, "service", deliver=False))
    assert cli("login", "x", "--no-browser").status == 0
    for subject, tool in (("analyst", "whoami"), ("engineer", "scopes")):
        assert cli("grant", "--tool", f"x:{tool}", "--subject", subject, "--name", subject).status == 0
    signed_in = []
    monkeypatch.setattr(
        oidc_support, "sign_in", lambda url, account: (signed_in.append(account), sign_in(url, account))
    )
    address = serve(rig)
    analyst, engineer = (
        Person("analyst", f"{address}/mcp/x", "legacy"),
        Person("engineer", f"{address}/mcp/x", "auto"),
    )

    async def both_work(first, second):
        whoami = await first.call_tool("whoami")
        assert receipt_id(whoami)
        assert whoami.content[0].text == "service"  # The upstream knows one account.
        assert receipt_id(await second.call_tool("scopes"))

    async def before_the_restart():
        async with analyst.connected() as first, engineer.connected() as second:
            assert [tool.name for tool in (await first.list_tools()).tools] == ["whoami"]
            assert "TARGET_NOT_PERMITTED" in refusal_codes(await second.call_tool("whoami"))
            await both_work(first, second)
            used = [analyst.tokens[-1], engineer.tokens[-1]]
            for token in used:
                await asyncio.to_thread(wait_for_the_end_of, token)
            assert cli("renew", "--all", "--yes").status == 0
            await both_work(first, second)
            assert {analyst.tokens[-1], engineer.tokens[-1]}.isdisjoint(used)

    async def after_the_restart():
        async with analyst.connected() as first, engineer.connected() as second:
            await both_work(first, second)
            assert cli("revoke", "analyst").status == 0
            assert "TOKEN_REVOKED" in refusal_codes(await first.call_tool("whoami"))
            assert receipt_id(await second.call_tool("scopes"))

    async def story():
        await before_the_restart()
        rig.process.terminate()
        assert rig.process.wait(30) == 0
        assert serve(rig, urlsplit(address).port) == address
        await after_the_restart()

    asyncio.run(story())
    assert signed_in == ["analyst", "engineer"]
    assert len(hosted.calls()) == 3
    held = [*analyst.tokens, *engineer.tokens]
    assert set(hosted.tokens()).isdisjoint(held)
    written = b"".join(path.read_bytes() for path in rig.folder.rglob("*") if path.is_file())
    assert not [token for token in held if token.encode() in written]

    assert cli("verify", rig.home.ledger_path, "--trust", rig.home.path / "trust.json").status == 0
    # A call that raced its token's expiry is refused with no subject, and the client sends it again.
    calls = [(row["subject"], row["target"]) for row in cli("log", "--json").json if "subject" in row]
    assert {(subject["id"], subject["issuer"], target) for subject, target in calls} == {
        ("analyst", company.url, "x:whoami"),
        ("engineer", company.url, "x:whoami"),
        ("engineer", company.url, "x:scopes"),
    }
    assert {row["subject"] for row in csv.DictReader(cli("log", "--csv").out.splitlines())} >= {
        "analyst",
        "engineer",
    }


def test_a_real_issuers_token_is_refused_elsewhere_and_later(rig, company, vendor):
    upstreams = "".join(command_upstream(name, rig.server_command) for name in "xy")
    rig.configure(f'[sign_in]\nissuer = "{company.url}"\n{upstreams}')
    rig.home.grant(["x:echo", "y:echo"], subject=MACHINE_ID)
    address = serve(rig)
    url = f"{address}/mcp/x"

    def send(token, mark):
        return HttpClient(url, token).exchange(tool_call("echo", {"m": mark}, _meta=ENVELOPE))

    good = company.machine_token(url)
    assert send(good, "in-time")[0] == 200
    wait_for_the_end_of(good)
    for token, fault in (
        (good, "has expired"),
        (company.machine_token(f"{address}/mcp/y"), "is for another audience"),
        (vendor.machine_token(url), "is from another issuer"),
    ):
        status, answer = send(token, "refused")
        assert status == 401
        assert fault in answer["error"]["message"]
    assert rig.received("in-time")
    assert not rig.received("refused")
    rig.audit()


def test_the_sdk_shows_a_person_with_no_grant_their_subject(rig, company):
    rig.configure(
        f'[sign_in]\nissuer = "{company.url}"\nscopes = ["mcp"]\n{command_upstream("x", rig.server_command)}'
    )
    url = f"{serve(rig)}/mcp/x"

    async def connect(mode):
        async with Person("newcomer", url, mode).connected():
            pass

    for mode in ("legacy", "auto"):
        with pytest.raises(ExceptionGroup) as refused:
            asyncio.run(connect(mode))
        assert refused.group_contains(MCPError, match="signed in as 'newcomer'")
    assert not rig.journal()
