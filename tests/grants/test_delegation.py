from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pfc
from pfc.grants.issuing import with_inherited
from pfc.verify.rules.tokens import first_loosened

NARROWER_AND_WIDER = [
    (
        "args",
        "x under /a/b",
        ["x under /a/b/c", "x equals /a/b/c", "t:a x under /a/b/c"],
        ["x under /a", "x under /a/bc", "t:a x under /c", "x? under /a/b", "x equals /etc"],
    ),
    ("args", "x <= 5", ["x <= 5", "x < 5", "x in 1, 5", "x >= 0"], ["x <= 5.01", "x < 6"]),
    ("args", "x between 1 and 8", ["x in 2, 8", "x? in 2", "y in 9"], ["x in 2, 9", "t:a x equals 0"]),
    ("args", "x > 5", ["x >= 5.1", "x > 5"], ["x >= 5"]),
    ("args", "x in a, b", ["x equals a"], ["x in a, c"]),
    ("args", "x host *.a.com", ["x host b.a.com", "x host *.b.a.com"], ["x host a.com", "x host b.a.com:81"]),
    ("args", "x domain a.com, b.com", ["x domain b.com"], ["x domain *.a.com"]),
    ("args", "x glob d/*.md", ["x glob d/n-*.md", "x glob d/?.md"], ["x glob d/**.md", "x glob d/*"]),
    ("args", "only x, y", ["only x"], ["only x, z"]),
    (
        "budgets",
        "calls <= 5",
        ["calls <= 4", "t:a calls <= 1", "calls <= 9 per 1m"],
        ["calls <= 6", "t:a calls <= 6"],
    ),
    ("budgets", "sum n <= 5 per 1h", ["sum n <= 4 per 60m"], ["sum n <= 5.5 per 1h"]),
    ("approve_when", "n > 10", ["n > 9", "always"], ["n > 11"]),
]


@pytest.mark.parametrize(("kind", "parent", "narrower", "wider"), NARROWER_AND_WIDER)
def test_terms_only_narrow(bench, limited, kind, parent, narrower, wider):
    token = limited(depth=1, **{kind: [parent]})
    for text in narrower:
        bench.delegate(token, **{kind: [text]})
    for text in wider:
        with pytest.raises(pfc.RefusedError) as refused:
            bench.delegate(token, **{kind: [text]})
        assert refused.value.codes == ("SCOPE_EXCEEDS_PARENT",), text


@pytest.mark.parametrize(
    "wider", [{"tools": ["t:c"]}, {"depth": 1}, {"risk": "LOW"}, {"ttl": timedelta(days=1)}], ids=str
)
def test_scope_depth_freshness_and_lifetime_only_narrow(bench, limited, wider):
    parent = limited(depth=1)
    with pytest.raises(pfc.RefusedError) as refused:
        pfc.issue_token(bench.gateway.ledger, bench.home.key("gateway"), parent, delegatee="gateway", **wider)
    assert "SCOPE_EXCEEDS_PARENT" in refused.value.codes


def test_delegation_ends_at_its_depth_and_is_the_holders_alone(bench, limited):
    bench.register("planner")
    middle = bench.delegate(limited(depth=2), to="planner", depth=1)
    with pytest.raises(pfc.RefusedError, match="AGENT_MISMATCH"):
        bench.delegate(middle, issuer="gateway")
    last = bench.delegate(middle, issuer="planner")
    assert [bench.send(middle), bench.send(last)] == ["AGENT_MISMATCH", "ran"]
    with pytest.raises(pfc.RefusedError, match="may not be delegated further"):
        bench.delegate(last)


def test_a_root_bounds_the_depth(bench):
    ledger, governance = bench.gateway.ledger, bench.home.key("governance-layer")
    root = pfc.issue_root(
        ledger,
        governance,
        agent="orchestrator",
        tools=["t:a"],
        ttl=timedelta(hours=1),
        granted_by="me",
        depth=1,
    )
    with pytest.raises(pfc.RefusedError, match="SCOPE_EXCEEDS_PARENT"):
        bench.delegate(root.receipt_id, issuer="orchestrator", depth=2)


def test_a_child_takes_over_what_it_does_not_mention(bench, limited):
    child = bench.delegate(limited(depth=1, args=["x <= 5", "t:b y <= 1"]), tools=["t:a"], args=["x >= 0"])
    assert [bench.send(child, {"x": x}) for x in (-1, 6, 3)] == [
        "CONSTRAINT_VIOLATED",
        "CONSTRAINT_VIOLATED",
        "ran",
    ]


