"""Calls that wait for their approval, through a real gateway."""

from contextlib import ExitStack

import pytest

import pfc
from tests.mcp.rig import codes_of, eventually, receipt_of, text_of
from tests.mcp.wire import ENVELOPE, HttpClient, StdioClient, notification, request, tool_call

pytestmark = pytest.mark.slow
PROGRESS = {"progressToken": "p"}


@pytest.fixture
def desk(rig):
    rig.signed = rig.home.grant(
        ["x:echo", "x:progress", "x:rich"], approve_when=["x:echo", "x:progress"], bearer=True
    )
    with pfc.ApprovalDesk(rig.home) as desk:
        yield desk


def connect(rig, front="stdio", wait="10m"):
    behind = ["--wait-for-approval", wait, "--", *rig.server_command]
    if front == "http":
        return HttpClient(rig.listen(*behind), rig.signed.bearer_secret)
    return StdioClient(rig.launch("--token", rig.signed.token_id, *behind))


def asked(desk):
    [waiting] = eventually(desk.pending)
    return waiting.request_id


def until_answered(client):
    """The progress that was reported, and the answer."""
    progress = []
    while "method" in (message := client.receive()):
        progress.append(message["params"]["progress"])
    return progress, message


def test_a_call_goes_on_once_approved_and_never_once_cancelled(rig, desk):
    client = connect(rig).shake_hands()
    client.send(tool_call("progress", id="first", _meta=PROGRESS))
    assert client.receive()["params"]["message"].endswith(asked(desk))
    assert not rig.received('"progress"')
    desk.approve(asked(desk))
    progress, answer = until_answered(client)
    assert (answer["id"], rig.outcome(receipt_of(answer))) == ("first", "SUCCESS")
    assert progress == sorted(set(progress)) != []

    client.send(tool_call("echo", {"text": "denied"}))
    request_id = asked(desk)
    assert not client.call("rich")["result"].get("isError")
    desk.deny(request_id)
    assert codes_of(client.receive()) == ["APPROVAL_DENIED"]

    client.send(tool_call("echo", {"text": "cancelled"}, id="gone"))
    request_id = asked(desk)
    client.send(notification("notifications/cancelled", requestId="gone"))
    client.ask(request("ping"))
    desk.approve(request_id)
    client.send(tool_call("echo", {"text": "input ended"}))
    request_id = asked(desk)
    rig.process.stdin.close()
    assert request_id in text_of(client.receive())
    assert rig.process.wait() == 0
    assert (rig.received('"echo"'), rig.audit().allowed) == ([], 2)


def test_the_wait_outlasts_the_limit_on_calls_and_ends_with_the_request_id(rig, desk):
    rig.configure("[timeouts]\ncall_seconds = 4\n")
    client = connect(rig, wait="5s")
    refused = client.call("echo")["result"]["_meta"]["pfc/refusal"]
    assert (refused["codes"], refused["requestId"]) == (["APPROVAL_REQUIRED"], asked(desk))


def test_over_http_the_stream_starts_while_the_call_waits(rig, desk):
    client = connect(rig, "http")
    with ExitStack() as stack:
        connection = client.open(tool_call("echo", {"text": "wanted"}, _meta=ENVELOPE))
        stack.callback(connection.close)
        response = connection.getresponse()
        assert response.getheader("content-type") == "text/event-stream"
        desk.approve(asked(desk))
        assert b"pfc/receipt" in response.read()
    assert len(rig.received("wanted")) == 1
