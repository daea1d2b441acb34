"""The official SDK on both sides of pfc, in every pairing of transports and both protocol styles."""

import asyncio
import sys

import pytest
from mcp import types

from tests.mcp import sdk_server
from tests.mcp.conftest import rig as rig
from tests.mcp.rig import TRANSPORTS
from tests.mcp.sdk import STYLES, receipt_id, refusal_codes, through_gateway

SDK_SERVER = [sys.executable, sdk_server.__file__]


@pytest.mark.parametrize("mode", STYLES)
@pytest.mark.parametrize("transports", TRANSPORTS)
def test_an_sdk_server(rig, transports, mode):
    front, back = transports.split("-")
    progress = []

    async def on_progress(done, total, message):
        progress.append(done)

    async def on_question(context, params):
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def run():
        tools = ["greet", "count", "resources/read", "prompts/get"]
        behind = ["--upstream", rig.http_upstream(SDK_SERVER)] if back == "http" else ["--", *SDK_SERVER]
        async with through_gateway(
            rig, tools, behind, front, mode=mode, elicitation_callback=on_question
        ) as client:
            assert client.protocol_version == STYLES[mode]
            counted = await client.call_tool("count", {"region": "Zürich"}, progress_callback=on_progress)
            assert (counted.content[0].text, progress) == ("Zürich", [1])
            greeting = await client.call_tool("greet")
            assert greeting.content[0].text == "Hello Ada"
            assert ("continues" in rig.boundaries()[-1]["extensions"]) == (mode == "auto")
            for result in (
                greeting,
                await client.read_resource("note://a"),
                await client.get_prompt("brief"),
            ):
                assert rig.outcome(receipt_id(result)) == "SUCCESS"
            assert refusal_codes(await client.call_tool("hidden"))

    asyncio.run(run())
    assert rig.audit().outcome_unknown == 0
