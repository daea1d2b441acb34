"""What may be sent again after a 401, and what may not cross from one session of an HTTP server to the next."""

import asyncio
import json

import httpx2
import pytest

from pfc.mcp.http import link
from pfc.mcp.http.client import HttpUpstream
from pfc.mcp.logins import NoTokenError
from tests.mcp.wire import HELLO, PATIENCE, request, tool_call


class Stage:
    """An upstream whose server is `answer`, and the listener, account and departure that it needs."""

    how_to_sign_in = "Sign in."
    is_cleared = True

    def __init__(self, monkeypatch, answer):
        self.posted, self.heard, self.sessions, self.tokens = [], asyncio.Queue(), 0, ["first", "second"]
        self.answer, self.is_out = answer, False
        transport = httpx2.MockTransport(self._serve)
        monkeypatch.setattr(link, "client_for_server", lambda *_: httpx2.AsyncClient(transport=transport))
        self.upstream = HttpUpstream("http://127.0.0.1/mcp", {}, 1 << 20, account=self)

    async def __aenter__(self):
        self.upstream.start(self)
        self.upstream.send(request("initialize", HELLO))
        await self.next()
        return self

    async def __aexit__(self, *_):
        await self.upstream.close()

    def _serve(self, asked):
        message = json.loads(asked.content or "{}")
        if message.get("method") == "initialize":
            self.sessions += 1
            body = {"jsonrpc": "2.0", "id": message["id"], "result": HELLO}
            return httpx2.Response(200, json=body, headers={"mcp-session-id": str(self.sessions)})
        if "id" not in message:
            return httpx2.Response(405 if asked.method == "GET" else 202)
        self.posted.append((asked.headers["mcp-session-id"], asked.headers["authorization"], message))
        return self.answer(asked, message) if "method" in message else httpx2.Response(202)

    async def token(self, rejected=None):
        self.tokens = [each for each in self.tokens if each != rejected]
        if not self.tokens:
            raise NoTokenError("Signed out.")
        return self.tokens[0]

    async def next(self):
        return await asyncio.wait_for(self.heard.get(), PATIENCE)

    def on_message(self, message, related):
        if message.get("method") != "notifications/tools/list_changed":
            self.heard.put_nowait(message)

    def on_no_answer(self, request_id, why):
        self.heard.put_nowait(why)

    def leave(self):
        self.is_out = True

    def come_back(self):
        self.is_out = False


def error(request_id):
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": -32001, "message": "No"}}


@pytest.mark.parametrize(
    ("status", "body", "tokens", "sent_with", "is_out"),
    [
        (401, error(None), ["first", "second"], ["first", "second"], True),
        (401, error(None), ["first"], ["first"], False),
        (401, error("call"), ["first", "second"], ["first"], True),
        (403, {}, ["first", "second"], ["first"], True),
        (500, {}, ["first", "second"], ["first"], True),
    ],
)
def test_a_call_is_sent_again_once_and_only_if_unread(monkeypatch, status, body, tokens, sent_with, is_out):
    async def run():
        async with Stage(monkeypatch, lambda *_: httpx2.Response(status, json=body)) as stage:
            stage.tokens = tokens
            await stage.upstream.dispatch(tool_call("a", id="call"), stage)
            why = await stage.next()
            assert [header.split()[1] for _, header, _ in stage.posted] == sent_with
            assert (stage.is_out, why.succeeded) == (is_out, None if status == 500 else False)
            assert ("Sign" in why.reason) == (status == 401)

    asyncio.run(run())


def test_a_401_that_streams_an_answer_is_not_followed_by_the_call(monkeypatch):
    def answer(*_):
        event = f"data: {json.dumps(error('call'))}\n\n"
        return httpx2.Response(401, text=event, headers={"content-type": "text/event-stream"})

    async def run():
        async with Stage(monkeypatch, answer) as stage:
            await stage.upstream.dispatch(tool_call("a", id="call"), stage)
            assert (await stage.next(), len(stage.posted)) == (error("call"), 1)

    asyncio.run(run())


@pytest.mark.parametrize(("answered", "sessions"), [(None, ["1", "2"]), ("call", ["1"])])
def test_a_missing_session_under_the_calls_own_id_may_be_the_tools(monkeypatch, answered, sessions):
    async def run():
        body = error(answered) | {"error": {"code": -32001, "message": "Session not found"}}
        async with Stage(monkeypatch, lambda *_: httpx2.Response(404, json=body)) as stage:
            await stage.upstream.dispatch(tool_call("a", id="call"), stage)
            assert (await stage.next())["error"] == body["error"]
            assert [session for session, _, _ in stage.posted] == sessions
            await stage.upstream.dispatch(tool_call("a", id="next"), stage)
            assert stage.posted[len(sessions)][0] != sessions[-1]

    asyncio.run(run())


def test_no_answer_crosses_from_an_old_session_to_the_new(monkeypatch):
    streams = {"1": asyncio.Queue(), "2": asyncio.Queue()}

    async def events(queue):
        yield b'data: {"jsonrpc": "2.0", "id": 0, "method": "elicitation/create"}\n\n'
        while True:
            yield f"data: {json.dumps({'jsonrpc': '2.0', **await queue.get()})}\n\n".encode()

    def answer(asked, message):
        session = asked.headers["mcp-session-id"]
        if (session, message["id"]) == ("1", "new"):
            return httpx2.Response(404)
        return httpx2.Response(
            200, content=events(streams[session]), headers={"content-type": "text/event-stream"}
        )

    async def run():
        async with Stage(monkeypatch, answer) as stage:
            questions = []
            for name in ("old", "new"):
                stage.upstream.send(tool_call("a", id=name))
                questions.append((await stage.next())["id"])
            for question, action in zip(questions, ("accept", "decline"), strict=True):
                stage.upstream.send({"jsonrpc": "2.0", "id": question, "result": {"action": action}})
            await stage.upstream.room()
            assert [
                (session, each["id"], each["result"]) for session, _, each in stage.posted if "result" in each
            ] == [("2", 0, {"action": "decline"})]
            for session, name in (("1", "new"), ("1", "old"), ("2", "new")):
                streams[session].put_nowait({"id": name, "result": {"session": session}})
            heard = [await stage.next(), await stage.next()]
            assert {each["id"]: each["result"]["session"] for each in heard} == {"old": "1", "new": "2"}

    asyncio.run(run())
