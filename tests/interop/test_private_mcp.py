"""Private policies through a real gateway, with the official SDK's client and with bare ones."""

import asyncio
import json
import re
import shutil
import sys

import pytest

import pfc
from pfc import AuthorizationCode as Error
from pfc.demo import office_server
from pfc.demo.private import DENIED, REFERENCES, approve_waiting, grant_privately
from tests.interop.test_guides import client_of
from tests.manual import blocks, shell
from tests.mcp.rig import Rig, json_lines, receipt_of
from tests.mcp.wire import HELLO, HttpClient, StdioClient, encoded, request, tool_call


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as made:
        yield made


def connect(rig, policy):
    rig.token = grant_privately(rig.home, policy)
    return StdioClient(rig.launch("--token", rig.token, "--", *rig.server_command)).shake_hands()


def error_in(answer):
    return Error.of(answer["result"].get("_meta") if "result" in answer else answer["error"]["data"])


def test_the_manual_and_the_eight_reference_scenarios(home, tmp_path, monkeypatch):
    page = "docs/private-policies.md"
    granting, connecting, opening, verifying = blocks(page, "sh")
    [policy], [program] = blocks(page, "toml"), blocks(page, "python")
    assert policy == office_server.POLICY
    (tmp_path / "policy.toml").write_text(policy)
    shell(granting, tmp_path)

    async def run():
        async with client_of(connecting, tmp_path) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == list(office_server.TOOLS)
            results = []
            for call in REFERENCES:
                if call.approved:
                    for waiting in json.loads(shell("pfc pending --json", tmp_path)):
                        shell(f"pfc approve {waiting['requestId']} --yes", tmp_path)
                results.append(await client.call_tool(call.tool, call.arguments))
            return results

    results, allowed = asyncio.run(run()), [call for call in REFERENCES if call.expected != DENIED]
    assert [result.is_error for result in results] == [False, True, True, False, False, True, False, True]
    assert {(Error.of(each.meta), each.content[0].text) for each in results if each.is_error} == {
        (Error.AUTHORIZATION_DENIED, results[1].content[0].text)
    }
    arrived = [(each["name"], each["arguments"]) for each in json_lines(tmp_path / "calls.jsonl")]
    assert arrived == [(call.tool, call.arguments) for call in allowed]

    # The callers' own openings are enough for the audit.
    passed = zip(allowed, (each for each in results if not each.is_error), strict=True)
    lines = [pfc.check_own_call(result.meta, "office", call.tool, call.arguments) for call, result in passed]
    (tmp_path / "own.jsonl").write_text("\n".join(map(json.dumps, lines)) + "\n")
    for path in (home.ledger_path, home.trust_path):
        shutil.copy(path, tmp_path)
    assert "committed connector" in shell("pfc verify ledger.jsonl", tmp_path)
    assert "committed connector" not in shell("pfc verify ledger.jsonl --payloads own.jsonl", tmp_path)

    shell(opening.replace("RECEIPT_ID", lines[-1]["receiptId"]), tmp_path)
    assert '"4500"' in shell(verifying, tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(program, {})


PLANTED = """
[[rule]]
connector = "zebrabank"
tool = "quokka.pay"
resource = "narwhal-account"
max = 918273645546
threshold = 817263544536

[[rule]]
tool = "unused.pangolin"

[fields]
"quokka.pay" = { resource = "axolotlId", amount = "okapiSum" }
"""


def test_planted_secrets_show_nowhere(rig, cli):
    home, record = rig.home, rig.folder / "received.jsonl"
    (rig.folder / "policy.toml").write_text(PLANTED)

    def run(*arguments):
        ran = cli(*arguments, *(() if arguments[0] == "verify" else ("--home", home.path)))
        assert ran.status in (0, 3), ran
        return ran

    granted = run("grant", "--policy", rig.folder / "policy.toml", "--bearer", "--json").json
    rig.environment |= {"OTEL_TRACES_EXPORTER": "console", "OTEL_METRICS_EXPORTER": "console"}
    rig.listen("--connector", "zebrabank", "--", sys.executable, "-I", office_server.__file__, record)
    client = HttpClient(rig.url, granted["bearerSecret"]).shake_hands()

    def pay(amount, account="narwhal-account", **params):
        return client.call("quokka.pay", {"axolotlId": account, "okapiSum": amount, "to": "ibex"}, **params)

    once = {"_meta": {"pfc/idempotency-key": "tapir-job"}}
    allowed = [pay(716253443526, **once), pay(716253443526, **once)]
    refused = [pay(867263544537), pay(998273645547), pay(1, "walrus-account"), pay("marmot"), pay(2, **once)]
    refused += [
        client.call("lemur.delete", {"path": "ibex"}),
        client.call("lemur" * 100),
        client.ask(request("tools/call", {"name": "quokka.pay", "arguments": ["ibex"]})),
        client.ask(request("resources/read", {"uri": "file:///walrus"})),
        client.ask(request("lemur/method", {"to": "ibex"})),
    ]
    assert all(map(error_in, refused))
    approve_waiting(home, granted["tokenId"])
    allowed.append(pay(867263544537))
    assert HttpClient(rig.url, "stale").exchange(tool_call("quokka.pay", {"to": "ibex"}))[0] == 401
    run("revoke", granted["tokenId"])
    late = client.exchange(tool_call("quokka.pay", {"to": "ibex"}))
    assert len(json_lines(record)) == 2
    rig.process.terminate()
    rig.process.wait()

    public = {"errors": json.dumps([refused, late]), "log": rig.log_path.read_text()}
    assert "pfc.decision" in public["log"]
    for number, answer in enumerate(allowed + refused):
        bundle = rig.folder / f"bundle-{number}.json"
        run("export", receipt_of(answer), "-o", bundle)
        verdict = run("verify", bundle, "--trust", home.trust_path)
        public[bundle.name] = bundle.read_text() + verdict.out + run("explain", receipt_of(answer)).out
    public["commands"] = "".join(run(*each).out for each in (["log"], ["grants", "--all"], ["log", "--json"]))
    public["audit"] = run("verify", home.ledger_path, "--payloads", home.payloads_path).out
    for path in home.path.rglob("*"):
        if path.is_file() and path != home.payloads_path and home.keys_path not in path.parents:
            public[path.name] = path.read_bytes().decode("latin-1")

    animals = [
        "zebrabank",
        "quokka",
        "narwhal",
        "axolotl",
        "okapiSum",
        "walrus",
        "marmot",
        "lemur",
        "tapir-job",
    ]
    sent = [*animals, '"ibex', "716253443526", "867263544537", "998273645547"]
    planted = re.compile("|".join([*sent, "pangolin", "918273645546", "817263544536"]))
    assert {name: planted.findall(text) for name, text in public.items() if planted.search(text)} == {}
    # The same search finds them where they belong.
    kept = home.payloads_path.read_text() + "".join(p.read_text() for p in home.policies_path.glob("*.json"))
    assert len(set(planted.findall(kept))) == len(sent) + 2  # All but the idempotency key.


def test_a_server_that_dies_gives_a_typed_error(rig):
    client = connect(rig, '[[rule]]\ntool = "die"')
    assert (
        error_in(client.ask(request("tools/call", {"name": "die", "arguments": 7})))
        == Error.INVALID_MCP_REQUEST
    )
    assert error_in(client.call("die")) == Error.UPSTREAM_TOOL_FAILED
    rig.audit()


def test_an_approval_token_is_taken_once_and_never_reaches_the_server(rig):
    client = connect(rig, '[[rule]]\ntool = "echo"\napproval = true')
    request_id = receipt_of(client.call("echo"))
    approve_waiting(rig.home, rig.token)
    with pfc.ApprovalDesk(rig.home) as desk:
        meta = {"io.zkmcp/approval-token": desk.approval_token(request_id)}
    shutil.rmtree(rig.home.policies_path / "requests")
    assert [error_in(client.call("echo", _meta=meta)) for _ in range(2)] == [
        None,
        Error.NULLIFIER_ALREADY_USED,
    ]
    assert (len(rig.received('"echo"')), rig.received("pfc-approval")) == (1, [])


def test_a_ping_overtakes_proofs_and_a_cancelled_call_never_arrives(rig):
    client = connect(rig, 'pad = 256\n[[rule]]\ntool = "echo"')
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "dropped"}}
    calls = [tool_call("echo", {"text": name}, id=name) for name in ("dropped", "kept")]
    client.send(b"\n".join(map(encoded, [*calls, cancel, request("ping", id="ping")])))
    assert [client.receive()["id"] for _ in range(2)] == ["ping", "kept"]
    rig.process.stdin.close()
    rig.process.wait()
    assert not any("tools/call" in each["raw"] for each in rig.received("dropped"))
    rig.audit()


def test_lists_are_not_filtered_until_the_grant_ends(rig):
    client = connect(rig, '[[rule]]\ntool = "echo"')
    assert [tool["name"] for tool in client.ask(request("tools/list"))["result"]["tools"]] == ["hidden"]
    rig.revoke(rig.token)
    client.send(request("tools/list", id="list"))
    answer = next(each for each in iter(client.receive, None) if each.get("id") == "list")
    assert answer["result"]["tools"] == []


def test_a_bearer_opens_a_session_only_where_its_policy_could_serve(rig, cli, monkeypatch):
    monkeypatch.setenv("PFC_HOME", str(rig.home.path))
    (rig.folder / "policy.toml").write_text('[[rule]]\nconnector = "y"\ntool = "echo"\n')
    granted = cli("grant", "--policy", rig.folder / "policy.toml", "--bearer", "--json")
    for connector, status in (("x", 401), ("y", 200)):
        url = rig.listen("--connector", connector, "--", *rig.server_command)
        assert (
            HttpClient(url, granted.json["bearerSecret"]).exchange(request("initialize", HELLO))[0] == status
        )
        assert bool(rig.journal()) == (status == 200)
