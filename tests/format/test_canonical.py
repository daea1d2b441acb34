"""The fast path gives the bytes of `rfc8785`, and stored JSON has one meaning."""

import json
from decimal import Decimal

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pfc.format.canonical import NotCanonicalError, canonical, is_plain
from pfc.format.jsontext import (
    DuplicateKeyError,
    JsonError,
    NestingError,
    dumps_exact,
    loads_exact,
    parse,
    parse_for_hashing,
)
from pfc.limits import MAX_MESSAGE_NESTING, MAX_NESTING, MAX_NUMBER_CHARACTERS

TEXT = st.text('aB1"\\/\x00\x1f\x7f\x80é\u2028\uff21\U0001f600', max_size=3)
SAFE_INTEGERS = st.integers(-(2**53) + 1, 2**53 - 1)


def values(leaves, keys):
    return st.recursive(
        st.none() | st.booleans() | TEXT | leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )


@given(values(SAFE_INTEGERS, st.text('aB1"\\\x00\x1f\x7f', max_size=3)))
@example({chr(code): chr(code) for code in range(128)})
@example("".join(map(chr, [*range(0xD800), *range(0xE000, 0x10100)])))
def test_the_fast_path_is_rfc_8785(value):
    assert is_plain(value)
    assert canonical(value) == rfc8785.dumps(value)


@settings(max_examples=150)
@given(values(SAFE_INTEGERS | st.floats(allow_nan=False, allow_infinity=False), TEXT))
@example({"\uff21": 1, "\U0001f600": 2})
@example([1.0, -0.0, 1e21, 1e-7, 2.0**53])
def test_any_spelling_of_a_value_has_its_canonical_form(value):
    wanted = rfc8785.dumps(value)
    assert canonical(value) == wanted
    for text in (wanted, json.dumps(value, indent=1).encode()):
        parsed, encode = parse_for_hashing(text)
        assert encode(parsed) == wanted


@pytest.mark.parametrize("value", [2**53, -(2**53), float("nan"), "\ud800", {"\ud800": 1}, {1: 2}, b"x", {1}])
def test_what_rfc_8785_cannot_hold_is_refused(value):
    with pytest.raises(NotCanonicalError):
        canonical([value])


@pytest.mark.parametrize("text", [b'{"a":1,"a":1}', b'{"a":1,"\\u0061":2}', b'[{"x":{"a":1, "a":2}}]'])
def test_a_duplicate_key_is_refused(text):
    for read in (parse, loads_exact):
        with pytest.raises(DuplicateKeyError):
            read(text)


@pytest.mark.parametrize("text", [b"", b"NaN", b"[Infinity]", b"1e999", b"1_0", b"{} {}", b'"\xff"', b"[1,]"])
def test_text_that_is_not_json_is_refused(text):
    with pytest.raises(JsonError):
        parse(text)


def test_stored_numbers_are_doubles():
    assert [(n, type(n)) for n in parse(b"[2, 2.0, 2e0]")] == [(2, int)] * 3
    assert canonical(parse(b"9007199254740993")) == b"9007199254740992"


@pytest.mark.parametrize(("read", "limit"), [(parse, MAX_NESTING), (loads_exact, MAX_MESSAGE_NESTING)])
def test_nesting_is_limited(read, limit):
    assert isinstance(read(b"[" * limit + b"]" * limit), list)
    for depth in (limit + 1, 500_000):
        with pytest.raises(NestingError, match=f"limit of {limit}"):
            read(b"[" * depth + b"]" * depth)


@given(values(st.integers() | st.floats(allow_nan=False, allow_infinity=False), TEXT), st.booleans())
@example({chr(code): chr(code) for code in reversed(range(127))}, True)
@example([2**53, 2**64, -0.0, 1e16, 1e-7], False)
@example(["\ud800"], False)
def test_a_message_is_the_same_by_the_quick_way_as_by_the_standard_library(value, sort_keys):
    text = json.dumps(value, separators=(",", ":"), sort_keys=sort_keys).encode()
    assert dumps_exact(value, sort_keys=sort_keys) == text  # Salts are derived from these very bytes.
    assert repr(loads_exact(text)) == repr(json.loads(text))


def test_a_callers_numbers_keep_every_digit():
    text = b'{"a":9007199254740993,"b":0.10000000000000000001,"c":0.1,"d":"\\ud800","e":1E+999}'
    value = loads_exact(text)
    assert value["b"] == Decimal("0.10000000000000000001")
    assert dumps_exact(value) == text
    with pytest.raises(JsonError, match="limit"):
        loads_exact(b"1" * (MAX_NUMBER_CHARACTERS + 1))
