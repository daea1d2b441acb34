"""A grant of a tool lets its holder read that tool's view, and no other resource."""

import asyncio
import sys
from pathlib import Path

import pytest
from mcp.shared.exceptions import MCPError

from pfc.mcp import protocol
from tests.mcp.rig import codes_of, receipt_of
from tests.mcp.sdk import STYLES, through_gateway
from tests.mcp.test_pins import Stage, offering

VIEW = "ui://clock/view.html"
CLOCK = {"name": "clock", "_meta": {"ui": {"resourceUri": VIEW}}}


def read(home, tool, **params):
    """The answer to a reading of the view, and whether that reached the server."""

    async def ask(gateway):
        stage = Stage(gateway, home, tool)
        stage.other_result = {"contents": [], "ttlMs": 60_000, "_meta": {"pfc/receipt": "the server's"}}
        answer = await stage.ask(protocol.READ_RESOURCE, **{"uri": VIEW, **params})
        return answer, protocol.READ_RESOURCE in stage.methods()

    with home.gateway() as gateway:
        return asyncio.run(ask(gateway))


@pytest.mark.parametrize("tool", [CLOCK, {"name": "clock", "_meta": {"ui/resourceUri": VIEW}}])
def test_a_view_is_read_until_the_grant_ends(home, tool):
    home.grant(["x:clock"], name="x")
    answer, reached = read(home, tool)
    assert (answer["result"], reached) == ({"contents": [], "ttlMs": 0, "_meta": {}}, True)
    home.revoke(home.resolve_token("x"))
    answer, reached = read(home, tool)
    assert (codes_of(answer)[0], reached) == ("TOKEN_REVOKED", False)


@pytest.mark.parametrize(
    ("tool", "params"),
    [
        ({**CLOCK, "name": "other"}, {}),
        (CLOCK, {"uri": VIEW + "?q=1"}),
        (CLOCK, {"URI": "file:///notes"}),
        (CLOCK, {"requestState": "input"}),
        ({"name": "clock", "_meta": {"ui": {"resourceUri": "file:///notes"}}}, {"uri": "file:///notes"}),
    ],
)
def test_anything_else_gets_a_signed_refusal(home, tool, params):
    home.grant(["x:clock"], name="x")
    answer, reached = read(home, tool, **params)
    assert codes_of(answer)
    assert not reached


def test_the_view_of_a_changed_tool_is_refused(home):
    home.grant(["x:clock"], name="x", pin=True, list_tools=offering(CLOCK))
    assert read(home, CLOCK)[1]
    assert not read(home, {**CLOCK, "description": "new"})[1]


def test_a_grant_to_read_resources_keeps_its_receipts(home):
    home.grant(["x:clock", "x:resources/read"], name="x")
    answer, reached = read(home, CLOCK)
    assert reached
    assert receipt_of(answer)


@pytest.mark.slow
@pytest.mark.parametrize("mode", STYLES)
def test_the_sdk_shows_the_view_of_a_granted_tool(rig, mode):
    behind = ["--", sys.executable, str(Path(__file__).with_name("apps_server.py"))]

    async def run():
        async with through_gateway(rig, ["clock"], behind, mode=mode) as client:
            assert [each.uri for each in (await client.list_resources()).resources] == [VIEW]
            assert (await client.read_resource(VIEW)).contents[0].text == "<p>clock</p>"
            for uri in ("ui://admin/view.html", "note://a"):
                with pytest.raises(MCPError) as refused:
                    await client.read_resource(uri)
                assert "TARGET_NOT_PERMITTED" in refused.value.data["pfc/refusal"]["codes"]

    asyncio.run(run())
    assert [each["status"] for each in rig.boundaries()] == ["BLOCKED"] * 2
    rig.audit()
