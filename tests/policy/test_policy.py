import tomllib
from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pfc.demo.office_server import POLICY
from pfc.errors import InputError, LimitError
from pfc.policy.rules import Policy, load_policy, policy_of
from pfc.verify.openings import MAX_AMOUNT, Fields, PrivateCall, UnreadableCallError
from pfc.zk.prover import prove
from pfc.zk.statement import NAMES, Request, SecretPolicy, approval_message
from tests.zk.support import APPROVER, CONTEXT, accepts


def parse_policy(text):
    return policy_of(tomllib.loads(text))


def called(tool, arguments, connector="office"):
    return PrivateCall(connector=connector, tool=tool, arguments=arguments)


REFERENCE = parse_policy(POLICY)
PAY = "payments.transfer"


def allowed(policy, tool, arguments, approved=False, agent="LegalAgent"):
    return bool(policy.allowing(policy.read(agent, called(tool, arguments)), approved=approved))


@pytest.mark.parametrize(
    ("amount", "alone", "with_approval"),
    [(0, True, True), (4000, True, True), (4001, False, True), (5000, False, True), (5001, False, False)],
)
def test_limits_are_inclusive(amount, alone, with_approval):
    assert allowed(REFERENCE, PAY, {"amount": amount}) is alone
    assert allowed(REFERENCE, PAY, {"amount": amount}, approved=True) is with_approval


def test_every_name_in_a_rule_must_match_exactly():
    assert allowed(REFERENCE, "documents.read", {"matterId": "matter:thompson"})
    assert not allowed(REFERENCE, "documents.read", {"matterId": "matter:thompson"}, agent="Intern")
    assert not allowed(REFERENCE, "documents.read", {"matterId": "Matter:Thompson"})
    assert not allowed(REFERENCE, "documents.delete", {"matterId": "matter:thompson"}, approved=True)


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        None,
        [1],
        *(
            {"amount": bad}
            for bad in (-1, 1.5, 10.0, Decimal("1.0000000000000000001"), True, "1", None, 2**64)
        ),
        {"amount": 1, "Amount": 8000},
        {"AMOUNT": 1},
    ],
)
def test_an_amount_that_is_not_one_plain_integer_is_never_read_as_zero(arguments):
    with pytest.raises(UnreadableCallError):
        REFERENCE.read("a", called(PAY, arguments))


