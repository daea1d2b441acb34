"""Values that keep to the letter of a constraint, and that a server would read as something else."""

import subprocess
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pfc
from pfc.format.terms.models import Constraint

# For each constraint, values that pass, and values that only its first version lets through.
ORDINARY_AND_MISREAD = {
    "x glob *.md": (
        ["read me.md", "a-b.md", "10:30 (2).md", "it's.md", "\xe9\uff1f.md"],
        [
            *(":!x.md", ":(exclude)x.md", ":^x.md", "!x.md", "*.md", "?.md", "[!a].md", "{.env,x}.md"),
            *("--output=x.md", "-x.md", " -x.md", "%2dx.md", "@x.md", "~root.md", "\uff5ex.md", "C:x.md"),
            *("$HOME.md", "a$(id).md", "a`id`.md", "%2Fetc%2Fx.md", "a@(b).md"),
            *("%2A.md", "%5B!a%5D.md", ".env|x.md", "\xadx.md", "\uff0dx.md", "\uff1a!x.md"),
        ],
    ),
    "x glob docs/*": (["docs/-a", "docs/.a"], ["docs/*", "docs/", "docs/.", "docs/.{.}", "docs/.\u200c."]),
    "x glob *, ls * | wc": (["a", "ls a | wc"], ["", ".", "\u200c", "a|b"]),
    "x glob */*": (["a/b"], ["/etc", "./-x", "./:!x", "~/x"]),
    "x glob **": (["/a/b", "a/", "C:\\a", "https://a.com/b%2Fc"], ["-a", ":/a", "~/a", "a/.\\.", "a/[b]"]),
    'x glob --format=*, ~/notes/*, "app/[id]/*"': (["--format=a", "~/notes/a", "app/[id]/a"], ["~/notes/*"]),
    "x under app": (
        [
            *("app/[id]/page.tsx", "app/[...slug]/a", "app/[[...slug]]/a", "app/(shop)/@modal/+page.svelte"),
            *("app/$a.$b.tsx", "app/{{name}}/a", "app/~$a.docx", "app/-a", "app/50%25"),
        ],
        [
            *("app/*", "app/.?/a", "app/.[.]/a", "app/[.][.]/a", "app/[.]./a", "app/{..,a}/b", "app/.''./a"),
            *("app/.$UNSET./a", "app/${A:-..}/a", "app/%25252e%25252e/a", "app/%c0%ae%c0%ae/a"),
            *("app/%u002e%u002e/a", "app/.%2A/a", "app/%7B..,a%7D/b", "app/(..|a)/b", "app/a|/etc/passwd"),
            *("app/.$@./a", "app/.$!./a", "app/.%UNSET%./a"),
        ],
    ),
    "x under .": (
        ["@types/a", "+page.svelte", "[id]/a"],
        ["!a", "@/etc/passwd", "@../a", "{/etc,a}", "{~}/a", "./\u2212a"],
    ),
    "x < 3": ([2.9999999999999996], [Decimal("2.99999999999999999999"), Decimal("-1e999")]),
    "x > 0": ([5e-324], [Decimal("1e-999"), 10**400]),
    "x <= 9007199254740995": ([9007199254740994], [9007199254740995]),
    "x >= 9007199254740993": ([9007199254740994], [9007199254740993]),
}


def as_first_signed(text):
    (term,) = pfc.parse_terms(args=[text]).constraints
    return term.model_copy(update={"version": 1})


@pytest.mark.parametrize("text", ORDINARY_AND_MISREAD)
def test_a_new_grant_refuses_what_an_old_one_still_means_to_allow(text):
    ordinary, misread = ORDINARY_AND_MISREAD[text]
    (new,), old = pfc.parse_terms(args=[text]).constraints, as_first_signed(text)
    assert [value for value in ordinary if new.fault({"x": value})] == []
    assert [value for value in misread if not new.fault({"x": value})] == []
    assert [value for value in (*ordinary, *misread) if old.fault({"x": value})] == []
    assert (new.implies(old), old.implies(new)) == (True, False)


def test_the_gateway_refuses_them_under_an_old_grant_too(bench, grant):
    for text, (ordinary, misread) in ORDINARY_AND_MISREAD.items():
        token = grant("t:a", terms=pfc.Terms(constraints=(as_first_signed(text),)))
        assert [bench.send(token, {"x": value}) for value in (ordinary[0], misread[0])] == [
            "ran",
            "CONSTRAINT_VIOLATED",
        ]


def test_delegating_an_old_glob_as_one_value_is_no_way_round(bench, grant):
    parent = grant("t:a", terms=pfc.Terms(constraints=(as_first_signed("x glob *.md"),)), depth=1)
    assert (
        bench.send(bench.delegate(parent, args=["x equals :!x.md"]), {"x": ":!x.md"}) == "CONSTRAINT_VIOLATED"
    )


@pytest.mark.parametrize(
    "terms", [{"budgets": ["sum x <= 9007199254740995"]}, {"approve_when": ["x > 9007199254740995"]}]
)
def test_an_amount_that_rounds_past_a_budget_or_a_threshold_is_refused(bench, limited, terms):
    token = limited(**terms)
    assert bench.send(token, {"x": 9007199254740995}) == "CONSTRAINT_VIOLATED"
    assert bench.send(token, {"x": 9007199254740994}) == "ran"


def test_a_folder_with_a_wildcard_is_a_mistake():
    with pytest.raises(pfc.InputError, match="wildcard"):
        pfc.parse_terms(args=["x under /srv/*"])


def joined(*pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=4).map("".join)


PLAIN = ("a", "-", "/", ".", "[", "\\", "%2F")
PATTERNS = joined(*PLAIN, "*", "**", "?")


@given(PATTERNS, PATTERNS, st.lists(joined(*PLAIN), min_size=20, max_size=20))
def test_a_narrower_glob_allows_no_trait_that_the_wider_refuses(narrow, wide, texts):
    narrow, wide = (Constraint(test="glob", values=(each,), version=2) for each in (narrow, wide))
    if narrow.implies(wide):
        assert [text for text in texts if wide.fault(text) and not narrow.fault(text)] == []


def test_the_tests_are_loaded_only_for_a_constraint():
    code = "import sys, pfc.verify.bundle, pfc.gateway.decisions; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"pfc.format.terms.checks", "pfc.format.characters"}.isdisjoint(loaded.split())
