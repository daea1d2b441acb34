"""What must survive the trip through the gateway, on all four pairings of stdio and HTTP."""

import json

import pytest

from tests.mcp.rig import GRANTED, codes_of, eventually, receipt_of, text_of
from tests.mcp.wire import notification, request, tool_call


def raw_call(arguments, name="echo"):
    template = '{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"%s","arguments":%s}}'
    return (template % (name, arguments)).encode()


def test_meta_and_structured_content_arrive_beside_the_receipt(running):
    answer = running.client.call("rich")
    assert answer["result"]["structuredContent"] == {"n": 1}
    assert answer["result"]["_meta"] == {"com.example/r": 1, "pfc/receipt": {"receiptId": receipt_of(answer)}}
    boundary = running.boundary(answer)
    assert (boundary["requestedTarget"], boundary["requestedAction"]) == ("x:rich", "rich.call")
    assert boundary["extensions"]["caller"] == {"stdio": "local", "http": "bearer"}[running.front]
    assert running.outcome(receipt_of(answer)) == "SUCCESS"


def test_progress_arrives_before_the_result(running):
    progress = running.client.ask(tool_call("progress", _meta={"progressToken": "p"}))
    assert progress["params"] == {"progressToken": "p", "progress": 1}
    assert "result" in running.client.receive()


def test_a_slow_call_holds_nothing_up_and_its_cancellation_reaches_the_upstream(running, tmp_path):
    client, release = running.client, tmp_path / "release"
    client.send(tool_call("slow", {"until": str(release)}, id=101))
    eventually(lambda: running.received(str(release)))
    slow_receipt = running.boundaries()[-1]["receiptId"]
    assert text_of(client.call("echo", {"fast": 1})) == '{"fast": 1}'
    client.send(notification("notifications/cancelled", requestId=101))
    eventually(lambda: running.received('"requestId":101'))

    # The server answers 101 all the same. That must not pass for the answer to a new call with that id.
    later = tmp_path / "later"
    client.send(tool_call("slow", {"until": str(later)}, id=101))
    (sent,) = eventually(lambda: running.received(str(later)))
    assert json.loads(sent["raw"])["id"] != 101
    release.touch()
    later.touch()
    answer = client.receive()
    assert (answer["id"], json.loads(text_of(answer))) == (101, {"until": str(later)})
    assert receipt_of(answer) != slow_receipt
    if running.back == "stdio":  # Over HTTP the cancelled call's stream is closed, so no answer can come.
        eventually(lambda: running.outcome(slow_receipt) == "SUCCESS")
    else:
        assert running.outcome(slow_receipt) is None


def test_two_requests_with_one_id_each_get_their_own_outcome(running, tmp_path):
    client, release = running.client, tmp_path / "release"
    client.send(tool_call("slow", {"until": str(release)}, id=55))
    eventually(lambda: running.received(str(release)))
    slow_receipt = running.boundaries()[-1]["receiptId"]
    assert client.ask(request("ping", id=55)) == {"jsonrpc": "2.0", "id": 55, "result": {}}
    assert running.outcome(slow_receipt) is None
    release.touch()
    assert receipt_of(client.receive()) == slow_receipt


def test_a_list_change_during_a_call_arrives(running):
    assert running.client.ask(tool_call("changes"))["method"] == "notifications/tools/list_changed"
    assert "result" in running.client.receive()


def test_a_request_from_the_server_is_answered(running):
    asked = running.client.ask(tool_call("roots"))
    assert asked["method"] == "roots/list"
    answer = running.client.ask({"jsonrpc": "2.0", "id": asked["id"], "result": {"roots": []}})
    assert text_of(answer) == '{"roots": []}'


def test_a_server_whose_request_cannot_be_read_is_not_left_waiting(running):
    assert text_of(running.client.call("roots", {"n": "nan"})) == "-32700"


@pytest.mark.parametrize("running", ["stdio-stdio"], indirect=True)
def test_nor_is_one_whose_answer_cannot_be_read(running):
    for roots, code in ((float("nan"), -32700), ("x" * 6_000_000, -32600)):
        asked = running.client.ask(tool_call("roots"))
        told = running.client.ask({"jsonrpc": "2.0", "id": asked["id"], "result": {"roots": roots}})
        assert ("id" in told, told["error"]["code"]) == (False, code)
        assert text_of(running.client.receive()) == str(code)


