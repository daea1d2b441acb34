"""`pfc wrap`, and the clients' files that it edits."""

import json
import os
import re
from pathlib import Path

import pytest

from pfc.clients import jsonc
from pfc.clients.configuration import ClientFile
from pfc.clients.known import CLIENTS
from pfc.clients.wrap import plain_name, plan_undo, plan_wrap

SERVERS = {
    "git": {"command": "uvx", "args": ["mcp-server-git", "--", "-r"], "env": {"API_KEY": "hunter2"}},
    "time": {"command": "mcp-server-time"},
    "empty": {"args": [], "command": "naïve"},
    "remote": {"url": "https://mcp.example/mcp", "headers": {"Authorization": "hunter2"}},
}
PRETTY = json.dumps({"theme": 1.50, "mcpServers": SERVERS}, indent=2, ensure_ascii=False)
FILES = {
    "plain": PRETTY,
    "windows": "\ufeff" + PRETTY.replace("\n", "\r\n").replace("  ", "\t"),
    "vscode": "// mine\n" + PRETTY.replace("mcpServers", "servers").replace('"-r"', '"-r", /* "a//b" */'),
    "one line": json.dumps({"mcpServers": SERVERS}),
    "vscode settings": json.dumps({"mcp": {"servers": SERVERS}}, indent=4),
    "claude code": json.dumps({"projects": {"/src": {"mcpServers": SERVERS}, "/other": {}}}, indent=2),
}


def servers_in(path):
    value = jsonc.parse(path.read_text()).value
    value = value.get("mcp") or value.get("projects", {}).get("/src") or value
    return value.get("mcpServers") or value["servers"]


@pytest.fixture
def client_file(tmp_path):
    path = tmp_path / "client.json"
    path.write_text(PRETTY)
    return path


@pytest.mark.parametrize("text", FILES.values(), ids=FILES)
def test_wrap_changes_only_the_commands_and_undo_restores_every_byte(cli, client_file, monkeypatch, text):
    monkeypatch.chdir(client_file.parent)
    client_file.write_bytes(text.encode())
    client_file.chmod(0o600)
    ran = cli("wrap", "client.json", "--home", "relative", "--yes")
    assert '"gateway"' in ran.out
    assert "hunter2" not in ran.out

    servers = servers_in(client_file)
    for name in ("git", "time", "empty"):
        launcher, original = Path(servers[name]["command"]), SERVERS[name]
        assert launcher.is_absolute()
        assert os.access(launcher, os.X_OK)
        assert servers[name]["args"] == [
            *(
                "gateway",
                "--home",
                str(client_file.parent / "relative"),
                "--token",
                name,
                "--connector",
                name,
            ),
            *("--wait-for-approval", "50s"),
            *("--", original["command"], *original.get("args", [])),
        ]
    assert (servers["git"]["env"], "url" in servers["remote"]) == (SERVERS["git"]["env"], False)
    assert "Nothing to change" in cli("wrap", client_file, "--yes").out

    assert cli("wrap", client_file, "--undo", "--yes").status == 0
    for path in (client_file, Path(f"{client_file}.pfc-backup")):
        assert path.read_bytes() == text.encode()
        assert path.stat().st_mode & 0o777 == 0o600


def test_undo_keeps_later_edits_and_survives_reformatting(cli, client_file):
    cli("wrap", client_file, "git", "--token", "work", "--yes")
    document = json.loads(client_file.read_text())
    assert document["mcpServers"]["time"] == SERVERS["time"]
    client_file.write_text(json.dumps({**document, "added": True}, indent=4))
    cli("wrap", client_file, "--undo", "--yes")
    assert json.loads(client_file.read_text()) == {**json.loads(PRETTY), "added": True}


def test_undo_passes_over_a_gateway_with_no_command_to_go_back_to(cli, client_file):
    by_hand = {"command": "pfc", "args": ["gateway", "--connector", "w", "--upstream", "https://mcp.example"]}
    before = json.dumps({"mcpServers": {"wiki": by_hand, "git": SERVERS["git"]}})
    client_file.write_text(before)
    cli("wrap", client_file, "--yes")
    ran = cli("wrap", client_file, "--undo", "--yes")
    assert (ran.status, client_file.read_text()) == (0, before)
    assert "wiki has no command" in ran.err


@pytest.mark.parametrize(
    "runner", ["uvx pfc[http]", "python -m pfc", "uv run -- pfc", "sudo -u pfc /bin/pfc"]
)
def test_a_gateway_behind_a_runner_is_not_wrapped_twice(cli, client_file, runner):
    command, *args = f"{runner} gateway --token git --connector git -- mcp-server-git -v".split()
    client_file.write_text(json.dumps({"mcpServers": {"git": {"command": command, "args": args}}}))
    assert "Nothing to change" in cli("wrap", client_file, "--token", "git", "--yes").out
    assert cli("wrap", client_file, "--undo", "--yes").status == 0
    assert servers_in(client_file) == {"git": {"command": "mcp-server-git", "args": ["-v"]}}


