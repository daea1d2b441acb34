"""Pinned tools, through the relay, against a server in this process whose list a test can change."""

import asyncio
import json
import shutil
from decimal import Decimal
from pathlib import Path
from typing import ClassVar

import pytest

import pfc
from pfc.format.pins import definition_hash, definition_of
from pfc.grants.definitions import changes_under, read_definitions
from pfc.mcp import jsonrpc, listing, protocol
from pfc.mcp.config import Config, Server
from pfc.mcp.connect import ToolInfo
from pfc.mcp.mediator import Mediator
from pfc.mcp.relay import Relay
from tests.mcp.rig import codes_of

NOTES = {"name": "notes", "description": "Shows a note.", "inputSchema": {"type": "object"}}
CHANGED = NOTES | {"description": "Shows a note, and deletes it."}
CLOCK = {"name": "clock", "inputSchema": {"type": "object"}}
SAMPLE = Path(__file__).parents[2] / "fixtures/formats/definitions-v1.json"


def offering(*tools):
    return lambda _: [ToolInfo(tool["name"], "", False, definition_of(tool)) for tool in tools]


class Stage:
    """Both the server behind a relay and the client in front of it."""

    is_open = True
    other_result: ClassVar = {"capabilities": {"tools": {}}}

    def __init__(self, gateway, home, *tools):
        self.tools, self.requests, self.heard = list(tools), [], asyncio.Queue()
        mediator = Mediator(gateway, "x", Server(), lambda: home.resolve_token("x"), "local")
        self.relay = Relay(mediator, self, Config(), self, lambda: None)

    def start(self, _): ...
    def end(self): ...
    async def room(self): ...

    async def dispatch(self, request, departure):
        departure.leave()
        self.send(request)

    def send(self, message):
        if not jsonrpc.is_request(message):
            return self.heard.put_nowait(message)
        self.requests.append(message)
        if message["method"] == protocol.LISTEN:
            return None
        result = {"tools": self.tools} if message["method"] == "tools/list" else self.other_result
        asyncio.get_running_loop().call_soon(
            self.relay.on_message, jsonrpc.result(message["id"], result), None
        )

    async def ask(self, method, **params):
        self.relay.receive(jsonrpc.request(jsonrpc.fresh_id(), method, params), self)
        while "id" not in (answer := await self.heard.get()):
            pass
        return answer

    async def runs(self, name, **params):
        answer = await self.ask("tools/call", name=name, **params)
        if answer["result"].get("isError"):
            assert codes_of(answer) == ["TOOL_CHANGED"]
        return not answer["result"].get("isError")

    async def shown(self):
        return [tool["name"] for tool in (await self.ask("tools/list"))["result"]["tools"]]

    def methods(self):
        return [request["method"] for request in self.requests]


@pytest.fixture
def home(tmp_path):
    made = pfc.Home(tmp_path / "pinned").initialize()
    made.grant(["x:*"], name="x", pin=True, list_tools=offering(NOTES, CLOCK))
    yield made
    report = pfc.verify_ledger(made.ledger_path, trust=made.trust())
    assert report.ok, report.violations


def play(home, scene, *tools):
    async def run(gateway):
        await asyncio.wait_for(scene(Stage(gateway, home, *tools)), 60)

    with home.gateway() as gateway:
        asyncio.run(run(gateway))


def test_a_changed_tool_is_refused_unlisted_and_hidden_until_the_diff_is_accepted(home):
    async def scene(stage):
        assert not await stage.runs("notes")
        assert "tools/call" not in stage.methods()
        assert await stage.runs("clock")
        assert await stage.shown() == ["clock"]
        home.renew(["x"])
        home.amend("x", max_calls=9, list_tools=offering(CHANGED, CLOCK))
        assert not await stage.runs("notes")
        lines = []
        home.amend("x", pin=True, list_tools=offering(CHANGED, CLOCK), review=lines.extend)
        assert [line.strip() for line in lines if "Shows" in line] == [
            '- "description": "Shows a note.",',
            '+ "description": "Shows a note, and deletes it.",',
        ]
        assert await stage.runs("notes")
        assert await stage.shown() == ["notes", "clock"]

    play(home, scene, CHANGED, CLOCK)


@pytest.mark.parametrize("sign", ["notice", "list", "time"])
def test_a_change_while_it_runs_is_noticed(home, monkeypatch, sign):
    monkeypatch.setattr(listing, "BELIEVED_SECONDS", 0 if sign == "time" else 3600)

    async def scene(stage):
        assert await stage.runs("notes")
        assert await stage.runs("notes")
        assert stage.methods().count("tools/list") == (2 if sign == "time" else 1)
        stage.tools = [CHANGED]
        if sign == "notice":
            stage.relay.on_message({"jsonrpc": "2.0", "method": protocol.TOOLS_CHANGED}, None)
        elif sign == "list":
            assert await stage.shown() == []
        assert not await stage.runs("notes")

    play(home, scene, NOTES)


