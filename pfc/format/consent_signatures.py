"""Checking a consent's signature: SSHSIG for an SSH key, and a WebAuthn assertion for a passkey.

Only a ledger that has people loads this. An ECDSA signature has a second valid form, so nothing may take a
signature for a name: single use rests on the statement's nonce.
"""

import base64
import hashlib
import re

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from pfc.errors import LimitError
from pfc.format.consents import SSH_NAMESPACE, Consent
from pfc.format.credentials import ANY_LOCAL_PORT, Credential, PublicKey, SshReader
from pfc.format.jsontext import JsonError, parse
from pfc.tlog import ed25519
from pfc.tlog.encoding import FormatError, decode_base64

_SSHSIG = b"SSHSIG"
_USER_PRESENT, _USER_VERIFIED = 0x01, 0x04
# The hash of the rpId, the flags and the counter.
_AUTHENTICATOR_HEADER_BYTES = 37


def signature_fault(consent: Consent, credential: Credential) -> str | None:
    """Why the credential did not sign the consent's statement, or None if it did."""
    check = _check_ssh if credential.kind == "ssh" else _check_passkey
    try:
        check(consent, credential, decode_base64(consent.signature, "it"))
    except FormatError as error:
        return str(error)
    return None


def _demand(holds: object, fault: str) -> None:
    if not holds:
        raise FormatError(fault)


def _check_ssh(consent: Consent, credential: Credential, blob: bytes) -> None:
    """OpenSSH's PROTOCOL.sshsig, and PROTOCOL.u2f for a security key."""
    _demand(consent.authenticator_data is None and consent.client_data is None, "it has a passkey's fields")
    key, (key_type, encoded_key) = credential.key, credential.public_key.split(" ")
    outer = SshReader(blob)
    _demand(outer.take(10) == _SSHSIG + (1).to_bytes(4), "it is not an SSH signature of version 1")
    signer, namespace, reserved, algorithm, inner_blob = (outer.string() for _ in range(5))
    outer.end()
    _demand(signer == base64.b64decode(encoded_key), "it names another key")
    _demand(namespace == SSH_NAMESPACE.encode() and not reserved, "it was made for another program")
    _demand(algorithm in (b"sha256", b"sha512"), "its hash is neither SHA-256 nor SHA-512")
    digest = hashlib.new(algorithm.decode(), consent.statement.message).digest()
    signed = _SSHSIG + b"".join(len(part).to_bytes(4) + part for part in (namespace, b"", algorithm, digest))

    inner = SshReader(inner_blob)
    _demand(inner.string() == key_type.encode(), "it is of another type than the key")
    signature = inner.string()
    if key.application is not None:
        flags_and_counter = inner.take(5)
        _demand(flags_and_counter[0] & _USER_PRESENT, "nobody touched the security key")
        signed = _sha256(key.application) + flags_and_counter + _sha256(signed)
    inner.end()
    _check_signature(key, signed, signature if key.curve == "ed25519" else _as_der(signature))


def _as_der(ssh_signature: bytes) -> bytes:
    fields = SshReader(ssh_signature)
    r, s = (int.from_bytes(fields.string(), signed=True) for _ in range(2))
    fields.end()
    _demand(r > 0 and s > 0, "it does not hold")
    return encode_dss_signature(r, s)


def _check_passkey(consent: Consent, credential: Credential, signature: bytes) -> None:
    """WebAuthn level 3, section 7.2. A synced passkey keeps its counter at 0, so that is not read."""
    authenticator_data = decode_base64(consent.authenticator_data or "", "its authenticator data")
    client_data = decode_base64(consent.client_data or "", "its client data")
    _check_signature(credential.key, authenticator_data + _sha256(client_data), signature)
    try:
        client = parse(client_data)
    except (JsonError, LimitError):
        raise FormatError("its client data is not JSON") from None
    _demand(isinstance(client, dict) and client.get("type") == "webauthn.get", "it is no assertion")
    challenge = base64.urlsafe_b64encode(_sha256(consent.statement.message)).decode().rstrip("=")
    _demand(client.get("challenge") == challenge, "it is of another statement")
    _demand(_is_origin_of(credential, client.get("origin")), "it was made on another web origin")
    _demand(client.get("crossOrigin", False) is False, "it was made inside another site's page")
    _demand(len(authenticator_data) >= _AUTHENTICATOR_HEADER_BYTES, "its authenticator data is cut short")
    _demand(authenticator_data[:32] == _sha256(str(credential.rp_id).encode()), "it is for another site")
    _demand(authenticator_data[32] & _USER_PRESENT, "the user was not present")
    _demand(authenticator_data[32] & _USER_VERIFIED, "the user was not verified")


def _is_origin_of(credential: Credential, origin: object) -> bool:
    if credential.origin == ANY_LOCAL_PORT and isinstance(origin, str):
        return re.fullmatch(rf"{ANY_LOCAL_PORT}(:[0-9]{{1,5}})?", origin) is not None
    return origin == credential.origin


def _check_signature(key: PublicKey, message: bytes, signature: bytes) -> None:
    if key.curve == "ed25519":
        _demand(ed25519.verify(key.point, message, signature), "it does not hold")
        return
    try:
        public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), key.point)
        public.verify(signature, message, ec.ECDSA(hashes.SHA256()))
    except (InvalidSignature, ValueError):
        raise FormatError("it does not hold") from None


def _sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
