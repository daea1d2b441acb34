import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pfc
from pfc.format.terms.globs import Globs, glob_within
from pfc.limits import MAX_REFUSED_PAYLOAD_BYTES

ACCEPTED_AND_REFUSED = {
    "x under /srv/docs": (
        [
            "/srv/docs",
            "/srv/docs/",
            "/srv/docs/a b/é.txt",
            "/srv/./docs//a",
            "/srv/docs/..a",
            "/srv/docs/100%",
        ],
        [
            *(
                "/srv/docs-old",
                "/srv/docs/../etc",
                "/srv/docs/a/../b",
                "/srv/docs/..",
                "srv/docs/a",
                "/srv",
                "",
            ),
            *("/srv/docs/%2e%2e/etc", "/srv/docs/%252e%252e/x", "/srv/docs/..%2fetc", "/srv/docs/..\\etc"),
            *(
                "/srv/docs/\uff0e\uff0e/etc",
                "/srv/docs/.. /etc",
                "/srv/docs/..;/x",
                "/srv/docs/a\0",
                "/SRV/docs",
            ),
            *(
                "/srv/docs/a\n/etc/passwd",
                " /srv/docs",
                "//srv/docs",
                "file:///srv/docs",
                "/srv/docs/" + "a" * 4096,
            ),
            *(["/srv/docs/a"], 5, None, "/srv/docs/\ud800"),
        ],
    ),
    "x under .": (
        ["a", "a/b", "./a", ".", "[id]/page.tsx", "a/~b", "a/-b", "it's", "a\uff1ab.md"],
        [
            *("/a", "../a", "~/a", "$HOME/a", "C:/a", "c:a", "file:///a", " /a", "./~/a", ".//./C:/a"),
            *("--output=/a", '["/a"]', '"/a"', "'/a'", "a/..'", "\uff0fa", "\uff5e/a"),
        ],
    ),
    "x under C:\\docs": (["C:\\docs\\a", "C:/docs/a"], ["C:\\docs\\..\\a", "D:\\docs\\a", "C:\\docs2"]),
    "x under file:///srv/docs": (
        ["file:///srv/docs/a.md"],
        ["file://host/srv/docs/a", "file:///srv/docs/%2E%2E/a", "file:///srv/docs/a?x", "/srv/docs/a"],
    ),
    "x host good.com, *.Wiki.org, localhost:8080": (
        [
            "https://good.com",
            "HTTP://GOOD.com/a?b=@c",
            "https://good.com:443/",
            "https://en.wiki.org#a",
            "http://localhost:8080",
        ],
        [
            *("https://good.com@evil.com", "https://good.com:x@evil.com", "https://evil.com\\@good.com"),
            *("https://good.com\\.evil.com", "https://good.com.evil.com", "https://evilgood.com", "good.com"),
            *(
                "https://evil.com/good.com",
                "https://evil.com#@good.com",
                "https://wiki.org",
                "https://evilwiki.org",
            ),
            *(
                "https://good.com:22",
                "http://localhost",
                "ftp://good.com",
                "https://good.com/ https://evil.com",
            ),
            *(
                "https://good.com\n",
                "https://good.com/\u2028x",
                "https://g\u043eod.com",
                "https://en.wi\u212ai.org",
                5,
            ),
        ],
    ),
    "x domain example.com": (
        ["a@example.com", "A.b+c@EXAMPLE.com"],
        [
            *("a@example.com, b@evil.com", "b@evil.com, a@example.com", "a@evil.com;a@example.com"),
            *(
                "a@example.com <b@evil.com>",
                '"b@evil.com"@example.com',
                "b%evil.com@example.com",
                "@example.com",
            ),
            *(
                "a@example.com\nBcc: b@evil.com",
                "a@example.com\n",
                "a@sub.example.com",
                "a@example.com.evil.com",
            ),
            ["a@example.com"],
        ],
    ),
    "x between 0 and 5000": (
        [0, 5000, 5000.0, 0.5, Decimal("4999.99999999999999999999")],
        [
            True,
            False,
            "5",
            -1,
            5000.001,
            Decimal("5000.00000000000000000001"),
            Decimal("1e999999999"),
            None,
            [1],
        ],
    ),
    "x<0.3": ([0.29], [0.3, 0.1 + 0.2]),
    "x > -1": ([0], [-1]),
    'x in main, 1, "2", null, "a,b"': (
        ["main", 1, 1.0, "2", None, "a,b"],
        ["Main", True, "1", 2, "null", "a"],
    ),
    "x equals true": ([True], [1, "true"]),
    "x = two words, and a comma": (["two words, and a comma"], ["two words"]),
    'x equals {"a": [1]}': ([{"a": [1.0]}], [{"a": [True]}, {"a": [1], "b": 1}, {"a": [1, 1]}]),
    "x glob docs/*.md, img/**, v?": (
        ["docs/a.md", "docs/.md", "img/a/b.png", "v1"],
        ["docs/a/b.md", "docs/a\\b.md", "docs/a.mdx", "img/../a", "docs/a.md\n", "v", "v/", "v12", 1],
    ),
    "x glob file:///d/*.md, https://*.good.com/**": (
        ["file:///d/a%20b.md", "https://a.good.com/b/c"],
        [
            *("file:///d/key#.md", "file:///d/key?.md", "file:///d/key%00.md"),
            *("https://evil.com#.good.com/", "https://evil.com?.good.com/"),
        ],
    ),
    'x glob "[id]/*", " a", "\\"b"': (["[id]/a", " a", '"b'], ["i/a", "a", "b"]),
    "x.*.p under /a": (
        [[{"p": "/a/1"}, {"p": "/a/2"}]],
        [[], [{"p": "/a"}, {"p": "/b"}], [{}], {"p": "/a"}, [{"p": "/a"}] * 1001],
    ),
    'x."a.b" <= 1': ([{"a.b": 1}], [{"a": {"b": 1}}, {"a.b": 1, "A.B": 2}]),
    "x only a, b": ([{}, {"a": 1}, {"a": 1, "b": 2}], [{"c": 1}, {"A": 1}, ["a"], "a"]),
}


