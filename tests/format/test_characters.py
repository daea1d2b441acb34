"""No verdict depends on the Unicode tables of the Python that runs."""

import hashlib
import re
import sys
import unicodedata
from pathlib import Path

import pytest

from pfc.format import characters
from pfc.format.terms.fields import folded
from pfc.format.terms.paths import decoded
from pfc.format.text import printable

REPOSITORY = Path(__file__).parents[2]
# The planes that hold anything but ideographs, tags and private use.
LETTERS = "".join(map(chr, range(0x20000)))
OLD = "".join(characters.any_of(characters.UNICODE_14).findall(LETTERS))


def test_another_verifier_is_given_the_same_tables():
    assert (REPOSITORY / "fixtures/unicode-14.txt").read_text().split() == characters.UNICODE_14.split()
    page = " ".join((REPOSITORY / "docs/grant-format.md").read_text("utf-8").split())
    for table in ("CONTROLS", "INVISIBLE", "OTHER_SPACES", "NOT_FOR_INTERCHANGE"):
        assert " ".join(getattr(characters, table).split()) in page


def test_whatever_this_python_calls_printable_is_printable():
    assert characters.is_printable("".join(filter(str.isprintable, LETTERS)))
    assert [char for char in OLD if characters.is_printable(char) != char.isprintable()] == []
    assert set(characters.WHITE_SPACE) == set(filter(str.isspace, LETTERS))


def test_the_look_alikes_are_those_of_nfkc():
    forms = {char: unicodedata.normalize("NFKC", char) for char in OLD[128:]}
    punctuation = {char: form for char, form in forms.items() if re.fullmatch(r"""[./\\;'"~ ]+""", form)}
    assert {char: decoded(char) for char in forms if decoded(char) != char} == punctuation


def test_this_python_folds_old_characters_together_as_every_other_does():
    first = {}
    classes = "".join(first.setdefault(characters.without_case(char), char) for char in OLD)
    assert hashlib.sha256(classes.encode(errors="surrogatepass")).hexdigest()[:16] == "06b4e3fe4881a1cb", (
        sys.version
    )


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("stra\u1e9ee", "Strasse", True),
        ("\xc9t\xe9", "e\u0301te\u0301", True),
        ("\u212aey", "k_e-y", True),
        # Newer versions of Unicode map these to a Cyrillic and a Latin A.
        ("\U0001e030", "\u0430", False),
        ("\U0001ccd6", "a", False),
    ],
)
def test_keys_fold_alike_only_by_unicode_14(one, other, alike):
    assert (folded(one) == folded(other)) == alike


def test_a_message_escapes_the_same_characters_on_every_python():
    assert printable("\xe9\u202e\U0001fa77") == "\xe9\\u202e\\U0001fa77"
