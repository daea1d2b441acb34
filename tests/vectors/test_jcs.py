"""Published vectors for RFC 8785, from the folder PFC_VECTORS."""

import os
from pathlib import Path

import pytest

from pfc.format.canonical import canonical
from pfc.format.jsontext import parse_for_hashing


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_canonical_form(name):
    folder = Path(os.environ["PFC_VECTORS"], "jcs")
    wanted = (folder / "output" / f"{name}.json").read_bytes()
    for text in ((folder / "input" / f"{name}.json").read_bytes(), wanted):
        value, encode = parse_for_hashing(text)
        assert encode(value) == canonical(value) == wanted
