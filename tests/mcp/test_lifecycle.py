"""Starting, stopping, dying, and sharing a ledger."""

import itertools
import json
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.mcp.rig import PFC, any_running, codes_of, eventually, receipt_of, text_of
from tests.mcp.wire import HELLO, PATIENCE, StdioClient, encoded, request, tool_call

pytestmark = pytest.mark.slow


@pytest.fixture(params=["stdio-stdio", "http-http"])
def transports(request):
    """tests/interop runs the two mixed pairings."""
    return request.param


def test_pending_calls_get_an_error_when_the_upstream_dies(rig, transports):
    client = rig.start(transports)
    rig.start_slow_call(client)
    client.send(tool_call("die", id="die"))
    answers = [client.receive(), client.receive()]
    assert {answer["id"] for answer in answers} == {"slow", "die"}
    for answer in answers:
        assert "may or may not have taken effect" in answer["error"]["message"]
        assert rig.outcome(receipt_of(answer)) is None
    if transports == "stdio-stdio":
        assert rig.process.wait(PATIENCE) == 1
    elif transports == "http-stdio":
        assert client.exchange(tool_call("echo"))[0] == 404
        assert "result" in rig.connect().shake_hands().call("echo")
    else:  # This one provably never left.
        rig.upstream.wait(PATIENCE)
        assert rig.outcome(receipt_of(client.call("echo"))) == "FAILURE"
    rig.audit()


def test_no_child_or_grandchild_outlives_a_killed_gateway(rig):
    pids = json.loads(text_of(rig.start().call("spawn")))
    assert any_running(pids[-1:])
    rig.process.kill()
    eventually(lambda: not any_running(pids))


def test_calls_in_flight_finish_after_sigterm(rig, transports):
    client = rig.start(transports)
    release = rig.start_slow_call(client)
    rig.process.send_signal(signal.SIGTERM)
    eventually(lambda: "stopping" in json.dumps(client.call("echo")))
    release.touch()
    assert rig.outcome(receipt_of(client.receive())) == "SUCCESS"
    assert rig.process.wait(PATIENCE) == 0
    assert (rig.back == "http") == ({"deleted": "upstream-session"} in rig.journal())


def test_calls_in_flight_are_limited_and_finish_after_the_input_ends(rig):
    rig.configure("[limits]\ncalls_in_flight = 1")
    client = rig.start()
    assert text_of(client.call("echo")) == "{}"
    release = rig.start_slow_call(client)
    assert rig.boundary(client.call("echo"))["status"] == "BLOCKED"
    rig.process.stdin.close()
    release.touch()
    assert rig.outcome(receipt_of(client.receive())) == "SUCCESS"
    assert rig.process.wait(PATIENCE) == 0


def test_it_waits_for_a_call_only_so_long(rig):
    rig.configure("[timeouts]\nshutdown_seconds = 0.1")
    client = rig.start()
    rig.start_slow_call(client)
    rig.process.stdin.close()
    answer = client.receive()
    assert "gateway stopped" in answer["error"]["message"]
    assert rig.process.wait(PATIENCE) == 0
    assert rig.outcome(receipt_of(answer)) is None


def test_a_call_that_times_out_is_cancelled_upstream(rig):
    rig.configure("[timeouts]\ncall_seconds = 2")
    client = StdioClient(rig.launch("--token", rig.grant("slow")[0], "--", *rig.server_command))
    answer = client.call("slow", id="slow")
    assert "did not answer within 2 seconds" in answer["error"]["message"]
    eventually(lambda: rig.received('"requestId":"slow"'))


def test_two_gateways_make_one_chain_even_after_a_lost_newline(rig, transports):
    first = rig.start(transports)
    if rig.front == "http":
        rig.listen(*rig.behind)
    second = rig.connect().shake_hands()
    rig.home.ledger_path.write_bytes(rig.home.ledger_path.read_bytes().removesuffix(b"\n"))
    with ThreadPoolExecutor() as pool:
        answers = pool.map(lambda client: [client.call("echo") for _ in range(25)], (first, second))
        receipts = {receipt_of(answer) for each in answers for answer in each}
    assert receipts == {boundary["receiptId"] for boundary in rig.boundaries()}
    assert len(rig.artifacts("ExecutionResultReceipt")) == 50
    rig.audit()


