"""What differs between clients and between files: where servers are found, how they start, and what is shared."""

import json
import sys

import pytest

from pfc.clients.configuration import Configuration
from pfc.clients.launching import launch_of
from tests.clients.support import entries, files_in, write

GIT = {"command": "uvx", "args": ["mcp-server-git"]}
CODEX = """model = "m" # mine

[mcp_servers."my git"]
command = 'uvx' # the runner
args = ["mcp-server-git", "-v"]

[mcp_servers."my git".env]
KEY = "hunter2"

[mcp_servers.time]
command = "mcp-server-time"

[profiles.x]
model = "n"

[mcp_servers.long]
command = "npx"
args = [
  "-y", # do not ask
  "server",
]
"""


@pytest.mark.parametrize("text", [CODEX, "\ufeff" + CODEX.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_codexs_toml_is_wrapped_and_restored(cli, user, project, text):
    path = write(user / ".codex/config.toml", text)
    before = {name: entry.command_line for name, entry in entries(path).items()}
    ran = cli("wrap", "codex", "--yes")
    assert (ran.status, "hunter2" in ran.out) == (0, False)
    assert {name: each.server_command for name, each in entries(path).items() if each.is_wrapped} == before
    assert cli("wrap", "codex", "--undo", "--yes").status == 0
    assert path.read_bytes() == text.encode()
    write(path, "[mcp_servers")
    assert "not valid TOML" in cli("wrap", "codex", "--yes").err


def test_no_secret_is_shown_wherever_it_stands(cli, tmp_path):
    servers = {
        "a": {"command": "docker", "args": ["-e", "TOKEN=hunter2", "postgresql://a:hunter2@db/x", "hunter2"]},
        "b": {"serverUrl": "https://mcp.example/hunter2"},
        "c": {"command": "KEY=hunter2 server"},
    }
    path = write(
        tmp_path / "a.json", json.dumps({"key": "hunter2", "context_servers": servers}) + "//hunter2"
    )
    for undo in ([], ["--undo"]):
        ran = cli("wrap", path, *undo, "--yes")
        assert ('"docker"' in ran.out, "hunter2" in ran.out + ran.err) == (True, False)


@pytest.mark.parametrize(
    "entry",
    [{"command": "npx -y server"}, {"command": "~/server"}, {**GIT, "httpUrl": "https://mcp.example"}],
)
def test_an_entry_that_would_break_or_pass_the_gateway_by_is_left(cli, tmp_path, entry):
    path = write(tmp_path / "a.json", {"mcpServers": {"x": entry}})
    assert "UNCHECKED" in cli("wrap", path, "--yes").err
    assert entries(path)["x"].definition == entry


def test_a_servers_python_settings_do_not_reach_pfcs_own(cli, tmp_path):
    path = write(tmp_path / "a.json", {"mcpServers": {"x": {**GIT, "env": {"PYTHONHOME": "/other"}}}})
    cli("wrap", path, "--yes")
    assert entries(path)["x"].command_line[:6] == [sys.executable, "-E", "-P", "-m", "pfc", "gateway"]
    cli("wrap", path, "--undo", "--yes")
    assert entries(path)["x"].command_line == ["uvx", "mcp-server-git"]


def test_claude_code_gets_an_own_copy_of_a_teams_entry(cli, user, project, monkeypatch):
    shared = write(project / ".mcp.json", {"mcpServers": {"git": GIT, "off": GIT}})
    write(project / ".claude/settings.local.json", {"disabledMcpjsonServers": ["off"]})
    own = write(user / ".claude.json", {"projects": {"/other": {"mcpServers": {"theirs": GIT}}}})
    team, mine = files_in(project), own.read_text()
    (project / "sub").mkdir()
    monkeypatch.chdir(project / "sub")
    write(user / ".claude/settings.json", {"disabledMcpjsonServers": ["off"]})
    assert cli("wrap", "claude-code", "--yes").status == 0
    assert files_in(project) == team
    assert {name: (each.project, each.is_wrapped) for name, each in entries(own).items()} == {
        "theirs": ("/other", False),
        "git": (str(project), True),
    }
    assert "Saved" not in cli("wrap", "claude-code", "--yes").out

    write(shared, {"mcpServers": {"git": {"command": "newer"}}})
    assert "FAIL  git: It has changed in" in cli("doctor", "--client", "claude-code").out
    cli("wrap", "claude-code", "--yes")
    assert (entries(own)["git"].is_wrapped, entries(own)["git"].server_command) == (True, ["newer"])
    cli("wrap", "claude-code", "--undo", "--yes")
    assert own.read_text() == mine


def test_another_clients_shared_file_gets_no_path_and_no_backup(cli, project, tmp_path):
    path = write(project / ".zed/settings.json", {"context_servers": {"git": GIT}})
    elsewhere = cli("wrap", "zed", "git", "--home", tmp_path / "other", "--yes")
    assert (elsewhere.status, "may be committed" in elsewhere.err) == (2, True)
    before = path.read_bytes()
    assert cli("wrap", "zed", "--yes").status == 0
    assert (entries(path)["git"].is_wrapped, "/" in path.read_text()) == (True, False)
    assert list(files_in(project)) == [path]
    assert list(files_in(tmp_path / "home/backups").values()) == [before]

    cli("wrap", "zed", "--undo", "--yes")
    write(project / ".gitignore", ".zed\n")
    cli("wrap", "zed", "--yes")
    assert entries(path)["git"].option("--home") == str(tmp_path / "home")


def test_what_the_last_release_wrapped_is_kept_and_can_be_undone(cli, user, project):
    words = ["gateway", "--home", "/h", "--token", "git", "--connector", "git", "--", "uvx", "mcp-server-git"]
    servers = {"mcpServers": {"git": {"command": "/bin/pfc", "args": words}}}
    paths = [
        write(project / ".mcp.json", servers),
        write(user / ".claude.json", {"projects": {"/a": servers}}),
    ]
    assert "Saved" not in cli("wrap", "claude-code", "--yes").out
    assert cli("wrap", "claude-code", "--undo", "--yes").status == 0
    assert [entries(path)["git"].definition for path in paths] == [GIT, GIT]


def launched(client):
    found = Configuration(client)
    return launch_of(found.client, *next(found.servers()))


def test_a_server_gets_what_its_client_would_give_it(user, project, monkeypatch):
    for name in ("PFC_LEDGER", "API_TOKEN", "COLOUR"):
        monkeypatch.setenv(name, "set")
    write(user / ".codex/config.toml", '[mcp_servers.x]\ncommand = "${COLOUR}"\nenv_vars = ["API_TOKEN"]')
    codex = launched("codex")
    assert codex.line == ["${COLOUR}"]
    assert {"PFC_LEDGER", "API_TOKEN", "COLOUR"} & codex.environment.keys() == {"API_TOKEN"}

    write(user / ".gemini/settings.json", {"mcpServers": {"x": {"command": "$COLOUR", "args": ["${NO:-b}"]}}})
    assert (launched("gemini").line, "API_TOKEN" in launched("gemini").environment) == (["set", "b"], False)

    entry = {"command": "x", "envFile": "${workspaceFolder}/.env", "env": {"B": "${input:key}"}}
    write(project / ".vscode/mcp.json", {"servers": {"x": entry}})
    write(project / "sub/../.env", '\ufeffA="a b"\r\n')
    monkeypatch.chdir(project / "sub")
    vscode = launched("vscode")
    assert (vscode.environment["A"], vscode.unknown, vscode.folder) == ("a b", ["${input:key}"], project)


def test_doctor_says_what_it_cannot_know(cli, home, project):
    home.grant(["x:echo"], name="x")
    servers = {"x": {"command": "missing", "args": ["${input:key}"]}, "y": {**GIT, "disabled": True}}
    write(project / ".vscode/mcp.json", {"servers": servers})
    cli("wrap", "vscode", "--yes")
    ran = cli("doctor", "--client", "vscode", "--json")
    unchecked = [check["subject"] for check in ran.json["checks"] if not check["checked"]]
    assert (ran.status, unchecked) == (0, ["x server", "y", "vscode", "vscode"])
