"""Claims of docs/threat-model.md, among them those about what pfc neither prevents nor detects."""

import ast
import copy
import re
import stat
from datetime import timedelta
from pathlib import Path

import pytest

import pfc
from pfc.demo.forgery import read_jsonl
from pfc.verify.bundle import verify_bundle
from pfc.verify.gaps import UNWITNESSED
from tests.conformance.builder import HOUR, READ, WRITE, Story
from tests.evidence.support import (
    WITNESSES,
    assembled,
    audited,
    checkpoint_of,
    cosigned,
    found,
    mentions,
    read_file,
    trust_of,
)

REPOSITORY = Path(__file__).parents[2]
ONE, TWO, THREE = WITNESSES


def test_every_claim_names_a_test_that_exists():
    tests = {
        node.name
        for path in (REPOSITORY / "tests").rglob("test_*.py")
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    }
    page = (REPOSITORY / "docs/threat-model.md").read_text("utf-8")
    claims = re.findall(r"(?m)^\|.*\| (?:Prevented|Detected|Neither) \|.*$", page)
    assert claims
    assert [claim for claim in claims if "`test_" not in claim] == []
    assert set(re.findall(r"`(test_\w+)`", page)) - tests == set()


def test_a_call_without_authority_has_no_effect_and_is_recorded(home, grant, cli):
    effects, token = [], grant("files:read")
    with home.gateway() as gateway:
        with pytest.raises(pfc.CallRefusedError, match="TARGET_NOT_PERMITTED"):
            gateway.guard(token, "files:write")(lambda: effects.append("write"))()
        cli("revoke", token)
        with pytest.raises(pfc.CallRefusedError, match="TOKEN_REVOKED"):
            gateway.guard(token, "files:read")(lambda: effects.append("read"))()
    report = pfc.verify_ledger(home.ledger_path)
    assert (effects, report.ok, report.blocked) == ([], True, 2)


def test_an_agent_cannot_delegate_more_than_it_holds(home, story, tmp_path):
    with home.ledger() as ledger:
        terms = {"agent": "orchestrator", "ttl": timedelta(hours=1), "granted_by": "human:owner"}
        root = pfc.issue_root(ledger, home.key("governance-layer"), tools=[READ], **terms)
        with pytest.raises(pfc.RefusedError, match="SCOPE_EXCEEDS_PARENT"):
            pfc.issue_token(
                ledger, home.key("orchestrator"), root.receipt_id, delegatee="gateway", tools=[WRITE]
            )
    story.token(story.root([READ]), [WRITE])
    assert ("T6", "SCOPE_EXCEEDS_PARENT") in found(audited(story, tmp_path / "story").violations)


def test_any_use_within_the_grant_passes(home, grant):
    with home.gateway() as gateway:
        assert read_file(gateway, grant("files:read"), "/srv/what-nobody-meant") == "contents"
    assert pfc.verify_ledger(home.ledger_path).ok


def test_an_effect_that_avoids_the_gateway_leaves_no_trace(home, grant):
    with home.gateway() as gateway:
        guarded = gateway.guard(grant("files:read"), "files:write")(lambda: "written")
        assert guarded.__wrapped__() == "written"
    report = pfc.verify_ledger(home.ledger_path)
    assert (report.ok, report.allowed, report.blocked) == (True, 0, 0)


def test_a_shell_under_the_same_user_can_grant_itself_anything(home, cli):
    assert cli("grant", "--tool", "payments:transfer").status == 0
    assert pfc.verify_ledger(home.ledger_path, trust=home.trust()).ok


def test_without_the_governance_key_or_its_passphrase_there_is_no_grant(cli, tmp_path, monkeypatch):
    cli("init", "--home", tmp_path / "apart", "--governance-key", tmp_path / "governance.pem")
    with monkeypatch.context() as typed:
        typed.setenv("PFC_PASSPHRASE", "known to the human alone")
        cli("init", "--home", tmp_path / "locked", "--passphrase")
    for folder, cause in [("apart", "is not at"), ("locked", "needs a passphrase")]:
        ran = cli("grant", "--tool", "payments:transfer", "--home", tmp_path / folder)
        assert (ran.status, cause in ran.err) == (2, True)


def test_keys_and_payloads_are_for_their_user_alone(home, grant):
    with home.gateway() as gateway:
        read_file(gateway, grant("files:read"))
    for path in (home.keys_path, *home.keys_path.iterdir(), home.payloads_path):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_the_operator_can_read_arguments_unless_none_are_kept(home, grant):
    token = grant("files:read")
    for path, keep in [("/srv/kept", True), ("/srv/dropped", False)]:
        with home.gateway(keep_payloads=keep) as gateway:
            read_file(gateway, token, path)
    assert b"/srv/" not in home.ledger_path.read_bytes()
    assert re.findall(rb"/srv/\w+", home.payloads_path.read_bytes()) == [b"/srv/kept"]


