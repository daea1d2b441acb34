"""Signatures, points and proofs: the accelerator never accepts what libsodium refuses."""

import random
from collections import defaultdict

import pytest
from nacl.signing import SigningKey

from pfc.accelerator import native
from pfc.zk import group
from pfc.zk.verifier import check_policy
from tests.fuzz.accelerator import SMALL, accepted_signatures, check_point, check_signature
from tests.tlog import odd_signatures as odd
from tests.zk.support import PAY, accepts, approve, prove, request
from tests.zk.test_zero_knowledge import REQUESTS


def test_of_odd_signatures_it_accepts_only_the_honest():
    kinds, cases = zip(*((kind, case) for kind, *case in odd.cases()), strict=True)
    # Alone, no key has a table. Together, those that sign often do.
    alone = [accepted_signatures([case])[0] for case in cases]
    assert alone == accepted_signatures(cases) == [kind == "honest" for kind in kinds]
    by_libsodium = defaultdict(set)
    for kind, case in zip(kinds, cases, strict=True):
        by_libsodium[kind].add(odd.libsodium_accepts(*case))
    assert by_libsodium["mixed"] == {True, False}  # So some of what it leaves does hold.


@pytest.mark.parametrize("copies", [0, 40], ids=["without a table", "with a table"])
def test_no_part_of_small_order_and_no_other_spelling_gets_through(copies):
    choices = [(secret, part, 9, 0, 0) for secret in (0, 3) for part in range(14)]
    choices += [(3, 0, nonce, part, 0) for nonce in (0, 9) for part in range(14)]
    choices += [(3, 0, 9, 0, added) for added in range(15)]
    assert {choice for choice in choices if check_signature(bytes([*choice, copies]))} == {(3, 0, 9, 0, 0)}


def test_each_signature_is_judged_alone_under_more_keys_than_have_tables():
    dice, cases, honest = random.Random(0), [], []
    for key in [SigningKey(dice.randbytes(32)) for _ in range(20)]:
        for number in range(50):
            message = b'{"n":%d}' % number
            honest.append(dice.random() < 0.8)
            flipped = 0 if honest[-1] else 1 << dice.randrange(512)
            signature = int.from_bytes(key.sign(message).signature) ^ flipped
            cases.append((bytes(key.verify_key), message, signature.to_bytes(64)))
    assert accepted_signatures(cases) == honest


def test_it_takes_just_the_points_that_libsodium_takes_and_gives_the_same_sums():
    dice = random.Random(0)
    assert not any(check_point(word + odd.word(5)) for word in [*SMALL, *odd.RESPELLED])
    assert not any(check_point(odd.word(odd.PRIME + y | sign << 255)) for y in range(19) for sign in (0, 1))
    assert not any(native().is_in_group(word) for word in (b"", group.G[:31], group.G + b"\0"))
    assert all(check_point(group.H + odd.word(scalar)) for scalar in (0, 1, odd.ORDER - 1, odd.ORDER))
    assert {check_point(dice.randbytes(64)) for _ in range(100)} == {True, False}


@pytest.mark.parametrize("size", [8, 64])
def test_a_proof_has_the_same_bytes_and_verdict_both_ways(both_ways, size):
    def outcomes():
        check_policy.cache_clear()
        within, beyond = request(4000, tool="pay"), request(4001, tool="pay")
        proofs = [prove(PAY, asked, size) for asked in (within, beyond, approve(beyond, size=size))]
        statement, honest = proofs[0]
        for start in (0, 32, 64):  # Each of the proof's points, moved out of the group.
            moved = group.add(honest[start : start + 32], SMALL[4])
            proofs.append((statement, honest[:start] + moved + honest[start + 32 :]))
        return proofs, [accepts(*proof) for proof in proofs]

    pure, accelerated = both_ways(outcomes)
    assert pure == accelerated
    assert pure[1] == [True, False, True, False, False, False]


def test_libsodium_multiplies_nothing_for_an_honest_proof(monkeypatch):
    monkeypatch.setattr(group, "_product", lambda *_: pytest.fail("left to libsodium"))
    assert accepts(*prove(PAY, request(1, tool="pay")))


def test_the_prover_asks_for_the_same_sums_for_any_request_and_all_in_constant_time(monkeypatch):
    prove(*REQUESTS[0])  # Publishes the policy.
    combine, asked = native().combine, []

    def noted(scalars, points, public):
        asked[-1].append((len(points), public))
        return combine(scalars, points, public)

    monkeypatch.setattr(native(), "combine", noted)
    for row, each in REQUESTS:
        asked.append([])
        prove(row, each)
    assert all(sums == asked[0] for sums in asked)
    assert {public for _, public in asked[0]} == {False}
