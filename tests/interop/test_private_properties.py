"""The long run of the property that tests/policy only samples."""

from hypothesis import given, settings

from tests.policy.test_policy import CASES, check_proof_against_plain_reading


@settings(max_examples=100)
@given(CASES)
def test_a_proof_exists_exactly_when_the_rule_plainly_allows_the_call(case):
    check_proof_against_plain_reading(*case)
