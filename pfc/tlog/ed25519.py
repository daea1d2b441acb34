"""The one Ed25519 verifier, so that an odd signature gets the same verdict everywhere."""

from typing import Protocol

from nacl.bindings import crypto_sign_open
from nacl.exceptions import BadSignatureError

PUBLIC_KEY_BYTES = 32
SIGNATURE_BYTES = 64


class Signer(Protocol):
    """An Ed25519 private key, wherever it is kept."""

    @property
    def public_key(self) -> bytes: ...

    def sign(self, message: bytes) -> bytes: ...


def verify(public_key: bytes, message: bytes, signature: bytes) -> bool:
    """Whether `signature` holds. Small-order keys and non-canonical signatures never do."""
    # libsodium reads 32 bytes of key whatever it is given, and takes the signature and the
    # message as one string, so neither length may be left to it.
    if len(public_key) != PUBLIC_KEY_BYTES or len(signature) != SIGNATURE_BYTES:
        return False
    try:
        crypto_sign_open(signature + message, public_key)
    except BadSignatureError:
        return False
    return True
