"""The gateway at its default limits, over many connections, and stopping on mixed transports."""

import json

import pytest

from tests.mcp import test_lifecycle
from tests.mcp.conftest import rig as rig
from tests.mcp.rig import any_running, eventually, receipt_of, text_of
from tests.mcp.wire import tool_call


@pytest.mark.parametrize("transports", ["stdio-http", "http-stdio"])
@pytest.mark.parametrize(
    "scenario",
    [
        test_lifecycle.test_pending_calls_get_an_error_when_the_upstream_dies,
        test_lifecycle.test_calls_in_flight_finish_after_sigterm,
        test_lifecycle.test_two_gateways_make_one_chain_even_after_a_lost_newline,
    ],
)
def test_mixed_transports(rig, transports, scenario):
    scenario(rig, transports)


@pytest.mark.parametrize("front", ["stdio", "http"])
def test_twenty_connections_leave_no_child_or_grandchild(rig, front):
    client, pids = rig.start(f"{front}-stdio"), []
    for turn in range(20):
        client = rig.connect().shake_hands() if turn else client
        pids += json.loads(text_of(client.call("spawn")))
        assert any_running(pids[-1:])
        if front == "http":
            assert client.exchange(method="DELETE")[0] == 200
        else:
            (rig.process.stdin.close, rig.process.terminate, rig.process.kill)[turn % 3]()
    eventually(lambda: not any_running(pids))


@pytest.mark.parametrize("transports", ["stdio-stdio", "http-http"])
def test_by_default_it_takes_16_mib_and_512_calls_in_flight(rig, transports):
    client, release = rig.start(transports), rig.folder / "release"
    for _ in range(512):
        client.send(tool_call("slow", {"until": str(release)}))
    eventually(lambda: len(rig.received(str(release))) == 512)
    refused = client.call("echo")
    assert "512 calls are in flight" in text_of(refused)
    assert rig.boundary(refused)["status"] == "BLOCKED"
    release.touch()
    assert len({receipt_of(client.receive()) for _ in range(512)}) == 512
    assert text_of(client.call("rich", {"padding": "x" * (17 << 20)})) == "rich"
