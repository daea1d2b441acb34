"""Wrapping entries that have a URL: what their gateway would send, and getting the original back."""

import json
import tomllib
from pathlib import Path

import pytest

from pfc.cli.gateway import read_gateway_options
from pfc.clients.configuration import Configuration
from pfc.clients.known import CLIENTS
from pfc.clients.launching import launch_of
from pfc.clients.wrap import is_stale
from pfc.mcp.config import Config
from tests.clients.support import entries, write

URL = "https://mcp.example/hunter2/mcp"
SENT = {"Authorization": "Bearer hunter2", "X-Team_Id": "7"}


def headers(secret):
    return {"Authorization": f"Bearer {secret}", "X-Team_Id": "7"}


def pretty(table, **definition):
    return json.dumps({table: {"wiki": definition}}, indent=2)


CODEX = f'model = "m"\n\n[mcp_servers.other]\nenabled = false\n\n[mcp_servers.wiki]\nurl = "{URL}"  # ours\n'
FILES = [
    (
        "claude-code",
        pretty("mcpServers", type="http", url="${UNSET:-" + URL + "}", headers=headers("${WORD}")),
    ),
    ("cursor", json.dumps({"mcpServers": {"wiki": {"headers": headers("${env:WORD}"), "url": URL}}})),
    ("gemini", pretty("mcpServers", httpUrl=URL, headers=headers("$WORD"), timeout=5)),
    (
        "vscode",
        pretty("servers", type="sse", url=URL, headers=headers("${env:WORD}")).replace('"7"', '"7", // x'),
    ),
    ("windsurf", "\ufeff" + pretty("mcpServers", serverUrl=URL, headers=SENT).replace("\n", "\r\n")),
    ("zed", pretty("context_servers", url=URL, headers=SENT)),
    ("codex", CODEX + 'http_headers = { "Authorization" = "Bearer hunter2", X-Team_Id = "7" }\n'),
    (
        "codex",
        CODEX + '\n[mcp_servers.wiki.http_headers]\nAuthorization = "Bearer hunter2"\nX-Team_Id = "7"\n',
    ),
    (
        "codex",
        CODEX + 'bearer_token_env_var = "WORD"\nenv_http_headers = {X-Team_Id = "TEAM", No = "UNSET"}\n',
    ),
]


def request_of(client):
    """Where the gateway would go, and with which headers, if this client started it."""
    found = Configuration(client)
    file, entry = next(each for each in found.servers() if each[1].is_wrapped)
    launch = launch_of(found.client, file, entry)
    assert "hunter2" not in str(launch.line)
    options = read_gateway_options(launch.line[entry.gateway_at + 1 :])
    server = Config().server(options.connector, options.command, options.upstream, launch.environment)
    return server.url, server.headers(launch.environment)


@pytest.mark.parametrize(("client", "text"), FILES, ids=[client for client, _ in FILES])
def test_each_client_hands_over_its_url_and_headers_and_gets_every_byte_back(
    cli, project, monkeypatch, client, text
):
    monkeypatch.setenv("WORD", "hunter2")
    monkeypatch.setenv("TEAM", "7")
    path = write(CLIENTS[client].user_files()[0], text)
    ran = cli("wrap", client, "wiki", "--yes")
    assert ("pfc login" in ran.out, "hunter2" in ran.out + ran.err) == (False, False)
    assert request_of(client) == (URL, SENT)
    assert entries(path)["wiki"].definition.get("type", "stdio") == "stdio"
    assert not entries(path)["wiki"].is_remote
    cli("wrap", client, "--undo", "--yes")
    assert path.read_bytes() == text.encode()


