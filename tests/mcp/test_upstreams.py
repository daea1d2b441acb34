"""HTTP servers as they are: restarted, redirecting, on the older transport, behind TLS or a proxy, and failing."""

import asyncio
import ipaddress
import socket
import threading
from datetime import UTC, datetime, timedelta

import pytest
import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp.server.mcpserver import MCPServer
from starlette.requests import Request
from starlette.responses import Response

from pfc.errors import PfcError
from pfc.mcp.config import Config, Server, Tls, load_config
from pfc.mcp.connect import list_server_tools
from tests.mcp.rig import eventually, receipt_of, text_of
from tests.mcp.sdk import STYLES, through_gateway
from tests.mcp.wire import HELLO, PATIENCE, StdioClient, notification, request, tool_call

pytestmark = pytest.mark.slow


class Hosted:
    """The SDK's server on a port that it keeps through a restart. `hook` may answer a request in its place."""

    def __init__(self, older=False, **tls):
        self.ran, self.hook, self._older, self._tls = [], None, older, tls
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http{'s' if tls else ''}://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = self.origin + ("/sse" if older else "/mcp")

    def __enter__(self):
        self._start()
        return self

    def __exit__(self, *_):
        self._stop()
        self._socket.close()

    def restart(self):
        self._stop()
        self._start()

    def _start(self):
        server = MCPServer("hosted", log_level="CRITICAL")

        @server.tool()
        def echo(m: str) -> str:
            self.ran.append(m)
            return m

        inner = server.sse_app() if self._older else server.streamable_http_app()

        async def app(scope, receive, send):
            response = scope["type"] == "http" and self.hook and await self.hook(Request(scope, receive))
            await (response or inner)(scope, receive, send)

        config = uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1, **self._tls)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket.dup()],), daemon=True)
        self._thread.start()
        eventually(lambda: self._server.started)

    def _stop(self):
        self._server.should_exit = True
        self._thread.join(PATIENCE)

    def answer_next_post(self, status, body="", **headers):
        async def hook(asked):
            if asked.method == "POST":
                self.hook = None
                await asked.body()
                return Response(body, status, headers)

        self.hook = hook


def client_of(rig, url):
    rig.token, _ = rig.grant("echo")
    client = StdioClient(rig.launch("--token", rig.token, "--upstream", url)).shake_hands()
    assert text_of(client.call("echo", {"m": "first"})) == "first"
    return client


def answer(client, message=None):
    """The next answer, past any notifications."""
    if message:
        client.send(message)
    return next(each for each in iter(client.receive, None) if "method" not in each)


def failure_of(url, **settings):
    with pytest.raises(PfcError) as raised:
        list_server_tools(Server(url=url, **settings), Config())
    return str(raised.value)


@pytest.mark.parametrize("older", [False, True])
def test_calls_outlive_a_restart_and_each_runs_once(rig, older):
    with Hosted(older) as hosted:
        client = client_of(rig, hosted.url)
        hosted.restart()
        for m in "abc":
            client.send(tool_call("echo", {"m": m}))
        assert client.receive()["method"] == "notifications/tools/list_changed"
        answers = [answer(client) for _ in "abc"]
        assert sorted(map(text_of, answers)) == sorted(hosted.ran[1:]) == ["a", "b", "c"]
    assert [rig.outcome(each["receiptId"]) for each in rig.boundaries()] == ["SUCCESS"] * 4
    assert len(rig.events("upstream-session-renewed")) == 1
    rig.audit()


def test_a_pinned_call_is_not_sent_to_a_server_that_has_restarted(rig):
    with Hosted() as hosted:
        rig.home.grant(["x:echo"], pin=True, upstream=hosted.url, name="pinned")
        client = StdioClient(rig.launch("--token", "pinned", "--upstream", hosted.url)).shake_hands()
        assert text_of(client.call("echo", {"m": "first"})) == "first"

        async def forget_at_the_call(asked):
            if int(asked.headers.get("content-length", 0)) > 1000:
                await asked.body()
                return Response(status_code=404)

        hosted.hook = forget_at_the_call
        assert "is pinned" in answer(client, tool_call("echo", {"m": "long" * 500}))["error"]["message"]
        assert text_of(answer(client, tool_call("echo", {"m": "again"}))) == "again"
    assert hosted.ran == ["first", "again"]