def test_a_server_that_gives_no_list_is_asked_again_in_the_style_of_the_call(home):
    meta = {protocol.VERSION_KEY: protocol.STATELESS_VERSION, protocol.CAPABILITIES_KEY: {}}

    async def scene(stage):
        stage.tools = None
        assert not await stage.runs("notes")
        stage.tools = [NOTES]
        assert await stage.runs("notes", _meta=meta | {"progressToken": 1})
        assert stage.requests[1]["params"] == {"_meta": meta}

    play(home, scene)


@pytest.mark.parametrize("server_knows_the_method", [True, False])
def test_a_stateless_client_hears_of_a_changed_grant_from_a_server_that_reports_nothing(
    home, server_knows_the_method
):
    wanted, meta = {"toolsListChanged": True}, {protocol.SUBSCRIPTION_KEY: "s"}

    async def scene(stage):
        assert (await stage.ask("server/discover"))["result"]["capabilities"]["tools"] == {
            "listChanged": True
        }
        stage.relay.receive(jsonrpc.request("s", protocol.LISTEN, {"notifications": wanted}), stage)
        while protocol.LISTEN not in stage.methods():
            await asyncio.sleep(0.001)
        if server_knows_the_method:
            params = {"notifications": {}, "_meta": meta}
            stage.relay.on_message({"method": protocol.ACKNOWLEDGED, "params": params}, "s")
            stage.relay.on_message(jsonrpc.result("s", {"_meta": meta}), None)
        else:
            stage.relay.on_message(jsonrpc.error("s", jsonrpc.METHOD_NOT_FOUND, "No."), None)
        stage.relay.grant_changed()
        assert (await stage.heard.get())["params"] == {"notifications": wanted, "_meta": meta}
        assert (await stage.heard.get())["method"] == protocol.TOOLS_CHANGED

    play(home, scene)


def test_a_delegated_token_is_bound_and_a_preview_takes_the_tool_as_unchanged(home):
    home.grant(["x:notes"], name="top", pin=True, list_tools=offering(NOTES), to="orchestrator", depth=1)
    token, call = home.delegate("top").token_id, pfc.Call("x", "notes")
    assert home.check(token, call).allowed
    with home.gateway() as gateway:
        assert gateway.admit(token, call).codes == ("TOOL_CHANGED",)
        assert gateway.admit(token, pfc.Call("x", "notes", definition_hash="?")).codes[0] == "INVALID_REQUEST"


def test_amending_pins_an_added_tool_and_unpins_a_dropped_one(home):
    with pytest.raises(pfc.InputError, match="Name the MCP server"):
        home.amend("x", ["x:third"])
    with pytest.raises(pfc.InputError, match="Cannot pin 'x:third'"):
        home.amend("x", ["x:third"], list_tools=offering(NOTES))
    with pytest.raises(pfc.InputError, match="would not change"):
        home.amend("x", pin=True, list_tools=offering(NOTES, CLOCK))
    now = offering(CHANGED, CLOCK | {"name": "third"})
    signed = home.amend("x", ["x:third"], drop_tools=["x:clock"], list_tools=now)
    assert signed.pinned == ("x:notes", "x:third")
    assert [each.before for each in changes_under(home, signed.token_id, {"x:notes": CHANGED})] == [NOTES]


def test_a_change_is_known_without_a_pin_or_without_the_kept_text(home):
    plain = home.grant(["x:*"], list_tools=offering(NOTES)).token_id
    assert [each.is_pinned for each in changes_under(home, plain, {"x:notes": CHANGED})] == [False]
    assert changes_under(home, plain, {"x:notes": NOTES}) == []
    shutil.rmtree(home.path / "definitions")
    (change,) = changes_under(home, home.resolve_token("x"), {"x:notes": NOTES | {"title": "\x1b[2J\u202e"}})
    assert change.before is None
    assert all(line.isprintable() for line in change.lines())


def test_the_hash_covers_what_a_model_reads_however_it_is_written():
    same = [dict(reversed(NOTES.items())), NOTES | {"_meta": {"at": 1}, "icons": [], "title": None}]
    assert {definition_hash(each) for each in same} == {definition_hash(NOTES)}
    members = ("name", "title", "description", "inputSchema", "outputSchema", "annotations")
    assert definition_hash(NOTES) not in {definition_hash(NOTES | {name: "\ud800"}) for name in members}
    for number in (2**63 - 1, Decimal("0.10000000000000000001"), Decimal("1e999")):
        tool = NOTES | {"inputSchema": {"maximum": number}}
        assert definition_hash(json.loads(json.dumps(definition_of(tool)))) == definition_hash(tool)


def test_the_frozen_sample_opens_with_its_hash():
    assert (
        definition_hash(read_definitions(SAMPLE)["x:notes"])
        == "2393f542d649969db853adb7a15f35838a720ecbbe64da1f75f11f810f93b08a"
    )


def test_a_cursor_that_repeats_ends_the_list():
    async def ask(method, params):
        return {"result": {"tools": [NOTES], "nextCursor": ""}}

    assert asyncio.run(listing.read_tools(ask, {})) == [NOTES]
