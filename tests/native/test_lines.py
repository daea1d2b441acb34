"""Lines: what the accelerator accepts it reads as Python does, and it accepts what pfc writes."""

import json
import random
import struct
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pfc.accelerator import native
from pfc.format.accelerated_lines import Reading, entry_reader
from pfc.format.acts import Act
from pfc.format.canonical import ZERO_HASH, hash_of, without
from pfc.format.entries import read_line
from pfc.format.receipts import Boundary, Result
from pfc.limits import MAX_LEDGER_LINE_BYTES, MAX_NESTING
from tests.audit.audit_support import add_calls
from tests.conformance.builder import Story
from tests.fuzz.accelerator import (
    check_entry,
    check_json,
    hashed_both_ways,
    is_accepted,
    rehashed,
    resealed,
    usual_lines,
)
from tests.fuzz.ledgers import PUBLIC_KEYS
from tests.fuzz.mutations import mutate


@pytest.fixture(scope="module")
def call():
    story = Story()
    story.call()
    return story.entries[-1]


@pytest.fixture(scope="module")
def one_of_each():
    """A line of the conformance suite for each set of fields that the accelerator takes there."""
    kinds = {}
    for line in usual_lines():
        payload = json.loads(line)["payload"]
        kinds.setdefault((payload.get("kind"), *payload, *payload.get("extensions", ())), line)
    return list(kinds.values())


def test_it_takes_every_call_result_and_act_of_a_small_ledger(tmp_path):
    story = Story()
    story.revoke(add_calls(story, 4))
    lines = story.write(tmp_path).read_bytes().splitlines()
    wanted = [line for line in lines if isinstance(read_line(line).fact, Boundary | Result | Act)]
    assert len(wanted) > 10
    assert [line for line in lines if is_accepted(line)] == wanted
    assert hashed_both_ways((tmp_path / "payloads.jsonl").read_bytes())


def test_it_takes_terms_approvals_subjects_and_proofs(one_of_each):
    for field in ("spent", "approvals", "subject", "policyProof", "idempotencyKey", "APPROVAL", "consent"):
        assert any(f'"{field}"'.encode() in line for line in one_of_each), field


def test_no_line_with_a_changed_byte_is_accepted(call):
    line = resealed(call)
    assert is_accepted(line)
    for place, byte in enumerate(line):
        for other in {byte ^ 1, byte ^ 32}:
            assert not is_accepted(line[:place] + bytes([other]) + line[place + 1 :])


def test_the_entrys_hash_does_not_vouch_for_the_payloads(call):
    entry = without(call, "entryHash") | {"refHash": ZERO_HASH}
    assert not is_accepted(json.dumps(entry | {"entryHash": hash_of(entry)}).encode())


def test_a_line_whose_hashes_hold_needs_its_signature_and_the_right_key(call):
    forged = rehashed(call | {"payload": call["payload"] | {"nonce": "another"}})
    assert not is_accepted(json.dumps(forged).encode())
    key_id = call["payload"]["executingAgentKeyId"]
    for key in {*PUBLIC_KEYS.values(), b""} - {PUBLIC_KEYS[key_id]}:
        assert Reading(entry_reader(native()), resealed(call), {key_id: key}).finish()[0] == []


def test_whatever_a_signer_changes_is_read_as_python_reads_it(one_of_each):
    dice = random.Random(0)

    def change_a_byte(data):
        at = dice.randrange(len(data))
        return data[:at] + bytes([dice.choice(b'019afF "\\:.-Z')]) + data[at + 1 :]

    assert {check_entry(mutate(dice.choice(one_of_each), seed, change_a_byte)) for seed in range(1000)} >= {
        False
    }


