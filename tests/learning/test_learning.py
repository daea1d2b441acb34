"""Drafting a grant from past calls, and trying a grant file on them."""

import tomllib

import pytest

import pfc
from pfc.format.pins import definition_hash
from pfc.learning.bounds import bounds_on
from pfc.mcp.connect import ToolInfo


def rules(*calls):
    return [bound.rule for bound in bounds_on("t:a", calls)]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (
            [{"p": "/srv/d/a.md"}, {"p": "/srv/d/x/b"}, {"p": "/srv/e, f/c"}],
            ['t:a p under /srv/d, "/srv/e, f"'],
        ),
        ([{"p": "/a.md"}], ["t:a p under /a.md"]),
        ([{"p": [f"/srv/app/src/{n}/a" for n in range(9)]}, {}], ["t:a p.*? under /srv/app/src"]),
        (
            [{"u": "https://A.example/x"}, {"u": "http://b.example:81"}],
            ["t:a u host a.example, b.example:81"],
        ),
        ([{"to": "a@example.com", "body": "Hello"}], ["t:a to domain example.com"]),
        ([{"o": {"n": 5}, "issue_id": 7}, {"o": {"n": 0.5}, "issue_id": 8}], ["t:a o.n between 0 and 5"]),
        ([{"branch": "main"}] * 5, ['t:a branch in "main"']),
        ([{"branch": "main"}] * 4, []),
        (
            [{"command": "git status && ls 'a b'"}, {"command": "rm $X"}],
            ["t:a command runs git status, \"ls 'a b'\""],
        ),
        ([{"p": "/srv/d/a"}, {"p": None}], [None]),
        ([{"p": "/srv/d/../../etc/x"}], [None]),
    ],
)
def test_the_bounds_that_values_suggest(calls, expected):
    assert rules(*calls) == expected


@pytest.fixture
def observed(bench):
    """A day under a wide grant, across a renewal and a delegation."""
    options = {
        "args": ["t:a path not under /srv/keys"],
        "approve_when": ["t:pay amount > 900"],
        "depth": 1,
        "group": "g-observing",
    }
    first = bench.home.grant(["t:a", "t:pay", "t:unused"], name="work", **options).token_id
    for name in "xy":
        assert bench.send(first, {"path": f"/srv/docs/{name}"}) == "ran"
    assert bench.send(first, {"path": "/srv/keys/k"}) == "CONSTRAINT_VIOLATED"
    assert bench.send(first, tool='rm"\n]\ntools = ["t:rm').endswith("TARGET_NOT_PERMITTED")
    bench.clock.wait(9 * 3600)
    bench.home.renew()
    child = bench.home.delegate("work").token_id
    assert bench.send(child, {"path": "/srv/docs/z"}) == "ran"
    assert bench.send(child, {"amount": 40}, tool="pay") == "ran"
    bench.send(bench.home.grant(["t:a"]).token_id, {"path": "/etc/other"})
    return bench


def test_a_draft_is_never_written_over_the_ledger(observed, cli):
    ledger = observed.home.ledger_path
    before = ledger.read_bytes()
    ran = cli("suggest", "work", "-o", ledger)
    assert (ran.status, "own files" in ran.err, ledger.read_bytes()) == (2, True, before)


