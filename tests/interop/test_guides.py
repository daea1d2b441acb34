"""The guides' commands, run as they are printed."""

import asyncio
import json

from mcp import Client, StdioServerParameters

import pfc
from tests.manual import blocks, environment, shell
from tests.mcp.sdk import receipt_id, refusal_codes, snapshot


def client_of(command, folder):
    return Client(
        StdioServerParameters(command="sh", args=["-c", f"exec {command}"], env=environment(), cwd=folder)
    )


def test_the_git_guide(tmp_path):
    granting, connecting, approving, auditing = blocks("docs/guide-git.md", "sh")
    repository, other = (tmp_path / name for name in ("repository", "repository-old"))
    for folder in (repository, other):
        folder.mkdir()
        shell("git init; git config user.name t; git config user.email t@example.com", folder)
        shell("git commit --allow-empty -m first; echo a > a.txt", folder)
    shell(granting, repository)
    here = {"repo_path": str(repository)}
    commit = {**here, "message": "Add a"}

    async def run():
        async with client_of(connecting, repository) as client:
            assert len((await client.list_tools()).tools) == 6
            before = snapshot(other)
            for path in (other, repository / ".." / other.name):
                elsewhere = await client.call_tool("git_add", {"repo_path": str(path), "files": ["a.txt"]})
                assert refusal_codes(elsewhere) == ["CONSTRAINT_VIOLATED"]
            assert snapshot(other) == before
            assert refusal_codes(await client.call_tool("git_add", {**here, "files": ["a.txt", "../x"]}))
            assert "TARGET_NOT_PERMITTED" in refusal_codes(await client.call_tool("git_reset", here))

            receipt_id(await client.call_tool("git_add", {**here, "files": ["a.txt"]}))
            asked = await client.call_tool("git_commit", commit)
            assert refusal_codes(asked) == ["APPROVAL_REQUIRED"]
            assert shell("git log --format=%s", repository) == "first\n"
            request_id = asked.meta["pfc/refusal"]["receiptId"]
            assert '"message": "Add a"' in shell(approving.replace("REQUEST_ID", request_id), repository)
            assert refusal_codes(await client.call_tool("git_commit", {**here, "message": "Other"}))
            receipt_id(await client.call_tool("git_commit", commit))
            assert refusal_codes(await client.call_tool("git_commit", commit)) == ["APPROVAL_REQUIRED"]

    asyncio.run(run())
    assert shell("git log --format=%s", repository) == "Add a\nfirst\n"
    audit = shell(auditing, repository)
    assert "2 allowed, 7 refused" in audit
    assert "constraints" not in audit


def test_the_grants_page(tmp_path):
    for script in blocks("docs/grants.md", "sh"):
        shell(script, tmp_path)
    [program], [grant_file] = blocks("docs/grants.md", "python"), blocks("docs/grants.md", "toml")
    exec(program, {})
    (tmp_path / "grant.toml").write_text(grant_file)
    shell("pfc grant --file grant.toml", tmp_path)
    by_flags, amended, renewed, child, _, by_file = json.loads(shell("pfc grants --all --json", tmp_path))
    assert amended["tools"] == renewed["tools"] == ["bank:balance", *by_flags["tools"]]
    assert child["status"] == "revoked"
    assert all(by_file[key] == by_flags[key] for key in ("tools", "constraints", "budgets", "approvals"))


def test_a_holder_calls_a_real_server(home, tmp_path):
    shell("pfc key register agent; pfc grant --name t --tool time:get_current_time --holder agent", tmp_path)
    holder = pfc.Holder(home.key("agent"), home.trust().origin, home.resolve_token("t"))

    async def run():
        async with client_of("pfc gateway --token t --connector time -- mcp-server-time", tmp_path) as client:
            arguments = {"timezone": "UTC"}
            assert refusal_codes(await client.call_tool("get_current_time", arguments)) == [
                "CALLER_NOT_AUTHENTICATED"
            ]
            meta = holder.meta("time:get_current_time", arguments)
            receipt_id(await client.call_tool("get_current_time", arguments, meta=meta))
            assert "NONCE_ALREADY_SEEN" in refusal_codes(
                await client.call_tool("get_current_time", arguments, meta=meta)
            )

    asyncio.run(run())
    assert pfc.verify_ledger(home.ledger_path).ok
