"""Each framework's guide runs as it is printed, on the real framework. Then the same program meets harder cases."""

import subprocess

import pytest

from tests.manual import ROOT, blocks

PYTHON = ROOT / ".interop" / "frameworks" / "bin" / "python"

AGAIN = """
import asyncio, pydantic
gateway, desk = home.gateway(), pfc.ApprovalDesk(home)
names = ["office:send_mail", "office:research", "office:crash"]
home.grant(names, approve_when=["office:send_mail"], depth=1, name="a")
MAIL = ("send_mail", {"to": "bob@example.com", "text": "Hi"})
sent.clear()

# For `gateway.guard`, with the framework's context and a pydantic argument.
home.grant(["own:book"], args=["only trip, note", "trip.seats <= 2"], name="b")
BOOK = ("book", {"trip": {"seats": 2}, "note": None})

class Trip(pydantic.BaseModel):
    seats: int

def answer(verb):
    (request,) = desk.pending()
    getattr(desk, verb)(request.request_id)

def needs_a_token(run):
    try:
        run()
    except Exception as error:
        assert "pfc.using" in str(error), error
    else:
        raise AssertionError("it ran with no token")
"""

HARDER = {
    "pydantic-ai": """
from pydantic_ai import ModelRetry, ToolApproved
agent = Agent(tools=[send_mail], capabilities=[Guard(gateway, "office")], output_type=[str, DeferredToolRequests])

@agent.tool_plain
def crash():
    raise ModelRetry("broken")

def resumed(paused, approval=True):
    answers = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: approval})
    return agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers, model=scripted(MAIL))

@gateway.guard("b", "own:book")
def book(ctx: RunContext, trip: Trip, note: str | None):
    return f"{ctx.tool_name} {trip.seats}"

assert Agent(tools=[book]).run_sync("go", model=scripted(BOOK)).output == "book 2"
needs_a_token(lambda: agent.run_sync("go", model=scripted(MAIL)))
with pfc.using("a"):
    paused = resumed(agent.run_sync("go", model=scripted(MAIL)))
    answer("approve")
    changed = resumed(paused, ToolApproved(override_args={"to": "eve@example.com", "text": "Hi"}))
    assert changed.output.approvals and desk.pending()[0].arguments["to"] == "eve@example.com"
    answer("deny")
    denied = agent.run_sync("go", model=scripted(("send_mail", {"to": "eve@example.com", "text": "Hi"})))
    assert "APPROVAL_DENIED" in denied.output and sent == []
    assert "broken" in agent.run_sync("go", model=scripted(("crash", {}))).output
""",
    "langchain": """
from langchain_core.tools import ToolException

@tool
def crash():
    "Fail."
    raise ToolException("broken")

@tool
@gateway.guard("b", "own:book")
def book(trip: Trip, note: str | None, runtime: ToolRuntime):
    "Book."
    return f"{runtime.tool_call_id} {trip.seats}"

agent = create_agent(Scripted(messages=iter([asking(*BOOK), "Done"])), [book])
assert last_result(agent.invoke({"messages": "go"})) == "book 2"
crash.handle_tool_error = True
needs_a_token(lambda: agent_that_calls(MAIL).invoke({"messages": "go"}))
with pfc.using("a"):
    agent = agent_that_calls(MAIL, checkpointer=InMemorySaver())
    for step in ({"messages": "go"}, Command(resume=True), Command(resume=True)):
        assert asyncio.run(agent.ainvoke(step, thread))["__interrupt__"]
    assert "APPROVAL_REQUIRED" in last_result(agent.invoke(Command(resume=False), thread))
    answer("deny")
    assert "APPROVAL_DENIED" in last_result(agent_that_calls(MAIL).invoke({"messages": "go"})) and sent == []

    # An approval within a sub-agent pauses its parent too, and holds when both are resumed.
    writer = agent_that_calls(MAIL)

    @tool
    def research():
        "Delegate."
        with home.subagent("writer", ["office:send_mail"]):
            return last_result(writer.invoke({"messages": "go"}))

    agent = agent_that_calls(("research", {}), tools=[research], checkpointer=InMemorySaver())
    assert agent.invoke({"messages": "go"}, thread)["__interrupt__"]
    answer("approve")
    assert last_result(agent.invoke(Command(resume=True), thread)) == "sent" and sent == ["bob@example.com"]
    assert last_result(agent_that_calls(("crash", {}), tools=[crash]).invoke({"messages": "go"})) == "broken"
""",
    "openai-agents": """
@function_tool(failure_error_function=lambda context, error: f"caught {error}")
def crash():
    raise RuntimeError("broken")

@function_tool(needs_approval=True)
def research():
    raise AssertionError("it ran")

def run(agent, given="go"):
    return asyncio.run(Runner.run(agent, given))

@function_tool
@gateway.guard("b", "own:book")
def book(ctx: RunContextWrapper, trip: Trip, note: str | None):
    return f"{ctx.tool_name} {trip.seats}"

agent = agent_that_calls(BOOK).clone(tools=[book])
assert last_result(run(agent)) == "book 2"
needs_a_token(lambda: run(agent_that_calls(MAIL)))
with pfc.using("a"):
    agent = agent_that_calls(MAIL)
    paused = run(agent)
    state = paused.to_state()
    state.approve(paused.interruptions[0], always_approve=True)
    assert "APPROVAL_REQUIRED" in last_result(run(agent, state))
    answer("deny")
    assert "APPROVAL_DENIED" in last_result(run(agent_that_calls(MAIL))) and sent == []
    assert run(agent_that_calls(("research", {}), tools=[research])).interruptions
    as_tool = agent_that_calls().as_tool("research", "Delegate.")
    assert last_result(run(agent_that_calls(("research", {"input": "go"}), tools=[as_tool]))) == "Done"
    assert last_result(run(agent_that_calls(("crash", {}), tools=[crash]))) == "caught broken"
""",
}

END = """
gateway.close()
desk.close()
assert pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=home.payloads_path).ok
"""


@pytest.mark.parametrize("framework", HARDER)
def test_the_guide_runs(framework, tmp_path, cli):
    guide = "\n".join(blocks(f"docs/frameworks/{framework}.md", "python"))
    (tmp_path / "guide.py").write_text(guide + AGAIN + HARDER[framework] + END, encoding="utf-8")
    done = subprocess.run(
        [PYTHON, "guide.py"], cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr

    def log(*options):
        rows = cli("log", "--home", tmp_path / "agents", "--json", *options).json
        return [(row["target"].removeprefix("office:"), row["outcome"]) for row in rows]

    assert log("--agent", "researcher") == [("read_note", "success"), ("send_mail", "refused")]
    assert ("send_mail", "success") in log()
    assert log()[-1] == ("crash", "failure")
    assert "unknown" not in dict(map(reversed, log()))
