"""Asking a server for its tools: `pfc tools`, and patterns in `pfc grant`."""

import sys


def test_tools_lists_every_page_and_runs_nothing(rig, cli):
    listed = cli("tools", "--json", "--", *rig.server_command).json
    assert [(tool["name"], tool["readOnly"]) for tool in listed[:2]] == [("hidden", False), ("echo", True)]
    shown = cli("tools", "--upstream", rig.http_upstream()).out
    assert "echo       read-only  The echo tool.\\x1b[2J\n" in shown
    assert not rig.received("tools/call")


def test_only_what_the_server_calls_read_only_is_shown_as_such(home, rig, cli):
    ran = cli("grant", "--tool", "x:*", "--tool", "x:die", "--read-only", "--", *rig.server_command)
    assert ran.err.splitlines()[:3] == ["2 tools:", "  x:echo  (read-only, says the server)", "  x:die"]


def test_tools_says_when_the_server_dies(cli):
    ran = cli("tools", "--", sys.executable, "-S", "-c", "")
    assert (ran.status, ran.err) == (2, "pfc: Cannot list the tools. The MCP server has stopped.\n")
