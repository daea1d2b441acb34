"""Terms held against schemas before signing, names that need quotes, and the causes that refusals give."""

import pytest

from pfc.errors import InputError
from pfc.grants.fitting import misfits
from pfc.grants.terms_text import parse_terms

TEXT = {"type": "string"}
EDIT = {"type": "object", "properties": {"old": TEXT}}
ARGUMENTS = {
    "fs:read": {"path": TEXT, "head": {"anyOf": [{"type": "integer"}, {"type": "null"}]}},
    "fs:read_many": {"paths": {"type": "array", "items": TEXT}},
    "fs:move": {"source": TEXT, "destination": TEXT},
    "fs:edit": {"path": TEXT, "edits": {"type": "array", "items": {"$ref": "#/$defs/Edit"}}},
    "fs:roots": {},
}
DEFINITIONS = {
    target: {"inputSchema": {"type": "object", "properties": properties, "$defs": {"Edit": EDIT}}}
    for target, properties in ARGUMENTS.items()
}


def warnings(*args, **more):
    return misfits(parse_terms(args=args, **more), frozenset(DEFINITIONS), DEFINITIONS)


def test_each_way_around_a_folder_is_named_with_the_rule_that_closes_it():
    rules = [text.split("--arg '")[1].removesuffix("'.") for text in warnings("path? under /a")]
    assert rules == [
        "fs:move source? under /a",
        "fs:move destination? under /a",
        "fs:read_many paths.*? under /a",
    ]
    assert warnings("path? under /a", *rules) == []


@pytest.mark.parametrize(
    ("terms", "meant"),
    [
        ({"args": ["pth? under /a"]}, "path"),
        ({"args": ["Path? under /a"]}, "path"),
        ({"args": ["fs:edit edits.*.olds? equals a"]}, "old"),
        ({"budgets": ["fs:read sum heads <= 5"]}, "head"),
        ({"approve_unless": ["fs:read pth? under /a"]}, "path"),
    ],
)
def test_a_misspelt_argument_is_refused(terms, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        misfits(parse_terms(**terms), frozenset(DEFINITIONS), DEFINITIONS)


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("force? equals false", "No tool that"),
        ("head <= 5", "'fs:roots' has no argument 'head'"),
        ("fs:read_many paths under /a", "write 'paths.*'"),
        ("fs:read head in a, b", "has the type 'integer'"),
    ],
)
def test_other_misfits_are_warnings(rule, said):
    assert any(said in text for text in warnings(rule))


@pytest.mark.parametrize(
    "schema",
    [
        None,
        {"type": "object"},
        {"$ref": "#"},
        {"properties": 5, "type": 7, "anyOf": 1, "additionalProperties": True},
        {"properties": {"path": TEXT}, "additionalProperties": True},
    ],
)
def test_a_schema_that_leaves_it_open_is_no_objection(schema):
    assert (
        misfits(parse_terms(args=["pth? <= 5"]), frozenset({"a:b"}), {"a:b": {"inputSchema": schema}}) == []
    )


@pytest.mark.parametrize("written", ['nas:"Create Share"', '"nas:Create Share"', '"nas":"Create Share"'])
def test_a_name_with_a_space_carries_every_kind_of_term(written):
    terms = parse_terms(
        args=[f"{written} path under /a"],
        budgets=[f"{written} calls <= 1"],
        approve_when=[written, f"{written} after {written} within 1h"],
    )
    assert {term.target for term in terms.listed()} | {terms.approvals[1].after.target} == {
        "nas:Create Share"
    }
    assert parse_terms(args=map(str, terms.constraints)).constraints == terms.constraints


def test_a_quoted_name_before_a_test_is_still_an_argument():
    (term,) = parse_terms(args=['"dc:title" equals a']).constraints
    assert (term.target, term.field) == (None, ("dc:title",))


@pytest.mark.parametrize(
    ("rule", "value", "cause"),
    [
        ("x? <= 5", None, "is null, not a number. To leave it unset, leave it out"),
        ("x in a, b", None, "is null, not text"),
        ("x in 1, 2", "1", "is text, not a number"),
        ("x under /a", ["/a/b"], "is a list, not text"),
        ("x under /a", "a/b", "is a relative path, so write it as an absolute one"),
        ("x glob docs/*", "/docs/b", "is an absolute path, so write it as a relative one"),
        ("x under C:\\Users", "c:\\Users\\b", "differs in upper and lower case"),
        ("x under /a", "/b", "is outside it"),
    ],
)
def test_a_refusal_names_the_real_cause(rule, value, cause):
    (term,) = parse_terms(args=[rule]).constraints
    assert term.fault({"x": value}) == f"the argument {cause}"
