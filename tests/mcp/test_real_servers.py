"""The official SDK client, through pfc, to servers that know nothing of it."""

import asyncio
import json
import subprocess
import sys
from decimal import Decimal

import pytest
from mcp import Client

import pfc
from pfc.gateway.calls import ToolFailedError
from pfc.mcp.adapter import McpAdapter
from tests.mcp import sdk_server
from tests.mcp.sdk import STYLES, receipt_id, refusal_codes, snapshot, through_gateway


def test_git_refuses_a_commit_and_stops_at_a_revocation(rig, tmp_path, cli_process):
    repository = tmp_path / "repository"
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    repository.mkdir()
    (repository / "a.txt").write_text("a")
    for step in (["init"], ["commit", "--allow-empty", "-m", "first"], ["add", "a.txt"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    where = {"repo_path": str(repository)}

    async def run():
        behind = ["--", sys.executable, "-m", "mcp_server_git"]
        async with through_gateway(rig, ["git_status", "git_log"], behind) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == {"git_status", "git_log"}
            status = await client.call_tool("git_status", where)
            assert "a.txt" in status.content[0].text
            assert rig.outcome(receipt_id(status)) == "SUCCESS"

            before = snapshot(repository)
            commit = await client.call_tool("git_commit", {**where, "message": "not allowed"})
            assert "TARGET_NOT_PERMITTED" in refusal_codes(commit)
            assert snapshot(repository) == before

            assert cli_process("revoke", rig.token, "--home", rig.home.path).status == 0
            assert refusal_codes(await client.call_tool("git_status", where)) == ["TOKEN_REVOKED"]

    asyncio.run(run())
    calls = rig.audit()
    assert (calls.allowed, calls.blocked, calls.outcome_unknown) == (1, 2, 0)


@pytest.mark.parametrize(("front", "mode"), [("stdio", "legacy"), ("http", "auto")])
def test_time_in_both_protocol_styles(rig, front, mode):
    async def run():
        behind = ["--", sys.executable, "-m", "mcp_server_time"]
        async with through_gateway(rig, ["get_current_time"], behind, front, mode=mode) as client:
            assert client.protocol_version == STYLES[mode]
            zones = ["UTC", "Asia/Tokyo", "Europe/Paris"]
            results = await asyncio.gather(
                *(client.call_tool("get_current_time", {"timezone": z}) for z in zones)
            )
            assert [json.loads(result.content[0].text)["timezone"] for result in results] == zones
            assert "TARGET_NOT_PERMITTED" in refusal_codes(await client.call_tool("convert_time", {}))

    asyncio.run(run())
    assert rig.audit().allowed == 3


def test_the_adapter_runs_admitted_calls_on_an_sdk_session(rig):
    token, _ = rig.grant("count#eu", "missing", "resources/read", "prompts/get")

    async def run():
        async with Client(sdk_server.server) as client:
            adapter = McpAdapter("x", client.session, operations={"count": "region"})
            async with rig.home.gateway([adapter]) as gateway:

                async def call(tool, arguments, operation="call"):
                    return (await gateway.acall(token, pfc.Call("x", tool, operation, arguments))).value

                assert (await call("count", {"region": "eu"}, "eu"))["content"][0]["text"] == "eu"
                assert (await call("resources/read", {"uri": "note://a"}))["contents"][0]["text"] == "a note"
                assert (await call("prompts/get", {"name": "brief"}))["messages"]
                with pytest.raises(pfc.CallRefusedError):
                    await call("hidden", {})
                with pytest.raises(ToolFailedError):
                    await call("missing", {})
                with pytest.raises(pfc.InputError, match="not sent"):
                    await call("count", {"region": "us"}, "eu")
                with pytest.raises(pfc.InputError, match="no double"):
                    await call("count", {"region": "eu", "n": [Decimal("0.10000000000000000001")]}, "eu")

    asyncio.run(run())
    outcomes = [result["outcome"] for result in rig.artifacts("ExecutionResultReceipt")]
    assert outcomes == ["SUCCESS"] * 3 + ["FAILURE"] * 3
    rig.audit()
