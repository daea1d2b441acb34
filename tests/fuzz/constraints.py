"""Terms as people write them, and constraints as a ledger holds them."""

import json

from pfc.errors import InputError
from pfc.format.canonical import NotCanonicalError, canonical
from pfc.format.jsontext import loads_exact, parse
from pfc.format.terms.models import Constraint, Terms
from pfc.grants.terms_text import parse_terms

TEXTS = [
    "files:read path under /srv/docs, file:///srv/a",
    'files.*."a b"? glob docs/**/*.md',
    "amount between -1 and 5000.25",
    'mode in 1, true, "a,b", text',
    'options equals {"a":[1.5,null]}',
    "url host *.example.com, localhost:8080, [::1]",
    "to.* domain example.com",
    "only path, mode",
    "bank:pay sum items.*.amount <= 5000 per 1h30m",
    "calls <= 60 per minute",
    "bank:pay amount > 4000",
    "always",
]
# A narrow test and operand, a wide one, and a value that keeps to both.
NARROWINGS = [
    ("under", "/srv/docs/a", "under", "/srv", "/srv/docs/a/./b"),
    ("under", "C:\\a\\b", "under", "C:/a", "C:\\a\\b\\c"),
    ("under", "s3://bucket/a", "under", "s3://bucket", "s3://bucket/a/b"),
    ("glob", "docs/?*.md", "glob", "**/*.md", "docs/a.md"),
    ("glob", "a/*", "glob", "?/**", "a/b"),
    ("host", "*.a.example.com:443", "host", "*.example.com:443", "https://b.a.example.com/?q"),
    ("domain", "a.example.com", "domain", "*.example.com", "b@a.example.com"),
    ("atMost", "4.5", "below", "5", 4.5),
    ("above", "0", "atLeast", "-1", 1),
    ("oneOf", 5, "atMost", "5", 5.0),
    ("oneOf", {"a": [1]}, "only", "a", {"a": [1.0]}),
]


def texts():
    return [text.encode() for text in TEXTS]


def check_text(data):
    """What is accepted is read back from the ledger as the same terms."""
    text, accepted = data.decode(errors="surrogateescape"), False  # As a command's arguments are decoded.
    for option in ("args", "budgets", "approve_when"):
        try:
            terms = parse_terms(**{option: [text]})
            written = canonical(terms.model_dump(mode="json", by_alias=True, exclude_defaults=True))
        except (InputError, NotCanonicalError):  # The second is refused when the grant is signed.
            continue
        for term, read in zip(terms.listed(), Terms.model_validate(parse(written)).listed(), strict=True):
            assert term.implies(read), term
            assert read.implies(term), term
        accepted = True
    return accepted


def narrowings():
    def constraint(test, operand):
        return {"field": ["a", "*"], "test": test, "values": [operand], "optional": False}

    return [
        json.dumps([constraint(*row[:2]), constraint(*row[2:4]), {"a": [row[4]]}]).encode()
        for row in NARROWINGS
    ]


def check_narrowing(data):
    """A constraint that counts as narrower lets nothing through that the wider one stops."""
    try:
        (narrow, wide, _), (_, _, arguments) = parse(data), loads_exact(data)
        narrow, wide = Constraint.model_validate(narrow), Constraint.model_validate(wide)
    except (ValueError, TypeError):
        return False
    assert narrow.implies(narrow), narrow
    faults = narrow.fault(arguments), wide.fault(arguments)
    if accepted := narrow.implies(wide) and faults[0] is None:
        assert faults[1] is None, f"{narrow} is taken to be within {wide}"
    return accepted
