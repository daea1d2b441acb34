"""Renewing and amending grants, and the history of a name."""

import json
import os
from pathlib import Path

import pytest

import pfc
from pfc.format.times import SECOND
from pfc.grants.names import GrantNames
from pfc.mcp.connect import ToolInfo
from tests.conformance.credentials import FixedPerson

HOUR = 3600


def test_a_renewal_keeps_the_terms_and_the_period_and_resets_totals(bench):
    options = {
        "args": ["n <= 3"],
        "max_calls": 2,
        "budgets": ["calls <= 3 per 1h"],
        "group": "g",
        "risk": "low",
    }
    first = bench.home.grant(["t:a", "t:b"], name="work", ttl="2h", depth=1, **options)
    child = bench.home.delegate("work")
    assert [bench.send(first.token_id, {"n": 1}) for _ in range(2)] == ["ran", "ran"]
    bench.clock.wait(60)
    shown = []
    [second] = bench.home.renew(["work"], review=shown.extend)
    same = first.to_json().keys() - {"tokenId", "receiptId", "parentId", "expiresAt", "budgets"}
    assert {key: second.to_json()[key] for key in same} == {key: first.to_json()[key] for key in same}
    assert (second.token.expires_at - first.token.expires_at, second.token.risk_class) == (60 * SECOND, "LOW")
    assert second.budgets == {"calls <= 2": "2", "calls <= 3 per 1h": "1"}
    assert "  The budget 'calls <= 2' starts again from 0." in shown
    assert f"  {child.token_id} was delegated from it, and ends too." in shown
    assert bench.home.resolve_token("work") == second.token_id
    for ended in (first, child):
        assert "ROOT_RECEIPT_REVOKED" in bench.send(ended.token_id, {"n": 1})
    assert [bench.send(second.token_id, {"n": 1}) for _ in range(2)] == ["ran", "BUDGET_EXCEEDED"]
    bench.clock.wait(HOUR - 60)
    assert bench.send(second.token_id, {"n": 1}) == "ran"
    verdict = pfc.verify_bundle(bench.home.export(bench.last.receipt_id), bench.home.trust())
    assert verdict.valid
    assert "unseen-predecessor" in {gap.id for gap in verdict.gaps}


def test_an_amendment_keeps_the_end_and_what_was_spent(bench):
    rules = ["n <= 3", "t:b path under /b"]
    first = bench.home.grant(["t:a", "t:b"], name="work", ttl="2h", args=rules, budgets=["t:a sum n <= 5"])
    assert bench.send(first.token_id, {"n": 3}) == "ran"
    bench.clock.wait(HOUR)
    shown = []
    changes = {"drop_tools": ["t:b"], "args": ["n <= 4"], "budgets": ["t:a sum n <= 6"]}
    second = bench.home.amend("work", ["t:c"], review=shown.extend, **changes)
    assert [line.strip() for line in shown if line.strip()[0] in "+-"] == [
        *("- tool t:b", "- argument n <= 3", "- argument t:b path under /b", "- budget t:a sum n <= 5"),
        *("+ tool t:c", "+ argument n <= 4", "+ budget t:a sum n <= 6"),
    ]
    assert (second.token.expires_at, second.budgets) == (first.token.expires_at, {"t:a sum n <= 6": "3"})
    assert [bench.send(second.token_id, {"n": n}) for n in (4, 3)] == ["BUDGET_EXCEEDED", "ran"]
    assert bench.home.amend("work", drop_terms=["n <= 4"]).to_json()["constraints"] == []
    [renewed] = bench.home.renew()
    assert renewed.token.expires_at == first.token.expires_at + HOUR * SECOND


def test_renewing_all_takes_the_expired_and_leaves_the_revoked_and_the_delegated(bench):
    old = bench.home.grant(["t:a"], name="old", ttl="1m", depth=1, bearer=True)
    bench.home.delegate("old", name="child")
    bench.home.grant(["t:a"], name="gone")
    bench.home.revoke("gone")
    bench.clock.wait(61)
    [renewed] = bench.home.renew(ttl="1h")
    assert (renewed.names, bench.send(renewed.token_id)) == (("old",), "ran")
    assert renewed.bearer_secret != old.bearer_secret
    assert bench.gateway.token_for_bearer(renewed.bearer_secret) == renewed.token_id
    for name, cause in {"gone": "revoked", "child": "delegated", "none": "no grant named"}.items():
        with pytest.raises(pfc.InputError, match=cause):
            bench.home.renew([name])


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"drop_tools": ["t:x"]},
        {"drop_tools": ["t:*"]},
        {"drop_terms": ["n <= 9"]},
        {"args": ["t:x n <= 1"]},
        {"tools": "t:b"},
    ],
)
def test_a_mistaken_amendment_writes_nothing(home, change):
    home.grant(["t:a"], name="work")
    before = home.ledger_path.read_bytes()
    with pytest.raises(pfc.InputError):
        home.amend("work", **change)
    assert home.ledger_path.read_bytes() == before


def test_a_grant_that_is_revoked_during_the_review_stays_revoked(home):
    home.grant(["t:a"], name="work")
    with pytest.raises(pfc.InputError, match="revoked"):
        home.renew(["work"], review=lambda _: home.revoke("work"))
    assert home.grants() == []


