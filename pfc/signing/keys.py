"""Private keys in memory, and the PKCS#8 files that hold them.

Whatever signs takes any `Signer`, and `SigningKey` is the one that pfc brings. Its file is written with mode 0600,
is never overwritten, and is refused if other users can read it. Only files need `cryptography`, which is slow to load.
"""

import os
import secrets
import stat
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Self

from nacl.bindings import crypto_sign, crypto_sign_BYTES, crypto_sign_seed_keypair

from pfc.disk import write_durably
from pfc.errors import InputError, KeyFileError
from pfc.format.canonical import sha256_hex
from pfc.format.keys import Signer
from pfc.inputs import read_document

# A passphrase, or a way to ask for one, used only if the file needs it.
Passphrase = str | Callable[[Path], str | None] | None

_MAX_KEY_FILE_BYTES = 16 * 1024


def key_id_of(public_key: bytes) -> str:
    """Ids come from the public key, so a key file needs nothing beside it."""
    return f"key_{sha256_hex(public_key)[:20]}"


def is_protected(pem: bytes) -> bool:
    return b"BEGIN ENCRYPTED PRIVATE KEY" in pem


def is_key_file(path: Path) -> bool:
    """Whether it is PKCS#8, as pfc's keys are and SSH keys are not."""
    pem = read_document(path, _MAX_KEY_FILE_BYTES)
    return b"BEGIN PRIVATE KEY" in pem or is_protected(pem)


class SigningKey:
    """An Ed25519 private key."""

    # So its signatures hold, and the ledger's writer need not check each one.
    _holds_its_seed = True

    def __init__(self, seed: bytes) -> None:
        self._seed = seed
        self.public_key, self._secret = crypto_sign_seed_keypair(seed)
        self.key_id = key_id_of(self.public_key)

    def __repr__(self) -> str:
        return f"SigningKey({self.key_id})"

    @classmethod
    def generate(cls) -> Self:
        return cls(secrets.token_bytes(32))

    @classmethod
    def load(cls, path: str | os.PathLike[str], passphrase: Passphrase = None) -> Self:
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives import serialization
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        path = Path(path)
        if not path.exists():
            raise KeyFileError(f"There is no private key at {path}.")
        pem = read_document(path, _MAX_KEY_FILE_BYTES)
        if sys.platform != "win32" and path.is_file() and stat.S_IMODE(path.stat().st_mode) & 0o077:
            raise KeyFileError(f"Other users can read the private key {path}. Run chmod 600 on it.")
        password = None
        if is_protected(pem):
            password = passphrase(path) if callable(passphrase) else passphrase
            if not password:
                raise KeyFileError(f"The key {path} needs a passphrase. Set PFC_PASSPHRASE.")
        try:
            key = serialization.load_pem_private_key(pem, os.fsencode(password) if password else None)
        except (ValueError, TypeError, UnsupportedAlgorithm) as error:
            cause = "the passphrase is wrong" if password else "it is not a PKCS#8 PEM private key"
            raise KeyFileError(f"Cannot open the key {path}: {cause}.") from error
        if not isinstance(key, Ed25519PrivateKey):
            raise KeyFileError(f"The key {path} is not an Ed25519 key.")
        return cls(key.private_bytes_raw())

    def save(self, path: str | os.PathLike[str], passphrase: str | None = None) -> None:
        """Write a new file with mode 0600. An existing file is never overwritten."""
        from cryptography.hazmat.primitives import serialization
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        encryption = (
            serialization.BestAvailableEncryption(os.fsencode(passphrase))
            if passphrase
            else serialization.NoEncryption()
        )
        pem = Ed25519PrivateKey.from_private_bytes(self._seed).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
        )
        try:
            write_durably(Path(path), pem, owner_only=True, replace=False)
        except OSError as error:
            raise KeyFileError(f"Cannot write the key {path}: {error.strerror}.") from error

    def sign(self, message: bytes) -> bytes:
        return crypto_sign(message, self._secret)[:crypto_sign_BYTES]

    def derive_secret(self, purpose: str) -> bytes:
        """A secret that only this key's holder can compute, and that tells nothing of the key."""
        return bytes.fromhex(sha256_hex(f"pfc secret: {purpose}\0".encode() + self._seed))


def secret_for_salts(signer: Signer, purpose: str) -> bytes:
    """Salts must come out alike after a restart, or a retry would not hash as its first call did."""
    if not isinstance(signer, SigningKey):
        raise InputError("With a Signer of your own, give salt_secret: 32 random bytes that you keep secret.")
    return signer.derive_secret(purpose)
