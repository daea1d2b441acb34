"""People whose keys anyone can compute, and who sign as OpenSSH and a browser do, rightly or wrongly."""

import base64
import hashlib
import json
from dataclasses import dataclass

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from pfc.format.consents import Consent, Statement
from pfc.format.credentials import SSH_CURVES, Credential
from pfc.tlog.encoding import encode_base64

RP_ID, WEB_ORIGIN = "approve.example.com", "https://approve.example.com"
PASSKEY_CURVES = {"passkey-es256": "p256", "passkey-eddsa": "ed25519"}
KEY_TYPES = (*SSH_CURVES, *PASSKEY_CURVES)
PRESENT, VERIFIED = 0x01, 0x04


def _strings(*parts: bytes) -> bytes:
    return b"".join(len(part).to_bytes(4) + part for part in parts)


def _sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


@dataclass(frozen=True)
class FixedPerson:
    """Its key comes from `seed`, or else from its name. Never use one for real."""

    name: str
    key_type: str = "ssh-ed25519"
    seed: str = ""
    origin: str = WEB_ORIGIN

    @property
    def credential(self) -> Credential:
        if self.key_type in SSH_CURVES:
            fields = {"kind": "ssh", "publicKey": f"{self.key_type} {encode_base64(self._ssh_blob())}"}
        else:
            der = self._private.public_key().public_bytes(
                serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
            )
            fields = {"kind": "passkey", "publicKey": encode_base64(der), "handle": "aGFuZGxl"}
            fields |= {"rpId": RP_ID, "origin": self.origin}
        return Credential.model_validate(fields)

    def consent(self, proposal) -> Consent:
        return self.signed(proposal.statement)

    def signed(self, statement: Statement, **lies) -> Consent:
        sign = self._as_ssh if self.key_type in SSH_CURVES else self._as_passkey
        parts = {name: encode_base64(part) for name, part in sign(statement.message, **lies).items()}
        return Consent.model_validate({"statement": statement, "credentialId": self.credential.id, **parts})

    @property
    def _is_ecdsa(self) -> bool:
        return (SSH_CURVES | PASSKEY_CURVES)[self.key_type] == "p256"

    @property
    def _private(self):
        seed = _sha256(f"pfc public test person: {self.seed or self.name}".encode())
        if self._is_ecdsa:
            return ec.derive_private_key(int.from_bytes(seed[1:]), ec.SECP256R1())
        return ed25519.Ed25519PrivateKey.from_private_bytes(seed)

    def _sign(self, message: bytes) -> bytes:
        if self._is_ecdsa:
            return self._private.sign(message, ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
        return self._private.sign(message)

    def _ssh_blob(self) -> bytes:
        public = self._private.public_key()
        if self._is_ecdsa:
            point = public.public_bytes(
                serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
            )
            parts = [b"nistp256", point]
        else:
            parts = [public.public_bytes_raw()]
        return _strings(self.key_type.encode(), *parts, *[b"ssh:"] * self.key_type.startswith("sk-"))

    def _as_ssh(self, message, namespace=b"pfc", algorithm="sha512", flags=PRESENT):
        header = _strings(namespace, b"", algorithm.encode())
        signed, trailer = b"SSHSIG" + header + _strings(hashlib.new(algorithm, message).digest()), b""
        if self.key_type.startswith("sk-"):
            trailer = bytes([flags]) + (7).to_bytes(4)
            signed = _sha256(b"ssh:") + trailer + _sha256(signed)
        signature = self._sign(signed)
        if self._is_ecdsa:
            signature = _strings(
                *(n.to_bytes(n.bit_length() // 8 + 1) for n in decode_dss_signature(signature))
            )
        inner = _strings(self.key_type.encode(), signature) + trailer
        return {
            "signature": b"SSHSIG" + (1).to_bytes(4) + _strings(self._ssh_blob()) + header + _strings(inner)
        }

    def _as_passkey(self, message, rp_id=RP_ID, flags=PRESENT | VERIFIED, **client):
        challenge = base64.urlsafe_b64encode(_sha256(message)).decode().rstrip("=")
        usual = {"type": "webauthn.get", "challenge": challenge, "origin": self.origin, "crossOrigin": False}
        client_data = json.dumps(usual | client, separators=(",", ":")).encode()
        authenticator_data = _sha256(rp_id.encode()) + bytes([flags]) + bytes(4)
        signature = self._sign(authenticator_data + _sha256(client_data))
        return {"signature": signature, "authenticatorData": authenticator_data, "clientData": client_data}