def test_revoking_a_token_stops_everything_below_it_and_nothing_above(bench, limited):
    top = limited(depth=3)
    middle = bench.delegate(top, depth=2)
    lower = bench.delegate(middle, depth=1)
    lowest = bench.delegate(lower)
    pfc.revoke(bench.gateway.ledger, bench.home.key("orchestrator"), middle)
    assert [bench.send(token) for token in (top, middle, lower, lowest)] == ["ran", *["TOKEN_REVOKED"] * 3]
    with pytest.raises(pfc.RefusedError, match="TOKEN_REVOKED"):
        bench.delegate(lower)


@pytest.mark.parametrize(("key", "ttl"), [(bytes(31), None), (None, timedelta(0)), (None, timedelta(-1))])
def test_a_key_that_could_not_serve_is_not_registered(bench, key, ttl):
    public_key = key or pfc.SigningKey.generate().public_key
    with pytest.raises(pfc.InputError):
        pfc.register_key(bench.gateway.ledger, bench.home.key("governance-layer"), "a", public_key, ttl=ttl)


def test_a_term_on_a_tool_that_is_not_granted_is_an_error(limited):
    with pytest.raises(pfc.InputError, match="not one of the tools"):
        limited(args=["t:typo x <= 1"])


VALUES = {
    "under": ["/a", "/a/b", "/ab", "/", "a"],
    "glob": ["/a/*", "/a/**", "/*", "**", "/a/?", "/a/b"],
    "host": ["a.com", "*.a.com", "b.a.com", "a.com:443", "*.a.com:81"],
    "domain": ["a.com", "*.a.com", "b.a.com"],
    "in": ["/a/b", "/a", "1", "2", "true", "https://b.a.com", "u@a.com"],
    "only": ["p", "q"],
    **{word: ["1", "2"] for word in ("<", "<=", ">", ">=")},
}
ARGUMENTS = [
    {},
    *({"x": value} for value in ("/a", "/a/b", "/a/b/c", "/ab", "/a/..", "a", 0, 1, 1.5, 2, 3, True, None)),
    *({"x": f"https://{host}"} for host in ("a.com", "b.a.com", "c.b.a.com", "a.com:81", "b.a.com:81")),
    *({"x": value} for value in ("http://a.com:443", "u@a.com", "u@b.a.com", {"p": 1}, {"q": 1}, {})),
]
TARGETS = frozenset({"t:a", "t:b"})


@st.composite
def constraint(draw, words):
    word = draw(st.sampled_from(words))
    values = draw(st.lists(st.sampled_from(VALUES[word]), min_size=1, max_size=1 if word[0] in "<>" else 2))
    subject = draw(st.sampled_from(["x", "x", "x?", "t:a x", "t:b x"]))
    return f"{subject} {word} {', '.join(values)}"


@st.composite
def parent_and_child(draw):
    words = draw(st.sampled_from([*([word, word, "in"] for word in VALUES), ["<", "<=", ">", ">="]]))
    return [pfc.parse_terms(args=draw(st.lists(constraint(words), min_size=1, max_size=2))) for _ in range(2)]


def allowed(terms):
    return {
        (target, number)
        for target in TARGETS
        for number, arguments in enumerate(ARGUMENTS)
        if not any(term.applies_to(target) and term.fault(arguments) for term in terms.constraints)
    }


def test_no_call_that_a_child_allows_is_refused_by_its_parent():
    narrowed = []

    @settings(max_examples=400)
    @given(parent_and_child())
    def check(pair):
        parent, own = pair
        assert first_loosened(parent, parent, TARGETS) is None
        for child in (own, with_inherited(own, parent, TARGETS)):
            if first_loosened(child, parent, TARGETS) is None:
                assert allowed(child) <= allowed(parent)
                narrowed.append(child is own and own != parent and bool(allowed(own)))

    check()
    assert sum(narrowed) >= 20


@pytest.mark.parametrize("option", [{"ttl": 60}, {"ttl": timedelta(0)}, {"max_tokens": 0}])
def test_a_root_that_nobody_could_use_is_not_signed(home, option):
    sound = {
        "agent": "orchestrator",
        "tools": ["t:a"],
        "ttl": timedelta(hours=1),
        "granted_by": "human:owner",
    }
    before = home.ledger_path.read_bytes()
    with home.ledger() as ledger, pytest.raises(pfc.InputError):
        pfc.issue_root(ledger, home.key("governance-layer"), **sound | option)
    assert home.ledger_path.read_bytes() == before
