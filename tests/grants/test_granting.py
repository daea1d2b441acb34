"""Granting and revoking from a program. The commands' tests cover the rest, since they call the same methods."""

import asyncio
import sys
from datetime import timedelta

import pytest

import pfc
from pfc.format.times import SECOND

LISTS_TWO_TOOLS = """
import json, sys
for message in map(json.loads, sys.stdin):
    if "id" in message:
        result = {"tools": [{"name": "read_note"}, {"name": "write_note"}]}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""


def test_a_grant_takes_a_file_and_options_together(bench, tmp_path):
    (file := tmp_path / "grant.toml").write_text('tools = ["t:a"]\nmax-calls = 5\nargs = ["n <= 3"]\n')
    signed = bench.home.grant(("t:b",), file=str(file), max_calls=2, ttl=timedelta(minutes=5), name="work")
    assert (signed.tools, signed.names, signed.budgets) == (["t:a", "t:b"], ("work",), {"calls <= 2": "2"})
    assert signed.token.expires_at - signed.token.issued_at == 300 * SECOND
    assert [(each.to_json(), each.names) for each in bench.home.grants()] == [(signed.to_json(), ("work",))]
    assert [bench.send(signed.token_id, {"n": n}) == "ran" for n in (4, 1, 2, 3)] == [
        False,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"max_call": 1},
        {"args": "n <= 3"},
        {"ttl": timedelta(seconds=-5)},
        {"ttl": timedelta(0)},
        {"max_calls": False},
        {"name": "dtk_1"},
        {"caller": "agent"},
        {"command": "server"},
        {"read_only": True},
        {"pin": True},
        {"policy": "policy.toml"},
    ],
)
def test_a_mistaken_option_writes_nothing(home, options):
    before = home.ledger_path.read_bytes()
    with pytest.raises(pfc.InputError):
        home.grant(["t:a"], **options)
    assert home.ledger_path.read_bytes() == before


def test_an_empty_list_of_tools_does_not_delegate_them_all(home):
    home.grant(["t:a", "t:b"], depth=1, name="work")
    before = home.ledger_path.read_bytes()
    with pytest.raises(pfc.InputError, match="list of tools is empty"):
        home.delegate("work", [])
    assert home.ledger_path.read_bytes() == before
    assert home.delegate("work").tools == ["t:a", "t:b"]


def test_a_pattern_is_expanded_inside_a_running_event_loop(home):
    async def grant():
        return home.grant(["t:read*"], command=[sys.executable, "-S", "-c", LISTS_TWO_TOOLS])

    assert asyncio.run(grant()).tools == ["t:read_note"]


def test_a_command_in_one_string_is_refused(home):
    with pytest.raises(pfc.InputError, match="list of words"):
        home.grant(["t:*"], command="server --safe")


def test_a_bearer_secret_is_given_once_and_shown_nowhere(home):
    signed = home.grant(["t:a"], bearer=True)
    assert signed.bearer_secret.startswith("pfc_")
    assert signed.bearer_secret not in repr(signed) + str(signed.to_json()) + home.ledger_path.read_text()
    assert [each.bearer_secret for each in home.grants()] == [None]


def test_a_revocation_is_announced_once_it_holds_and_before_its_checkpoint(bench):
    home, heard = bench.home, []
    parent = home.grant(["t:a", "t:b"], depth=1, name="work").token_id
    child = home.delegate("work", ["t:a"]).token_id
    done = home.revoke("work", announce=lambda so_far: heard.append((so_far.checkpoint, bench.send(child))))
    assert heard == [(None, "TOKEN_REVOKED")]
    assert (done.id, done.grants, home.revoke(parent).grants) == (parent, (parent,), ())
    assert done.checkpoint.startswith(home.trust().origin)
    assert (home.grants(), [each.status for each in home.grants(ended=True)]) == ([], ["revoked"] * 2)


def test_a_key_that_is_kept_elsewhere_need_only_sign(home):
    class Remote:
        def __init__(self, key):
            self.key_id, self.public_key, self.sign = key.key_id, key.public_key, key.sign

    remote = Remote(home.key("governance-layer"))
    home.key_path("governance-layer").unlink()
    token = home.grant(["t:a"], key=remote).token_id
    assert home.revoke(token, key=remote).grants == (token,)
    assert pfc.verify_ledger(home.ledger_path, trust=home.trust(), jobs=1).ok