@pytest.mark.parametrize(
    "line", ['{"jsonrpc":"2.0","id":"odd","result":{},"error":null}', '{"id":"odd","error":"retrying"}']
)
def test_no_outcome_is_read_into_an_unclear_answer(running, line):
    request_id = f"odd-{len(line)}"
    answer = running.client.call("echo", {"verbatim": line.replace("odd", request_id)}, id=request_id)
    assert "may or may not" in answer["error"]["message"]
    assert running.outcome(receipt_of(answer)) is None


def test_an_upstream_error_is_unchanged_and_recorded_as_a_failure(running):
    assert running.client.call("fail")["error"] == {"code": 4242, "message": "no", "data": {"why": [1]}}
    assert running.outcome(running.boundaries()[-1]["receiptId"]) == "FAILURE"


def test_the_cursor_survives_a_page_that_is_wholly_out_of_scope(running):
    first = running.client.ask(request("tools/list"))["result"]
    assert first == {"tools": [], "nextCursor": "page-2", "cacheScope": "private"}
    second = running.client.ask(request("tools/list", {"cursor": "page-2"}))["result"]
    assert [tool["name"] for tool in second["tools"]] == GRANTED


@pytest.mark.parametrize("running", ["stdio-stdio", "http-stdio"], indirect=True)
def test_the_child_has_the_environment_but_none_of_our_secrets(running):
    environment = json.loads(text_of(running.client.call("env")))
    assert environment["FROM_PARENT"] == "kept"
    assert not {"PFC_PASSPHRASE", "PFC_HOME", "OTHER_KEY"} & environment.keys()


def test_a_5_mb_result_in_fragments_arrives(running):
    assert text_of(running.client.call("big", {"size": 5_000_000})) == "x" * 5_000_000


def test_a_result_past_the_limit_is_an_error_and_no_outcome_is_claimed(running):
    answer = running.client.call("big", {"size": 6_100_000})
    assert "limit of 6000000 bytes" in answer["error"]["message"]
    assert running.outcome(receipt_of(answer)) is None


@pytest.mark.parametrize(
    ("number", "neighbour"), [("9007199254740993", "9007199254740992"), ("0.10000000000000000001", "0.1")]
)
def test_numbers_are_forwarded_digit_for_digit_and_hashed_apart(running, number, neighbour):
    def send(digits):
        # One idempotency key gives one salt, so the hashes can differ only through the number.
        call = raw_call(f'{{"id":{digits}}},"_meta":{{"pfc/idempotency-key":"{number}"}}')
        return running.client.ask(call)

    first, second, again = send(number), send(neighbour), send(number)
    assert len(running.received(f'{{"id":{number}}}')) == 1
    assert codes_of(second) == ["IDEMPOTENCY_CONFLICT"]
    hashes = [running.boundary(answer)["payloadHash"] for answer in (first, second, again)]
    assert hashes[0] == hashes[2] != hashes[1]


def test_a_lone_surrogate_gets_an_answer_and_a_receipt(running):
    answer = running.client.ask(raw_call('{"s":"\\ud800"}', "surrogate"))
    assert text_of(answer) == "\ud800"
    assert running.received('{"s":"\\ud800"}')
    assert running.outcome(receipt_of(answer)) == "SUCCESS"


def test_a_banner_goes_to_standard_error(running):
    assert "result" in running.client.call("banner")
    assert "server: Server ready!" in running.log_path.read_text().split("\n")


def test_an_answer_that_is_not_json_still_gets_its_receipt(running):
    answer = running.client.call("nan")
    assert "The call itself succeeded" in answer["error"]["message"]
    assert running.outcome(receipt_of(answer)) == "SUCCESS"


def test_a_server_cannot_speak_in_pfcs_name(running):
    answer = running.client.call("forge")
    assert answer["result"]["_meta"] == {"pfc/receipt": {"receiptId": running.boundaries()[-1]["receiptId"]}}


def test_a_refusal_is_a_signed_tool_error_and_reaches_nothing(running):
    answer = running.client.call("hidden", {"marker": "refused-call"})
    assert answer["result"]["isError"] is True
    assert "nothing was run" in text_of(answer)
    assert codes_of(answer) == ["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"]
    assert running.boundary(answer)["status"] == "BLOCKED"
    assert not running.received("refused-call")


def test_a_safe_retry_gets_the_first_answer_and_is_not_run(running):
    meta = {"pfc/idempotency-key": "once", "com.example/m": 1}
    first, second = (running.client.call("echo", {"marker": "run-once"}, _meta=meta) for _ in range(2))
    assert text_of(second) == text_of(first)
    assert second["result"]["_meta"]["pfc/receipt"]["retryOf"] == receipt_of(first)
    (sent,) = running.received("run-once")
    assert json.loads(sent["raw"])["params"]["_meta"] == {"com.example/m": 1}

    errors = [running.client.call("fail", _meta={"pfc/idempotency-key": "fails"})["error"] for _ in range(2)]
    assert errors[0] == errors[1]


