"""Ed25519 signatures over canonical JSON."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, Protocol

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from pfc.core.canonical import Encoder, JsonObject, canonical, without
from pfc.tlog import ed25519


class Signer(ed25519.Signer, Protocol):
    @property
    def key_id(self) -> str: ...


class Seal(NamedTuple):
    """A signature and what it covers.

    The check is the costly part of an audit, so it may be done ahead, by a worker: `holds_under` is then the
    key that it held under. Whether that is the right key is still decided at the entry's position.
    """

    key_id: str
    message: bytes = b""
    signature: bytes = b""
    holds_under: bytes | None = None

    def checked_ahead(self, keys: Mapping[str, bytes]) -> "Seal":
        """Itself, unless its signer is among `keys` and it holds."""
        key = keys.get(self.key_id)
        return _held(self.key_id, key) if key is not None and self.holds(key) else self

    def holds(self, public_key: bytes) -> bool:
        if self.holds_under is not None:
            return self.holds_under == public_key
        return ed25519.verify(public_key, self.message, self.signature)


@lru_cache(maxsize=256)
def _held(key_id: str, public_key: bytes) -> Seal:
    return Seal(key_id, holds_under=public_key)


def signed(document: JsonObject, signer: Signer, encode: Encoder = canonical) -> JsonObject:
    body = without(document, "signature")
    body["signature"] = signer.sign(encode(body)).hex()
    return body


def public_key_from_pem(pem: str) -> bytes:
    try:
        key = serialization.load_pem_public_key(pem.encode())
    except (ValueError, UnsupportedAlgorithm) as error:
        raise ValueError("not a PEM public key") from error
    if not isinstance(key, Ed25519PublicKey):
        raise ValueError("not an Ed25519 key")
    return key.public_bytes_raw()


def public_key_to_pem(public_key: bytes) -> str:
    key = Ed25519PublicKey.from_public_bytes(public_key)
    return key.public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    ).decode()
