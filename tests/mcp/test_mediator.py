"""The mediator's decisions, in this process: resources, prompts, operations, several rounds, tasks."""

import asyncio
import errno
import hashlib
import threading
from dataclasses import replace

import pytest

from pfc.gateway import nonblocking
from pfc.mcp.calls import outbound
from pfc.mcp.config import Config, Server
from pfc.mcp.holding import Asking
from pfc.mcp.mediator import Mediator
from pfc.mcp.relay import Relay
from pfc.mcp.upstream import NoAnswer
from tests.mcp.rig import codes_of, receipt_of
from tests.mcp.wire import ENVELOPE, PATIENCE, notification, request, tool_call

DONE = {"result": {"content": []}}
ASKS = {"result": {"resultType": "input_required", "requestState": "s1"}}
LEG = {"requestState": "s1", "inputResponses": {"q": {"action": "accept"}}}


@pytest.fixture
def gateway(rig):
    with rig.home.gateway() as opened:
        yield opened
    rig.audit()


@pytest.fixture
def mediator_for(rig, gateway):
    def make(*tools):
        rig.token, _ = rig.grant(*tools)
        return Mediator(gateway, "x", Server(operations={"sql": "verb"}), lambda: rig.token, "local")

    return make


def decide(mediator, message):
    ruling = asyncio.run(mediator.decide(message, lambda: None, {}))
    return ruling.answer if isinstance(ruling, Asking) else ruling


def answered(mediator, message, admissions, response):
    async def answer():
        if mediator.may_be_an_outcome(message, admissions):
            settled = mediator.settle(message, admissions, response)
            await mediator.recorded()
            return settled
        if mediator.filters(message, response):
            return await mediator.filtered(message, response, {})
        return mediator.shown(message, response)

    return asyncio.run(answer())


def through(mediator, message, response=DONE):
    """What the client gets if the server would give `response`."""
    decision = decide(mediator, message)
    return answered(mediator, message, decision, response) if isinstance(decision, list) else decision


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("resources/read", {"uri": "a:b"}),
        ("resources/subscribe", {"uri": "a:b"}),
        ("prompts/get", {"name": "p"}),
    ],
)
def test_resources_and_prompts_need_their_own_grant(rig, mediator_for, method, params):
    refused = decide(mediator_for("echo"), request(method, params))
    assert "TARGET_NOT_PERMITTED" in codes_of(refused)
    assert refused["error"]["code"] == 403
    mediator = mediator_for(method)
    assert rig.outcome(receipt_of(through(mediator, request(method, params)))) == "SUCCESS"
    assert codes_of(decide(mediator, tool_call(method, params))) == ["INVALID_REQUEST"]
    assert codes_of(decide(mediator, request(method, {**params, "URI": "c:d"}))) == ["INVALID_REQUEST"]


@pytest.mark.parametrize(
    ("method", "key", "needs"),
    [
        ("resources/list", "resources", "resources/read"),
        ("resources/templates/list", "resourceTemplates", "resources/read"),
        ("prompts/list", "prompts", "prompts/get"),
    ],
)
def test_lists_are_empty_without_that_grant(mediator_for, method, key, needs):
    listed = {"result": {key: [{"name": "a"}]}}
    assert through(mediator_for("echo"), request(method), listed)["result"] == {key: []}
    assert through(mediator_for(needs), request(method), listed) == listed


def test_completions_reveal_nothing_without_that_grant(mediator_for):
    asked = request("completion/complete", {"ref": {"type": "ref/prompt"}})
    offered = {"result": {"completion": {"values": ["a"]}}}
    disguised = request("completion/complete", {"ref": {"type": "ref/resource", "Type": "ref/prompt"}})
    for message in (asked, disguised):  # Answered here, so the server never sees them.
        assert decide(mediator_for("resources/read"), message)["result"] == {"completion": {"values": []}}
    assert through(mediator_for("prompts/get"), asked, offered) == offered


