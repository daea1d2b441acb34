"""The methods of MCP's skills extension are checked as resources are."""

import asyncio

import pytest

from pfc.mcp import jsonrpc
from pfc.mcp.config import Config, load_config
from pfc.mcp.mediator import Mediator
from pfc.mcp.relay import Relay
from tests.mcp.rig import codes_of, receipt_of
from tests.mcp.test_pins import Stage

URI = "skill://review/SKILL.md"
METHODS = ["skills/list", "skills/get", "resources/directory/read"]


def answers_under(home, tools, passed=()):
    """The answer to each method, and the methods that reached the server."""
    home.grant([f"x:{tool}" for tool in tools], name="x")
    (home.path / "pfc.toml").write_text(f"[upstreams.x]\npass_methods = {list(passed)}")
    server = load_config(None, home.path).upstreams["x"]

    async def ask(gateway):
        stage = Stage(gateway, home)
        stage.other_result = {"skills": [{"uri": URI}]}
        mediator = Mediator(gateway, "x", server, lambda: home.resolve_token("x"), "local")
        stage.relay = Relay(mediator, stage, Config(), stage, lambda: None)
        return [await stage.ask(method, uri=URI) for method in METHODS], stage.requests

    with home.gateway() as gateway:
        answers, requests = asyncio.run(ask(gateway))
    return answers, [each["method"] for each in requests if jsonrpc.is_request(each)]


def test_a_grant_of_tools_shows_no_skill(home):
    (listed, *read), reached = answers_under(home, ["echo"])
    assert (listed["result"]["skills"], reached) == ([], ["skills/list"])
    assert all("TARGET_NOT_PERMITTED" in codes_of(each) for each in read)


@pytest.mark.parametrize("passed", [(), METHODS])
def test_they_reach_the_server_if_granted_or_passed(home, passed):
    answers, reached = answers_under(home, ["echo"] if passed else ["resources/read", *METHODS[1:]], passed)
    assert reached == METHODS
    assert all(each["result"]["skills"] == [{"uri": URI}] for each in answers)
    assert passed or all(map(receipt_of, answers[1:]))