def test_a_renewed_grant_needs_no_restart(rig):
    client = StdioClient(rig.launch("--token", "work", "--", *rig.server_command))
    assert codes_of(client.call("echo")) == ["TOKEN_NOT_FOUND"]
    assert rig.events("warning")
    assert client.ask(request("initialize", HELLO))["result"]["capabilities"] == {
        "tools": {"listChanged": True}
    }
    assert client.ask(request("tools/list", {"cursor": "page-2"}))["result"]["tools"] == []
    for _ in range(2):
        token, _ = rig.grant("echo")
        rig.home.name_token("work", token)
        assert client.receive()["method"] == "notifications/tools/list_changed"
        assert rig.boundary(client.call("echo"))["delegation"]["tokenId"] == token


def test_an_agent_is_told_that_its_grant_has_expired(rig):
    rig.home.clock = itertools.repeat(time.time_ns()).__next__  # So that it cannot expire while it is signed.
    token = rig.home.grant(["x:echo"], name="work", ttl="1s").token
    rig.home.clock = time.time_ns
    client = StdioClient(rig.launch("--token", "work", "--", *rig.server_command))

    def descriptions():
        pages = (client.ask(request("tools/list", params))["result"] for params in ({}, {"cursor": "page-2"}))
        return {tool["name"]: tool.get("description", "") for page in pages for tool in page["tools"]}

    time.sleep(max(0, token.expires_at - time.time_ns()) / 10**9 + 0.002)  # Until the instant itself.
    listed = descriptions()
    assert (list(listed), listed["echo"].startswith("pfc: the grant has expired")) == (["echo"], True)
    refusal = client.call("echo")
    assert "TOKEN_EXPIRED" in codes_of(refusal)
    assert "expired at" in refusal["result"]["content"][0]["text"]
    rig.home.revoke("work")
    assert descriptions() == {}


def test_with_no_token_every_call_gets_a_signed_refusal_even_from_a_file(rig):
    requests = rig.folder / "requests"
    requests.write_bytes(
        b"\xef\xbb\xbf" + encoded(tool_call("echo")) + b"\r\n\r\n" + encoded(tool_call("rich"))
    )
    with requests.open() as source:
        command = [*PFC, "gateway", "--connector", "x", "--", *rig.server_command]
        output = subprocess.run(
            command, stdin=source, capture_output=True, env=rig.environment, check=True
        ).stdout
    answers = [json.loads(line) for line in output.splitlines()]
    assert [rig.boundary(answer)["verification"]["errors"] for answer in answers] == [["TOKEN_NOT_FOUND"]] * 2
    assert rig.journal() == []
    rig.audit()


def test_a_closed_standard_error_gets_no_other_file_in_its_place(rig):
    command = [*PFC, "gateway", "--token", rig.grant("echo")[0], "--connector", "x", "--"]
    closing = ["sh", "-c", 'exec "$@" 2>&-', "sh"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    client = StdioClient(rig.spawn([*closing, *command, *rig.server_command], **pipes))
    assert [text_of(client.call("echo")) for _ in range(3)] == ["{}"] * 3
    assert not [
        path for path in rig.home.path.rglob("*") if path.is_file() and b'"event"' in path.read_bytes()
    ]
    assert rig.audit().allowed == 3


def test_nothing_runs_when_the_ledger_is_lost(rig):
    client = rig.start()
    rig.home.ledger_path.write_bytes(b"")
    answer = client.call("echo", {"m": "unrecorded"})
    assert "error" in answer or answer["result"]["isError"]
    assert not rig.received("unrecorded")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "/no/such/server"], "Cannot start the MCP server '/no/such/server'"),
        ([], "[upstreams.x]"),
        (["--upstream", "ftp://127.0.0.1"], "--upstream must be"),
        (["--upstream", "http://127.0.0.1", "--", "cat"], "not both"),
        (["--home", "/no/such/home", "--", "cat"], "pfc init"),
        (["--config", "/no/such.toml", "--", "cat"], "Cannot read /no/such.toml"),
        (["--listen", "0", "--", "/no/such/server"], "Cannot start the MCP server '/no/such/server'"),
        (["--listen", "eighty", "--", "cat"], "--listen takes"),
        (["--connector", "a:b", "--", "cat"], "cannot name a connector"),
    ],
)
def test_bad_options_get_a_plain_error(home, cli, arguments, message):
    ran = cli("gateway", "--connector", "x", *arguments)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
