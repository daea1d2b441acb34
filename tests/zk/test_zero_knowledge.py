import random
from collections import Counter
from dataclasses import replace

import pytest
from nacl import bindings as sodium

from pfc.zk import verifier
from pfc.zk.group import ORDER, G, encode_scalar, multiply
from pfc.zk.statement import FIELDS, PADDING, SecretPolicy, Statement
from tests.zk import reference
from tests.zk.support import CONTEXT, EMAIL, PAY, READ, READER, TOP, accepts, approve, policy, prove, request

REQUESTS = [
    (READ, request(TOP, seed=b"1", **READER)),
    (EMAIL, approve(request(tool="email", seed=b"2"))),
    (PAY, request(0, tool="pay", seed=b"3")),
    (PAY, approve(request(5000, tool="pay", seed=b"4"), spare=2**16 - 1)),
]


def words(data):
    return [data[start : start + 32] for start in range(0, len(data), 32)]


@pytest.mark.parametrize("seed", range(3))
def test_a_simulator_given_the_challenge_needs_no_witness(seed, monkeypatch):
    rng = random.Random(seed)

    def point():
        return multiply(rng.randrange(ORDER), G)

    allows_nothing = SecretPolicy((PADDING,) * 8, b"s" * 32).publish(point())
    statement = Statement(allows_nothing, CONTEXT, {field: point() for field in FIELDS}, point())
    c, *responses = (rng.randrange(ORDER) for _ in range(2 + len(reference.secret_names(8))))
    simulated = point() + point() + point() + b"".join(map(encode_scalar, (c, *responses)))
    assert not accepts(statement, simulated)

    # Program the hash at the one input that the simulator worked out. Anywhere else it is unchanged.
    programmed, real = reference.transcript(statement, simulated), verifier.challenge
    monkeypatch.setattr(verifier, "challenge", lambda seen: c if seen == programmed else real(seen))
    assert accepts(statement, simulated)
    assert not accepts(replace(statement, nullifier=point()), simulated)


def test_length_and_group_operations_do_not_depend_on_the_request(monkeypatch):
    monkeypatch.setenv("PFC_NATIVE", "0")  # tests/native asks the same of the accelerator
    prove(*REQUESTS[0])  # derives the generators
    calls = Counter()
    for name in (
        "crypto_core_ed25519_add",
        "crypto_core_ed25519_is_valid_point",
        "crypto_scalarmult_ed25519_noclamp",
        "crypto_scalarmult_ed25519_base_noclamp",
    ):
        real = getattr(sodium, name)
        monkeypatch.setattr(sodium, name, lambda *a, name=name, real=real: calls.update([name]) or real(*a))
    shapes = set()
    for row, asked in REQUESTS:
        calls.clear()
        shapes.add((len(prove(row, asked)[1]), frozenset(calls.items())))
    assert len(shapes) == 1
    assert len(calls) == 4


def test_no_word_repeats_within_or_between_proofs_even_when_the_entropy_does():
    seen = [*policy()[1].rows]  # five of them are the same padding row
    for row, asked in REQUESTS:
        statement, proof = prove(row, asked)
        assert accepts(statement, proof)
        seen += [*words(proof), *statement.commitments.values(), statement.nullifier]
    assert len(set(seen)) == len(seen)


def test_masks_change_with_the_context_even_when_the_entropy_does_not():
    """Under a repeated mask, the response for a zero bit would repeat too."""
    _, first = prove(*REQUESTS[2])
    _, second = prove(*REQUESTS[2], context=replace(CONTEXT, nonce="nonce-2"))
    assert not set(words(first)[3:]) & set(words(second)[3:])


def test_every_response_is_masked_over_the_whole_range():
    """An unmasked or weakly masked response is the challenge times the secret, give or take a little."""
    proof = prove(*REQUESTS[3])[1]
    c, *responses = (int.from_bytes(word, "little") for word in words(proof)[3:])
    assert all(min(z, (z - c) % ORDER) > 2**230 for z in responses)
    assert 0.4 < sum(z > ORDER // 2 for z in responses) / len(responses) < 0.6


def test_the_second_half_of_the_signature_stays_out_of_the_proof():
    row, asked = REQUESTS[1]
    assert asked.signature[32:] not in prove(row, asked)[1]