def constraints(text):
    return pfc.parse_terms(args=[text]).constraints


def passes(text, arguments):
    return not any(term.fault(arguments) for term in constraints(text))


@pytest.mark.parametrize("text", ACCEPTED_AND_REFUSED)
def test_what_each_constraint_lets_through(text):
    accepted, refused = ACCEPTED_AND_REFUSED[text]
    assert [value for value in accepted if not passes(text, {"x": value})] == []
    assert [value for value in refused if passes(text, {"x": value})] == []
    assert not any(
        passes(text, arguments) for arguments in ({}, None, [], {"x": accepted[0], "X": accepted[0]})
    )


def test_the_gateway_and_the_audit_agree_on_each(bench, limited, monkeypatch):
    # The audit needs every payload, and a list of too many items is more than a refusal keeps.
    monkeypatch.setattr("pfc.ledger.payloads.MAX_REFUSED_PAYLOAD_BYTES", 1 << 20)
    for text, (accepted, refused) in ACCEPTED_AND_REFUSED.items():
        token = limited(args=[text])
        assert {bench.send(token, {"x": value}) for value in accepted} == {"ran"}, text
        assert {bench.send(token, {"x": value}) for value in refused} == {"CONSTRAINT_VIOLATED"}, text
    report = bench.audit()
    assert report.notes == []
    assert not any("constraints" in gap for gap in report.not_established)
    assert any(
        "constraints: the payload was not" in gap for gap in bench.audit(disclosed=False).not_established
    )


def test_the_audit_cannot_confirm_a_refusal_whose_arguments_were_too_large_to_keep(bench, limited):
    token = limited(args=["x equals a"])
    for value in ("b", "b" * MAX_REFUSED_PAYLOAD_BYTES):
        assert bench.send(token, {"x": value}) == "CONSTRAINT_VIOLATED"
    report = bench.audit()
    assert report.notes == [
        f"The refusal at entry {report.entries - 1} gives 'CONSTRAINT_VIOLATED', which the replay cannot confirm"
    ]


@pytest.mark.parametrize("text", ACCEPTED_AND_REFUSED)
def test_a_constraint_is_shown_as_it_can_be_typed(text):
    for term in constraints(text):
        assert constraints(str(term)) == (term,)


@pytest.mark.parametrize("other", ["Repo_Path", "repoPath", "repo-path", "\uff52epo_path"])
def test_a_second_spelling_of_the_key_is_refused(other):
    assert not passes("repo_path equals a", {"repo_path": "a", other: "b"})
    assert not passes("repo_path? equals a", {other: "b"})


def test_an_optional_argument_may_be_absent_but_not_wrong():
    assert passes("branch? in main", {})
    assert not passes("branch? in main", {"branch": "dev"})
    assert not passes("branch? in main", {"branch": None})


def test_no_other_arguments():
    assert passes("only path", {"path": 1})
    assert not passes("only path", {"path": 1, "force": True})
    assert passes("only host", {"host": 1})
    assert not passes("t:a only domain", {"host": 1})
    assert passes("only", {})
    assert not passes("only", {"a": 1})