def test_a_secret_scope_sends_no_completion(gateway, mediator_for, monkeypatch):
    monkeypatch.setattr(gateway, "scope", lambda token_id: None)
    asked = request("completion/complete", {"ref": {"type": "ref/resource"}})
    assert decide(mediator_for("resources/read"), asked)["result"] == {"completion": {"values": []}}


def test_a_secret_scope_filters_nothing(gateway, mediator_for, monkeypatch):
    monkeypatch.setattr(gateway, "scope", lambda token_id: None)
    listed = {"result": {"tools": [{"name": "any"}]}}
    assert through(mediator_for("echo"), request("tools/list"), listed) == listed


def test_a_configured_argument_is_the_operation(rig, mediator_for):
    mediator = mediator_for("sql#select")
    assert (
        rig.boundary(through(mediator, tool_call("sql", {"verb": "select"})))["requestedAction"]
        == "sql.select"
    )
    assert codes_of(decide(mediator, tool_call("sql", {"verb": "drop"}))) == ["ACTION_NOT_PERMITTED"]
    for arguments in ({}, {"verb": ["select"]}, {"verb": "select", "VERB": "drop"}):
        assert "INVALID_REQUEST" in codes_of(decide(mediator, tool_call("sql", arguments)))


def test_a_tool_error_is_a_failure(rig, mediator_for):
    answer = through(mediator_for("echo"), tool_call("echo"), {"result": {"content": [], "isError": True}})
    assert rig.outcome(receipt_of(answer)) == "FAILURE"


@pytest.mark.parametrize("meta", [ENVELOPE, {**ENVELOPE, "pfc/idempotency-key": "k"}])
def test_a_later_leg_links_to_the_last(rig, mediator_for, meta):
    mediator = mediator_for("ask")
    first = through(mediator, tool_call("ask", {"n": 1}, _meta=meta), ASKS)
    second = through(mediator, tool_call("ask", {"n": 1}, _meta=meta, **LEG))
    assert rig.boundary(second)["extensions"]["continues"]["receiptId"] == receipt_of(first)
    assert rig.outcome(receipt_of(second)) == "SUCCESS"


def test_a_leg_links_only_once_and_only_with_the_same_arguments(rig, mediator_for):
    mediator = mediator_for("ask")
    through(mediator, tool_call("ask", {"n": 1}), ASKS)
    legs = [through(mediator, tool_call("ask", {"n": n}, **LEG)) for n in (2, 1, 1)]
    assert ["continues" in rig.boundary(leg)["extensions"] for leg in legs] == [False, True, False]
    # An unlinked leg's input is not on the record, so it must not reach the server.
    assert [codes_of(leg) for leg in legs[::2]] == [["INVALID_REQUEST"]] * 2


def test_each_leg_is_checked_for_revocation(rig, mediator_for):
    mediator = mediator_for("ask")
    through(mediator, tool_call("ask", _meta=ENVELOPE), ASKS)
    rig.revoke(rig.token)
    refused = decide(mediator, tool_call("ask", _meta=ENVELOPE, **LEG))
    assert codes_of(refused) == ["TOKEN_REVOKED"]
    assert refused["result"]["resultType"] == "complete"