@pytest.mark.parametrize(
    "arguments", [{}, {"matterId": 7}, {"matterId": ["x"]}, {"matterId": "x", "matter\u0131d": "y"}]
)
def test_a_resource_must_be_one_string(arguments):
    with pytest.raises(UnreadableCallError):
        REFERENCE.read("a", called("documents.read", arguments))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("# none", r"from 1 to 256 \[\[rule\]\] tables, and has 0"),
        ("[[rule]]\n" * 257, "has 257"),
        ("[rule]\ntool = 'a'", "double brackets"),
        ("[[rules]]\ntool = 'a'", "rules"),
        ("[[rule]]\ntool = 'a'\n[[rule]]\nmaximum = 5", "rule 2 has 'maximum'"),
        ("[[rule]]\ntool = 'a'\nmax = 5", "rule 1 has `max`.*amount is mapped"),
        ("[[rule]]\nthreshold = 5", "rule 1 has `threshold`"),
        ("[[rule]]\ntool = 'a'\nresource = 'r'\n[fields]\na = {amount = 'n'}", "resource is mapped"),
        ("[[rule]]\ntool = 'a'\n[fields]\nb = {amount = 'n'}", "maps 'b', which no rule names"),
        ("[[rule]]\ntool = 'a.b'\n[fields]\na.b = {amount = 'n'}", "needs quotes"),
        *((f"[[rule]]\nmax = {bad}", "`max` in rule 1") for bad in ("-1", "1.5", "'5'", "true", 2**64)),
        ("[[rule]]\napproval = 'false'", "`approval` in rule 1"),
        ("[[rule]]\ntool = ''", "`tool` in rule 1"),
        ("[[rule]]\nmax = 5,000", "not valid TOML.*line 2"),
        ("[[rule]]\nmax = " + "9" * 5000, "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("[[rule]]\ntool = 'a'\n[fields]\na = {amount = '*'}", "must name one argument"),
        ("format = 'pfc-policy/2'\n[[rule]]", "newer pfc"),
        ("pad = 10\n[[rule]]", "pad must be"),
        ("pad = 8\n" + "[[rule]]\n" * 9, "pad must be"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_policy_is_refused_with_its_cause(text, complaint, tmp_path):
    (tmp_path / "policy.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        load_policy(tmp_path / "policy.toml")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_bytes(b"\xef\xbb\xbf" + POLICY.replace("\n", " \r\n\r\n").encode())
    assert load_policy(path) == REFERENCE


def test_an_unreadable_file_is_refused_with_its_cause(tmp_path):
    path = tmp_path / "policy.toml"
    with pytest.raises(InputError, match="Cannot read"):
        load_policy(path)
    path.write_text(POLICY, encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        load_policy(path)
    path.write_text("#" * 2**20 + "\n")
    with pytest.raises(LimitError):
        load_policy(path)


@pytest.mark.parametrize(("text", "size"), [("", 8), ("pad = 64\n", 64), ("[[rule]]\n" * 8, 64)])
def test_rows_are_padded_to_a_standard_size(text, size):
    assert len(parse_policy(text + "[[rule]]").rows) == size


def test_a_broad_rule_that_lifts_a_limit_draws_a_warning():
    assert REFERENCE.warnings() == []
    assert parse_policy("[[rule]]\nagent = 'Partner'\n" + POLICY).warnings() == [
        "Rule 1 names no tool, so it lifts the limits of rule 3, 4."
    ]


@pytest.mark.parametrize(
    ("rules", "warnings"),
    [
        ([{"max": 5000}, {"threshold": 4000}], ["Rule 2 has no max, so it lifts the max of rule 1."]),
        ([{"resource": "r"}, {}], ["Rule 2 is at least as broad, so it lifts the limits of rule 1."]),
        ([{"max": 9}, {"max": 5, "agent": "a"}], ["Rule 1 is at least as broad"]),
        ([{"resource": "matter:*"}], ["Rule 1 has '*' in its resource, which is no pattern"]),
        ([{}, {"tool": "bank:pay"}], ["Rule 2 has ':' in its tool"]),
        ([{"max": 100}, {"max": 5000, "approval": True}, {"max": 9000, "agent": "a", "approval": True}], []),
        ([{"resource": "r"}, {"resource": "s", "max": 1}], []),
    ],
)
def test_a_likely_slip_draws_a_warning_and_tiers_draw_none(rules, warnings):
    fields = {"pay": {"resource": "to", "amount": "sum"}}
    found = policy_of({"rule": [{"tool": "pay", **rule} for rule in rules], "fields": fields}).warnings()
    assert all(said.startswith(expected) for said, expected in zip(found, warnings, strict=True)), found


def test_an_argument_name_cannot_pass_for_a_limit():
    policy = policy_of(
        {"rule": [{"tool": "a", "max": 9000}], "fields": {"a": {"amount": "n at most 5, or m"}}}
    )
    assert policy.describe() == ['1. Any agent may call "a", with "n at most 5, or m" at most 9000.']


def provable(policy, row, ask, approved):
    """Whether the raw prover, which checks nothing, can convince the verifier."""
    secret = SecretPolicy(policy.rows, b"s" * 32)
    public = secret.publish(bytes(APPROVER.verify_key))
    values = ask.scalars, ask.amount, CONTEXT.not_after, b"seed"
    bound_to = CONTEXT.origin, CONTEXT.token_hash, CONTEXT.payload_hash
    message = approval_message(public.commitment, *bound_to, Request(*values).commitments())
    request = Request(*values, APPROVER.sign(message).signature if approved else None)
    return accepts(*prove(secret, public, row, request, CONTEXT, b"entropy"))


def test_a_gateway_that_reads_the_amount_from_another_argument_has_no_proof():
    arguments = {"amount": 8000, "fee": 1}
    assert not provable(REFERENCE, 2, Fields(amount="fee").read("a", called(PAY, arguments)), False)
    assert not provable(REFERENCE, 2, Fields().read("a", called(PAY, arguments)), False)
    assert provable(REFERENCE, 2, REFERENCE.read("a", called(PAY, {"amount": 1})), False)


AMOUNTS = st.sampled_from([0, 1, 2, 2**32, MAX_AMOUNT - 1, MAX_AMOUNT])
RULES = st.fixed_dictionaries(
    {"tool": st.just("x")},
    optional={
        **dict.fromkeys(("agent", "connector", "resource"), st.just("x")),
        **dict.fromkeys(("max", "threshold"), AMOUNTS),
        "approval": st.booleans(),
    },
) | st.fixed_dictionaries({}, optional={"agent": st.just("x"), "approval": st.booleans()})


def plainly_allows(rule, call, amount, approved):
    """The sentences of docs/private-policies.md, one per line."""
    return (
        all(rule[field] == call[field] for field in NAMES if field in rule)
        and amount <= rule.get("max", amount)
        and (approved or amount <= rule.get("threshold", amount))
        and (approved or not rule.get("approval"))
    )


# A rule, its row, the one name of the call that differs from the rule's, the amount, and whether it is approved.
CASES = st.tuples(RULES, st.integers(0, 7), st.sampled_from([None] * 6 + [*NAMES]), AMOUNTS, st.booleans())


@settings(max_examples=4)  # tests/interop has the long run.
@given(CASES)
@example(({"tool": "x", "threshold": 1}, 7, None, MAX_AMOUNT, True))
@example(({"tool": "x", "threshold": 1}, 7, None, 2, False))
def test_a_proof_exists_exactly_when_the_rule_plainly_allows_the_call(case):
    check_proof_against_plain_reading(*case)


def check_proof_against_plain_reading(rule, row, odd, amount, approved):
    others = [{"tool": "x", "agent": "nobody"}] * 7
    fields = {"x": {"resource": "r", "amount": "n"}}
    policy = Policy.model_validate({"rule": [*others[:row], rule, *others[row:]], "fields": fields})
    call = {field: "y" if field == odd else "x" for field in NAMES}
    ask = policy.read(
        call["agent"], called(call["tool"], {"r": call["resource"], "n": amount}, call["connector"])
    )
    expected = plainly_allows(rule, call, amount, approved)
    assert policy.allowing(ask, approved=approved) == ([row] if expected else [])
    assert provable(policy, row, ask, approved) is expected
