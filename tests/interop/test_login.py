"""Signing the gateway in to an upstream, against a real issuer and a server on the official SDK."""

import json
import subprocess
import time

import jwt
import pytest

from pfc.mcp.logins.stored import PERSON, LoginFile
from tests.clients.conftest import project as project
from tests.clients.conftest import user as user
from tests.clients.support import write
from tests.interop.oidc_support import (
    MACHINE_ID,
    MACHINE_SECRET,
    issuer,
    machine,
    protected_upstream,
    sign_in,
)
from tests.mcp.rig import PFC, Rig, receipt_of, text_of
from tests.mcp.wire import HELLO, StdioClient, request, tool_call

TOOLS = ("whoami", "scopes", "quote_token")
REGISTERED = {
    "client_id": "registered",
    "client_secret": "made-up-secret-of-a-registered-client",
    "grant_types": ["authorization_code", "refresh_token"],
    "redirect_uris": ["http://127.0.0.1:8976/callback"],
}


@pytest.fixture(scope="module")
def authority():
    with issuer(clients=[machine(), REGISTERED]) as started:
        yield started


@pytest.fixture(scope="module")
def upstream(authority, tmp_path_factory):
    with protected_upstream(authority, tmp_path_factory.mktemp("upstream")) as started:
        yield started


@pytest.fixture
def rig(tmp_path, upstream, monkeypatch):
    with Rig(tmp_path) as made:
        monkeypatch.setenv("PFC_HOME", str(made.home.path))
        made.configure(f'[upstreams.x]\nurl = "{upstream.url}"')
        made.token, _ = made.grant(*TOOLS)
        yield made


@pytest.fixture
def log_in(cli, monkeypatch):
    def as_account(account, *arguments):
        monkeypatch.setattr(
            "pfc.cli.login._ask_for_address", lambda url: sign_in(url, account, deliver=False)
        )
        return cli("login", "x", "--no-browser", *arguments)

    return as_account


def gateway(rig):
    return StdioClient(rig.launch("--token", rig.token))


def answer(client, message=None):
    if message:
        client.send(message)
    return next(each for each in iter(client.receive, None) if "method" not in each)


def call(client, tool="whoami", **arguments):
    return answer(client, tool_call(tool, arguments))


def stored_tokens(rig, upstream):
    return json.loads(LoginFile(rig.home.path, "x", upstream.url).values()[PERSON])["tokens"]


def test_a_running_gateway_follows_login_and_logout_and_shows_no_token(rig, upstream, log_in, cli):
    client = gateway(rig)
    assert "`pfc login x`" in answer(client, request("initialize", HELLO))["error"]["message"]
    assert "Signed in to x" in log_in("alice").out
    client.shake_hands()
    assert text_of(call(client)) == "alice"
    shown = [call(client, "quote_token", as_error=as_error) for as_error in (True, False)]
    assert shown[0]["error"]["message"] == text_of(shown[1]) == "You sent Bearer ***"
    held = stored_tokens(rig, upstream)
    (path,) = LoginFile.paths_of(rig.home.path, "x")
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    ran, before = cli("logout", "x"), upstream.calls()
    assert (ran.out, ran.err, path.exists()) == ("Signed out of x.\n", "", False)
    refused = call(client)
    assert "`pfc login x`" in json.dumps(refused)
    assert (rig.outcome(receipt_of(refused)), upstream.calls()) == ("FAILURE", before)
    log_in("bob")
    assert text_of(call(client)) == "bob"

    rig.audit()
    files = [path for path in rig.folder.rglob("*") if path.is_file() and path.parent.name != "logins"]
    assert rig.home.payloads_path in files
    written = b"".join(path.read_bytes() for path in files) + json.dumps(shown).encode()
    assert not [token for token in (*upstream.tokens(), held["refresh_token"]) if token.encode() in written]


def test_gateways_share_one_rotating_refresh_token_and_each_call_runs_once(rig, upstream, log_in):
    """The issuer ends the sign-in if a refresh token is ever used twice."""
    log_in("carol")
    clients = [gateway(rig) for _ in range(2)]
    for client in clients:
        client.shake_hands()
    before, refresh_tokens = len(upstream.calls()), set()
    for _ in range(3):
        upstream.reject_tokens()
        for client in clients * 3:
            client.send(tool_call("whoami", {}))
        assert [text_of(answer(client)) for client in clients * 3] == ["carol"] * 6
        refresh_tokens.add(stored_tokens(rig, upstream)["refresh_token"])
    assert (len(refresh_tokens), len(upstream.calls()) - before, len(rig.boundaries())) == (3, 18, 18)


def test_a_token_is_refreshed_when_it_expires_and_an_ended_sign_in_is_reported(rig, log_in, cli, tmp_path):
    with issuer(token_seconds=4) as brief, protected_upstream(brief, tmp_path / "brief") as upstream:
        rig.configure(f'[upstreams.x]\nurl = "{upstream.url}"')
        log_in("dave")
        (path,) = LoginFile.paths_of(rig.home.path, "x")
        spent = path.read_bytes()
        client = gateway(rig).shake_hands()
        expiry = jwt.decode(upstream.tokens()[-1], options={"verify_signature": False})["exp"]
        time.sleep(max(0, expiry + 1 - time.time()))
        assert text_of(call(client)) == "dave"
        assert cli("doctor").status == 0

        path.write_bytes(spent)  # As after a restore from a backup.
        assert "The sign-in to x has ended" in json.dumps(call(client))
        assert "x sign-in: Its sign-in has ended" in cli("doctor").out