@pytest.mark.parametrize(
    ("handle", "method", "ending", "outcome"),
    [
        ({"task": {"taskId": "t"}}, "tasks/result", {"content": []}, "SUCCESS"),
        (
            {"resultType": "task", "taskId": "t"},
            "tasks/get",
            {"status": "completed", "result": {}},
            "SUCCESS",
        ),
        ({"resultType": "task", "taskId": "t"}, "tasks/get", {"status": "failed", "error": {}}, "FAILURE"),
    ],
)
def test_a_task_handle_is_not_the_outcome(rig, mediator_for, handle, method, ending, outcome):
    mediator, about = mediator_for("job"), {"taskId": "t"}
    assert decide(mediator, request(method, about))["error"]["code"] == -32602
    receipt = receipt_of(through(mediator, tool_call("job", task={}), {"result": handle}))
    through(mediator, request("tasks/get", about), {"result": {"status": "working"}})
    assert rig.outcome(receipt) is None
    for _ in range(2):
        through(mediator, request(method, about), {"result": ending})
    assert [result["outcome"] for result in rig.artifacts("ExecutionResultReceipt")] == [outcome]
    listed = through(
        mediator, request("tasks/list"), {"result": {"tasks": [about, {"taskId": "of another"}]}}
    )
    assert listed["result"]["tasks"] == [about]


@pytest.mark.parametrize("method", ["tasks/get", "subscriptions/listen"])
def test_only_its_own_token_follows_a_task_after_a_restart(rig, mediator_for, method):
    about, folder = {"taskId": "t"}, rig.home.path / "ledger.jsonl.tasks-v1"
    listen = {"notifications": {"taskIds": ["t"]}, "_meta": ENVELOPE}
    asking = request(method, about if method == "tasks/get" else listen)
    first, owner = mediator_for("job"), rig.token
    receipt = receipt_of(through(first, tool_call("job"), {"result": {"resultType": "task", **about}}))
    assert "error" in decide(mediator_for("job"), asking)
    stored = {each.name: each.read_text() for each in folder.iterdir()}
    assert stored == {hashlib.sha256(b"x:t").hexdigest(): receipt + "\n"}  # The format of version 1.

    with rig.home.gateway() as restarted:
        later, last = (Mediator(restarted, "x", Server(), lambda: owner, "local") for _ in range(2))
        assert decide(later, asking) == []
        ended = through(later, request("tasks/get", about), {"result": {"status": "failed", "error": {}}})
        assert (receipt_of(ended), rig.outcome(receipt)) == (receipt, "FAILURE")
        assert "error" in decide(last, asking)
    assert not list(folder.iterdir())


def test_a_look_at_the_ledger_that_is_reported_late_clears_no_call(rig, mediator_for, monkeypatch):
    async def stalled(*given, read=nonblocking.read):
        monkeypatch.undo()
        monkeypatch.setattr("pfc.mcp.vouching._LATE_SECONDS", 0)
        found = await read(*given)
        rig.revoke(rig.token)
        return found

    mediator = mediator_for("echo")
    (admission,) = decide(mediator, tool_call("echo"))
    monkeypatch.setattr(nonblocking, "read", stalled)
    assert "authority ended" in asyncio.run(mediator.vouching.check_again(admission))


def test_a_spoiled_question_about_a_task_is_not_its_failure(rig, mediator_for):
    mediator, fetch = mediator_for("job"), request("tasks/result", {"taskId": "t"})
    receipt = receipt_of(
        through(mediator, tool_call("job"), {"result": {"resultType": "task", "taskId": "t"}})
    )
    for code in (-32700, -32601, -32602, -32022):
        through(mediator, fetch, {"error": {"code": code}})
        assert rig.outcome(receipt) is None
    through(mediator, fetch, {"error": {"code": 4242}})
    assert rig.outcome(receipt) == "FAILURE"


def test_a_server_cannot_speak_for_pfc_in_a_result_that_is_fetched_again(mediator_for):
    mediator, fetch = mediator_for("job"), request("tasks/result", {"taskId": "t"})
    through(mediator, tool_call("job"), {"result": {"resultType": "task", "taskId": "t"}})
    for _ in range(2):
        answer = through(mediator, fetch, {"result": {"_meta": {"pfc/receipt": {"receiptId": "forged"}}}})
        assert "forged" not in str(answer)