def test_wrap_does_not_pass_over_a_change_of_grant(cli, client_file):
    for _ in range(2):
        assert cli("wrap", client_file, "git", "--token", "wide", "--yes").status == 0
    ran = cli("wrap", client_file, "git", "--token", "narrow", "--yes")
    assert (ran.status, "another --token" in ran.err) == (2, True)


def test_a_plan_writes_nothing_until_it_is_saved(client_file, monkeypatch):
    for variable in list(os.environ):  # Each of these would bring a warning about the remote server.
        if re.search("PROXY|CERT", variable.upper()):
            monkeypatch.delenv(variable)
    plan = plan_wrap(str(client_file), token="work")
    assert (plan.servers, len(plan.warnings)) == (["git", "time", "empty", "remote"], 0)
    assert (client_file.read_text(), plan_undo(str(client_file)).unchanged) == (PRETTY, [client_file])
    for file, text in plan.changes.items():
        file.save(text)
    assert list(plan_undo(str(client_file)).changes.values()) == [PRETTY]


def test_wrap_writes_nothing_unconfirmed(cli, client_file):
    ran = cli("wrap", client_file)
    assert (ran.status, client_file.read_text()) == (2, PRETTY)
    assert "--yes" in ran.err


@pytest.mark.parametrize("client", CLIENTS)
def test_wrap_finds_each_clients_file_and_follows_a_link(cli, client_file, monkeypatch, client):
    monkeypatch.chdir(client_file.parent)
    for variable in ("HOME", "XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(variable, str(client_file.parent))
    if client == "codex":
        client_file = client_file.rename(client_file.with_suffix(".toml"))
        client_file.write_text('[mcp_servers.git]\ncommand = "uvx"\n')
    assert "Found no" in cli("wrap", client, "--yes").err
    place = CLIENTS[client].files()[-1]
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(client_file)
    cli("wrap", client, "--yes")
    assert place.is_symlink()
    assert ClientFile(client_file).entries[0].is_wrapped


def test_a_projects_file_does_not_hide_the_users_servers(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    files = {"git": tmp_path / ".mcp.json", "time": tmp_path / ".claude.json"}
    for name, path in files.items():
        path.write_text(json.dumps({"mcpServers": {name: SERVERS[name]}}))
    assert cli("wrap", "claude-code", "--yes").status == 0
    assert [servers_in(path)[name]["args"][0] for name, path in files.items()] == ["gateway"] * 2
    files["git"].write_bytes(b"\xef\xbb\xbf// nothing yet\r\n")
    assert cli("wrap", "claude-code", "--undo", "--yes").status == 0
    assert servers_in(files["time"]) == {"time": SERVERS["time"]}


@pytest.mark.parametrize(
    ("text", "names", "message"),
    [
        ('{\n"mcpServers": {oops}}', [], "line 2"),
        ("[]", [], "no MCP servers"),
        ("[" * 100_000, [], "nested too deeply"),
        (PRETTY, ["gti"], "There are: git, time"),
        (PRETTY.replace("https:", "wss:"), ["git", "remote"], "remote needs an http://"),
        (PRETTY.replace('"-r"', "8080"), ["git"], 'a list of texts in "args"'),
        (PRETTY, ["--config", "/no/such.toml"], "Cannot read /no/such.toml"),
    ],
    ids=range(7),
)
def test_wrap_leaves_a_file_it_cannot_use(cli, client_file, text, names, message):
    client_file.write_text(text)
    ran = cli("wrap", client_file, *names, "--yes")
    assert (ran.status, client_file.read_text()) == (2, text)
    assert message in ran.err


def test_servers_with_odd_names_never_share_a_grant():
    assert plain_name("git") == "git"
    assert len({plain_name(name) for name in ("a b", "a:b", "a-b", "日", "本")}) == 5


@pytest.mark.parametrize(("given", "written"), [("10 M", ["--wait-for-approval", "10m"]), ("off", [])])
def test_the_wait_for_approval_can_be_chosen_and_a_later_wrap_keeps_it(cli, client_file, given, written):
    assert "not a duration" in cli("wrap", client_file, "git", "--wait-for-approval", "soon", "--yes").err
    cli("wrap", client_file, "git", "--wait-for-approval", given, "--yes")
    assert "Nothing to change" in cli("wrap", client_file, "git", "--yes").out
    args = servers_in(client_file)["git"]["args"]
    assert args[args.index("--connector") + 2 : args.index("--")] == written
