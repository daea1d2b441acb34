"""One day with the real Claude Code and the git and filesystem servers, from `pfc setup` to the audit."""

import json
import time

import pytest

import pfc
from tests.hooks.support import audit, decisions, end_residents, first_request
from tests.interop.agents.installed import ClaudeCode
from tests.interop.mcp_support import npm_command
from tests.interop.test_coding_agents import BIN, as_the_user, running
from tests.manual import blocks


@pytest.mark.timeout(600)
def test_observing_enforcing_approving_renewing_and_revoking(tmp_path, request):
    agent, home = ClaudeCode(tmp_path), pfc.Home(tmp_path / "home")
    request.addfinalizer(lambda: end_residents(home.path))
    project, (node, files) = agent.project, npm_command("mcp-server-filesystem")
    agent.allowed += ["mcp__git", "mcp__files"]
    agent.add_servers(
        {
            "git": {"command": str(BIN / "mcp-server-git")},
            "files": {"command": node, "args": [files, str(project)]},
        }
    )
    status = agent.mcp("git", "git_status", {"repo_path": str(project)})
    listing = agent.mcp("files", "list_directory", {"path": str(project)})
    note = agent.mcp("files", "write_file", {"path": str(project / "note.txt"), "content": "a"})

    def user(script):
        return as_the_user(agent, home, script)

    setup = blocks("README.md", "sh")[1].strip()
    assert "ok    git gateway" in user(f"git init -q; {setup} --observe --yes")
    assert "pfc" not in (project / ".mcp.json").read_text()
    with running(agent, [status, listing]):
        pass
    assert decisions(home) == [("git:git_status", "PRE_EFFECT"), ("files:list_directory", "PRE_EFFECT")]

    user(f"pfc suggest git -o ../git.toml; pfc grant --name git --file ../git.toml --yes; {setup} --yes")
    assert [each.tools for each in home.grants() if "git" in each.names] == [["git:git_status"]]
    with running(agent, [note]) as process, pfc.ApprovalDesk(home) as desk:
        waiting = first_request(home, lambda: process.poll() is not None)
        assert not (project / "note.txt").exists()
        desk.approve(waiting)
    assert (project / "note.txt").read_text() == "a"

    [brief] = home.renew(["coding"], ttl="10s")
    while time.time_ns() <= brief.token.expires_at:
        time.sleep(0.1)
    with running(agent, [agent.shell("git status")]):
        pass
    assert "EXPIRED" in agent.results()[0]

    home.renew(["coding"], ttl="8h")
    with running(agent, [agent.shell("git status")]):
        pass
    assert "note.txt" in agent.results()[0]
    home.revoke("coding")
    with running(agent, [agent.shell("git status")]):
        pass
    assert "REVOKED" in agent.results()[0]
    report = audit(home)
    assert report.ok, json.dumps(report.to_json())
