"""The service's page of the manual, run as it is printed, for the official SDK's client and for a browser."""

import asyncio
import json
import re

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from pfc.mcp.config import load_config
from pfc.notices.settings import load_settings
from tests.interop.browser_support import chromium
from tests.manual import ROOT, blocks, environment
from tests.mcp.rig import eventually
from tests.mcp.sdk import refusal_codes
from tests.mcp.wire import HELLO, request, tool_call
from tests.service.support import ServiceRig, fetch

PAGE = "docs/service.md"
UPSTREAMS, HTTP, CREDENTIALS, APPROVALS = blocks(PAGE, "toml")
CALL_FROM_A_PAGE = """async ([url, secret, messages]) => {
    const headers = {"content-type": "application/json", accept: "application/json", authorization: `Bearer ${secret}`};
    let answer;
    for (const message of messages) {
        const response = await fetch(url, {method: "POST", headers, body: JSON.stringify(message)});
        headers["mcp-session-id"] ??= response.headers.get("mcp-session-id");
        answer = await response.text();
    }
    return answer;
}"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with ServiceRig(tmp_path_factory.mktemp("service")) as rig:
        rig.environment["PATH"] = environment()["PATH"]
        rig.configure(UPSTREAMS)
        [script] = blocks(PAGE, "sh")
        granting, serving = script.replace("8808", "0").splitlines()
        rig.secret = json.loads(rig.run(*granting.partition("#")[0].split()[1:]))["bearerSecret"]
        with rig.log_path.open("wb") as log:
            rig.process = rig.spawn(serving.split(), stderr=log)
        rig.url = eventually(lambda: rig.events("listening"))[0]["url"]
        yield rig
        rig.audit()


def test_one_secret_reaches_both_servers(service):
    async def use(name, granted, other):
        async with (
            httpx2.AsyncClient(headers={"authorization": f"Bearer {service.secret}"}, timeout=60) as http,
            Client(streamable_http_client(f"{service.url}/mcp/{name}", http_client=http)) as client,
        ):
            assert [tool.name for tool in (await client.list_tools()).tools] == [granted]
            assert "TARGET_NOT_PERMITTED" in refusal_codes(await client.call_tool(other, {}))

    asyncio.run(use("git", "git_status", "git_reset"))
    asyncio.run(use("time", "get_current_time", "convert_time"))


def test_the_example_gives_a_key_to_one_server(tmp_path):
    (tmp_path / "pfc.toml").write_text(UPSTREAMS + CREDENTIALS)
    config = load_config(None, tmp_path)
    given = [config.for_command(config.upstreams[name], {"GITHUB_KEY": "k"}) for name in ("github", "git")]
    assert given == [{"GITHUB_PERSONAL_ACCESS_TOKEN": "k"}, {}]


def test_a_script_can_call_once_its_origin_is_listed(service):
    origin = service.url.replace("127.0.0.1", "localhost")
    initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    messages = [request("initialize", HELLO), initialized, tool_call("get_current_time", {"timezone": "UTC"})]
    given = [f"{service.url}/mcp/time", service.secret, messages]
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{origin}/healthz")
        with pytest.raises(Exception, match="Failed to fetch"):
            page.evaluate(CALL_FROM_A_PAGE, given)
        service.reload(UPSTREAMS + HTTP.replace("https://app.example.com", origin))
        assert json.loads(page.evaluate(CALL_FROM_A_PAGE, given))["result"]["isError"] is False


def test_the_listed_metrics_are_those_that_it_shows(service):
    shown = set(re.findall(r"^# TYPE (pfc_\w+)", fetch(f"{service.url}/metrics").text, re.M))
    assert shown == set(re.findall(r"^\| `(pfc_\w+)`", (ROOT / PAGE).read_text(), re.M))


def test_the_settings_load(tmp_path):
    (tmp_path / "pfc.toml").write_text(HTTP)
    (tmp_path / "approvals.toml").write_text(APPROVALS)
    assert load_config(None, tmp_path).http.allowed_hosts == ["pfc.example.com"]
    assert len(load_settings(tmp_path).peers) == 2