def test_a_renewal_that_cannot_be_signed_ends_nothing(home):
    first = home.grant(["t:a"], name="work")
    home.revoke_key(home.key("orchestrator").key_id)
    with pytest.raises(pfc.InputError, match="pfc key rotate orchestrator"):
        home.renew(["work"])
    assert [each.token_id for each in home.grants()] == [first.token_id]


def test_one_consent_renews_several_grants(home):
    asked = []

    class Counted(FixedPerson):
        def consent(self, proposal):
            asked.append(len(proposal.documents))
            return super().consent(proposal)

    person = Counted("owner")
    home.add_person("owner", person.credential, admin=True)
    home.require_person(person)
    for name in "ab":
        home.grant([f"t:{name}"], name=name, person=person, bearer=True)
    with pytest.raises(pfc.RefusedError, match="consent"):
        home.renew()
    asked.clear()
    renewed = home.renew(person=person)
    assert (asked, [each.granted_by.name for each in renewed]) == ([2], ["owner", "owner"])
    assert pfc.verify_ledger(home.ledger_path, jobs=1).violations == []


def test_a_private_policy_is_renewed(bench, tmp_path):
    (policy := tmp_path / "policy.toml").write_text('[[rule]]\ntool = "a"\nconnector = "t"\n')
    first = bench.home.grant(policy=policy, name="work")
    [second] = bench.home.renew()
    assert (second.policy_commitment, bench.send(second.token_id)) == (first.policy_commitment, "ran")


def test_the_commands_ask_first_and_say_what_changes(home, cli):
    cli("grant", "--name", "work", "--tool", "t:a", "--max-calls", 5)
    before = home.ledger_path.read_bytes()
    assert (cli("renew", "work").status, cli("renew", "--yes").status) == (2, 2)
    assert home.ledger_path.read_bytes() == before
    amended = cli("amend", "work", "--tool", "t:b", "--yes")
    assert "+ tool t:b" in amended.err
    assert amended.out == f"{home.resolve_token('work')}\n"
    assert [each["tools"] for each in cli("renew", "--all", "--yes", "--json").json] == [["t:a", "t:b"]]
    again = cli("grant", "--name", "work", "--tool", "t:b")
    assert "  - tool t:a\n  - budget calls <= 5\n" in again.err


def test_revoking_a_name_ends_every_token_that_had_it(home, cli):
    first, second = (home.grant(["t:a"], name="work").token_id for _ in range(2))
    other = home.grant(["t:a"]).token_id
    done = cli("revoke", "work", "--json").json
    assert (done["revoked"], done["alsoRevoked"], "candidates" in done) == (second, [first], False)
    assert [each.token_id for each in home.grants()] == [other]


@pytest.mark.parametrize("granted_since", [0, 1])
def test_a_name_from_an_earlier_release_lists_its_candidates(home, cli, granted_since):
    maybe, unlike, named = (home.grant([tool]).token_id for tool in ("t:a", "u:a", "t:b"))
    (home.path / "grants").mkdir()
    (home.path / "grants/work.json").write_text(json.dumps({"format": "pfc-grant-name/1", "tokenId": named}))
    for _ in range(granted_since):
        home.grant(["t:b"], name="work")
    done = cli("revoke", "work")
    assert f"pfc revoke {maybe}" in done.err
    assert unlike not in done.err
    assert [each.token_id for each in home.grants()] == [maybe, unlike]


def test_a_request_that_a_name_left_behind_is_approved_only_once_it_is_sent_again(bench, desk):
    first = bench.home.grant(["t:a"], name="work", require_approval=True).token_id
    bench.send(first)
    request = bench.last.request_id
    bench.home.grant(["t:a"], name="work", require_approval=True)
    with pytest.raises(pfc.InputError, match="granted again"):
        desk.approve(request)
    bench.send(first)
    desk.approve(request)
    assert bench.send(first) == "ran"


def test_granting_a_name_again_says_that_its_pins_and_group_go(home):
    def listed(_):
        return [ToolInfo("a", "", False, {"name": "a"})]

    said = []
    for _ in range(2):
        home.grant(["t:a"], name="work", group="g", pin=True, list_tools=listed, warn=said.append)
    home.grant(["t:a"], name="work", warn=said.append)
    assert [line for line in said if line.startswith("  - ")] == [
        "  - the pins on its tools",
        "  - group 'g'",
    ]


def test_the_frozen_history_of_a_name_is_read():
    names = GrantNames(Path(__file__).parents[2] / "fixtures/formats/names-v1")
    assert names.history("work") == (["dtk_1", "dtk_2"], True)
    assert names.history("inherited") == (["dtk_3", "dtk_4"], False)


def test_a_name_is_followed_though_its_file_keeps_its_inode_size_and_time(tmp_path):
    """As after two changes within one tick of a coarse clock, on a file system that uses inodes again."""
    names, file = GrantNames(tmp_path), tmp_path / "work.json"
    names.point("work", "dtk_1")
    assert names.resolve("work") == "dtk_1"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"dtk_1", b"dtk_2"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert names.resolve("work") == "dtk_2"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"tokenId": "dtk_3"}, indent=2))
    assert names.resolve("work") == "dtk_3"