def test_an_unknown_method_is_refused_unless_configured(running):
    answer = running.client.ask(request("example/unknown"))
    assert answer["error"]["code"] == -32601
    assert running.boundary(answer)["requestedTarget"] == "x:example/unknown"
    assert running.client.ask(request("example/passed"))["result"] == {}
    assert not running.received("example/unknown")


CALL = '"method":"tools/call","params":{"name":"echo","arguments":{"m":"smuggled"}}'
MALFORMED = {
    "not JSON": (b"smuggled", -32700, None),
    "not UTF-8": (b'{"jsonrpc":"2.0","id":7,"method":"\xff smuggled"}', -32700, 7),
    "batch": (f'[{{"jsonrpc":"2.0","id":7,{CALL}}}]'.encode(), -32600, None),
    "no id": (f'{{"jsonrpc":"2.0",{CALL}}}'.encode(), -32600, None),
    "null id": (f'{{"jsonrpc":"2.0","id":null,{CALL}}}'.encode(), -32600, None),
    "repeated method": (f'{{"jsonrpc":"2.0","id":7,{CALL},"method":"ping"}}'.encode(), -32700, 7),
    "repeated argument": (raw_call('{"m":"smuggled","m":1}'), -32700, 7),
    "method in capitals": (b'{"jsonrpc":"2.0","id":7,"method":"ping","Method":"smuggled"}', -32600, 7),
    "params with a long s": (
        '{"jsonrpc":"2.0","id":7,"method":"ping","param\u017f":"smuggled"}'.encode(),
        -32600,
        7,
    ),
    "posing as a response": (f'{{"jsonrpc":"2.0","id":7,"result":{{}},{CALL}}}'.encode(), -32600, 7),
    "params as a list": (b'{"jsonrpc":"2.0","id":7,"method":"tools/call","params":["smuggled"]}', -32600, 7),
    "unreadable response": (b'{"jsonrpc":"2.0","id":7,"result":{"smuggled":NaN}}', -32700, None),
    "NaN": (raw_call('{"smuggled":NaN}'), -32700, 7),
    "deep": (raw_call('{"smuggled":' + "[" * 100_000 + "]" * 100_000 + "}"), -32700, 7),
    "oversize": (raw_call('{"smuggled":"' + "x" * 6_000_000 + '"}'), -32600, 7),
}


def test_malformed_messages_get_an_error_and_the_gateway_goes_on(running):
    for name, (message, code, request_id) in MALFORMED.items():
        answer = running.client.ask(message)
        assert (answer["error"]["code"], answer.get("id")) == (code, request_id), name
        assert ("id" in answer) == (request_id is not None), name
    assert "result" in running.client.call("echo")
    assert not running.received("smuggled")


def test_ambiguous_calls_get_a_signed_refusal(running):
    for params in (
        {"name": "echo", "Name": "ambiguous"},
        {"name": "echo", "ARGUMENTS": {"ambiguous": 1}},
        {"name": "echo", "input_responses": {"ambiguous": 1}},
        {"name\0": "ambiguous", "name": "echo"},
        {"name": "echo", "arguments": ["ambiguous"]},
        {"name": ["ambiguous"]},
        {"name": "ambiguous" * 1000},
        {"name": "echo", "arguments": {"ambiguous": 1}, "_meta": {"pfc/idempotency-key": {}}},
    ):
        answer = running.client.ask(request("tools/call", params))
        assert "INVALID_REQUEST" in codes_of(answer), params
        assert running.boundary(answer)["status"] == "BLOCKED"
    assert not running.received("ambiguous")


def test_logs_hold_no_arguments_results_or_secrets(running):
    answer = running.client.call("echo", {"password": "hunter2"})
    running.client.call("hidden", {"password": "hunter2"})
    (logged,) = (event for event in running.events("call") if event["receiptId"] == receipt_of(answer))
    assert (logged["target"], logged["outcome"]) == ("x:echo", "SUCCESS")
    for kept in (running.log_path.read_text(), running.home.ledger_path.read_text()):
        assert "hunter2" not in kept
        assert running.secret not in kept
    assert running.secret not in running.journal_path.read_text()


@pytest.mark.parametrize("running", ["stdio-http"], indirect=True)
def test_an_interrupted_event_stream_is_resumed(running):
    assert text_of(running.client.call("resume", {"n": 1})) == '{"n": 1}'
