"""The second verifier accepts exactly the Ed25519 signatures that libsodium accepts, where libraries differ."""

import hashlib
import random
from collections import defaultdict

from nacl import bindings
from nacl.exceptions import BadSignatureError

from tests.interop.verifier_support import ask

ORDER = 2**252 + 27742317777372353535851937790883648493
PRIME = 2**255 - 19
OF_ORDER_8 = bytes.fromhex("c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a")


def word(number):
    return number.to_bytes(32, "little")


def small_points():
    points = [word(1)]
    while len(points) < 8:
        points.append(bindings.crypto_core_ed25519_add(points[-1], OF_ORDER_8))
    return points


def point(scalar, torsion):
    if scalar == 0:
        return torsion
    return bindings.crypto_core_ed25519_add(
        bindings.crypto_scalarmult_ed25519_base_noclamp(word(scalar)), torsion
    )


def cases():
    """Each is (kind, key, message, signature). All but the last kinds meet the equation once it is multiplied by 8."""
    rng = random.Random(1)
    small = small_points()
    identity = small[0]
    # Other spellings of points of small order: y past the prime, or a sign on x = 0.
    respelled = [
        word(y)
        for y in (PRIME, PRIME + 1, 2**255 + PRIME, 2**255 + PRIME + 1, 2**255 + 1, 2**255 + PRIME - 1)
    ]

    def signed(kind, secret, key, nonce, commitment, added=0):
        message = rng.randbytes(8)
        challenge = int.from_bytes(hashlib.sha512(commitment + key + message).digest(), "little")
        return kind, key, message, commitment + word((nonce + challenge * secret) % ORDER + added)

    secret = rng.randrange(ORDER)
    key = point(secret, identity)
    # Enough rounds that each key is checked both before and after it gets a table.
    for _ in range(3):
        for torsion in small:
            nonce = rng.randrange(ORDER)
            commitment = point(nonce, identity)
            yield signed("honest", secret, key, nonce, commitment)
            yield signed("unreduced", secret, key, nonce, commitment, added=ORDER)
            for other in small[1:]:
                yield signed("mixed", secret, point(secret, other), nonce, point(nonce, torsion))
            for weak in small + respelled:
                yield signed("small key", 0, weak, nonce, point(nonce, torsion))
                yield signed("small commitment", secret, point(secret, torsion), 0, weak)
            yield signed("random key", secret, rng.randbytes(32), nonce, commitment)
            yield signed("random commitment", secret, key, nonce, rng.randbytes(32))


def libsodium_accepts(key, message, signature):
    try:
        bindings.crypto_sign_open(signature + message, key)
    except BadSignatureError:
        return False
    return True


def test_both_accept_the_same_signatures():
    tried = list(cases())
    answers = ask([["verifies", *(part.hex() for part in case)] for _, *case in tried])

    seen = defaultdict(set)
    for (kind, *case), answer in zip(tried, answers, strict=True):
        assert answer == libsodium_accepts(*case), (kind, case)
        seen[kind].add(answer)
    assert seen.pop("honest") == {True}
    assert seen.pop("mixed") == {True, False}
    assert set().union(*seen.values()) == {False}
