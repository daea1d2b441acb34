"""Guards that serve many runs: the token in use, sub-agents, and parameters that are not plain JSON."""

import asyncio
from datetime import date

import pytest
from pydantic import BaseModel, Field, SecretStr

import pfc
from pfc.frameworks.tools import GuardedTools, Ran, Refusal


@pytest.fixture
def gateway(home):
    with home.gateway() as gateway:
        yield gateway
    assert pfc.verify_ledger(home.ledger_path, payloads=home.payloads_path, jobs=1).ok


class Mail(BaseModel):
    to: str
    day: date = date(2026, 1, 1)


class WithSecret(Mail):
    password: SecretStr


class WithHiddenField(Mail):
    bcc: str = Field("", exclude=True)


def test_a_name_is_looked_up_at_each_call(home, gateway):
    read = gateway.guard("mine", "t:a")(lambda: "ran")
    first = home.grant(["t:a"], name="mine").token_id
    assert read() == "ran"
    home.grant(["t:b"], name="mine", warn=lambda _: None)
    with pytest.raises(pfc.CallRefusedError, match="TARGET_NOT_PERMITTED"):
        read()
    assert gateway.guard(first, "t:a")(lambda: "ran")() == "ran"


def test_each_task_has_its_own_token(home, gateway):
    home.grant(["t:a"], name="yes")
    home.grant(["t:b"], name="no")

    @gateway.guard(None, "t:a")
    async def act():
        return "ran"

    async def run(token, both_have_begun):
        with pfc.using(token):
            await both_have_begun.wait()
            return await act()

    async def both():
        barrier = asyncio.Barrier(2)
        return await asyncio.gather(run("yes", barrier), run("no", barrier), return_exceptions=True)

    allowed, refused = asyncio.run(both())
    assert (allowed, type(refused)) == ("ran", pfc.CallRefusedError)
    with pytest.raises(pfc.InputError, match="no token"):
        asyncio.run(act())


def test_a_model_is_checked_as_json_and_received_as_a_copy(home, gateway):
    token = home.grant(
        ["t:a"], args=["mails.*.to domain example.com", "mails.*.day equals 2026-01-01"]
    ).token_id
    send = gateway.guard(token, "t:a")(lambda mails: mails)
    mail = Mail(to="a@example.com")
    (received,) = send([mail])
    assert received == mail
    assert received is not mail
    with pytest.raises(pfc.CallRefusedError, match="CONSTRAINT_VIOLATED"):
        send([Mail(to="a@example.org")])
    for hiding in (WithSecret(to=mail.to, password="x"), WithHiddenField(to=mail.to, bcc="b@example.org")):
        with pytest.raises(pfc.CallRefusedError, match="not JSON"):
            send([hiding])


def test_context_is_passed_on_and_is_no_argument(home, gateway):
    token = home.grant(["t:a"], args=["only x"]).token_id
    run_context, database = type("RunContext", (), {"__module__": "pydantic_ai._run_context"})(), object()

    def tool(ctx, x, /, *, db):
        return ctx is run_context and db is database and x

    assert gateway.guard(token, "t:a", context=["db"])(tool)(run_context, 5, db=database) == 5
    with pytest.raises(pfc.CallRefusedError, match="not JSON"):
        gateway.guard(token, "t:a")(tool)(run_context, 5, db=database)
    with pytest.raises(pfc.InputError, match="context"):
        gateway.guard(token, "t:a", context=["bd"])(tool)


def test_a_subagent_is_narrower_and_named_in_the_log(home, gateway, cli):
    home.grant(["t:a", "t:b"], depth=1, name="top")
    tools = GuardedTools(gateway, "t")

    def run(tool):
        return tools.run(tool, {}, lambda _: Ran("ran", None))

    with pfc.using("top"):
        with home.subagent("scout", ["t:a"]):
            assert (run("a"), type(run("b"))) == ("ran", Refusal)
        assert run("b") == "ran"
    rows = cli("log", "--agent", "scout", "--json").json
    assert [(row["agents"][0], row["outcome"]) for row in rows] == [
        ("scout", "success"),
        ("scout", "refused"),
    ]
    assert ["scout" in line for line in cli("log").out.splitlines()] == [True, True, False]


def test_a_subagent_keeps_its_token_only_while_nothing_differs(home):
    top, other = (home.grant(["t:a", "t:b"], depth=1).token_id for _ in range(2))

    def token(parent=top, name="scout", tools=("t:a",), **options):
        with pfc.using(parent), home.subagent(name, tools, **options) as signed:
            return signed.token_id

    limited, first = token(max_calls=2), token()
    assert (token(max_calls=2), token()) == (limited, first)
    others = [token(other), token(name="b"), token(tools=None), token(max_calls=3), token(ttl="1m")]
    home.revoke(first)
    assert len({limited, first, *others, token()}) == 8


def test_a_refusal_within_a_tool_is_not_taken_for_its_own(home, gateway):
    home.grant(["t:a"], name="top")
    inner = gateway.guard(None, "t:b")(lambda: None)
    with pfc.using("top"), pytest.raises(pfc.CallRefusedError):
        GuardedTools(gateway, "t").run("a", {}, lambda _: inner())