def test_a_token_never_goes_to_another_url(rig, upstream, authority, log_in, cli, tmp_path):
    log_in("erin")
    with protected_upstream(authority, tmp_path / "other") as other:
        rig.configure(f'[upstreams.x]\nurl = "{other.url}"')
        assert "`pfc login x`" in cli("tools", "--connector", "x").err
        # Not even if the file is put where the other URL's would be.
        LoginFile(rig.home.path, "x", upstream.url).path.rename(LoginFile(rig.home.path, "x", other.url).path)
        assert "`pfc login x`" in cli("tools", "--connector", "x").err
        assert other.tokens() == []


@pytest.mark.parametrize("source", ["env", "file"])
def test_a_machine_needs_no_sign_in(rig, upstream, authority, cli, monkeypatch, tmp_path, source):
    def give(secret):
        monkeypatch.setenv("SECRET", secret)
        (tmp_path / "secret").write_text(f"\ufeff{secret}\r\n")

    rig.configure(f"""
        [upstreams.x]
        url = "{upstream.url}"
        [upstreams.x.oauth]
        grant = "client_credentials"
        issuer = "{authority.url}"
        client_id = "{MACHINE_ID}"
        client_secret_{source} = "{"SECRET" if source == "env" else tmp_path / "secret"}"
        scopes = ["mcp"]
    """)
    give(MACHINE_SECRET)
    assert "whoami" in cli("tools", "--connector", "x").out
    upstream.reject_tokens()
    assert "whoami" in cli("tools", "--connector", "x").out
    assert jwt.decode(upstream.tokens()[-1], options={"verify_signature": False})["sub"] == MACHINE_ID
    assert MACHINE_SECRET not in LoginFile(rig.home.path, "x", upstream.url).path.read_text()
    give("a-wrong-secret")
    ran = cli("login", "x")
    assert (ran.status, "invalid_client" in ran.err, "a-wrong-secret" in ran.err) == (2, True, False)
    assert 'The issuer said: "client authentication failed"' in ran.err
    assert "The issuer said" not in cli("tools", "--connector", "x").err


def test_a_registered_client_with_chosen_scopes(rig, upstream, authority, log_in, cli, monkeypatch):
    monkeypatch.setenv("SECRET", REGISTERED["client_secret"])
    rig.configure(f"""
        [upstreams.x]
        url = "{upstream.url}"
        [upstreams.x.oauth]
        issuer = "{authority.url}"
        client_id = "registered"
        client_secret_env = "SECRET"
        scopes = ["extra"]
    """)
    assert "Nobody has signed in" in cli("doctor").out
    assert "with the scopes extra." in log_in("frank").out
    assert "`pfc login x --scope mcp`" in cli("tools", "--connector", "x").err
    log_in("frank", "--scope", "mcp")
    upstream.reject_tokens()
    assert "whoami" in cli("tools", "--connector", "x").out
    claims = jwt.decode(upstream.tokens()[-1], options={"verify_signature": False})
    assert (claims["client_id"], sorted(claims["scope"].split())) == ("registered", ["extra", "mcp"])
    assert REGISTERED["client_secret"] not in json.dumps(stored_tokens(rig, upstream))


@pytest.mark.parametrize("pasted", [True, False])
def test_the_command_as_a_person_runs_it(rig, upstream, pasted):
    """BROWSER names a program that does nothing, so the printed address is visited here."""
    process = subprocess.Popen(
        [*PFC, "login", "x", *["--no-browser"] * pasted],
        env=rig.environment | {"BROWSER": "true"},
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    )
    with process:
        url = next(word for line in process.stderr for word in line.split() if word.startswith("http://"))
        address = sign_in(url, "grace", deliver=not pasted)
        out, err = process.communicate(f"  {address}\r\n" * pasted)
    assert (process.returncode, "Signed in to x" in out) == (0, True), err
    assert stored_tokens(rig, upstream)["access_token"] not in out + err


def test_a_wrong_address_signs_nobody_in(rig, cli, monkeypatch):
    for pasted in ("nonsense", "http://127.0.0.1:8976/callback?code=a&state=b", "http://["):
        monkeypatch.setattr("pfc.cli.login._ask_for_address", lambda _, pasted=pasted: pasted)
        assert cli("login", "x", "--no-browser").status == 2
    assert LoginFile.paths_of(rig.home.path, "x") == []


def test_setup_guards_a_server_that_needs_a_sign_in(upstream, log_in, cli, user, project):
    path = write(user / ".cursor/mcp.json", {"mcpServers": {"x": {"url": upstream.url}}})
    before = path.read_text()
    assert "`pfc login x --client cursor`, and then run setup again" in cli("setup", "cursor", "--yes").err
    assert log_in("heidi", "--client", "cursor").status == 0
    ran = cli("setup", "cursor", "--yes")
    assert (ran.status, "x gateway: It starts, and shows the client 3 tools" in ran.out) == (0, True)

    cli("logout", "x")
    ran = cli("doctor", "--client", "cursor")
    assert (ran.status, "`pfc login x`" in ran.out) == (1, True)
    assert log_in("heidi").status == 0  # The wrapped entry gives the URL.
    assert cli("grant", "--name", "x", "--tool", "x:who*", "--yes", "--json").json["tools"] == ["x:whoami"]
    cli("setup", "cursor", "--undo", "--yes")
    assert path.read_text() == before