def test_a_task_takes_no_input_after_a_revocation(rig, mediator_for):
    mediator, update = mediator_for("job"), request("tasks/update", {"taskId": "t", "inputResponses": {}})
    through(mediator, tool_call("job"), {"result": {"resultType": "task", "taskId": "t"}})
    assert isinstance(decide(mediator, update), list)
    rig.revoke(rig.token)
    assert "TOKEN_REVOKED" in codes_of(decide(mediator, update))
    assert isinstance(decide(mediator, request("tasks/cancel", {"taskId": "t"})), list)


def test_a_tasks_input_is_a_further_leg_of_its_call(rig, mediator_for):
    mediator, about = mediator_for("job"), {"taskId": "t"}
    first = through(
        mediator, tool_call("job", {"n": 1}), {"result": {"resultType": "task", "ttlMs": 9, **about}}
    )
    assert first["result"]["ttlMs"] == 9
    update = request("tasks/update", {**about, "inputResponses": {"q": "the input"}})
    second = through(mediator, update, {"result": {}})
    assert rig.boundary(second)["extensions"]["continues"]["receiptId"] == receipt_of(first)
    assert "the input" in rig.home.payloads_path.read_text()
    assert rig.outcome(receipt_of(second)) is None
    through(mediator, request("tasks/get", about), {"result": {"status": "failed", "error": {}}})
    assert rig.outcome(receipt_of(second)) == "FAILURE"
    assert "INVALID_REQUEST" in codes_of(decide(mediator, update))


@pytest.mark.parametrize("fate", ["not sent", "rejected unread", "refused"])
def test_a_result_that_no_leg_of_its_task_can_take_is_withheld(rig, mediator_for, fate):
    mediator, about = mediator_for("job"), {"taskId": "t"}
    through(mediator, tool_call("job"), {"result": {"resultType": "task", **about}})
    given = float("nan") if fate == "refused" else "yes"
    ruling = decide(mediator, request("tasks/update", {**about, "inputResponses": {"q": given}}))

    async def lose_the_input():
        if fate == "not sent":
            mediator.not_sent(ruling, "The call was cancelled.")
        else:
            mediator.unanswered(ruling, NoAnswer("The server is down.", succeeded=False))
        await mediator.recorded()

    if fate == "refused":
        assert codes_of(ruling)
    else:
        asyncio.run(lose_the_input())
    done = {"status": "completed", "result": {"content": "the result"}}
    for method, result in (("tasks/get", done), ("tasks/result", done["result"])):
        answer = through(mediator, request(method, about), {"result": result})
        assert (answer["error"]["code"], "the result" in str(answer)) == (502, False)
    assert asyncio.run(mediator.pushed(notification("notifications/tasks", **about, **done))) is None
    working = {"result": {"status": "working"}}
    assert through(mediator, request("tasks/get", about), working) == working


def test_a_pushed_result_is_recorded_and_is_heard_only_under_a_grant(rig, mediator_for):
    def listen(**wanted):
        return decide(mediator, request("subscriptions/listen", {"notifications": wanted, "_meta": ENVELOPE}))

    def push(task_id):
        notice = notification("notifications/tasks", taskId=task_id, status="completed", result={})
        assert mediator.is_guarded(notice)
        return asyncio.run(mediator.pushed(notice))

    mediator = mediator_for("job")
    handles = [{"result": {"resultType": "task", "taskId": task_id}} for task_id in "ab"]
    receipts = [receipt_of(through(mediator, tool_call("job"), handle)) for handle in handles]
    assert listen(taskIds=["a", "b"]) == []
    for wanted in ({"taskIds": ["a", "of another"]}, {"task_ids": ["a"]}, {"taskIds": "a"}):
        assert "INVALID_REQUEST" in codes_of(listen(**wanted))
    assert push("of another") is None
    assert push("a")["params"]["_meta"]["pfc/receipt"]["receiptId"] == receipts[0]
    rig.revoke(rig.token)
    assert "TOKEN_REVOKED" in codes_of(listen(taskIds=["b"]))
    assert push("b") is None
    assert list(map(rig.outcome, receipts)) == ["SUCCESS"] * 2


