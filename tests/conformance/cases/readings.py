"""Cases for how constraints read a value: the versions of the tests, characters, and malformed operands."""

from decimal import Decimal
from typing import Any

from pfc.format.canonical import JsonObject
from tests.conformance.builder import READ, Story
from tests.conformance.case import Cases
from tests.conformance.cases.terms import DISCLOSED, limited

CASES = Cases()

passes = CASES.passes(args=DISCLOSED)
breaks = CASES.violates("K3 CONSTRAINT_VIOLATED", args=DISCLOSED)
malformed = CASES.violates("M1 MALFORMED_ARTIFACT")

_MISREAD = [":!x.md", "--output=x.md", "*.md", "~root.md", "{.env,x}.md"]
_NEARLY_3 = Decimal("2.99999999999999999999")


def _constraint(test: str, operand: str, version: int = 1, field: tuple[str, ...] = ("x", "*")) -> JsonObject:
    stated = {"version": version} if version != 1 else {}
    return {"constraints": [{"field": list(field), "test": test, "values": [operand], **stated}]}


def _call(story: Story, terms: JsonObject, *values: Any) -> JsonObject:
    return story.call(story.token(extensions=terms), READ, {"x": list(values)})


def _malformed_root(story: Story, terms: JsonObject) -> JsonObject:
    return story.root(edits={"extensions.constraints": terms["constraints"]})


@passes
def k3_first_glob_takes_patterns_and_options(story: Story) -> JsonObject:
    """A glob with no version is matched as plain text, as it was when such grants were signed."""
    return _call(story, _constraint("glob", "*.md"), *_MISREAD)


@breaks
def k3_glob_and_a_pathspec(story: Story) -> JsonObject:
    """git reads :!x.md as every file but x.md."""
    return _call(story, _constraint("glob", "*.md", 2), ":!x.md")


@breaks
def k3_glob_and_a_pattern(story: Story) -> JsonObject:
    """The value has a wildcard of its own."""
    return _call(story, _constraint("glob", "docs/*.md", 2), "docs/*.md")


@breaks
def k3_glob_and_an_option(story: Story) -> JsonObject:
    """A wildcard stands for the dashes of an option."""
    return _call(story, _constraint("glob", "*.md", 2), "--output=x.md")


@breaks
def k3_glob_and_a_home_folder(story: Story) -> JsonObject:
    """A wildcard stands for a tilde, behind a ./ that servers drop."""
    return _call(story, _constraint("glob", "**/*.md", 2), "./~/x.md")


@breaks
def k3_glob_and_alternatives(story: Story) -> JsonObject:
    """Some glob libraries read a bar as a choice between two names."""
    return _call(story, _constraint("glob", "*.md", 2), ".env|x.md")


@breaks
def k3_glob_and_a_soft_hyphen(story: Story) -> JsonObject:
    """Windows may turn U+00AD into the dash of an option."""
    return _call(story, _constraint("glob", "*.md", 2), "\xadox.md")


@breaks
def k3_under_and_a_parent_between_yen_signs(story: Story) -> JsonObject:
    """In a Japanese code page, Windows turns U+00A5 into a backslash."""
    return _call(story, _constraint("under", "app", 2), "app/a\xa5..\xa5..\xa5x")


@breaks
def k3_glob_and_a_parent_before_a_division_slash(story: Story) -> JsonObject:
    """Windows may turn U+2215 into a slash."""
    return _call(story, _constraint("glob", "*.md", 2), "..\u2215x.md")


@passes
def k3_under_and_ordinary_look_alikes_of_a_slash(story: Story) -> JsonObject:
    """They count only where they would set off a parent."""
    return _call(story, _constraint("under", "app", 2), "app/\xa5500.txt", "app/1\u20442.txt")


@breaks
def k3_glob_and_no_name(story: Story) -> JsonObject:
    """An empty path is the whole folder."""
    return _call(story, _constraint("glob", "*", 2), "")