def test_a_pass_that_the_rules_do_not_give_fails_the_audit(story, tmp_path):
    token = story.token()
    story.call(token, WRITE)
    story.revoke(token)
    story.call(token)
    codes = {violation.code for violation in audited(story, tmp_path).violations}
    assert codes == {"ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED", "TOKEN_REVOKED"}


def test_the_gateway_key_grants_and_registers_nothing(story, tmp_path):
    story.root(key="gateway")
    story.register("accomplice", by="gateway")
    assert found(audited(story, tmp_path).violations) == [
        ("H1", "KEY_OWNER_MISMATCH"),
        ("L3", "KEY_OWNER_MISMATCH"),
    ]


def test_a_refusal_for_no_reason_is_noted(story, tmp_path):
    story.call(refused=["TOKEN_EXPIRED"])
    report = audited(story, tmp_path)
    assert (report.ok, mentions(report.notes, "the replay cannot confirm")) == (True, True)


def test_the_outcome_of_a_call_is_the_word_of_the_gateway(story, tmp_path):
    call = story.call()
    for succeeded in (True, False):
        told = copy.deepcopy(story)
        told.result(call, succeeded=succeeded)
        assert audited(told, tmp_path, checkpoint_of(told)).ok


def test_a_ledger_made_anew_is_not_the_pinned_one(home, tmp_path):
    other = pfc.Home(tmp_path / "other").initialize(origin=home.trust().origin)
    report = pfc.verify_ledger(other.ledger_path, trust=home.trust())
    assert found(report.violations) == [("L0", "TRUST_ROOT_MISMATCH")]


def test_a_lost_ledger_is_never_begun_again(home, grant, cli):
    token = grant("files:read")
    with home.gateway() as gateway:
        home.ledger_path.unlink()
        with pytest.raises(pfc.CallRefusedError, match="FRESHNESS_VIOLATION"):
            read_file(gateway, token)
    assert (cli("init").status, home.ledger_path.exists()) == (2, False)


def test_a_quorum_that_colludes_with_the_gateway_vouches_for_two_histories(story, tmp_path):
    token, trust = story.token(), trust_of(story, WITNESSES, quorum=2)
    fork = copy.deepcopy(story)
    story.revoke(token)
    fork.result(fork.call(token))
    shown = [checkpoint_of(story, seen_by=[ONE, TWO]), checkpoint_of(fork, seen_by=[TWO, THREE])]
    for history, checkpoint in zip((story, fork), shown, strict=True):
        report = audited(history, tmp_path, checkpoint, trust=trust)
        assert (report.ok, report.not_established) == (True, [])
    assert not audited(fork, tmp_path, *shown, trust=trust).ok


def test_a_checkpoint_that_reaches_a_quorum_late_makes_an_honest_gateway_look_backdated(story, tmp_path):
    token = story.token()
    public = checkpoint_of(story)
    story.result(story.call(token))
    late = cosigned(public, [ONE], story.now + HOUR // 60)
    (violation,) = audited(story, tmp_path, late, trust=trust_of(story, [ONE], 1)).violations
    assert (violation.rule, "reached the witnesses late" in violation.message) == ("C5", True)


def test_a_stolen_governance_key_is_believed_until_it_is_revoked(story, tmp_path):
    story.register("governance-layer", name="next")
    story.result(story.call(story.token(story.root())))
    assert audited(story, tmp_path).ok
    story.revoke_key("governance-layer", by="next")
    story.root()
    assert found(audited(story, tmp_path).violations) == [("H2", "ISSUER_KEY_REVOKED")]


def test_revoking_a_key_as_stolen_ends_the_grants_that_it_issued(home, grant, cli):
    token = grant("files:read")
    assert cli("key", "revoke", home.key("orchestrator").key_id, "--stolen").status == 0
    with home.gateway() as gateway, pytest.raises(pfc.CallRefusedError, match="TOKEN_REVOKED"):
        read_file(gateway, token)


def test_a_stolen_gateway_key_is_caught_in_the_ledger_once_it_is_revoked(story, tmp_path):
    token = story.token()
    story.revoke_key("gateway")
    story.call(token)
    assert found(audited(story, tmp_path).violations) == [("B6", "EXECUTING_AGENT_KEY_REVOKED")]


def test_a_stolen_gateway_key_forges_a_bundle_unless_witnesses_are_demanded(home, grant, witness, cli):
    grant("files:read")
    entries, stolen = read_jsonl(home.ledger_path), home.key("gateway")
    cli("key", "rotate", "gateway", "--stolen")
    thief = Story.going_on_from(entries, {"gateway": stolen})
    forged = assembled(thief, thief.call(entries[-1]["payload"]))
    verdict = verify_bundle(forged, trust_of(thief))
    assert (verdict.valid, UNWITNESSED.text in verdict.not_established) == (True, True)
    assert found(verify_bundle(forged, home.trust()).errors) == [("C4", "WITNESS_QUORUM_NOT_MET")]
