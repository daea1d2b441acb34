"""What a peer can make the gateway hold, and what a stalled peer or ledger can make it do."""

import asyncio
import errno
import json
import os
import re
import signal
import subprocess
import time
from types import SimpleNamespace

import pytest

from pfc.format.envelopes import NOT_RUN
from pfc.gateway.gate import FRESH_SECONDS
from pfc.mcp import jsonrpc, streams
from pfc.mcp.config import Config, Limits
from pfc.mcp.http import sessions
from pfc.mcp.mediator import Mediator
from tests.mcp.rig import PFC, eventually
from tests.mcp.test_mediator import Recorder
from tests.mcp.wire import PATIENCE, encoded, notification, request, tool_call


@pytest.mark.parametrize(
    ("value", "is_refused"),
    [([[]] * 50, True), ([""] * 200, True), (["[,{" * 100], False), (["\\", '"', ",[" * 100], False)],
)
def test_values_are_counted_but_not_what_strings_hold(monkeypatch, value, is_refused):
    monkeypatch.setattr(jsonrpc, "MAX_MESSAGE_VALUES", 40)
    message = request("ping", {"value": value}, id=7)
    if is_refused:
        with pytest.raises(jsonrpc.MalformedError, match="limit of 40 values") as raised:
            jsonrpc.parse(encoded(message))
        assert raised.value.answer["id"] == 7
    else:
        assert jsonrpc.parse(encoded(message)) == message


def test_an_unread_stream_keeps_little_but_always_its_answer():
    mailbox, answer = sessions.Mailbox(), jsonrpc.result(1, {})
    for _ in range(2):
        for _ in range(9):
            mailbox.send(notification("notifications/message", data="x" * (sessions.MAX_QUEUED_BYTES // 4)))
        mailbox.send(answer)
        assert list(iter(mailbox.take, None))[4:] == [answer]


def test_sessions_have_an_overall_limit_and_end_with_their_grant(rig, monkeypatch):
    monkeypatch.setattr(sessions, "LAPSE_CHECK_SECONDS", 0.01)
    tokens = [rig.grant("echo")[0] for _ in range(3)]

    async def run(gateway):
        def mediator_for(token):
            return Mediator(gateway, "x", SimpleNamespace(), lambda: token, "bearer")

        held = sessions.Sessions(mediator_for, Recorder, Config(limits=Limits(total_sessions=2)))
        first, second = (held.open(token, stateless=False) for token in tokens[:2])
        with first.in_use(), second.in_use():
            assert held.open(tokens[2], stateless=False) is None
            watching = asyncio.create_task(held.expire_lapsed())
            rig.revoke(tokens[0])
            await asyncio.wait_for(first.unprompted.wait(None), PATIENCE)
            assert [held.find(each.owner, each.id) for each in (first, second)] == [None, second]
        watching.cancel()
        await held.close()

    with rig.home.gateway() as gateway:
        asyncio.run(run(gateway))


def test_running_out_of_descriptors_is_said_once_and_plainly(monkeypatch, capfd):
    monkeypatch.setattr(streams, "_quiet_until", {})
    monkeypatch.setattr(streams, "_REPEAT_SECONDS", PATIENCE)
    for _ in range(100):
        streams.log_fault(OSError(errno.EMFILE, "secret"))
    assert "ulimit -n" in json.loads(capfd.readouterr().err)["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("transports", ["stdio-stdio", "http-http"])
def test_a_held_lock_stops_no_ping_result_or_shutdown(rig, transports):
    client = rig.start(transports)
    release = rig.start_slow_call(client)
    with rig.home.ledger() as other, other.transaction():
        client.send(tool_call("echo", {"m": "waiting"}, id="waiting"))
        assert client.ask(request("ping", id="ping"))["id"] == "ping"
        release.touch()
        assert "result" in client.receive()
        rig.process.send_signal(signal.SIGTERM)
        assert rig.process.wait(PATIENCE) == 0
    rig.home.gateway().close()
    assert not rig.received("waiting")
    assert [result["outcome"] for result in rig.artifacts("ExecutionResultReceipt")] == ["SUCCESS"]


@pytest.mark.slow
def test_a_call_that_is_revoked_on_its_way_to_an_http_server_does_not_run(rig):
    client = rig.start("stdio-http")
    client.call("echo")
    os.kill(rig.upstream.pid, signal.SIGSTOP)
    try:
        client.send(tool_call("echo", {"pad": "x" * 20_000_000, "m": "revoked"}))  # More than sockets hold.
        eventually(lambda: len(rig.boundaries()) == 2)
        rig.revoke(rig.token)
        time.sleep(FRESH_SECONDS)
    finally:
        os.kill(rig.upstream.pid, signal.SIGCONT)
    assert re.search("nothing (ran|was run)", json.dumps(client.receive()))
    eventually(lambda: rig.artifacts("ExecutionResultReceipt")[-1]["resultHash"] == NOT_RUN.hash)
    assert not [entry for entry in rig.received("revoked") if entry["raw"].endswith("}}}")]


@pytest.mark.slow
def test_a_client_that_stops_reading_is_named_as_the_reason(rig):
    rig.configure("[timeouts]\nshutdown_seconds = 0.1")
    command = [*PFC, "gateway", "--token", rig.grant("big")[0], "--connector", "x", "--", *rig.server_command]
    process = rig.spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with process.stdout, process.stderr:
        process.stdin.write(encoded(tool_call("big", {"size": 500_000})) + b"\n")
        process.stdin.flush()
        eventually(lambda: rig.artifacts("ExecutionResultReceipt"))
        process.stdin.close()
        assert process.wait(PATIENCE) == 2
        assert b"stopped reading" in process.stderr.read()