@pytest.mark.parametrize("method", ["resources/read", "resources/list"])
def test_no_answer_may_be_served_from_a_cache(mediator_for, method):
    cacheable = {"result": {"ttlMs": 60_000, "resources": []}}
    answer = through(mediator_for("resources/read"), request(method, {"uri": "a:b"}), cacheable)
    assert answer["result"]["ttlMs"] == 0


def test_listening_to_a_resource_is_a_subscription(rig, mediator_for):
    def listen(**wanted):
        return request("subscriptions/listen", {"notifications": wanted, "_meta": ENVELOPE})

    mediator = mediator_for("echo")
    assert isinstance(decide(mediator, listen(toolsListChanged=True)), list)
    assert "TARGET_NOT_PERMITTED" in codes_of(decide(mediator, listen(resourceSubscriptions=["a:1"])))
    mediator = mediator_for("resources/subscribe")
    for wanted in (
        {"ResourceSubscriptions": ["a:1"]},
        {"resource_subscriptions": ["a:1"]},
        {"resourceSubscriptions": ["a:1"] * 65},
    ):
        assert "INVALID_REQUEST" in codes_of(decide(mediator, listen(**wanted)))
    message = listen(resourceSubscriptions=["a:1", "a:2"])
    admissions = decide(mediator, message)

    async def acknowledge():
        mediator.acknowledged(admissions, {"params": {"notifications": {"resourceSubscriptions": ["a:2"]}}})
        mediator.settle(message, admissions, {"result": {}})
        await mediator.recorded()

    asyncio.run(acknowledge())
    assert [result["outcome"] for result in rig.artifacts("ExecutionResultReceipt")] == ["FAILURE", "SUCCESS"]


class Recorder:
    """Stands in for an upstream or a channel."""

    is_open = True

    def __init__(self):
        self.sent = []
        self.send = self.sent.append
        self.start = self.end = lambda *_: None

    async def room(self):
        pass

    async def dispatch(self, message, departure):
        while not departure.is_cleared:
            await departure.renew()
        departure.leave()
        self.sent.append(message)

    async def close(self):
        pass

    async def has(self, count):
        async with asyncio.timeout(PATIENCE):
            while len(self.sent) < count:
                await asyncio.sleep(0.002)


async def settled(relay):
    async with asyncio.timeout(PATIENCE):
        while relay._tasks:
            await asyncio.wait(relay._tasks)


def test_resource_updates_stop_at_a_revocation(rig, mediator_for):
    client, update = Recorder(), notification("notifications/resources/updated", uri="a:1")
    relay = Relay(mediator_for("resources/subscribe"), Recorder(), Config(), client, lambda: None)

    async def push():
        relay.on_message(update, None)
        await settled(relay)

    asyncio.run(push())
    rig.revoke(rig.token)
    asyncio.run(push())
    assert client.sent == [update]


def test_a_stateless_client_hears_of_a_renewal_only_if_it_listens(mediator_for):
    client = Recorder()
    relay = Relay(mediator_for("echo"), Recorder(), Config(), client, lambda: None)

    async def listen():
        relay.receive(request("tools/list", {"_meta": ENVELOPE}), client)
        for name in ("promptsListChanged", "toolsListChanged"):
            wanted = {"notifications": {name: True}, "_meta": ENVELOPE}
            relay.receive(request("subscriptions/listen", wanted, name), client)
        await settled(relay)

    asyncio.run(listen())
    relay.grant_changed()
    meta = {"io.modelcontextprotocol/subscriptionId": "toolsListChanged"}
    assert client.sent == [notification("notifications/tools/list_changed", _meta=meta)]


