"""The official SDK client, through pfc, to the reference servers written for Node."""

import asyncio

import pytest
from mcp import types

from tests.interop.mcp_support import npm_command
from tests.mcp.rig import Rig, codes_of, receipt_of
from tests.mcp.sdk import receipt_id, refusal_codes, snapshot, through_gateway
from tests.mcp.wire import StdioClient, request


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as made:
        made.files = tmp_path / "files"
        made.files.mkdir()
        (made.files / "a.txt").write_text("before")
        yield made
        made.audit()


@pytest.mark.parametrize("front", ["stdio", "http"])
def test_filesystem(rig, front):
    async def run():
        behind = ["--", *npm_command("mcp-server-filesystem"), str(rig.files)]
        path = {"path": str(rig.files / "a.txt")}
        async with through_gateway(rig, ["read_text_file"], behind, front) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["read_text_file"]
            read = await client.call_tool("read_text_file", path)
            assert (read.content[0].text, rig.outcome(receipt_id(read))) == ("before", "SUCCESS")
            before = snapshot(rig.files)
            written = await client.call_tool("write_file", {**path, "content": "after"})
            assert "TARGET_NOT_PERMITTED" in refusal_codes(written)
            assert snapshot(rig.files) == before
            rig.revoke(rig.token)
            assert refusal_codes(await client.call_tool("read_text_file", path)) == ["TOKEN_REVOKED"]

    asyncio.run(run())


def test_a_call_with_no_handshake_is_gated_too(rig):
    token, _ = rig.grant("create_directory")
    client = StdioClient(
        rig.launch("--token", token, "--", *npm_command("mcp-server-filesystem"), str(rig.files))
    )
    assert codes_of(client.call("write_file", {"path": str(rig.files / "b.txt"), "content": "b"}))
    client.call("create_directory", {"path": str(rig.files / "made")})
    assert sorted(path.name for path in rig.files.iterdir()) == ["a.txt", "made"]


@pytest.mark.parametrize("front", ["stdio", "http"])
def test_everything(rig, front):
    tools = ["echo", "get-structured-content", "trigger-long-running-operation", "trigger-sampling-request"]
    progress = []

    async def on_progress(done, total, message):
        progress.append(done)

    async def on_sampling(context, params):
        return types.CreateMessageResult(
            role="assistant", model="m", content=types.TextContent(text="sampled")
        )

    async def run():
        behind = ["--", *npm_command("mcp-server-everything"), "stdio"]
        granted = [*tools, "resources/read", "prompts/get"]
        async with through_gateway(rig, granted, behind, front, sampling_callback=on_sampling) as client:
            results = [
                await client.call_tool("echo", {"message": "hello"}),
                await client.call_tool(tools[1], {"location": "Chicago"}),
                await client.call_tool(
                    tools[2], {"duration": 0.3, "steps": 3}, progress_callback=on_progress
                ),
                await client.call_tool(tools[3], {"prompt": "say"}),
                await client.read_resource((await client.list_resources()).resources[0].uri),
                await client.get_prompt("simple-prompt"),
            ]
            assert [rig.outcome(receipt_id(result)) for result in results] == ["SUCCESS"] * 6
            assert "temperature" in results[1].structured_content
            assert progress == [1, 2, 3]
            assert "sampled" in results[3].content[0].text
            assert "TARGET_NOT_PERMITTED" in refusal_codes(await client.call_tool("get-env"))

    asyncio.run(run())


def test_a_task_is_recorded_when_its_result_is_fetched(rig):
    token, _ = rig.grant("simulate-research-query")
    process = rig.launch("--token", token, "--", *npm_command("mcp-server-everything"), "stdio")
    client = StdioClient(process).shake_hands()

    def answer_to(method, params):
        client.send(request(method, params))
        while "method" in (message := client.receive()):
            pass
        return message

    answer_to("tools/list", {})
    handle = answer_to(
        "tools/call", {"name": "simulate-research-query", "arguments": {"topic": "t"}, "task": {}}
    )
    assert rig.outcome(receipt_of(handle)) is None
    ending = answer_to("tasks/result", {"taskId": handle["result"]["task"]["taskId"]})
    assert receipt_of(ending) == receipt_of(handle)
    assert rig.outcome(receipt_of(handle)) == "SUCCESS"
