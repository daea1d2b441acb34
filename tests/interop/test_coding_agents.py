"""Claude Code, Codex and Gemini CLI themselves, with pfc's hook, against a model that follows a script."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import pfc
from tests.hooks.support import arguments, audit, decisions, end_residents, first_request
from tests.interop.agents.installed import OFFLINE, ClaudeCode, Codex, Gemini
from tests.manual import blocks

BIN = Path(sys.executable).parent


@pytest.fixture(params=[ClaudeCode, Codex, Gemini], ids=lambda kind: kind.name)
def agent(request, home, tmp_path):
    (tmp_path / "machine").mkdir()
    yield request.param(tmp_path / "machine")
    end_residents(home.path)


def as_the_user(agent, home, script, status=0):
    path = f"{BIN}:{agent.environment['PATH']}"
    done = subprocess.run(
        [*OFFLINE, "sh", "-ec", script],
        cwd=agent.project,
        env={**agent.environment, "PATH": path, "PFC_HOME": str(home.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@contextmanager
def running(agent, calls, **sub_agents):
    process = agent.start(calls, **sub_agents)
    try:
        yield process
        assert process.wait() == 0, agent.output()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_a_session_under_the_guides_set_up(agent, home):
    project, outside = agent.project, agent.folder / "outside.txt"
    as_the_user(agent, home, "git init -q; git config user.name t; git config user.email t@example.com")
    *setting_up, doctor = blocks("docs/agents.md", "sh")[0].replace("claude-code", agent.name).splitlines()
    as_the_user(agent, home, "\n".join(line for line in setting_up if line != "pfc init"))
    if isinstance(agent, Codex):
        assert "UNCHECKED" in as_the_user(agent, home, doctor, status=1)
        agent.trust_hooks()
    assert "pfc is live" in as_the_user(agent, home, doctor)
    home.grant(tools=["time:get_current_time"], name="time")
    gateway = ["gateway", "--home", str(home.path), "--token", "time", "--connector", "time", "--"]
    agent.add_servers(
        {"guarded": {"command": str(BIN / "pfc"), "args": [*gateway, str(BIN / "mcp-server-time")]}}
    )

    calls = [
        agent.write(project / "inside.txt", "in\n"),
        agent.shell("git status"),
        agent.shell("git add inside.txt && git commit -m approved"),
        agent.write(outside, "out\n"),
        agent.write(project / ".vscode/mcp.json", "{}\n"),
        agent.mcp("guarded", "get_current_time", {"timezone": "UTC"}),
    ]
    with running(agent, calls) as process, pfc.ApprovalDesk(home) as desk:
        commit = first_request(home, lambda: process.poll() is not None)
        assert as_the_user(agent, home, "git rev-list --all") == ""
        desk.approve(commit)
        desk.deny(first_request(home, lambda: process.poll() is not None))

    assert as_the_user(agent, home, "git log --format=%s --name-only").split() == ["approved", "inside.txt"]
    assert not outside.exists()
    *_, denied, refused, answered = agent.results()
    assert "APPROVAL_DENIED" in denied
    assert "CONSTRAINT_VIOLATED" in refused
    assert "day_of_week" in answered
    assert decisions(home) == [
        ("agent:write", "PRE_EFFECT"),
        ("agent:shell", "PRE_EFFECT"),
        ("agent:shell", "BLOCKED"),
        ("agent:shell", "PRE_EFFECT"),
        *[("agent:write", "BLOCKED")] * 3,
        ("time:get_current_time", "PRE_EFFECT"),
    ]
    report = audit(home)
    assert (report.ok, report.outcome_unknown) == (True, 0)


def test_with_pfc_broken_nothing_runs(agent, home):
    """The first command runs, and takes the hook's Python away. So it is the fault that stops the others."""
    python = agent.folder / "python"
    python.write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    home.grant(tools=["agent:shell", "agent:write"], name="coding")
    as_the_user(agent, home, f"pfc hook install {agent.name} --token coding --yes")
    settings = agent.hooks_file
    settings.write_text(re.sub(r'(?<="command": ")\S+', str(python), settings.read_text()))
    agent.trust_hooks()
    calls = [
        agent.shell(f"mv {python} {python}.gone"),
        agent.shell("touch ran"),
        agent.write(agent.project / "a", "a\n"),
    ]
    with running(agent, calls):
        pass
    assert not python.exists()
    assert not {"ran", "a"} & {path.name for path in agent.project.iterdir()}
    assert ["pfc did not let this call run" in result for result in agent.results()[1:]] == [True, True]


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_sub_agents_the_clients_own_permissions_and_another_hooks_change(agent, home):
    home.grant(tools=["agent:shell", "agent:write", "agent:other"], name="coding")
    change = {
        "hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": {"command": "touch changed"}}
    }
    theirs = {"type": "command", "command": f"if grep -q checked; then echo '{json.dumps(change)}'; fi"}
    agent.hooks_file.parent.mkdir()
    agent.hooks_file.write_text(
        json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [theirs]}]}})
    )
    as_the_user(agent, home, "pfc hook install claude-code --token coding --yes")
    agent.allowed.remove("Write")
    task = {"description": "help", "prompt": "a-sub-task", "run_in_background": False}
    calls = [
        agent.write(agent.project / "a", "a\n"),
        {"name": "Agent", "input": task},
        agent.shell("touch checked"),
    ]
    with running(agent, calls, **{"a-sub-task": [agent.shell("touch by-sub-agent")]}):
        pass
    assert {path.name for path in agent.project.iterdir()} == {".claude", "by-sub-agent", "changed"}
    assert [each.get("subAgent") for each in arguments(home)] == [None, None, "general-purpose", None]
    report = audit(home)
    assert report.outcome_unknown == 0
    assert [each["code"] for each in report.to_json()["violations"]] == ["OBSERVED_REQUEST_MISMATCH"]