def test_the_draft_passes_what_ran_and_nothing_that_was_only_tried(observed, cli, tmp_path):
    home, file = observed.home, tmp_path / "draft.toml"
    before = home.ledger_path.read_bytes()
    assert cli("suggest", "work", "-o", file).status == 0
    assert tomllib.loads(file.read_text()) == {
        "format": "pfc-grant/1",
        "ttl": "8h",
        "group": "g",
        "depth": 1,
        "tools": ["t:a", "t:pay"],
        "args": ["t:a path not under /srv/keys", "t:a path under /srv/docs", "t:pay amount between 0 and 40"],
        "budgets": ["calls <= 60 per 1h"],
        "approve-when": ["t:pay amount > 900", "t:pay"],
    }
    assert '  # 3 calls.\n  "t:a",' in file.read_text()
    tried = cli("simulate", "work", "--file", file, "--json").json
    assert [tried[key] for key in ("allowed", "refused", "needApproval", "unknown")] == [3, 2, 1, 0]
    assert all(each["wasAllowed"] == (each["answer"] != "refused") for each in tried["calls"])
    assert "1 need approval\n  1 x t:pay: t:pay needs approval" in cli("simulate", "work", "--file", file).out
    assert home.ledger_path.read_bytes() == before
    token = home.grant(file=file, name="work").token_id
    assert [observed.send(token, {"path": path}) for path in ("/srv/docs/new", "/srv/x")] == [
        "ran",
        "CONSTRAINT_VIOLATED",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("max-calls = 2", "allowed allowed refused refused allowed allowed"),
        ('max-calls = 2\nttl = "1d"', "allowed allowed refused refused refused refused"),
        (
            "max-calls = 1\nrequire-approval = true",
            "needApproval refused refused refused needApproval refused",
        ),
        (
            'approve-when = ["t:pay after t:a within 1m"]',
            "allowed allowed allowed refused allowed needApproval",
        ),
    ],
)
def test_a_simulation_spends_budgets_and_keeps_time(observed, tmp_path, terms, expected):
    (file := tmp_path / "grant.toml").write_text(f'tools = ["t:a", "t:pay"]\n{terms}\n')
    assert [each.answer for each in observed.home.simulate("work", file).calls] == expected.split()


@pytest.mark.slow
def test_arguments_that_were_erased_leave_an_answer_unknown(observed, tmp_path):
    observed.home.payloads_path.unlink()
    (file := tmp_path / "grant.toml").write_text('tools = ["t:a", "t:pay"]\nargs = ["t:a path under /srv"]\n')
    counts = observed.home.simulate("work", file).counts
    assert counts == {"allowed": 1, "refused": 1, "needApproval": 0, "unknown": 4}
    assert "t:a: the arguments of 3 calls were not kept." in observed.home.suggest("work")


def test_a_call_that_was_approved_counts_once(bench, desk, tmp_path):
    token = bench.home.grant(["t:a"], name="work", require_approval=True).token_id
    with pytest.raises(pfc.InputError, match="nothing to learn"):
        bench.home.suggest("work")
    bench.send(token)
    desk.approve(bench.last.request_id)
    assert bench.send(token) == "ran"
    (file := tmp_path / "grant.toml").write_text(bench.home.suggest("work"))
    assert [each.answer for each in bench.home.simulate("work", file).calls] == ["needApproval"]


def test_a_tool_that_is_declared_destructive_asks_and_pins_are_kept(bench):
    hints = {"a": {"destructiveHint": True}, "b": {"readOnlyHint": True}}
    offered = [ToolInfo(name, "", False, {"name": name, "annotations": each}) for name, each in hints.items()]
    token = bench.home.grant(["t:a", "t:b"], name="work", pin=True, list_tools=lambda _: offered).token_id
    for tool in offered * 3:
        call = pfc.Call("t", tool.name, arguments={}, definition_hash=definition_hash(tool.definition))
        assert bench.send(token, call) == "ran"
    draft = tomllib.loads(bench.home.suggest("work"))
    assert (draft["approve-when"], draft["pin"]) == (["t:a"], True)


def test_a_tool_whose_name_has_a_space_gets_its_terms(bench, tmp_path):
    assert (
        bench.send(bench.home.grant(["t:pay bill"], name="work").token_id, {"n": 2}, tool="pay bill") == "ran"
    )
    (file := tmp_path / "grant.toml").write_text(bench.home.suggest("work"))
    token = bench.home.grant(file=file).token_id
    assert bench.send(token, {"n": 2}, tool="pay bill") == "APPROVAL_REQUIRED"
    assert "CONSTRAINT_VIOLATED" in bench.send(token, {"n": 3}, tool="pay bill")