@breaks
def k3_under_and_an_encoded_pattern(story: Story) -> JsonObject:
    """Once decoded, the name is a choice between the parent folder and another."""
    return _call(story, _constraint("under", "app", 2), "app/%7B..,a%7D/secret")


@passes
def k3_glob_spells_out_an_option(story: Story) -> JsonObject:
    """The glob itself starts with a dash, so the value may."""
    return _call(story, _constraint("glob", "--format=*", 2), "--format=short")


@breaks
def k3_under_and_a_pattern_for_the_parent(story: Story) -> JsonObject:
    """A shell can match .[.] to the parent folder."""
    return _call(story, _constraint("under", "app", 2), "app/.[.]/secret")


@passes
def k3_under_and_ordinary_names(story: Story) -> JsonObject:
    """Brackets, a dollar sign and braces, as web frameworks use them."""
    names = "app/[id]/page.tsx", "app/[[...slug]]/page.tsx", "app/$a.$b.tsx", "app/{{name}}/a"
    return _call(story, _constraint("under", "app", 2), *names)


@breaks
def k3_under_and_a_look_alike(story: Story) -> JsonObject:
    """U+2025, percent-encoded twice, decodes to two dots."""
    return _call(story, _constraint("under", "app"), "app/%25E2%2580%25A5/secret")


@passes
def k3_first_bound_is_exact(story: Story) -> JsonObject:
    """A bound with no version compares only the exact digits."""
    return _call(story, _constraint("below", "3"), _NEARLY_3)


@breaks
def k3_number_rounds_onto_the_bound(story: Story) -> JsonObject:
    """The number is below 3, and its double is 3."""
    return _call(story, _constraint("below", "3", 2), _NEARLY_3)


@passes
def k3_url_with_newer_characters(story: Story) -> JsonObject:
    """A character of Unicode 15 and one that is not assigned are both printable."""
    return _call(story, _constraint("host", "example.com"), "https://example.com/\U0001fa77\U0004abcd")


@breaks
def k3_url_with_an_invisible_character(story: Story) -> JsonObject:
    """U+202E is not printable."""
    return _call(story, _constraint("host", "example.com"), "https://example.com/\u202e")


@breaks
def k3_second_key_folds_alike(story: Story) -> JsonObject:
    """A capital sharp s folds to SS."""
    token = story.token(extensions=_constraint("oneOf", "a", field=("strasse",)))
    return story.call(token, READ, {"strasse": "a", "STRA\u1e9eE": "b"})


@passes
def k3_second_key_folds_alike_only_in_newer_unicode(story: Story) -> JsonObject:
    """From Unicode 16, NFKC maps U+1CCD6 to A. A gateway with older tables could not know that."""
    token = story.token(extensions=_constraint("oneOf", "a", field=("a",)))
    return story.call(token, READ, {"a": "a", "\U0001ccd6": "b"})


@CASES.violates("K1 SCOPE_EXCEEDS_PARENT")
def k1_token_goes_back_to_the_first_version(story: Story) -> JsonObject:
    """The token restates its root's glob without the version."""
    root = story.root(extensions=limited(args=["x.* glob *.md"]))
    return story.token(root, extensions=_constraint("glob", "*.md"))


@CASES.violates("K1 SCOPE_EXCEEDS_PARENT")
def k1_token_spells_out_an_option(story: Story) -> JsonObject:
    """The token's glob allows a leading dash, which its root's does not."""
    root = story.root(extensions=limited(args=["x glob *.md"]))
    return story.token(root, extensions=limited(args=["x glob -*.md"]))


@malformed
def m1_unknown_version_of_a_test(story: Story) -> JsonObject:
    """The test `host` has no version 2."""
    return _malformed_root(story, _constraint("host", "example.com", 2))


@malformed
def m1_host_with_a_capital_letter(story: Story) -> JsonObject:
    """An operand of `host` is in lower case."""
    return _malformed_root(story, _constraint("host", "Example.com"))


@malformed
def m1_folder_with_a_wildcard(story: Story) -> JsonObject:
    """In version 2, this folder is not under itself."""
    return _malformed_root(story, _constraint("under", "/srv/*", 2))
