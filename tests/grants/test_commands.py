import json
import sys

import pytest

import pfc
from tests.generate import ROOT

GRANT_FILE = """\
# Payments.
tools = ["t:a", "t:b"]
ttl = "1h"
args = ["t:a path under /srv/docs"]
max-calls = 3
budgets = ["t:b sum amount <= 5000"]
approve-when = ["t:b amount > 4000"]
"""
TIME_SERVER = [sys.executable, "-m", "mcp_server_time"]


def terms_of(ran):
    return {key: ran.json[key] for key in ("tools", "constraints", "budgets", "approvals")}


def test_a_file_and_flags_give_the_same_grant(home, cli, tmp_path):
    flags = ["--tool", "t:a", "--tool", "t:b", "--arg", "t:a path under /srv/docs", "--max-calls", "3"]
    flags += ["--budget", "t:b sum amount <= 5000", "--approve-when", "t:b amount > 4000"]
    expected, path = terms_of(cli("grant", *flags, "--json")), tmp_path / "grant.toml"
    assert all(expected.values())
    for text in (GRANT_FILE, "\ufeff" + GRANT_FILE.replace("\n", "\r\n\r\n").rstrip()):
        path.write_bytes(text.encode())
        assert terms_of(cli("grant", "--file", path, "--json")) == expected
    both = cli("grant", "--file", path, "--tool", "t:c", "--max-calls", "0", "--json").json
    assert (len(both["tools"]), both["budgets"][0]["left"]) == (3, "0")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"max_calls = 3", "unknown key 'max_calls'"),
        (b'max-calls = "3"', "max-calls"),
        (b"tools = [", "not valid TOML"),
        (b'tools = "t:a"', "tools"),
        (b'format = "pfc-grant/2"', "newer pfc"),
        (GRANT_FILE.encode("utf-16"), "UTF-16"),
        (b'tools = ["t:\xe9"]', "UTF-8"),
    ],
)
def test_a_faulty_grant_file_names_its_cause(home, cli, tmp_path, content, cause):
    (tmp_path / "grant.toml").write_bytes(content)
    ran = cli("grant", "--file", tmp_path / "grant.toml")
    assert (ran.status, cause in ran.err) == (2, True), ran


@pytest.mark.parametrize(
    "options",
    [
        *(
            ["--name", "../x"],
            ["--to", "nobody"],
            ["--holder", "gateway"],
            ["--holder", "nobody"],
            ["--holder", ""],
            ["--to", ""],
            ["--ttl", ""],
            ["--depth", "99"],
        ),
        *(
            ["--arg", "t:typo x <= 1"],
            ["--approver", "approver"],
            ["--ttl", "soon"],
            ["--risk", "none"],
            ["b"],
        ),
        *(
            ["--require-approval", "--quorum", "2"],
            ["--require-approval", "--approver", "gateway"],
            ["--read-only"],
        ),
    ],
    ids=" ".join,
)
def test_a_faulty_grant_signs_nothing(home, cli, options):
    before = home.ledger_path.read_bytes()
    assert cli("grant", "--tool", "t:a", *options).status == 2
    assert home.ledger_path.read_bytes() == before


def test_a_risk_class_is_read_in_any_case(home, cli, tmp_path):
    (tmp_path / "grant.toml").write_text('risk = "low"')
    for options in (["--risk", "low"], ["--file", tmp_path / "grant.toml"]):
        assert cli("grant", "--tool", "t:a", *options).status == 0
        token = json.loads(home.ledger_path.read_bytes().splitlines()[-1])["payload"]
        assert token["freshnessBound"]["riskClass"] == "LOW"


def test_the_human_signs_the_terms(home, cli):
    token = cli("grant", "--tool", "t:a", "--max-calls", "2").out.strip()
    root = json.loads(home.ledger_path.read_bytes().splitlines()[-2])["payload"]
    assert root["extensions"]["budgets"] == [{"limit": "2"}]
    assert "calls <= 2" in cli("explain", token).out


@pytest.mark.slow
def test_a_pattern_is_expanded_shown_and_confirmed(home, cli):
    unconfirmed = cli("grant", "--tool", "time:get_*", "--read-only", "--", *TIME_SERVER)
    assert (unconfirmed.status, "time:get_current_time" in unconfirmed.err) == (2, True)
    granted = cli("grant", "--tool", "time:*", "--yes", "--json", "--", *TIME_SERVER)
    assert granted.json["tools"] == ["time:convert_time", "time:get_current_time"]


def test_delegate(home, cli):
    cli("key", "register", "planner")
    cli(
        "grant",
        "--tool",
        "t:a",
        "--tool",
        "u:b",
        "--max-calls",
        "5",
        "--to",
        "planner",
        "--depth",
        "1",
        "--name",
        "p",
    )
    child = cli("delegate", "p", "--tool", "t:*", "--arg", "x <= 1", "--ttl", "5m", "--json").json
    assert (child["issuer"], child["delegatee"], child["tools"]) == ("planner", "gateway", ["t:a"])
    assert child["budgets"] == [{"budget": "calls <= 5", "left": "5"}]
    wider = cli("delegate", "p", "--max-calls", "6", "--json")
    assert (wider.status, wider.json["codes"]) == (1, ["SCOPE_EXCEEDS_PARENT"])
    cli("revoke", child["tokenId"])
    assert [each["names"] for each in cli("grants", "--json").json] == [["p"]]
    assert [each["status"] for each in cli("grants", "--all", "--json").json] == ["active", "revoked"]