@pytest.mark.parametrize(
    ("text", "value", "why"),
    [
        ("x <= 5", "4", "not a number"),
        ("x <= 5", 6, "outside it"),
        ("x under /a", ["/a"], "not text"),
        ("x under /a", "/a/b/../c", "'..' segment"),
        ("x under /a", "/a\\b", "backslash"),
        ("x under /a", "/b", "outside it"),
        ("x glob **", "a\nb", "control character"),
        ("x host a.com", "a.com", "not a plain HTTP"),
        ("x domain a.com", "U <u@a.com>", "one bare e-mail address"),
        ("x only a", [], "not an object"),
        ("x only a", {"b": 1}, "other arguments"),
    ],
)
def test_a_refusal_says_why(text, value, why):
    assert why in constraints(text)[0].fault({"x": value})


def test_a_constraint_binds_only_its_tool(bench, limited):
    token = limited(args=["t:a x <= 1"])
    assert [bench.send(token, {"x": 2}, tool) for tool in "ab"] == ["CONSTRAINT_VIOLATED", "ran"]


def test_a_refusal_holds_no_argument(bench, limited):
    bench.send(limited(args=["x under /a", "only x"]), {"x": "/hush", "hush": 1})
    assert "hush" not in str(bench.last) + bench.home.ledger_path.read_text()


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"args": ["path"]}, "FIELD TEST VALUE"),
        ({"args": ["under /a"]}, "FIELD TEST VALUE"),
        ({"args": ["path under"]}, "needs a folder"),
        ({"args": ["path under ~/docs"]}, "needs a folder"),
        ({"args": ["path under /a/../b"]}, "needs a folder"),
        ({"args": ["url host https://a.com"]}, "needs a host"),
        ({"args": ["to domain @a.com"]}, "needs a domain"),
        ({"args": ["n <= 5,000"]}, "no separators"),
        ({"args": ["n between 5 and 1"]}, "LOW and HIGH"),
        ({"args": ["n in a,,b"]}, "commas"),
        ({"args": ["n equals 'a'"]}, "double quotes"),
        ({"args": ['n equals "a']}, "starts like JSON"),
        ({"args": ["n equals 9007199254740993"]}, "RFC 8785"),
        ({"args": ["files[0] equals a"]}, "each item"),
        ({"args": ["n => 5"]}, "The tests are"),
        ({"args": ["n!=5"]}, "The tests are"),
        ({"args": ["n glob *.{md,txt}"]}, "wildcards"),
        ({"args": ["n under '/my docs'"]}, "double quotes"),
        ({"args": ['n under "C:\\docs"']}, "backslash"),
        ({"approvers": ["a", "b"]}, "Say when"),
        ({"quorum": 1}, "Say when"),
        ({"holder_key_id": ""}, "empty"),
        ({"args": ["n <= 1"] * 257}, "at most 256"),
        ({"args": "n <= 1"}, "lists"),
        ({"budgets": ["calls <= 1.5"]}, "whole number"),
        ({"budgets": ["sum n <= -1"]}, "negative"),
        ({"budgets": ["calls <= 1 per fortnight"]}, "duration"),
        ({"budgets": ["100/h"]}, "write it like"),
        ({"approve_when": ["amount >= 1"]}, "write it like"),
        ({"approve_when": ["always"], "approvers": ["a", "a"], "quorum": 2}, "quorum"),
    ],
)
def test_a_mistyped_term_names_its_cause(terms, cause):
    with pytest.raises(pfc.InputError, match=cause):
        pfc.parse_terms(**terms)


PATTERNS = st.lists(st.sampled_from(["a", "b", "/", "*", "**", "?"]), min_size=1, max_size=5).map("".join)
TEXTS = st.lists(st.text("ab/", max_size=6), min_size=10, max_size=10)


def matches_glob(text, pattern):
    return Globs([pattern]).match(text)


@given(st.lists(PATTERNS, max_size=4), TEXTS)
def test_globs_match_together_as_they_do_apart(patterns, texts):
    for text in texts:
        assert Globs(patterns).match(text) == any(matches_glob(text, pattern) for pattern in patterns)


@given(PATTERNS, TEXTS)
def test_globs_match_as_a_regular_expression_would(pattern, texts):
    expression = re.sub(
        r"\*\*+|.", lambda m: {"*": "[^/]*", "**": ".*", "?": "[^/]"}.get(m[0][:2], m[0]), pattern
    )
    assert [matches_glob(text, pattern) for text in texts] == [
        bool(re.fullmatch(expression, text)) for text in texts
    ]


@given(PATTERNS, PATTERNS, TEXTS)
def test_a_glob_within_another_matches_nothing_more(narrow, wide, texts):
    assert glob_within(narrow, narrow)
    if glob_within(narrow, wide):
        assert all(matches_glob(text, wide) for text in texts if matches_glob(text, narrow))


def test_no_text_makes_a_glob_backtrack():
    assert not matches_glob("a" * 4096, "*a" * 200 + "b")
