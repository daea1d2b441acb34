"""The prime-order subgroup of edwards25519, on libsodium. Points are their 32-byte encodings.

The accelerator, where it is in use, gives the same points sooner. Whatever it does not accept is left to libsodium.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, reduce
from itertools import count
from typing import NewType

from nacl import bindings as sodium
from nacl.exceptions import RuntimeError as SodiumError

from pfc import accelerator

Point = NewType("Point", bytes)
Terms = Sequence[tuple[int, Point]]

ORDER = 2**252 + 27742317777372353535851937790883648493
WORD = 32  # bytes in a point or a scalar
DOMAIN = "pfc-private-policy/1"

IDENTITY = Point(b"\x01" + bytes(31))
G = Point(b"\x58" + b"\x66" * 31)


class ProofError(ValueError):
    """A proof, or something that it is about, is malformed or false."""


def encode_scalar(scalar: int) -> bytes:
    return (scalar % ORDER).to_bytes(WORD, "little")


def decode_scalar(word: bytes) -> int:
    scalar = int.from_bytes(word, "little")
    if len(word) != WORD or scalar >= ORDER:
        raise ProofError("a scalar is not in canonical form")
    return scalar


def decode_point(word: bytes) -> Point:
    """Accept only the canonical encoding of a point of order exactly ORDER."""
    if (native := accelerator.native()) and native.is_in_group(word):
        return Point(word)
    if len(word) != WORD or not sodium.crypto_core_ed25519_is_valid_point(word):
        raise ProofError("a point is not in the prime-order group")
    return Point(word)


def add(left: Point, right: Point) -> Point:
    return Point(sodium.crypto_core_ed25519_add(left, right))


def multiply(scalar: int, point: Point) -> Point:
    return combine([(scalar, point)])


def combine(terms: Terms, *, public: bool = False) -> Point:
    """The sum of scalar * point over one or more terms. Only `public` scalars may show in the time it takes."""
    return _accelerated(terms, public=public) or reduce(add, (_product(*term) for term in terms))


def combine_bits(terms: Terms) -> Point:
    """As `combine`, for scalars that are 0 or 1. Every one costs an addition, whichever it is."""
    return _accelerated(terms, public=False) or reduce(add, ((IDENTITY, point)[bit] for bit, point in terms))


def _accelerated(terms: Terms, *, public: bool) -> Point | None:
    if (native := accelerator.native()) is None:
        return None
    scalars, points = zip(*terms, strict=True)
    total = native.combine(b"".join(map(encode_scalar, scalars)), points, public)
    return None if total is None else Point(total)


def _product(scalar: int, point: Point) -> Point:
    if point == IDENTITY:  # the points multiplied are all public
        return IDENTITY
    scalar %= ORDER
    # libsodium refuses zero. Which scalars are zero is secret, so multiply by one and drop the product.
    word = encode_scalar(scalar + (scalar == 0))
    if point == G:
        product = sodium.crypto_scalarmult_ed25519_base_noclamp(word)
    else:
        product = sodium.crypto_scalarmult_ed25519_noclamp(word, point)
    return (Point(product), IDENTITY)[scalar == 0]


def frame(*fields: str | bytes) -> bytes:
    """The domain label and the fields, each after its length, so that no two lists share an encoding."""
    encoded = (f.encode("utf-8", "surrogatepass") if isinstance(f, str) else f for f in (DOMAIN, *fields))
    return b"".join(len(field).to_bytes(8, "little") + field for field in encoded)


def hash_to_scalar(*fields: str | bytes) -> int:
    return int.from_bytes(hashlib.sha512(frame(*fields)).digest(), "little") % ORDER


@cache
def generator(label: str) -> Point:
    """A point whose logarithm nobody knows: the first hash of the label that is on the curve, times 8."""
    attempts = count()
    while True:
        point = Point(hashlib.sha256(frame("generator", label, str(next(attempts)))).digest())
        with suppress(SodiumError):  # about half of all strings are not on the curve
            for _ in range(3):
                point = add(point, point)
            return point


H = generator("H")
U = generator("U")


def commit(value: int, blinding: int) -> Point:
    """A Pedersen commitment."""
    return combine([(value, G), (blinding, H)])
