"""A session of MCP 2025-03-26 may send batches. The fault server answers its handshake with one."""

import pytest

from pfc.mcp.jsonrpc import MAX_BATCH
from tests.mcp.rig import codes_of, eventually, receipt_of
from tests.mcp.wire import HELLO, notification, request, tool_call

pytestmark = pytest.mark.slow


@pytest.fixture(params=["stdio-stdio", "http-http"])
def client(rig, request):
    rig.start(request.param)
    return shake_hands(rig.connect())


def shake_hands(client):
    answer = client.ask(request("initialize", {**HELLO, "protocolVersion": "2025-03-26"}))
    assert answer["result"]["protocolVersion"] == "2025-03-26"
    return client


def test_each_message_is_checked_alone(rig, client):
    batch = [
        notification("notifications/initialized"),
        tool_call("echo", {"n": "granted"}, id="a"),
        tool_call("hidden", {"n": "smuggled"}, id="b"),
        request("ping", id="c"),
    ]
    answers = {each["id"]: each for each in client.ask(batch)}
    assert answers.keys() == {"a", "b", "c"}
    assert rig.outcome(receipt_of(answers["a"])) == "SUCCESS"
    assert "TARGET_NOT_PERMITTED" in codes_of(answers["b"])
    assert [entry["raw"][0] for entry in rig.received("granted")] == ["{"]

    cancelled = notification("notifications/cancelled", requestId="d")
    answers = client.ask([tool_call("slow", {"until": "never"}, id="d"), cancelled, request("ping", id="e")])
    assert [each["id"] for each in answers] == ["e"]

    smuggled = tool_call("echo", {"n": "smuggled"})
    for bad in (
        [],
        [smuggled, 1],
        [smuggled, [smuggled]],
        [smuggled, {"id": 1}],
        [smuggled] * (MAX_BATCH + 1),
    ):
        answer = client.ask(bad)
        assert (answer["error"]["code"], "id" in answer) == (-32600, False)

    client.send([notification("notifications/roots/list_changed")])
    eventually(lambda: rig.received("roots/list_changed"))
    assert client.ask(request("ping"))["result"] == {}
    assert not rig.received("smuggled")
    rig.audit()


def test_over_http_a_batch_is_answered_in_json_or_only_accepted(rig):
    rig.start("http-stdio")
    client = shake_hands(rig.connect())
    status, answers = client.exchange([request("ping", id=1), tool_call("echo", id=2)])
    assert (status, sorted(each["id"] for each in answers)) == (200, [1, 2])
    assert client.exchange([notification("notifications/initialized")]) == (202, None)
    assert client.exchange([request("ping")], mcp_session_id=None)[0] == 400
