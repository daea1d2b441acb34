"""`pfc grant --policy`, `pfc policy try` and `pfc check`."""

import json

import pytest

from tests.policy.support import pay, refusal
from tests.policy.test_frozen import FROZEN

POLICY = FROZEN / "policy.toml"


@pytest.mark.parametrize(
    ("amount", "options", "status", "reason"),
    [
        (4000, [], 0, "rule 3 allows it."),
        (4001, [], 1, "rule 3 allows it only with an approval"),
        (4001, ["--approved"], 0, "rule 3 allows it."),
        (5001, ["--approved"], 1, "no rule allows it"),
        ("1", [], 1, "not an integer"),
    ],
)
def test_a_call_is_tried_with_no_home(cli, amount, options, status, reason):
    ran = cli("policy", "try", POLICY, "office:payments.transfer", json.dumps({"amount": amount}), *options)
    assert (ran.status, reason in ran.out) == (status, True), ran


def test_a_try_names_the_caller_that_a_rule_wants(cli):
    call = "policy", "try", POLICY, "office:documents.read", '{"matterId": "matter:thompson"}'
    assert "for the caller 'gateway'. Try --caller 'LegalAgent'" in cli(*call).out
    assert cli(*call, "--caller", "LegalAgent").out == "ALLOWED: rule 1 allows it.\n"


def test_the_grant_holds_the_commitment_and_the_home_its_secret(home, gateway, cli):
    granted = cli("grant", "--policy", POLICY, "--caller", "LegalAgent", "--name", "legal", "--json").json
    assert granted["policyCommitment"] in home.ledger_path.read_text()
    assert (home.policies_path / f"{granted['policyCommitment']}.json").stat().st_mode & 0o077 == 0
    before = home.ledger_path.read_bytes()
    assert cli("check", "legal", "office:documents.read", '{"matterId": "matter:thompson"}').status == 0
    for amount, code in ((4500, "APPROVAL_REQUIRED"), (8000, "AUTHORIZATION_DENIED")):
        ran = cli("check", "legal", "office:payments.transfer", json.dumps({"amount": amount}), "--json")
        assert ran.json["codes"] == [code]
    assert (home.ledger_path.read_bytes(), cli("pending", "--json").json) == (before, [])
    explained = cli("explain", refusal(gateway, granted["tokenId"], pay(8000)).receipt_id)
    assert "AUTHORIZATION_DENIED" in explained.out


def test_a_delegated_token_keeps_the_policy_and_the_caller(home, gateway, cli):
    cli("grant", "--policy", POLICY, "--caller", "LegalAgent", "--name", "legal", "--depth", "1")
    child = cli("delegate", "legal", "--max-calls", "1").out.strip()
    assert refusal(gateway, child, pay(8000)).codes == ("AUTHORIZATION_DENIED",)
    gateway.call(child, pay(0, tool="documents.read", arguments={"matterId": "matter:thompson"}))


def test_a_rule_for_another_agent_draws_a_warning(home, cli):
    assert "rule 1 will allow nothing" in cli("grant", "--policy", POLICY).err


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--tool", "a:b"], "leave out --tool"),
        (["--arg", "amount <= 5"], "would show arguments"),
        (["--require-approval"], "would show each approval"),
        (["--holder", "orchestrator"], "use a bearer secret"),
        (["--approver", "gateway"], "cannot approve"),
        (["--approver", "nobody"], "no active key"),
        (["--ttl", "0s"], ""),
    ],
)
def test_what_cannot_go_with_a_policy_is_refused_before_anything_is_kept(home, cli, options, complaint):
    before = home.ledger_path.read_bytes()
    ran = cli("grant", "--policy", POLICY, *options)
    assert (ran.status, complaint in ran.err) == (2, True), ran
    assert (home.ledger_path.read_bytes(), home.policies_path.exists()) == (before, False)
