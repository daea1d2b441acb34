"""What only the HTTP transports have: bearer secrets, sessions, Host and Origin, mirrored headers."""

import json

import pytest
from mcp.shared.inbound import encode_header_value

from pfc.errors import PfcError
from pfc.mcp.http.access import Allowance
from pfc.mcp.http.app import STRANGER_BURST
from pfc.mcp.http.client import HttpUpstream
from pfc.mcp.http.mirror import Mirror
from tests.mcp.rig import any_running, codes_of, eventually, receipt_of, text_of
from tests.mcp.wire import ENVELOPE, HELLO, HttpClient, notification, request, tool_call

pytestmark = pytest.mark.slow

on_http = pytest.mark.parametrize("running", ["http-stdio", "http-http"], indirect=True)


@on_http
def test_it_listens_on_loopback_and_checks_host_and_origin(running):
    assert running.url.startswith("http://127.0.0.1:")
    for headers, status in (
        ({"host": "rebound.example"}, 403),
        ({"host": "localhost.example"}, 403),
        ({"origin": "https://page.example"}, 403),
        ({"origin": "http://localhost@page.example"}, 403),
        ({"origin": "null"}, 403),
        ({"content_type": "text/plain"}, 415),
        ({"host": "localhost:1", "origin": "http://localhost:6274"}, 200),
    ):
        assert running.client.exchange(request("ping"), **headers)[0] == status, headers


@on_http
def test_a_token_id_is_no_credential(running):
    for secret in (None, running.token):
        status, answer = HttpClient(running.url, secret).exchange(tool_call("echo", {"m": "stranger"}))
        assert status == 401
        assert running.boundary(answer)["status"] == "BLOCKED"
    assert not running.received("stranger")


@on_http
def test_one_gateway_serves_many_tokens_and_a_session_belongs_to_one(running):
    token, secret = running.grant("hidden")
    other = HttpClient(running.url, secret).shake_hands()
    assert running.boundary(other.call("hidden"))["delegation"]["tokenId"] == token
    assert "TARGET_NOT_PERMITTED" in codes_of(other.call("echo"))
    session = running.client.headers["mcp-session-id"]
    assert other.exchange(tool_call("hidden"), mcp_session_id=session)[0] == 404
    assert other.exchange(method="DELETE", mcp_session_id=session)[0] == 404
    assert other.exchange(method="GET", mcp_session_id=session)[0] == 404
    assert other.exchange(tool_call("hidden"), mcp_session_id=None)[0] == 400
    assert "result" in running.client.call("echo")


@on_http
def test_a_grant_for_another_connector_starts_no_server(running):
    client = HttpClient(running.url, running.grant("echo", connector="y")[1])
    assert client.exchange(request("initialize", HELLO))[0] == 401
    assert client.exchange(request("example/passed", {"m": "elsewhere", "_meta": ENVELOPE}))[0] == 401
    assert not running.received("elsewhere")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HTTPS_PROXY", "ftp://u:hunter2@127.0.0.1"),
        ("HTTPS_PROXY", "http://:x"),
        ("SSL_CERT_FILE", "/no/such"),
    ],
)
def test_a_wrong_proxy_or_certificate_setting_is_named(monkeypatch, variable, value):
    monkeypatch.delenv(variable.lower(), raising=False)
    monkeypatch.setenv(variable, value)
    with pytest.raises(PfcError, match=variable) as raised:
        HttpUpstream("https://mcp.example/mcp", {}, 1)  # It connects to nothing until it is started.
    assert "hunter2" not in str(raised.value)


@on_http
def test_headers_must_match_a_stateless_body(running):
    client = running.connect()
    client.ask(request("tools/list", {"cursor": "page-2", "_meta": ENVELOPE}))
    call = tool_call("routed", {"region": "Zürich"}, _meta=ENVELOPE)
    right = {"mcp_param_region": encode_header_value("Zürich")}
    for wrong in (
        {"mcp_name": "echo"},
        {"mcp_method": None},
        {"mcp_protocol_version": None},
        {"mcp_param_region": "Bern"},
        {"mcp_param_region": None},
    ):
        status, answer = client.exchange(call, **right | wrong)
        assert (status, answer["error"]["code"]) == (400, -32020), wrong
    assert not running.received('"name":"routed"')
    assert client.exchange(call, **right)[0] == 200
    assert client.exchange(request("example/unknown", {"_meta": ENVELOPE}))[0] == 404


@on_http
def test_stateless_clients_may_use_the_same_ids_and_cancel_by_hanging_up(running, tmp_path):
    one, two = running.connect(), running.connect()
    meta = {**ENVELOPE, "progressToken": 1}
    hang_up = one.send(tool_call("slow", {"until": str(tmp_path / "never")}, id=1, _meta=meta))
    eventually(lambda: running.received(str(tmp_path)))
    assert two.ask(tool_call("progress", id=1, _meta=meta))["params"]["progressToken"] == 1
    assert two.receive()["id"] == 1
    assert two.exchange(notification("notifications/cancelled", requestId=1, _meta=ENVELOPE))[0] == 202

    def cancelled():
        return running.received('"requestId":1,') or {"hung_up": 1} in running.journal()

    assert one.inbox.empty()
    assert not cancelled()
    hang_up()
    eventually(cancelled)


