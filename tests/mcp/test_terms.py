"""Constraints, budgets, approvals and holder proofs, as MCP requests meet them."""

import pytest

import pfc
from pfc.mcp.calls import outbound
from pfc.mcp.config import Server
from pfc.mcp.mediator import Mediator
from tests.mcp.rig import codes_of
from tests.mcp.test_mediator import ASKS, DONE, LEG, answered, decide, through
from tests.mcp.wire import ENVELOPE, request, tool_call


@pytest.fixture
def mediator_with(home, cli):
    with home.gateway() as gateway:

        def make(*options):
            token = cli("grant", *options, "--json").json["tokenId"]
            return Mediator(gateway, "x", Server(), lambda: token, "local")

        yield make
    assert pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=home.payloads_path).ok


@pytest.mark.parametrize(
    ("method", "field"), [("resources/read", "uri"), ("resources/subscribe", "uri"), ("prompts/get", "name")]
)
def test_a_constraint_can_name_a_resource_or_prompt(mediator_with, method, field):
    mediator = mediator_with("--tool", f"x:{method}", "--arg", f"{field} = public")
    assert isinstance(decide(mediator, request(method, {field: "public"})), list)
    assert codes_of(decide(mediator, request(method, {field: "secret"}))) == ["CONSTRAINT_VIOLATED"]


def test_a_key_in_another_case_cannot_slip_past_a_constraint(mediator_with):
    mediator = mediator_with("--tool", "x:read", "--arg", "path under /srv")
    assert codes_of(decide(mediator, tool_call("read", {"path": "/srv/a", "PATH": "/etc/a"})))


def test_several_rounds_spend_one_call_and_one_approval(mediator_with, cli):
    mediator = mediator_with("--tool", "x:ask", "--max-calls", "1", "--require-approval")
    call = tool_call("ask", {"n": 1}, _meta=ENVELOPE)
    assert codes_of(decide(mediator, call)) == ["APPROVAL_REQUIRED"]
    (pending,) = cli("pending", "--json").json
    assert cli("approve", pending["requestId"], "--yes").status == 0
    assert "pfc/receipt" in through(mediator, call, ASKS)["result"]["_meta"]
    assert (
        "pfc/receipt"
        in through(mediator, tool_call("ask", {"n": 1}, _meta=ENVELOPE, **LEG))["result"]["_meta"]
    )
    assert "BUDGET_EXCEEDED" in codes_of(decide(mediator, call))


def test_a_holders_proof_is_read_from_meta_and_goes_no_further(mediator_with, home):
    mediator = mediator_with("--tool", "x:echo", "--holder", "orchestrator")
    holder = pfc.Holder(home.key("orchestrator"), home.trust().origin, mediator.token())
    assert codes_of(decide(mediator, tool_call("echo", {"n": 1})))
    assert codes_of(decide(mediator, tool_call("echo", {"n": 2}, _meta=holder.meta("x:echo", {"n": 1}))))
    call = tool_call("echo", {"n": 1}, _meta=holder.meta("x:echo", {"n": 1}))
    admissions = decide(mediator, call)
    assert outbound(call, admissions)["params"]["_meta"] == {}
    assert "pfc/receipt" in answered(mediator, call, admissions, DONE)["result"]["_meta"]
