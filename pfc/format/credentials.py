"""A person's credential, as the ledger holds it: an SSH public key, or a passkey's.

Each key has one spelling, and a credential's id comes from the bare key. So one key cannot pass for two
credentials, whatever it is wrapped in.
"""

import hashlib
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from pfc.format.canonical import sha256_hex
from pfc.format.wire import ClosedModel, Omittable
from pfc.tlog.encoding import FormatError, decode_base64, encode_base64

Curve = Literal["ed25519", "p256"]
Text = Annotated[str, Field(min_length=1, max_length=2048)]

SSH_CURVES: dict[str, Curve] = {
    "ssh-ed25519": "ed25519",
    "sk-ssh-ed25519@openssh.com": "ed25519",
    "ecdsa-sha2-nistp256": "p256",
    "sk-ecdsa-sha2-nistp256@openssh.com": "p256",
}
# What comes before the bare key in a DER SubjectPublicKeyInfo.
_DER_PREFIXES: dict[Curve, bytes] = {
    "ed25519": bytes.fromhex("302a300506032b6570032100"),
    "p256": bytes.fromhex("3059301306072a8648ce3d020106082a8648ce3d030107034200"),
}
# As a passkey's origin, this stands for every port of that host.
ANY_LOCAL_PORT = "http://localhost"
# The first two need a touch. The last may be a mere file.
PASSKEY, SECURITY_KEY, SSH_KEY = "passkey", "SSH security key", "SSH key"


class SshReader:
    """The fields of RFC 4251, in order. Raises FormatError where they run out, or where some are left over."""

    def __init__(self, data: bytes) -> None:
        self._rest = data

    def take(self, count: int) -> bytes:
        taken, self._rest = self._rest[:count], self._rest[count:]
        if len(taken) < count:
            raise FormatError("it is cut short")
        return taken

    def string(self) -> bytes:
        return self.take(int.from_bytes(self.take(4)))

    def end(self) -> None:
        if self._rest:
            raise FormatError("it has bytes past its end")


class PublicKey(NamedTuple):
    """`point` is 32 bytes of Ed25519, or an uncompressed point of P-256. An `sk-` key has an `application`."""

    curve: Curve
    point: bytes
    application: bytes | None = None


class Credential(ClosedModel):
    """`public_key` is an SSH key's type and base64, or the base64 of a passkey's DER.

    Only a passkey has the rest. `handle` is the base64 of the id by which a browser asks for it.
    """

    kind: Literal["ssh", "passkey"]
    public_key: Text
    rp_id: Omittable[Text] = None
    origin: Omittable[Text] = None
    handle: Omittable[Text] = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if any((part is None) != (self.kind == "ssh") for part in (self.rp_id, self.origin, self.handle)):
            raise ValueError("a passkey has `rpId`, `origin` and `handle`, and an SSH key has none of them")
        curve, point, _ = self.key
        if not (len(point) == 32 if curve == "ed25519" else len(point) == 65 and point[0] == 4):
            raise ValueError("the key has the wrong length")
        return self

    @cached_property
    def key(self) -> PublicKey:
        return _ssh_key(self.public_key) if self.kind == "ssh" else _passkey(self.public_key)

    @property
    def id(self) -> str:
        return credential_id_of(self.key.point)

    @property
    def label(self) -> str:
        if self.kind == "passkey":
            return PASSKEY
        return SSH_KEY if self.key.application is None else SECURITY_KEY

    @property
    def detail(self) -> str:
        """What its owner knows it by: a passkey's origin, or the fingerprint that `ssh-keygen -l` prints."""
        if self.origin is not None:
            return self.origin
        blob = decode_base64(self.public_key.partition(" ")[2], "the key")
        return f"SHA256:{encode_base64(hashlib.sha256(blob).digest()).rstrip('=')}"


def credential_id_of(point: bytes) -> str:
    return f"cred_{sha256_hex(point)[:32]}"


def _ssh_key(line: str) -> PublicKey:
    key_type, _, encoded = line.partition(" ")
    if key_type not in SSH_CURVES:
        raise FormatError("an SSH key must be Ed25519 or ECDSA P-256")
    curve, fields = SSH_CURVES[key_type], SshReader(decode_base64(encoded, "the key"))
    if fields.string() != key_type.encode() or (curve == "p256" and fields.string() != b"nistp256"):
        raise FormatError("the key is not of the type that it names")
    key = PublicKey(curve, fields.string(), fields.string() if key_type.startswith("sk-") else None)
    fields.end()
    return key


def _passkey(encoded: str) -> PublicKey:
    der = decode_base64(encoded, "the key")
    for curve, prefix in _DER_PREFIXES.items():
        if der.startswith(prefix):
            return PublicKey(curve, der.removeprefix(prefix))
    raise FormatError("a passkey must be ES256 or EdDSA")