def test_every_field_with_a_value_of_every_type_is_read_as_python_reads_it(one_of_each):
    def changed(value):
        yield from (
            None,
            True,
            -1,
            0,
            1.5,
            2**53 - 1,
            2.0**53,
            "",
            "PASS",
            "A" * 64,
            "0" * 64,
            [],
            ["é"],
            [1],
            {},
        )
        if isinstance(value, dict):
            yield value | {"unknown": 1}
            for key in value:
                yield {name: value[name] for name in value if name != key}
                yield from (value | {key: inner} for inner in changed(value[key]))

    samples = [
        next(line for line in one_of_each if word in line)
        for word in (b"spent", b"outcome", b'"APPROVAL"', b"lastCall", b"policyProof")
    ]
    outcomes = set()
    for entry in (each for line in samples for each in changed(json.loads(line))):
        try:
            line = resealed(entry)
        except (LookupError, TypeError, AttributeError):  # It no longer names a signer.
            continue
        outcomes.add(is_accepted(line))
    assert outcomes == {True, False}


def test_times(call):
    def is_taken(time):
        return is_accepted(resealed(call | {"recordedAt": time}))

    step = timedelta(days=97, seconds=4001, milliseconds=7)
    times = (datetime(1970, 1, 1, tzinfo=UTC) + step * number for number in range(489))
    assert all(is_taken(time.isoformat(timespec="milliseconds").replace("+00:00", "Z")) for time in times)
    assert all(is_taken(f"{day}T23:59:59.999Z") for day in ("2000-02-29", "2028-03-01", "2099-12-31"))
    for day in (
        "2027-02-29",
        "2100-02-29",
        "2026-04-31",
        "2026-13-01",
        "2026-00-01",
        "2026-01-00",
        "+026-01-01",
    ):
        assert not is_taken(f"{day}T00:00:00.000Z")
    for clock in ("24:00:00.000Z", "00:60:00.000Z", "23:59:60.000Z", "00:00:00.000", "00:00:00.0éZ"):
        assert not is_taken(f"2026-01-01T{clock}")


def test_a_key_that_comes_twice_and_a_line_past_the_limit_are_left(call):
    line = resealed(call)
    assert not is_accepted(line.replace(b"{", b'{"kind":"ARTIFACT_PUT",', 1))
    assert not is_accepted(line.replace(b"{", b"{" + b" " * MAX_LEDGER_LINE_BYTES, 1))


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
    max_leaves=12,
)


@given(_VALUES, st.booleans())
def test_any_json_has_the_hash_that_python_gives_it(value, escaped):
    assert check_json(json.dumps(value, ensure_ascii=escaped).encode())


def test_numbers_and_characters_have_the_same_canonical_form():
    dice = random.Random(0)
    doubles = [struct.unpack("d", dice.randbytes(8))[0] for _ in range(3000)]
    numbers = [repr(number) for number in doubles if abs(number) < float("inf")]
    numbers += [f"{dice.getrandbits(dice.randrange(1, 120))}e{dice.randrange(-40, 9)}" for _ in range(3000)]
    numbers += [
        str(sign * (2**power + near)) for sign in (1, -1) for power in (53, 63, 64, 70) for near in (-1, 0, 1)
    ]
    assert check_json(f"[{','.join(numbers)},-0,-0.0,1E2,1e-400,5e-324]".encode())
    characters = [*map(chr, range(0x100)), "\u2028", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff"]
    assert check_json(json.dumps({character: character for character in reversed(characters)}).encode())


@pytest.mark.parametrize(
    "text",
    [
        *(rb'"\ud800"', rb'{"\udc00":1}', b'"\xff"', b'"\xed\xa0\x80"', b'"\t"', rb'{"a":1,"\u0061":1}'),
        *(
            b"1e400",
            b"NaN",
            b"01",
            b"1.",
            b"[1,]",
            b"1} {",
            b'1,"format":"pfc-payloads/2"',
            b'1,"format":null',
        ),
        b"[" * MAX_NESTING + b"]" * MAX_NESTING,
        b"[" * 100_000,
    ],
    ids=lambda text: repr(text[:24]),
)
def test_a_payload_with_no_single_meaning_is_left(text):
    assert not check_json(text)
