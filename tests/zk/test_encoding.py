"""Anything but the one encoding of a true proof is refused."""

from dataclasses import replace
from functools import cache

import pytest

from pfc.zk import group
from pfc.zk.group import IDENTITY, ORDER, G, ProofError, add, decode_point, frame, multiply
from pfc.zk.statement import FIELDS
from pfc.zk.verifier import verify
from tests.zk.support import PAY, accepts, approve, prove, request

pytestmark = pytest.mark.usefixtures("remembered_products")

ORDER_2 = (2**255 - 20).to_bytes(32, "little")
ORDER_4 = bytes(32)
ORDER_8 = bytes.fromhex("c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a")
BAD_POINTS = {
    "identity": IDENTITY,
    "order 2": ORDER_2,
    "order 4": ORDER_4,
    "order 8": ORDER_8,
    "G plus order 2": add(G, ORDER_2),
    "G plus order 4": add(G, ORDER_4),
    "G plus order 8": add(G, ORDER_8),
    "y past the field": (2**255 - 19 + 3).to_bytes(32, "little"),
    "off the curve": (2).to_bytes(32, "little"),
    "short": G[:31],
}


@cache
def honest():
    return prove(PAY, approve(request(4500, tool="pay")))


def with_word(proof, index, word):
    return proof[: 32 * index] + word + proof[32 * (index + 1) :]


def each_public_point(statement, change):
    policy = statement.policy
    for field in FIELDS:
        changed = {**statement.commitments, field: change(statement.commitments[field])}
        yield replace(statement, commitments=changed)
    yield replace(statement, nullifier=change(statement.nullifier))
    for name in ("nullifier_key", "approver"):
        yield replace(statement, policy=replace(policy, **{name: change(getattr(policy, name))}))
    for index, row in enumerate(policy.rows):
        rows = (*policy.rows[:index], change(row), *policy.rows[index + 1 :])
        yield replace(statement, policy=replace(policy, rows=rows))


def test_a_flipped_bit_in_any_word_fails():
    statement, proof = honest()
    assert accepts(statement, proof)
    for index in range(len(proof) // 32):
        word = int.from_bytes(proof[32 * index : 32 * (index + 1)], "little") ^ 1 << index * 37 % 256
        assert not accepts(statement, with_word(proof, index, word.to_bytes(32, "little"))), index


def test_a_flipped_sign_in_any_public_point_fails():
    """The sign bit is the one flip that is sure to leave a valid point."""
    statement, proof = honest()
    for changed in each_public_point(statement, lambda point: point[:31] + bytes([point[31] ^ 0x80])):
        with pytest.raises(ProofError, match="does not hold"):
            verify(changed, proof)


@pytest.mark.parametrize("bad", BAD_POINTS.values(), ids=BAD_POINTS)
def test_a_point_outside_the_group_is_refused_wherever_it_stands(bad):
    statement, proof = honest()
    cases = [(changed, proof) for changed in each_public_point(statement, lambda _: bad)]
    cases += [(statement, with_word(proof, index, bad)) for index in range(3)]
    for case in cases:
        with pytest.raises(ProofError, match=r"prime-order group|wrong length"):
            verify(*case)


@pytest.mark.parametrize("index", [3, 4, 5, 190])
def test_a_scalar_plus_the_order_is_refused(index):
    statement, proof = honest()
    same_residue = int.from_bytes(proof[32 * index : 32 * (index + 1)], "little") + ORDER
    with pytest.raises(ProofError, match="canonical"):
        verify(statement, with_word(proof, index, same_residue.to_bytes(32, "little")))


def test_wrong_lengths_and_counts_are_refused():
    statement, proof = honest()
    for changed in (b"", proof[:-1], proof[:-32], proof + b"\0", proof + bytes(32)):
        with pytest.raises(ProofError, match="wrong length"):
            verify(statement, changed)
    with pytest.raises(ProofError, match="7 rows"):
        verify(replace(statement, policy=replace(statement.policy, rows=statement.policy.rows[1:])), proof)
    with pytest.raises(ProofError, match="one commitment for each field"):
        verify(replace(statement, commitments={"tool": G}), proof)


def test_a_proof_of_all_zeros_is_false_and_crashes_nothing():
    statement, proof = honest()
    with pytest.raises(ProofError, match="does not hold"):
        verify(statement, proof[:96] + bytes(len(proof) - 96))


def test_multiplication_takes_zero_negatives_and_the_identity():
    assert multiply(0, G) == multiply(ORDER, group.H) == multiply(5, IDENTITY) == IDENTITY
    assert add(multiply(-3, group.H), multiply(3, group.H)) == IDENTITY
    assert decode_point(multiply(2, G)) == add(G, G)


def test_framing_keeps_fields_apart():
    assert len({frame("ab", "c"), frame("a", "bc"), frame("abc"), frame("abc", ""), frame("\ud800")}) == 5
