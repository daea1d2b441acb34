"""Every verdict on a private call says what its proof leaves open."""

from pfc.verify.gaps import UNOPENED_CALL, UNOPENED_POLICY
from tests.policy.support import pay


def test_a_retry_and_a_later_leg_leave_open_what_the_first_call_does(home, gateway, token, cli):
    first = gateway.admit(token, pay(1, idempotency_key="job"))
    gateway.complete(first, True, {}, unfinished=True)
    leg = gateway.admit(token, pay(1, idempotency_key="job", leg_input={}), continues=first.receipt_id)
    result = gateway.complete(leg, True, {})
    retry = gateway.admit(token, pay(1, idempotency_key="job"))
    for subject in (first.receipt_id, leg.receipt_id, result["receiptId"], retry.receipt_id):
        for source in (["--home", home.path], ["--ledger", home.ledger_path]):
            verdict = cli("explain", subject, "--json", *source).json["verdict"]
            assert verdict["valid"]
            assert all(
                verdict["notEstablished"].count(gap) == 1
                for gap in (UNOPENED_POLICY.text, UNOPENED_CALL.text)
            )