def test_check_records_nothing_spends_nothing_and_needs_no_key(bench, limited, cli, tmp_path):
    token = limited(max_calls=1, args=["x <= 1"])
    before, gateway_key = bench.home.ledger_path.read_bytes(), bench.home.key_path("gateway")
    moved = gateway_key.rename(tmp_path / "gateway.pem")
    assert [cli("check", token, "t:a", '{"x": 1}').status for _ in range(2)] == [0, 0]
    refused = cli("check", token, "t:a", '{"x": 2}')
    assert (refused.status, "'x <= 1'" in refused.out) == (1, True)
    assert cli("check", "dtk_none", "t:a", "--json").json["codes"] == ["TOKEN_NOT_FOUND"]
    assert cli("check", token, "t:a", "{x: 1}").status == 2
    assert (bench.home.ledger_path.read_bytes(), bench.home.payloads_path.exists()) == (before, False)
    moved.rename(gateway_key)
    assert bench.send(token, {"x": 1}) == "ran"
    assert cli("check", token, "t:a", '{"x": 1}', "--json").json["codes"] == ["BUDGET_EXCEEDED"]


def test_pending_approve_and_deny(home, cli):
    token = cli("grant", "--tool", "t:a", "--require-approval").out.strip()
    arguments = {"note": "\x1b[2J\u202e", "n": 10**30}
    with home.gateway() as gateway:
        first, second = (gateway.admit(token, pfc.Call("t", "a", arguments=each)) for each in (arguments, {}))
        listed = cli("pending", "--json").json
        assert [(each["requestId"], each["arguments"]) for each in listed] == [
            (first.receipt_id, arguments),
            (second.receipt_id, {}),
        ]
        assert r'"\u001b[2J\u202e"' in cli("pending").out
        assert "--yes" in cli("approve", first.receipt_id).err
        assert cli("approve", token, "--yes").status == 2
        assert cli("approve", first.receipt_id, "--yes").status == 0
        assert cli("deny", second.receipt_id).status == 0
        assert cli("pending", "--json").json == []
        assert cli("check", token, "t:a", json.dumps(arguments)).status == 0
        allowed = gateway.admit(token, pfc.Call("t", "a", arguments=arguments))
    assert allowed.allowed
    assert "approval of approver" in cli("explain", allowed.receipt_id).out


def test_a_bundle_carries_the_path_the_holder_and_the_approvals(bench, limited, desk, cli, tmp_path):
    key = bench.register("agent")
    top = limited(depth=2, args=["x <= 1"], max_calls=5, approve_when=["always"], holder_key_id=key.key_id)
    token = bench.delegate(bench.delegate(top, depth=1))
    holder, call = pfc.Holder(key, bench.home.trust().origin, token), pfc.Call("t", "a", arguments={"x": 1})
    bench.send(token, holder.sign(call))
    desk.approve(bench.last.receipt_id, bench.home.key("approver"))
    assert bench.send(token, holder.sign(call)) == "ran"
    for disclose in ([], ["--disclose"]):
        path = tmp_path / f"bundle{len(disclose)}.json"
        assert cli("export", bench.last.receipt_id, "-o", path, *disclose).status == 0
        verdict = pfc.verify_bundle(path.read_bytes(), bench.home.trust())
        assert (verdict.valid, len(verdict.chain)) == (True, 6)
        assert any("constraints" in gap for gap in verdict.not_established) != bool(disclose)
        assert [entry["kind"] for entry in json.loads(path.read_bytes())["entries"]].count("APPROVAL") == 1


def test_a_version_1_grant_file_still_says_the_same(cli, home):
    assert cli("grant", "--file", ROOT / "fixtures" / "formats" / "grant-v1.toml").status == 0
    [grant] = cli("grants", "--json").json
    assert (grant["tools"], grant["depth"]) == (["bank:pay", "files:write_file"], 1)
    assert grant["constraints"] == [
        "files:write_file path under /srv/docs",
        'bank:pay to in "ACME", "Smith, Inc."',
    ]
    assert [budget["left"] for budget in grant["budgets"]] == ["500", "5000", "60"]
    assert grant["approvals"] == ["bank:pay amount > 4000 needs approval by approver"]
    assert grant["holderKeyId"] == home.key("orchestrator").key_id


def test_renewing_a_name_says_that_the_earlier_token_stays(home, cli):
    first, second = (cli("grant", "--tool", "t:a", "--name", "n") for _ in range(2))
    assert "earlier token" not in first.err
    assert f"pfc revoke {first.out.strip()}" in second.err


def test_a_lifetime_past_the_parents_is_not_blamed_on_the_clock(home, cli):
    parent = cli("grant", "--tool", "t:a", "--ttl", "1h", "--depth", "1", "--json").json
    refused = cli("delegate", parent["tokenId"], "--ttl", "2h")
    assert (parent["expiresAt"] in refused.err, "--ttl" in refused.err) == (True, True)


def test_one_tool_option_takes_several_names(home, cli):
    assert cli("grant", "--tool", "t:a", "t:b", "--ttl", "1h", "--json").json["tools"] == ["t:a", "t:b"]
    for rest in (["8h"], ["t:*"], ["--", "server", "t:b"], ["https://example.com"]):
        assert cli("grant", "--tool", "t:a", *rest).status == 2