@pytest.mark.parametrize("status", [404, 307])
@pytest.mark.parametrize("death", ["revoked", "cancelled"])
def test_a_call_that_died_while_it_was_rejected_is_not_sent_again(rig, status, death):
    arrived, release = threading.Event(), threading.Event()

    async def reject(asked):
        if asked.method == "POST":
            hosted.hook = None
            await asked.body()
            arrived.set()
            await asyncio.to_thread(release.wait, PATIENCE)
            return Response("", status, {"location": "/mcp"})

    with Hosted() as hosted:
        client = client_of(rig, hosted.url)
        hosted.hook = reject
        client.send(tool_call("echo", {"m": "dead"}, id="dead"))
        assert arrived.wait(PATIENCE)
        if death == "revoked":
            rig.revoke(rig.token)
            release.set()
            error = answer(client)["error"]["message"]
            assert error == "The call's authority ended while it waited. It was not sent, so nothing ran."
        else:
            client.send(notification("notifications/cancelled", requestId="dead"))
            assert "result" in answer(client, request("ping"))
            release.set()
        assert "result" in answer(client, request("ping"))
        rig.process.stdin.close()
        rig.process.wait(PATIENCE)
    assert hosted.ran == ["first"]
    rig.audit()


def test_a_call_that_the_server_may_have_read_is_never_sent_again(rig):
    not_found = '{"jsonrpc": "2.0", "id": "own", "error": {"code": -32602, "message": "No such page"}}'
    with Hosted() as hosted:
        client = client_of(rig, hosted.url)
        for status, body, headers, words, outcome in (
            (502, "pool is empty", {}, 'It said: "pool is empty"', None),
            (303, "", {"location": "/mcp"}, "redirects to /mcp", "FAILURE"),
            (307, "", {"location": hosted.url.replace("127.0.0.1", "localhost")}, "localhost", "FAILURE"),
            (429, "slow down", {"retry-after": "7"}, "Retry-After header says 7", "FAILURE"),
            (404, not_found, {"content-type": "application/json"}, "No such page", "FAILURE"),
            (400, "No valid session ID provided", {}, "No valid session ID", "FAILURE"),
        ):
            hosted.answer_next_post(status, body, **headers)
            failed = answer(client, tool_call("echo", {"m": "once"}, id="own" if status == 404 else None))
            assert words in failed["error"]["message"]
            assert rig.outcome(rig.boundaries()[-1]["receiptId"]) == outcome, status
        assert not rig.events("upstream-session-renewed")
        assert text_of(answer(client, tool_call("echo", {"m": "last"}))) == "last"
        assert rig.events("upstream-session-renewed")
    assert hosted.ran == ["first", "last"]


def test_a_session_that_cannot_be_opened_is_tried_again_by_the_next_call(rig):
    async def down(asked):
        await asked.body()
        return Response(status_code=404) if "mcp-session-id" in asked.headers else Response("warming up", 503)

    with Hosted() as hosted:
        client = client_of(rig, hosted.url)
        hosted.hook = down
        failed = answer(client, tool_call("echo", {"m": "early"}))
        assert 'It said: "warming up". It was not sent' in failed["error"]["message"]
        assert rig.outcome(receipt_of(failed)) == "FAILURE"
        hosted.hook = None
        assert text_of(answer(client, tool_call("echo", {"m": "later"}))) == "later"
    assert hosted.ran == ["first", "later"]


@pytest.mark.parametrize("mode", STYLES)
@pytest.mark.parametrize(("older", "ending"), [(True, ""), (False, "/")])
def test_the_sdks_client_reaches_an_older_server_and_one_that_redirects(rig, mode, older, ending):
    async def call(url):
        async with through_gateway(rig, ["echo"], ["--upstream", url], mode=mode) as client:
            return await client.call_tool("echo", {"m": "hello"})

    with Hosted(older) as hosted:
        assert asyncio.run(call(hosted.url + ending)).content[0].text == "hello"
    assert hosted.ran == ["hello"]


def test_failures_name_their_cause_and_no_credential(monkeypatch):
    monkeypatch.setenv("KEY", "Bearer swordfish-42")
    with Hosted() as hosted:
        for response, words in (
            (Response("swordfish-42 has expired", 403), '"*** has expired". Check its credentials'),
            (Response("", 401, {"www-authenticate": 'Bearer resource_metadata="/m"'}), "an OAuth sign-in"),
            (Response("<title>Log in</title>", media_type="text/html"), '"Log in". Check the path'),
            (Response("Not here", 404), '(HTTP 404). It said: "Not here"'),
            (Response("", 308, {"location": "/mcp"}), "redirects to /mcp"),
            (
                Response("event: endpoint\ndata: //localhost:1/m\n\n", media_type="text/event-stream"),
                "another origin",
            ),
        ):

            async def hook(asked, response=response):
                await asked.body()
                is_stream = response.media_type == "text/event-stream"
                return Response(status_code=405) if is_stream and asked.method == "POST" else response

            hosted.hook = hook
            assert words in failure_of(hosted.url, headers_from_env={"Authorization": "KEY"})


