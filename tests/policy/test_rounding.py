"""A private policy's limit holds for an amount as a server may round it, too."""

from pfc.demo.private import grant_privately
from tests.policy.support import pay, refusal

POLICY = """
[fields."payments.transfer"]
amount = "amount"

[[rule]]
tool = "payments.transfer"
max = 9007199254740995
"""


def test_an_amount_that_rounds_past_the_limit_is_denied(home, gateway, office):
    token = grant_privately(home, POLICY)
    assert refusal(gateway, token, pay(9007199254740995)).codes == ("AUTHORIZATION_DENIED",)
    gateway.call(token, pay(9007199254740994))
    assert len(office.calls) == 1
