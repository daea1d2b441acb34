"""Points and Ed25519 signatures on which libraries differ."""

import hashlib
import random

from nacl import bindings
from nacl.exceptions import BadSignatureError

ORDER = 2**252 + 27742317777372353535851937790883648493
PRIME = 2**255 - 19
OF_ORDER_8 = bytes.fromhex("c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a")


def word(number):
    return number.to_bytes(32, "little")


# Other spellings of points of small order: y past the prime, or a sign on x = 0.
RESPELLED = [
    word(y) for y in (PRIME, PRIME + 1, 2**255 + PRIME, 2**255 + PRIME + 1, 2**255 + 1, 2**255 + PRIME - 1)
]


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


def signature(message, secret, key, nonce, commitment, added=0):
    challenge = int.from_bytes(hashlib.sha512(commitment + key + message).digest(), "little")
    return commitment + word((nonce + challenge * secret) % ORDER + added)


def cases():
    """Each is (kind, key, message, signature). All but the last kinds meet the equation once it is multiplied by 8."""
    rng = random.Random(1)
    small = small_points()
    identity = small[0]

    def signed(kind, secret, key, nonce, commitment, added=0):
        message = b'{"n":%d}' % rng.getrandbits(48)
        return kind, key, message, signature(message, secret, key, nonce, commitment, added)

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
                yield signed("mixed commitment", secret, key, nonce, point(nonce, other))
                yield signed("mixed", secret, point(secret, other), nonce, point(nonce, torsion))
            for weak in small + RESPELLED:
                yield signed("small key", 0, weak, nonce, point(nonce, torsion))
                yield signed("small commitment", secret, point(secret, torsion), 0, weak)
            yield signed("random key", secret, rng.randbytes(32), nonce, commitment)
            yield signed("random commitment", secret, key, nonce, rng.randbytes(32))


def libsodium_accepts(key, message, signed):
    try:
        bindings.crypto_sign_open(signed + message, key)
    except BadSignatureError:
        return False
    return True
