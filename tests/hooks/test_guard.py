"""From a client's events to receipts."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import pfc
from pfc.errors import InputError
from tests.hooks.support import ALL_TOOLS, arguments, audit, decisions, first_request, outcomes

LS = {"command": "ls"}


def test_a_call_is_receipted_before_and_after_and_the_verdict_says_who_ran_it(home, coding, client, project):
    claude = client()
    assert claude.before("Bash", LS, tool_use_id="1", agent_id="a1", agent_type="Explore") is None
    assert (decisions(home), outcomes(home)) == ([("agent:shell", "PRE_EFFECT")], [])
    assert claude.before("mcp__x__y", {}, tool_use_id="2") is None
    claude.after("mcp__x__y", {}, "PostToolUseFailure", tool_use_id="2", error="no")
    claude.after("Bash", LS, tool_use_id="1", tool_response={"stdout": "a"})
    assert outcomes(home) == ["FAILURE", "SUCCESS"]
    assert arguments(home) == [
        {"command": "ls", "cwd": str(project), "tool": "Bash", "input": LS, "subAgent": "Explore"},
        {"tool": "mcp__x__y", "input": {}},
    ]
    report = audit(home)
    assert (report.ok, report.outcome_unknown) == (True, 0)
    assert {"id": "client-ran", "calls": 2} in report.to_json()["gaps"]


def test_refusals_are_receipted_and_leave_no_gap(home, client):
    home.grant(tools=["agent:read", "agent:other"], name="coding")
    assert "TARGET_NOT_PERMITTED" in client().before("Bash", LS)
    assert "'file_path' is missing" in client().before("Write", {})
    assert [status for _, status in decisions(home)] == ["BLOCKED", "BLOCKED"]
    assert "client-ran" not in [gap.id for gap in audit(home).gaps]


@pytest.mark.parametrize(("name", "ids"), [("claude-code", {"tool_use_id": "1"}), ("gemini", {})])
def test_the_audit_fails_a_call_for_which_another_input_ran(home, coding, client, name, ids):
    agent, tool = client(name), "Bash" if ids else "run_shell_command"
    agent.before(tool, LS, **ids)
    agent.after(tool, {"command": "rm a"}, **ids)
    assert [each["code"] for each in audit(home).to_json()["violations"]] == ["OBSERVED_REQUEST_MISMATCH"]
    assert '"rm a"' in home.payloads_path.read_text()
    assert agent.before(tool, LS, **ids) is None


def test_the_users_answer_to_a_question_is_no_other_input(home, coding, client):
    client().before("AskUserQuestion", {"questions": []}, tool_use_id="1")
    client().after("AskUserQuestion", {"questions": [], "answers": {}}, tool_use_id="1")
    assert (audit(home).ok, outcomes(home)) == (True, ["SUCCESS"])


def test_without_ids_a_result_finds_its_call_by_session_and_input(home, coding, client):
    gemini, pwd = client("gemini"), {"command": "pwd"}
    for given, session in ((LS, "s"), (pwd, "s"), (LS, "another")):
        gemini.before("run_shell_command", given, session_id=session)
    gemini.after("run_shell_command", LS, tool_response={"error": {"message": "no"}})
    gemini.after("run_shell_command", pwd, tool_response={})
    gemini.after("run_shell_command", LS, tool_response={})
    report = audit(home)
    assert (report.ok, report.outcome_unknown, outcomes(home)) == (True, 1, ["FAILURE", "SUCCESS"])


def test_a_call_that_the_client_stops_ends_as_a_failure(home, coding, client):
    calls = [{"tool_name": "Bash", "tool_input": LS, "tool_use_id": each} for each in "12"]
    for each in "12":
        client().before("Bash", LS, tool_use_id=each)
    client().after("Bash", LS, tool_use_id="1")
    client().after(None, None, "PostToolBatch", tool_calls=calls)
    assert outcomes(home) == ["SUCCESS", "FAILURE"]


@pytest.mark.parametrize("answer", ["approve", "deny", "leave"])
def test_a_call_waits_for_its_approver(home, client, answer):
    home.grant(tools=ALL_TOOLS, require_approval=True, name="coding")
    claude = client(patience=timedelta(minutes=1))
    with ThreadPoolExecutor() as pool, pfc.ApprovalDesk(home) as desk:
        reason = pool.submit(claude.before, "Bash", LS)
        request_id = first_request(home, reason.done)
        claude.gone.set() if answer == "leave" else getattr(desk, answer)(request_id)
        expected = {"approve": "None", "deny": "APPROVAL_DENIED", "leave": "APPROVAL_REQUIRED"}[answer]
        assert expected in str(reason.result())


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff",
        b"[]",
        b"[" * 10_000,
        b'{"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {}, "cwd": "/"}',
        b'{"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": "/"}',
        b'{"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {}, "cwd": "."}',
        b'{"hook_event_name": "PreToolUse", "tool_name": "A", "tool_name": "B", "tool_input": {}, "cwd": "/"}',
    ],
    ids=range(8),
)
def test_an_event_that_cannot_be_read_passes_nothing(client, data):
    claude = client()
    with pytest.raises(InputError, match="event"):
        claude.guard.before(claude.hook, data, claude.gone)


def gateway(home):
    return {
        "command": "/bin/pfc",
        "args": ["gateway", "--home", str(home), "--connector", "git", "--", "git-mcp"],
    }


def test_only_a_call_that_surely_meets_this_homes_gateway_is_left_to_it(home, coding, client, project):
    ours, bare = gateway(home.path), {"command": "git-mcp"}
    servers = {"my.git": ours, "bare": bare, "theirs": gateway("/other"), "twice": ours, "my.git__x": bare}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    local = {"projects": {str(project): {"mcpServers": {"twice": bare}}}}
    (project.parent / "user/.claude.json").write_text(json.dumps(local))

    def receipts(agent, tool, **more):
        earlier = len(decisions(home))
        assert agent.before(tool, {}, **more) is None
        return len(decisions(home)) - earlier

    assert receipts(client(), "mcp__my_git__status") == 0
    assert receipts(client(), "mcp__my_git__status", mcp_server={"name": "my.git", "source": "project"}) == 0
    assert receipts(client(), "mcp__my_git__status", mcp_server={"name": "my.git", "source": "dynamic"}) == 1
    for server in ("bare", "theirs", "twice", "unknown", "my_git__x"):
        assert receipts(client(), f"mcp__{server}__status") == 1
    assert receipts(client("gemini"), "mcp_git_status", mcp_context=ours) == 0
    local["projects"][str(project)]["mcpServers"]["bare"] = ours
    (project.parent / "user/.claude.json").write_text(json.dumps(local))
    for source, count in (("local", 0), ("project", 1)):
        stated = {"name": "bare", "source": source}
        assert receipts(client(), "mcp__bare__status", mcp_server=stated, session_id="copied") == count
    assert receipts(client("gemini"), "mcp_git_status", mcp_context=bare) == 1

    # Until the client is restarted, a server that has just been wrapped still runs bare.
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"bare": ours}}))
    assert receipts(client(), "mcp__bare__status") == 1
    assert receipts(client(), "mcp__bare__status", session_id="next") == 0


@pytest.mark.parametrize(
    ("line", "added", "is_left"),
    [
        ("pfc gateway", {}, True),
        ("/venv/bin/python3 -E -P -m pfc gateway --home {home}", {}, True),
        ("uvx pfc@1 gateway", {"PFC_HOME": "{home}"}, True),
        ("ssh elsewhere pfc gateway --home {home}", {}, False),
        ("docker run image pfc gateway", {}, False),
        ("python server.py -m pfc gateway", {}, False),
        ("pfc gateway --home ../home", {}, False),
        ("pfc gateway", {"HOME": "/elsewhere"}, False),
    ],
)
def test_a_command_that_only_looks_like_this_homes_gateway_is_checked(
    home, coding, client, project, line, added, is_left
):
    command, *args = line.format(home=home.path).split()
    env = {name: value.format(home=home.path) for name, value in added.items()}
    (project / ".mcp.json").write_text(
        json.dumps({"mcpServers": {"git": {"command": command, "args": args, "env": env}}})
    )
    assert client().before("mcp__git__status", {}) is None
    assert len(decisions(home)) == (0 if is_left else 1)


def test_codex_does_not_pass_this_home_on_to_a_gateway_that_names_none(home, coding, client, project):
    (project / ".codex").mkdir()
    (project / ".codex/config.toml").write_text('[mcp_servers.git]\ncommand = "pfc"\nargs = ["gateway"]\n')
    assert client("codex").before("mcp__git__status", {}) is None
    assert decisions(home) == [("agent:other", "PRE_EFFECT")]
