"""The gateway's pages, run as they are printed."""

import asyncio
import json
import os
import pty
import subprocess

import pytest
from mcp import Client, StdioServerParameters

import pfc
from pfc.clients.known import CLIENTS
from pfc.mcp.config import load_config
from tests.interop.test_guides import client_of
from tests.manual import blocks, environment, shell
from tests.mcp.conftest import rig as rig
from tests.mcp.rig import eventually, receipt_of, text_of
from tests.mcp.sdk import receipt_id, refusal_codes
from tests.mcp.wire import HttpClient


@pytest.fixture
def repository(tmp_path, monkeypatch):
    for variable in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("PATH", environment()["PATH"])
    shell("git init repository; echo a > repository/a.txt", tmp_path)
    monkeypatch.chdir(tmp_path / "repository")
    return tmp_path / "repository"


def at_a_terminal(script):
    """Runs the script line by line, and answers yes to whatever it asks."""
    output = ""
    for line in script.splitlines():
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"y\n")
        done = subprocess.run(["sh", "-c", line], stdin=terminal, capture_output=True, text=True)
        os.close(keyboard)
        os.close(terminal)
        assert done.returncode == 0, done
        output += done.stdout
    return output


def test_setting_up_calling_and_renewing(repository):
    setting_up, starting = blocks("docs/gateway.md", "sh")
    [configuration] = CLIENTS["claude-desktop"].files()
    configuration.parent.mkdir(parents=True)
    configuration.write_text('{"mcpServers": {"git": {"command": "mcp-server-git"}}}')
    assert "ok    git gateway" in at_a_terminal(setting_up)
    [granting] = (line for line in setting_up.splitlines() if line.startswith("pfc grant"))
    entry = json.loads(configuration.read_text())["mcpServers"]["git"]
    here = {"repo_path": str(repository)}

    async def use(connection):
        async with connection as client:
            assert "a.txt" in (await client.call_tool("git_status", here)).content[0].text
            assert "TARGET_NOT_PERMITTED" in refusal_codes(await client.call_tool("git_reset", here))
            shell("pfc revoke git", repository)
            assert refusal_codes(await client.call_tool("git_status", here)) == ["TOKEN_REVOKED"]
            at_a_terminal(granting)
            receipt_id(await client.call_tool("git_status", here))

    asyncio.run(use(Client(StdioServerParameters(**entry))))
    asyncio.run(use(client_of(starting, repository)))

    [program], names = blocks("docs/gateway.md", "python"), {}
    exec(program, names)
    home = pfc.Home()
    assert "a.txt" in asyncio.run(names["status"](home.resolve_token("git")))["content"][0]["text"]
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust())
    assert (report.ok, report.allowed, report.blocked) == (True, 5, 4)


def test_serving_http_clients(rig, repository, monkeypatch):
    monkeypatch.setenv("PFC_HOME", str(rig.home.path))
    rig.environment = environment()
    [script] = blocks("docs/gateway-http.md", "sh")
    granting, serving = script.replace("8808", "0").splitlines()
    secret = json.loads(shell(granting, repository))["bearerSecret"]
    with rig.log_path.open("wb") as log:
        rig.spawn(["sh", "-c", f"exec {serving}"], stderr=log)
    [listening] = eventually(lambda: rig.events("listening"))
    answer = HttpClient(listening["url"], secret).shake_hands().call("git_status", {"repo_path": "."})
    assert "a.txt" in text_of(answer)
    assert rig.outcome(receipt_of(answer)) == "SUCCESS"


@pytest.mark.parametrize(("page", "upstream"), [("gateway-settings", "db"), ("gateway-http", "wiki")])
def test_the_settings_load(tmp_path, page, upstream):
    settings = "\n".join(blocks(f"docs/{page}.md", "toml"))
    (tmp_path / "pfc.toml").write_text(settings)
    assert list(load_config(None, tmp_path).upstreams) == [upstream]
