"""What the first release stored of a private policy stays usable. Never make these files again."""

import shutil

import pfc
from tests.conformance.builder import START, fixed_key
from tests.generate import ROOT
from tests.policy.support import Office, audit, pay, refusal, waiting

FROZEN = ROOT / "fixtures" / "formats" / "private-v1"


def test_a_gateway_goes_on_under_a_version_1_policy(tmp_path):
    home = pfc.Home(shutil.copytree(FROZEN, tmp_path / "home"), clock=lambda: START)
    fixed_key("gateway").save(home.key_path("gateway"))
    token = home.resolve_token("legal")
    assert [request.arguments["amount"] for request in waiting(home)] == [4600]
    with home.gateway([Office(), Office("other")]) as gateway:
        refusal(gateway, token, pay(1, connector="other"))
        assert gateway.call(token, pay(2750, idempotency_key="once")).replayed
        assert not gateway.call(token, pay(4500)).replayed
    assert audit(home).allowed == 3


def test_version_1_openings_and_bundles_verify(cli, monkeypatch):
    monkeypatch.chdir(FROZEN)
    policy = cli("policy", "verify", "policy-opening.json", "ledger.jsonl", "--json").json["policy"]
    assert policy == cli("policy", "check", "policy.toml", "--json").json["policy"]
    shown = cli("policy", "verify", "amount.jsonl", "bundle.json", "--trust", "trust.json", "--json")
    assert (shown.status, shown.json["opened"]) == (0, {"amount": "2750"})
