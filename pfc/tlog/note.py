"""Signed notes (c2sp.org/signed-note) and timed cosignatures (c2sp.org/tlog-cosignature)."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from hashlib import sha256

from pfc.tlog import ed25519, mldsa
from pfc.tlog.encoding import FormatError, decode_base64, encode_base64

MAX_SIGNATURES = 64

SIGNATURE_LINE_START = "\u2014 "
_KEY_ID_BYTES = 4
_TIME_BYTES = 8
_NOT_TEXT = re.compile("[\x00-\x09\x0b-\x1f\ud800-\udfff]")
_NAME = re.compile("[^+\x00-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ud800-\udfff]+")


class SignatureError(ValueError):
    """A signature line names a known key and does not hold."""


class KeyType(IntEnum):
    LOG = 0x01
    WITNESS = 0x04
    ML_DSA_WITNESS = 0x06


# The types of key that can serve in each role.
_SERVING = {KeyType.LOG: (KeyType.LOG,), KeyType.WITNESS: (KeyType.WITNESS, KeyType.ML_DSA_WITNESS)}


@dataclass(frozen=True)
class VerifierKey:
    """A named public key. `str()` gives its `NAME+ID+KEY` form."""

    name: str
    type: KeyType
    public_key: bytes

    def __post_init__(self) -> None:
        _check_name(self.name)
        if self.type == KeyType.ML_DSA_WITNESS:
            if len(self.public_key) != mldsa.PUBLIC_KEY_BYTES:
                raise FormatError("the key is not an ML-DSA-44 public key")
        elif len(self.public_key) != ed25519.PUBLIC_KEY_BYTES:
            raise FormatError("the key is not an Ed25519 public key")

    @classmethod
    def parse(cls, text: str, expected: KeyType) -> "VerifierKey":
        parts = text.split("+", 2)
        if len(parts) != 3:
            raise FormatError("a verifier key has the form NAME+ID+KEY")
        name, key_id, encoded = parts
        material = decode_base64(encoded, "the key")
        if not material or material[0] not in _SERVING[expected]:
            types = " or ".join(f"{each:#04x}" for each in _SERVING[expected])
            raise FormatError(f"the key is not a {expected.name.lower()} key (type {types})")
        key = cls(name, KeyType(material[0]), material[1:])
        if key.key_id.hex() != key_id:
            raise FormatError("the key's ID does not match its name and key")
        return key

    @property
    def key_id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + self._material).digest()[:_KEY_ID_BYTES]

    @property
    def _material(self) -> bytes:
        return bytes([self.type]) + self.public_key

    def __str__(self) -> str:
        return f"{self.name}+{self.key_id.hex()}+{encode_base64(self._material)}"


@dataclass(frozen=True)
class Signature:
    """One signature line, not yet verified. `str()` gives the line."""

    name: str
    key_id: bytes
    value: bytes

    def names(self, key: VerifierKey) -> bool:
        return self.name == key.name and self.key_id == key.key_id

    def __str__(self) -> str:
        return f"{SIGNATURE_LINE_START}{self.name} {encode_base64(self.key_id + self.value)}\n"


@dataclass(frozen=True)
class Note:
    """Text and its signature lines. `str()` gives the note.

    Holding one proves nothing: ask `signed_by` or `cosigned_at`. Both pass over the lines of
    other keys, and raise SignatureError if a line of the given key fails.
    """

    text: str
    signatures: tuple[Signature, ...]

    @classmethod
    def parse(cls, note: str) -> "Note":
        if _NOT_TEXT.search(note):
            raise FormatError("a note holds no control characters")
        text, separator, lines = note.rpartition("\n\n")
        if not separator:
            raise FormatError("a note has an empty line between its text and its signatures")
        return cls(text + "\n", parse_signatures(lines))

    def signed_by(self, key: VerifierKey) -> bool:
        lines = self.lines_of(key)
        if not all(ed25519.verify(key.public_key, self.text.encode(), line.value) for line in lines):
            raise SignatureError(f"the signature of {key.name} does not hold")
        return bool(lines)

    def cosigned_at(self, key: VerifierKey) -> int | None:
        """The Unix time at which this witness first cosigned the text, if it did."""
        times = []
        for line in self.lines_of(key):
            time = int.from_bytes(line.value[:_TIME_BYTES])
            if time >= 1 << 63 or not _cosignature_holds(key, time, self.text, line.value[_TIME_BYTES:]):
                raise SignatureError(f"the cosignature of {key.name} does not hold")
            # With a time of 0, an ML-DSA witness says neither when it saw the tree nor that it was the largest.
            if time or key.type != KeyType.ML_DSA_WITNESS:
                times.append(time)
        return min(times, default=None)

    def lines_of(self, key: VerifierKey) -> tuple[Signature, ...]:
        return tuple(line for line in self.signatures if line.names(key))

    def with_signatures(self, more: Iterable[Signature]) -> "Note":
        return Note(self.text, (*self.signatures, *more))

    def __str__(self) -> str:
        return self.text + "\n" + "".join(map(str, self.signatures))


def sign(text: str, name: str, signer: ed25519.Signer) -> Note:
    if _NOT_TEXT.search(text) or not text.endswith("\n"):
        raise FormatError("a note's text ends with a newline and holds no other control character")
    key = VerifierKey(name, KeyType.LOG, signer.public_key)
    return Note(text, (Signature(name, key.key_id, signer.sign(text.encode())),))


def cosign(text: str, name: str, signer: ed25519.Signer, time: int) -> Signature:
    """A witness's statement that at Unix time `time` this was the largest consistent tree it had seen."""
    key = VerifierKey(name, KeyType.WITNESS, signer.public_key)
    signature = signer.sign(_cosigned_message(text, time))
    return Signature(name, key.key_id, time.to_bytes(_TIME_BYTES) + signature)


def parse_signatures(lines: str) -> tuple[Signature, ...]:
    if not lines.endswith("\n"):
        raise FormatError("a note ends with one or more signature lines, each with its newline")
    if lines.count("\n") > MAX_SIGNATURES:
        raise FormatError(f"a note has at most {MAX_SIGNATURES} signatures")
    return tuple(_parse_signature(line) for line in lines[:-1].split("\n"))


def _parse_signature(line: str) -> Signature:
    if not line.startswith(SIGNATURE_LINE_START):
        raise FormatError("a signature line starts with an em dash and a space")
    name, _, encoded = line.removeprefix(SIGNATURE_LINE_START).partition(" ")
    _check_name(name)
    data = decode_base64(encoded, "a signature")
    if len(data) <= _KEY_ID_BYTES:
        raise FormatError("a signature is too short")
    return Signature(name, data[:_KEY_ID_BYTES], data[_KEY_ID_BYTES:])


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise FormatError("a key's name is not empty and holds no space, control character or '+'")


def _cosignature_holds(key: VerifierKey, time: int, text: str, signature: bytes) -> bool:
    if key.type == KeyType.ML_DSA_WITNESS:
        return mldsa.cosignature_holds(key.public_key, key.name, time, text, signature)
    return ed25519.verify(key.public_key, _cosigned_message(text, time), signature)


def _cosigned_message(text: str, time: int) -> bytes:
    return f"cosignature/v1\ntime {time}\n{text}".encode()