def test_what_may_stop_a_server_is_said_before_anything_is_written(cli, project, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://user:hunter2@127.0.0.1:1")
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", "/company.pem")
    codex = write(CLIENTS["codex"].user_files()[0], CODEX)
    write(CLIENTS["cursor"].user_files()[0], pretty("mcpServers", url=URL))
    said = cli("wrap", "codex").err
    assert (codex.read_text(), "hunter2" in said) == (CODEX, False)
    assert all(words in said for words in ("signed in to wiki", "https_proxy", "NODE_EXTRA_CA_CERTS"))
    ran = cli("wrap", "cursor", "--yes")
    assert ("pfc login wiki --client cursor" in ran.out, "https_proxy" in ran.err) == (True, False)


def test_undo_keeps_the_variables_that_codex_was_last_told_of(cli, tmp_path):
    path = write(tmp_path / "a.toml", CODEX + 'bearer_token_env_var = "OLD"\nenv_http_headers = {A = "B"}\n')
    cli("wrap", path, "--yes")
    path.write_text(path.read_text().replace('"OLD"', '"NEW"').replace('PFC_VARIABLE_OF_A = "B", ', ""))
    cli("wrap", path, "--undo", "--yes")
    assert entries(path)["wiki"].definition == {"url": URL, "bearer_token_env_var": "NEW"}


def test_login_does_not_guess_between_the_settings_and_a_wrapped_entry(cli, project, home):
    write(CLIENTS["cursor"].user_files()[0], pretty("mcpServers", url="http://127.0.0.1:1/a"))
    write(home.path / "pfc.toml", '[upstreams.wiki]\nurl = "http://127.0.0.1:1/b"')
    cli("wrap", "cursor", "--yes", "--home", home.path)
    assert "Several servers are called wiki" in cli("login", "wiki", "--home", home.path).err


def test_undo_keeps_a_changed_header_and_gives_back_what_was_set_aside(cli, tmp_path):
    wiki = {"env": {}, "url": URL, "oauth": {"enabled": True}, "headers": {"Key": "old"}, "args": []}
    path = write(tmp_path / "a.json", {"mcpServers": {"wiki": wiki}})
    cli("wrap", path, "--yes")
    assert "oauth" not in entries(path)["wiki"].definition
    path.write_text(path.read_text().replace('"old"', '"new", "PFC_HEADER_X_More": "1"'))
    cli("wrap", path, "--undo", "--yes")
    assert entries(path)["wiki"].definition == wiki | {"headers": {"Key": "new", "X-More": "1"}}


@pytest.mark.parametrize(
    "more",
    [
        {"headersHelper": "./headers.sh"},
        {"url": "wss://mcp.example"},
        {"httpUrl": URL},
        {"env": {"A": "b"}},
        {"headers": {"a.b": "c"}},
        {"headers": ["a"]},
        {"headers": {"X-User": "Zoë"}},
        {"oauth": {"clientId": "registered"}},
    ],
)
def test_what_the_gateway_could_not_reach_is_left(cli, tmp_path, more):
    path = write(tmp_path / "a.json", {"mcpServers": {"wiki": {"url": URL} | more}})
    assert "UNCHECKED" in cli("wrap", path, "--yes").err
    assert entries(path)["wiki"].definition == {"url": URL} | more


def test_toml_that_cannot_be_edited_in_place_is_left(cli, tmp_path):
    text = f'[mcp_servers.wiki]\nurl = "{URL}"\nhttp_headers.A = "1"\nhttp_headers.B = "2"\n'
    path = write(tmp_path / "a.toml", text)
    assert "UNCHECKED" in cli("wrap", path, "--yes").err
    assert tomllib.loads(path.read_text()) == tomllib.loads(text)


@pytest.mark.parametrize(
    "text",
    [
        f'mcp_servers.wiki.url = "{URL}"\n',
        f'[mcp_servers.wiki]\nurl = "{URL}"\n[other]\nurl = 1\n[mcp_servers.wiki.http_headers]\nA = "b"\n',
    ],
)
def test_toml_in_other_layouts_comes_back_with_its_values(cli, tmp_path, text):
    path = write(tmp_path / "a.toml", text)
    cli("wrap", path, "--yes")
    assert entries(path)["wiki"].was_remote
    cli("wrap", path, "--undo", "--yes")
    assert tomllib.loads(path.read_text()) == tomllib.loads(text)


def test_a_teams_url_is_copied_and_the_copy_follows_it(cli, project):
    def copy():
        return (found := Configuration("claude-code")), found.own_entry("wiki")

    shared = write(project / ".mcp.json", pretty("mcpServers", type="http", url=URL, headers=SENT))
    before = shared.read_text()
    cli("wrap", "claude-code", "--yes")
    assert (shared.read_text(), request_of("claude-code"), is_stale(*copy())) == (before, (URL, SENT), False)
    for definition in ({"url": URL + "2"}, {"command": "server"}, {"url": URL}):
        write(shared, pretty("mcpServers", **definition))
        assert is_stale(*copy())
        cli("wrap", "claude-code", "--yes")
        assert (request_of("claude-code")[0], is_stale(*copy())) == (definition.get("url"), False)
    cli("wrap", "claude-code", "--undo", "--yes")
    assert copy()[1] is None


def test_the_frozen_entries_still_start_and_are_undone(cli, user):
    sample = Path(__file__).parents[2] / "fixtures/formats/wrapped-v1.json"
    path, servers = write(user / ".cursor/mcp.json", sample.read_text()), {}
    found = Configuration("cursor")
    for file, entry in found.servers():
        launch = launch_of(found.client, file, entry)
        options = read_gateway_options(launch.line[2:])
        server = Config().server(options.connector, options.command, options.upstream, launch.environment)
        servers[entry.name] = [*server.command], server.url, server.headers(launch.environment)
    url, sent = "https://wiki.example/mcp", {"X-Api-Key": "a-made-up-key"}
    assert servers == {"git": (["mcp-server-git", "-v"], None, {}), "wiki": ([], url, sent)}
    cli("wrap", "cursor", "--undo", "--yes")
    assert json.loads(path.read_text())["mcpServers"] == {
        "git": {"command": "mcp-server-git", "args": ["-v"]},
        "wiki": {"type": "http", "url": url, "headers": sent},
    }