def certificate(path, address="127.0.0.1"):
    """A self-signed certificate for loopback, with its key in the same file."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={path.stem}")
    now, loopback = datetime.now(UTC), x509.IPAddress(ipaddress.ip_address(address))
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([loopback]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    return str(path)


def test_a_private_authority_and_a_client_certificate(tmp_path, monkeypatch):
    theirs, ours = certificate(tmp_path / "server.pem"), certificate(tmp_path / "client.pem")
    with Hosted(ssl_certfile=theirs, ssl_ca_certs=ours, ssl_cert_reqs=2) as hosted:
        assert "name that as tls.ca_file" in failure_of(hosted.url)
        assert "Cannot load tls.cert_file" in failure_of(hosted.url, tls=Tls(theirs, f"{ours}.missing"))
        assert "Cannot list the tools" in failure_of(hosted.url, tls=Tls(theirs))
        settings = (
            f"[upstreams.x]\nurl = '{hosted.url}'\ntls = {{ca_file = '{theirs}', cert_file = '{ours}'}}"
        )
        (tmp_path / "pfc.toml").write_text(settings)
        config = load_config(None, tmp_path)
        assert [tool.name for tool in list_server_tools(config.upstreams["x"], config)] == ["echo"]
        monkeypatch.setenv("SSL_CERT_FILE", theirs)
        assert list_server_tools(Server(url=hosted.url, tls=Tls(cert_file=ours)), config)
    (tmp_path / "pfc.toml").write_text(settings.replace("ca_file", "cafile"))
    with pytest.raises(PfcError, match="Did you mean ca_file"):
        load_config(None, tmp_path)


def test_a_proxy_that_refuses_is_named(monkeypatch):
    async def refuse(_asked):
        return Response(status_code=407)

    with Hosted() as proxy:
        proxy.hook = refuse
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("https_proxy", proxy.origin)
        # The address is the test's own too, under a name that pfc does not take for loopback.
        said = failure_of(proxy.url.replace("http://127.0.0.1", "https://127.1"))
    assert "cannot reach the MCP server through the proxy (407" in said


def test_an_older_server_that_asks_for_a_sign_in_only_on_its_stream_is_understood(tmp_path):
    async def hook(asked):
        await asked.body()
        challenge = {"www-authenticate": 'Bearer resource_metadata="/m"'}
        return Response("", 401, challenge) if asked.method == "GET" else Response("", 405)

    config = load_config(None, tmp_path)
    with Hosted(older=True) as hosted:
        hosted.hook = hook
        with pytest.raises(PfcError, match="`pfc login x --home"):
            list_server_tools(config.server("x", (), hosted.url), config)


def test_a_failure_is_logged_without_the_servers_words(rig):
    with Hosted() as hosted:
        client = client_of(rig, hosted.url)
        hosted.answer_next_post(503, "no room for an-argument", **{"retry-after": "an-argument"})
        assert "an-argument" in client.call("echo", {"m": "an-argument"})["error"]["message"]
        hosted.answer_next_post(401, **{"www-authenticate": 'Bearer resource_metadata="an-argument"'})
        client.call("echo")
    busy, signed_out = rig.events("upstream-failed")
    assert (busy["upstream"], busy["reason"]) == ("x", "The MCP server sent no answer (HTTP 503).")
    assert "pfc login x" in signed_out["reason"]
    assert "an-argument" not in rig.log_path.read_text()


def test_the_servers_own_stream_is_opened_again_after_an_outage(rig):
    statuses = [405, 502]

    async def behind_a_balancer(asked):
        if asked.method == "GET":
            return Response(status_code=statuses.pop())

    with Hosted() as hosted:
        hosted.hook = behind_a_balancer
        client_of(rig, hosted.url)
        eventually(lambda: not statuses)


def test_a_refused_handshake_is_logged(rig):
    with Hosted() as hosted:
        refusal = '{"jsonrpc": "2.0", "id": null, "error": {"code": -32001, "message": "wrong key"}}'
        hosted.answer_next_post(401, refusal, **{"content-type": "application/json"})
        client = StdioClient(rig.launch("--upstream", hosted.url))
        assert client.ask(request("initialize", HELLO))["error"]["message"] == "wrong key"
    assert "handshake" in rig.events("upstream-failed")[0]["reason"]
