"""On a ledger that someone else wrote, the console marks no more as good than an audit would."""

import pfc
from pfc.verify import proofs
from tests.conformance.builder import WRITE, Story
from tests.conformance.cases.private import Private
from tests.console.support import running


def marked(console):
    return {row["artifactId"] for row in console.get("decisions")["rows"] if row["breaksARule"]}


def blamed(ledger):
    return {violation.artifact_id for violation in pfc.verify_ledger(ledger, jobs=1).violations}


def test_a_false_proof_is_marked_and_a_true_one_is_checked_once(tmp_path, monkeypatch):
    story = Story()
    private = Private(story)
    token = private.token()
    story.result(honest := private.call(token, 100, private.proof(token, 100)))
    story.result(lie := private.call(token, 8000, private.proof(token, 8000), "once"))
    retry = private.call(token, 8000, None, "once", retryOf=lie["receiptId"])
    at_fault = blamed(story.write(tmp_path))
    assert at_fault == {lie["receiptId"], retry["receiptId"]}

    checked, check = [], proofs.verify
    proofs.proof_fault.cache_clear()
    monkeypatch.setattr(
        proofs, "verify", lambda claim, proof: checked.append(claim.context.receipt_id) or check(claim, proof)
    )
    with running(pfc.Home(tmp_path)) as console:
        assert marked(console.log_in()) == at_fault
        tones = [console.get("receipt", id=call["receiptId"])["verdict"]["tone"] for call in (honest, lie)]
    assert tones == ["good", "bad"]
    assert checked.count(honest["receiptId"]) == 1


def test_a_forged_result_an_expired_grant_and_a_wrongful_pass_say_so(tmp_path):
    story = Story()
    token = story.token()
    forged = story.result(call := story.call(token), key="orchestrator")
    story.result(lie := story.call(token, WRITE))
    at_fault = blamed(story.write(tmp_path))
    assert at_fault == {forged["receiptId"], lie["receiptId"]}

    with running(pfc.Home(tmp_path, clock=lambda: story.now)) as console:
        assert marked(console.log_in()) == at_fault
        endings = {row["artifactId"]: row["detail"] for row in console.get("decisions")["rows"]}
        assert [endings[each["receiptId"]] for each in (call, lie)] == ["outcome unknown", "succeeded"]
        assert (
            "no valid result" in console.get("receipt", id=call["receiptId"])["verdict"]["notEstablished"][0]
        )
        [advice] = console.get("receipt", id=lie["receiptId"])["whatToDo"]
        assert "revoke its key" in advice
        assert console.get("receipt", id=token["tokenId"])["verdict"]["tone"] == "good"
        story.wait(3_600_000)
        verdict = console.get("receipt", id=token["tokenId"])["verdict"]
        assert (verdict["headline"].split(":")[0], verdict["tone"]) == ("Expired", "warn")
