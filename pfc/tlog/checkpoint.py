"""Checkpoints (c2sp.org/tlog-checkpoint): a signed note that states a tree's size and root."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from pfc.tlog import note
from pfc.tlog.ed25519 import Signer
from pfc.tlog.encoding import FormatError, decode_hash, decode_size, encode_base64
from pfc.tlog.note import Note, Signature


@dataclass(frozen=True)
class Checkpoint:
    """What a note claims about a tree. Whose claim it is, `note` tells. `str()` gives the note."""

    origin: str
    size: int
    root: bytes
    note: Note

    @classmethod
    def sign(cls, origin: str, size: int, root: bytes, signer: Signer) -> "Checkpoint":
        text = f"{origin}\n{size}\n{encode_base64(root)}\n"
        return cls(origin, size, root, note.sign(text, origin, signer))

    @classmethod
    def parse(cls, text: str) -> "Checkpoint":
        signed = Note.parse(text)
        lines = signed.text[:-1].split("\n")
        if len(lines) < 3 or not all(lines):
            raise FormatError("a checkpoint starts with three lines: origin, size and root hash")
        return cls(
            lines[0], decode_size(lines[1], "the size"), decode_hash(lines[2], "the root hash"), signed
        )

    def with_signatures(self, more: Iterable[Signature]) -> "Checkpoint":
        return replace(self, note=self.note.with_signatures(more))

    def __str__(self) -> str:
        return str(self.note)
