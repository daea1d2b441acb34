"""Whether a grant works, as the listing says it and as the gateway finds it."""

import pytest

import pfc

DAY = 86_400


def only(bench):
    [listed] = bench.home.grants()
    return listed


def test_a_sound_grant_has_nothing_to_say_until_its_last_hour(bench):
    bench.home.grant(["t:a"], name="work")
    bench.clock.wait(7 * 3600 - 1)
    assert (only(bench).status, only(bench).obstacles, only(bench).warnings) == ("active", (), ())
    bench.clock.wait(1)
    assert only(bench).status == "active"
    assert "expires soon" in only(bench).warnings[0]
    bench.clock.wait(3600)
    [ended] = bench.home.grants(ended=True)
    assert (ended.status, "`pfc renew work`" in ended.obstacles[0]) == ("expired", True)


def test_a_spent_budget_blocks_a_grant_only_if_it_covers_every_tool(bench, cli):
    token = bench.home.grant(["t:a", "t:b"], name="work", budgets=["t:a calls <= 1", "calls <= 2"]).token_id
    bench.send(token)
    assert (only(bench).status, len(only(bench).warnings)) == ("active", 1)
    assert [bench.send(token, tool="b") for _ in range(2)] == ["ran", "BUDGET_EXCEEDED"]
    [listed] = cli("grants", "--json").json
    assert listed["status"] == "blocked"
    assert "The budget 'calls <= 2' is spent. To go on, run `pfc renew work`." in listed["obstacles"]
    assert "is spent" in cli("grants").out
    bench.home.renew()
    assert only(bench).status == "active"


def test_the_gateways_key_is_announced_before_it_ends_and_blocks_after(bench):
    token = bench.home.grant(["t:a"], ttl="2y").token_id
    assert any("`pfc key rotate gateway`" in text for text in only(bench).warnings)
    bench.clock.wait(400 * DAY)
    assert only(bench).obstacles == ("'gateway' has no active key. Run `pfc key rotate gateway`.",)
    assert "EXECUTING_AGENT_KEY_EXPIRED" in bench.home.check(token, pfc.Call("t", "a")).codes
    bench.home.rotate_key("gateway")
    assert (only(bench).status, bench.send(token)) == ("active", "ran")


def test_a_holders_revoked_key_blocks_until_the_named_commands_are_run(bench):
    key = bench.register("analyst")
    bench.home.grant(["t:a"], name="w", holder="analyst")
    bench.home.revoke_key(key.key_id)
    assert "run `pfc key rotate analyst`, then run `pfc renew w`" in only(bench).obstacles[0]
    bench.home.rotate_key("analyst")
    [renewed] = bench.home.renew()
    assert renewed.status == "active"
    assert renewed.token.extensions.holder_key_id != key.key_id


def test_a_private_approvers_revoked_key_blocks(bench, tmp_path):
    (policy := tmp_path / "policy.toml").write_text('[[rule]]\ntool = "a"\nconnector = "t"\n')
    token = bench.home.grant(policy=policy).token_id
    bench.home.revoke_key(bench.home.key("approver").key_id)
    assert (only(bench).status, bench.send(token) == "ran") == ("blocked", False)
    assert "`pfc grant --policy`" in only(bench).obstacles[0]


@pytest.mark.parametrize(("rule", "status"), [("always", "blocked"), ("n > 5", "active")])
def test_an_approver_who_cannot_sign(bench, rule, status):
    bench.home.grant(["t:a"], approve_when=[rule])
    bench.home.revoke_key(bench.home.key("approver").key_id)
    listed = only(bench)
    assert listed.status == status
    assert "'approver' can no longer sign" in (listed.obstacles + listed.warnings)[0]
