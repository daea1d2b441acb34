"""The README, followed by a new user with only a clone."""

import asyncio
import json
import os
import re
import shutil
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.manual import ROOT, blocks, shell
from tests.mcp.sdk import receipt_id, refusal_codes

INSTALLING, SETTING_UP, TRYING, WRAPPING, APPROVING, PROVING, GUARDING = blocks("README.md", "sh")


@pytest.fixture
def clone(tmp_path):
    folder = tmp_path / "clone"
    for name in shell("git ls-files", ROOT).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def test_the_demo_and_the_audit_that_is_shown(clone):
    demo, test = TRYING.splitlines()
    assert test == "make test"
    (clone / "results.md").unlink()
    assert "OK: no violation" in shell(demo, clone)
    assert "34 of the 34 codes" in (clone / "results.md").read_text("utf-8")
    [session] = blocks("README.md", "console")
    command, _, shown = session.removeprefix("$ ").partition("\n")
    assert shell(f".venv/bin/{command} || test $? = 1", clone) == shown


def test_the_hooks_commands_are_those_that_run_with_the_real_clients():
    assert blocks("docs/agents.md", "sh")[0] == f"pfc init\n{GUARDING}"


def test_from_nothing_to_a_bundle_verified_elsewhere(clone, tmp_path):
    def run(script, folder):
        return shell(f". {tmp_path}/venv/bin/activate\n{script}", folder)

    shell(f"{sys.executable} -m venv venv", tmp_path)
    run(f"{INSTALLING}pip install mcp-server-git", clone)
    shutil.rmtree(clone)
    work, stranger = tmp_path / "work", tmp_path / "stranger"
    work.mkdir()
    run("git init; git config user.name t; git config user.email t@example.com", work)
    run("git commit --allow-empty -m first; echo a > a.txt; git add a.txt", work)
    [configuration] = blocks("README.md", "json")
    (work / ".mcp.json").write_text(configuration)
    run(f"export HOME={tmp_path}; unset CLAUDE_CONFIG_DIR\n{WRAPPING}", work)
    assert (work / ".mcp.json").read_text() == configuration
    entry = json.loads((tmp_path / ".claude.json").read_text())["projects"][str(work)]["mcpServers"]["git"]
    here = {"repo_path": str(work)}
    commit = {**here, "message": "Add a"}

    async def act_as_the_agent():
        async with Client(StdioServerParameters(**entry, cwd=work)) as client:
            assert len((await client.list_tools()).tools) == 3
            assert "TARGET_NOT_PERMITTED" in refusal_codes(await client.call_tool("git_reset", here))
            waiting = asyncio.create_task(client.call_tool("git_commit", commit))
            while not (pending := json.loads(await asyncio.to_thread(run, "pfc pending --json", work))):
                assert not waiting.done()
            assert "Add a" in run(APPROVING.replace("REQUEST_ID", pending[0]["requestId"]), work)
            if (committed := await waiting).is_error:  # A busy machine can outlast the wait.
                committed = await client.call_tool("git_commit", commit)
            receipt = receipt_id(committed)
            exporting, revoking, verifying = PROVING.replace("RECEIPT_ID", receipt).splitlines()
            run(f"{exporting}\n{revoking}", work)
            assert "TOKEN_REVOKED" in refusal_codes(await client.call_tool("git_status", here))
            return verifying

    verifying = asyncio.run(act_as_the_agent())
    assert run("git log --format=%s", work) == "Add a\nfirst\n"
    stranger.mkdir()
    shutil.copy(work / "call.json", stranger)
    shutil.copy(f"{os.environ['PFC_HOME']}/trust.json", stranger)
    shutil.rmtree(os.environ["PFC_HOME"])
    assert run(f"export HOME={stranger}; unset PFC_HOME\n{verifying}", stranger).startswith("RAN: ")


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
)
def test_every_link_leads_somewhere(page):
    text = re.sub(r"```.*?```|`[^`\n]*`", "", (ROOT / page).read_text("utf-8"), flags=re.S)
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        name, _, anchor = target.partition("#")
        path = (ROOT / page).parent / name if name else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                target
            )
