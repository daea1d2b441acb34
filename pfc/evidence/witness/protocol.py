"""What the witness and its client agree on."""

from dataclasses import dataclass
from hashlib import sha256

from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError, decode_hash, decode_size, encode_base64

ADD_CHECKPOINT_PATH = "/add-checkpoint"
SIZE_CONTENT_TYPE = "text/x.tlog.size"
MAX_PROOF_HASHES = 63


def monitor_path(origin: str) -> str:
    """Where a witness publishes the latest checkpoint that it cosigned for a log."""
    return f"/{sha256(origin.encode()).hexdigest()}/checkpoint"


@dataclass(frozen=True)
class AddCheckpoint:
    """A request to cosign `checkpoint`, with the proof that it extends the tree of `old_size`."""

    old_size: int
    proof: list[bytes]
    checkpoint: Checkpoint

    @classmethod
    def parse(cls, body: str) -> "AddCheckpoint":
        head, _, checkpoint = body.partition("\n\n")
        first, *hashes = head.split("\n")
        if not first.startswith("old "):
            raise FormatError("the request starts with 'old SIZE'")
        if len(hashes) > MAX_PROOF_HASHES:
            raise FormatError(f"a consistency proof has at most {MAX_PROOF_HASHES} hashes")
        return cls(
            decode_size(first.removeprefix("old "), "the old size"),
            [decode_hash(line, "a proof hash") for line in hashes],
            Checkpoint.parse(checkpoint),
        )

    def __str__(self) -> str:
        proof = "".join(f"{encode_base64(node)}\n" for node in self.proof)
        return f"old {self.old_size}\n{proof}\n{self.checkpoint}"
