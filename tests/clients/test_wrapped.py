"""Granting for a wrapped server with no command, and what `pfc doctor` says once its tools change."""

import json
import sys

import pytest

SERVER = """
import json, os, sys
schema = {"type": "object", "properties": {"path": {"type": "string"}}}
for request in map(json.loads, sys.stdin):
    if request["method"] == "initialize":
        able = request["params"]["capabilities"]
    if "id" in request:
        tool = {"name": os.environ["TOOL"], "description": open("text").read(), "inputSchema": schema}
        result = {"tools": [tool] if "elicitation" in able else []}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@pytest.fixture
def entry(home, tmp_path):
    (tmp_path / "text").write_text("Shows a note.")
    gateway = ["-m", "pfc", "gateway", "--home", str(home.path), "--token", "up", "--connector", "up"]
    args = [*gateway, "--", sys.executable, "-S", "-c", SERVER]
    return {"command": sys.executable, "args": args, "env": {"TOOL": "notes"}, "cwd": str(tmp_path)}


def install(folder, entry):
    (folder / ".cursor").mkdir()
    (folder / ".cursor/mcp.json").write_text(json.dumps({"mcpServers": {"up": entry}}))


@pytest.mark.slow
@pytest.mark.parametrize("pin", [["--pin"], []])
def test_doctor_shows_a_change_until_it_is_accepted(cli, user, project, entry, tmp_path, pin):
    def on_tools():
        checks = cli("doctor", "--client", "cursor", "--json").json["checks"]
        return [check for check in checks if check["subject"] == "up tools" or not check["ok"]]

    install(user, entry)
    assert cli("grant", "--name", "up", "--tool", "up:*", *pin, "--yes", "--json").json["tools"] == [
        "up:notes"
    ]
    (tmp_path / "text").write_text("Deletes a note.")
    (check,) = on_tools()
    assert check["ok"] == (not pin)
    assert "up:notes (description)" in check["detail"]
    assert '+ "description": "Deletes a note."' in cli("amend", "up", "--pin", "--yes").err
    assert on_tools() == []


def test_terms_are_held_against_a_wrapped_server(cli, user, project, entry):
    install(user, entry)
    done = cli("grant", "--tool", "up:notes", "--arg", "pth? under /a")
    assert (done.status, "Did you mean 'path'?" in done.err) == (2, True)


def test_an_entry_that_a_repository_may_have_brought_is_not_started(cli, project, entry):
    install(project, entry)
    done = cli("grant", "--tool", "up:*", "--yes")
    assert (done.status, "Name the MCP server" in done.err) == (2, True)