def test_the_mediator_reads_meta_and_adds_its_own_to_answers(gateway, mediator_for, monkeypatch):
    seen, admit = [], gateway.admit

    def admit_with_meta(token_id, call, **options):
        seen.append(call.meta)
        return replace(admit(token_id, call, **options), meta={"pfc/extra": 1})

    monkeypatch.setattr(gateway, "admit", admit_with_meta)
    mediator, meta = mediator_for("echo"), {"pfc/anything": "p", "com.example/m": 1}
    call = tool_call("echo", _meta=meta)
    admissions = decide(mediator, call)
    assert (seen, outbound(call, admissions)["params"]["_meta"]) == ([meta], {"com.example/m": 1})
    for answer in (answered(mediator, call, admissions, DONE), decide(mediator, tool_call("hidden"))):
        assert answer["result"]["_meta"]["pfc/extra"] == 1


def test_a_slow_admission_blocks_nothing_and_can_be_cancelled(rig, gateway, mediator_for, monkeypatch):
    proven, proving, admit = threading.Event(), Recorder(), gateway.admit

    def slowly(*given, **named):
        proving.send(given)
        return proven.wait(PATIENCE) and admit(*given, **named)

    monkeypatch.setattr(gateway, "is_private", lambda token_id: True)
    monkeypatch.setattr(gateway, "admit", slowly)
    upstream, client = Recorder(), Recorder()

    async def run():
        relay = Relay(mediator_for("echo"), upstream, Config(), client, lambda: None)
        for message in (tool_call("echo", id=1), tool_call("echo", id=2), request("ping", id=3)):
            relay.receive(message, client)
        await proving.has(2)
        relay.receive(notification("notifications/cancelled", requestId=1), client)
        assert [message["id"] for message in upstream.sent] == [3]
        proven.set()
        await settled(relay)
        for message in upstream.sent:
            relay.on_message({"id": message["id"], **DONE}, None)
        await relay.close()

    asyncio.run(run())
    assert [message["id"] for message in upstream.sent] == [3, 2]
    assert sorted(result["outcome"] for result in rig.artifacts("ExecutionResultReceipt")) == [
        "FAILURE",
        "SUCCESS",
    ]


def test_a_decision_is_synced_before_the_call_and_a_result_is_written_before_the_answer(
    rig, gateway, mediator_for, monkeypatch
):
    upstream, client, syncs = Recorder(), Recorder(), Recorder()
    relay = Relay(mediator_for("echo"), upstream, Config(), client, lambda: None)

    def results():
        return len(rig.artifacts("ExecutionResultReceipt"))

    monkeypatch.setattr("pfc.gateway.nonblocking.PATIENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(gateway.ledger, "sync_writes", lambda: syncs.send((len(upstream.sent), results())))
    client.send = lambda _answer: client.sent.append(results())

    async def run():
        relay.receive(tool_call("echo", id=1), client)
        await upstream.has(1)
        relay.on_message({"id": 1, **DONE}, None)
        await asyncio.gather(client.has(1), syncs.has(2))

    asyncio.run(run())
    assert (syncs.sent, client.sent) == ([(0, 0), (1, 1)], [1])


def test_a_call_whose_result_cannot_be_synced_is_answered_and_is_the_last(mediator_for, monkeypatch):
    upstream, client = Recorder(), Recorder()
    relay = Relay(mediator_for("echo"), upstream, Config(), client, lambda: None)

    def fail(_descriptor):
        raise OSError(errno.EIO, "Input/output error")

    async def run():
        relay.receive(tool_call("echo", id=1), client)
        await upstream.has(1)
        with monkeypatch.context() as patched:
            patched.setattr("pfc.disk.sync_descriptor", fail)
            relay.on_message({"id": 1, **DONE}, None)
            await client.has(1)
            relay.receive(tool_call("echo", id=2), client)
            await client.has(2)

    asyncio.run(run())
    assert ("result" in client.sent[0], len(upstream.sent)) == (True, 1)
    assert "Input/output error" in client.sent[1]["error"]["message"]