@on_http
def test_subscriptions_with_one_id_stay_apart(running):
    listen = request("subscriptions/listen", {"notifications": {}, "_meta": ENVELOPE}, id="same")
    clients = [running.connect(), running.connect()]
    hang_ups = [client.send(listen) for client in clients]
    for client in clients:
        assert client.receive()["params"]["_meta"] == {"io.modelcontextprotocol/subscriptionId": "same"}
    for hang_up in hang_ups:
        hang_up()


def test_the_upstream_gets_its_own_secret_and_the_headers_of_a_tool_never_listed(rig):
    rig.environment["UPSTREAM_KEY"] = "Bearer of-the-upstream"
    rig.configure('[upstreams.x]\nheaders_from_env = {Authorization = "UPSTREAM_KEY"}')
    rig.start("http-http")
    assert "result" in rig.connect().call("routed", {"region": "eu"}, _meta=ENVELOPE)
    headers = rig.received('"region":"eu"')[0]["headers"]
    expected = {"authorization": "Bearer of-the-upstream", "mcp-name": "routed", "mcp-param-region": "eu"}
    assert expected.items() <= headers.items()
    assert rig.secret not in rig.journal_path.read_text()


def test_callers_without_authority_cannot_fill_the_disk(rig):
    client = rig.start("http-stdio")
    stranger = HttpClient(rig.url, "wrong")
    statuses = [stranger.exchange(tool_call("echo", {"m": "stranger"}))[0] for _ in range(STRANGER_BURST + 5)]
    assert statuses == [401] * STRANGER_BURST + [429] * 5
    assert len(rig.boundaries()) == STRANGER_BURST
    assert "result" in client.call("echo")
    assert "stranger" not in rig.home.payloads_path.read_text()

    rig.revoke(rig.token)
    assert codes_of(client.call("echo")) == ["TOKEN_REVOKED"]
    assert [client.exchange(tool_call("echo"))[0] for _ in range(STRANGER_BURST)][-2:] == [200, 429]
    assert rig.connect().exchange(request("initialize", HELLO))[0] == 401
    rig.audit()


def test_sessions_are_limited_and_a_token_option_narrows_the_callers(rig):
    rig.configure('[limits]\nsessions = 1\n[http]\nallowed_hosts = ["mcp.example"]')
    (token, secret), (_, other) = rig.grant("slow"), rig.grant("slow")
    url = rig.listen("--token", token, "--", *rig.server_command)
    assert HttpClient(url, other).exchange(request("initialize", HELLO))[0] == 401
    first, second = HttpClient(url, secret).shake_hands(), HttpClient(url, secret)
    release = rig.start_slow_call(first)
    assert second.exchange(request("initialize", HELLO), host="mcp.example")[0] == 503
    release.touch()
    assert rig.outcome(receipt_of(first.receive())) == "SUCCESS"
    eventually(lambda: second.exchange(request("initialize", HELLO))[0] == 200)
    assert first.exchange(request("ping"))[0] == 404


def test_an_idle_session_ends_with_its_server(rig):
    rig.configure("[timeouts]\nidle_seconds = 0.1")
    client = HttpClient(rig.listen("--", *rig.server_command), rig.grant("spawn")[1])
    pids = json.loads(text_of(client.call("spawn", _meta=ENVELOPE)))
    eventually(lambda: not any_running(pids))


def test_an_allowance_refills_up_to_its_burst():
    now = [0]
    allowance = Allowance(2, 60, lambda: now[0])
    taken = []
    for now[0] in (0, 0, 0, 59, 61, 61, 10_000, 10_000, 10_000):
        taken.append(allowance.take())
    assert taken == [True, True, False, False, True, False, True, True, False]


@pytest.mark.parametrize(
    "name", ["plain", " padded ", "line\r\nx-injected: 1", "日本", "=?base64?eA==?=", "\x7f"]
)
def test_header_values_are_encoded_as_the_sdk_encodes_them(name):
    call = tool_call(name, _meta=ENVELOPE)
    headers = Mirror().headers(call)
    assert headers["mcp-name"] == encode_header_value(name)
    assert Mirror().mismatch(call, headers.items()) is None
    assert Mirror().mismatch(call, [*headers.items(), ("mcp-name", "second")]) == "mcp-name"


@pytest.mark.parametrize("running", ["http-stdio"], indirect=True)
def test_a_missing_envelope_or_an_unknown_version_is_a_bad_request(running):
    for missing in ENVELOPE:
        meta = {key: value for key, value in ENVELOPE.items() if key != missing}
        status, answer = HttpClient(running.url, running.secret).exchange(
            request("tools/list", {"_meta": meta}), mcp_protocol_version="2026-07-28", mcp_method="tools/list"
        )
        assert (status, answer["error"]["code"]) == (400, -32602)
    for version, status in (("1999-01-01", 400), ("2025-11-25", 200)):
        assert running.client.exchange(request("ping"), mcp_protocol_version=version)[0] == status
    with running.client.open(request("ping")).getresponse() as stream:
        assert stream.getheader("x-accel-buffering") == "no"
