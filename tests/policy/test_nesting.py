"""Arguments of any depth get a signed decision under a private policy."""

import pfc
from pfc.limits import MAX_MESSAGE_NESTING
from tests.policy.support import audit, pay, refusal


def nested(amount, depth):
    value = []
    for _ in range(depth - 2):
        value = [value]
    return pay(amount, arguments={"amount": amount, "memo": value})


def test_arguments_too_deep_for_the_payload_are_refused(home, gateway, token, office):
    for depth in (MAX_MESSAGE_NESTING, MAX_MESSAGE_NESTING + 1, 5000):
        assert refusal(gateway, token, nested(1, depth)).codes == ("INVALID_REQUEST",)
    assert office.calls == []
    assert audit(home).blocked == 3


def test_the_deepest_arguments_can_be_approved_and_audited(home, gateway, token):
    call = nested(4500, MAX_MESSAGE_NESTING - 1)
    request = refusal(gateway, token, call).receipt_id
    with pfc.ApprovalDesk(home) as desk:
        desk.approve(request)
    gateway.call(token, call)
    assert audit(home).allowed == 1
