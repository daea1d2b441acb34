"""Public keys and Ed25519 signatures over canonical JSON.

A signature covers its document less the `signature` field. One library, libsodium, checks them all, so that an
odd signature gets the same verdict everywhere.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, Protocol

from pydantic import AfterValidator

from pfc.format.canonical import Encoder, JsonObject, canonical, without
from pfc.format.times import parse_time
from pfc.format.wire import Omittable, Time, WireModel
from pfc.tlog import ed25519
from pfc.tlog.encoding import decode_base64, encode_base64

GOVERNANCE = "governance-layer"

# An Ed25519 key has one encoding as an SPKI. A library would also take other text, which differs with its version.
_SPKI_START = bytes.fromhex("302a300506032b6570032100")
_PEM = re.compile(r"-----BEGIN PUBLIC KEY-----([^-]*)-----END PUBLIC KEY-----")


def public_key_from_pem(pem: str) -> bytes:
    if (block := _PEM.match(pem, max(pem.find("-----BEGIN "), 0))) is None:
        raise ValueError("not a PEM public key")
    spki = decode_base64(re.sub(r"[\t-\r ]", "", block[1]), "the PEM public key")
    if spki[:-32] != _SPKI_START:
        raise ValueError("not an Ed25519 key")
    return spki[-32:]


def public_key_to_pem(public_key: bytes) -> str:
    if len(public_key) != 32:
        raise ValueError("An Ed25519 public key is 32 bytes long")
    return (
        f"-----BEGIN PUBLIC KEY-----\n{encode_base64(_SPKI_START + public_key)}\n-----END PUBLIC KEY-----\n"
    )


def _an_ed25519_key(pem: str) -> str:
    public_key_from_pem(pem)
    return pem


class KeyRecord(WireModel):
    """A public key, its owner and its lifetime."""

    key_id: str
    owner: str
    public_key_pem: Annotated[str, AfterValidator(_an_ed25519_key)]
    registered_at: Time
    expires_at: Time
    revoked_at: Omittable[Time] = None


class Key(NamedTuple):
    """`fault` is why a reference ledger's record of it cannot be read. Only its id then means anything."""

    id: str
    owner: str
    public: bytes
    registered_at: int
    expires_at: int
    revoked_at: int | None
    fault: str = ""


def key_facts(record: KeyRecord) -> Key:
    return Key(
        record.key_id,
        record.owner,
        public_key_from_pem(record.public_key_pem),
        parse_time(record.registered_at),
        parse_time(record.expires_at),
        None if record.revoked_at is None else parse_time(record.revoked_at),
    )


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


# Makes the seal of the document being read, given the signer's key id and the signature.
Sealer = Callable[[str, str], Seal]


def sealer(document: Any, encode: Encoder, keys: Mapping[str, bytes]) -> Sealer:
    """Seals that are checked at once where the signer is among `keys`, and otherwise when a rule asks."""

    def seal(key_id: str, signature: str) -> Seal:
        message = encode(without(document, "signature"))
        return Seal(key_id, message, bytes.fromhex(signature)).checked_ahead(keys)

    if not keys:
        return seal
    try:  # A receipt's seal is made now, so that a batch has all its signatures checked in a row.
        claimed = document["executingAgentKeyId"], document["signature"]
        early = seal(*claimed)
    except (KeyError, TypeError, ValueError):  # Another artifact, or one that its model will refuse.
        return seal
    return lambda *named: early if named == claimed else seal(*named)
