"""Cases for ML-DSA-44 cosignatures, and for the checkpoint signer."""

import base64
import hashlib
import json
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PrivateKey

from pfc.format.times import SECOND
from pfc.tlog.mldsa import cosigned_message
from pfc.tlog.note import KeyType, Signature, VerifierKey
from tests.conformance.builder import Story, jsonl
from tests.conformance.case import Cases

CASES = Cases()

_HELD = ["--checkpoint", "held.checkpoint"]
_WITNESSED = [*_HELD, "--trust", "trust.json"]

PRIVATE_KEY = MLDSA44PrivateKey.from_seed_bytes(bytes(32))
KEY = VerifierKey("example.org/witness", KeyType.ML_DSA_WITNESS, PRIVATE_KEY.public_key().public_bytes_raw())
# ML-DSA signs with fresh randomness and the suite must not change, so each signature is made once and kept.
_SIGNATURES = Path(__file__).with_name("mldsa_signatures.json")


def _signed(message: bytes) -> bytes:
    kept, digest = json.loads(_SIGNATURES.read_bytes()), hashlib.sha256(message).hexdigest()
    if digest not in kept:
        kept[digest] = base64.b64encode(PRIVATE_KEY.sign(message)).decode()
        _SIGNATURES.write_text(json.dumps(kept, indent=2) + "\n")
    return base64.b64decode(kept[digest])


def _hold_cosigned(story: Story, time: int, name: str = KEY.name) -> None:
    checkpoint = story.checkpoint()
    value = time.to_bytes(8) + _signed(cosigned_message(name, time, checkpoint.note.text))
    story.attachments["trust.json"] = jsonl([story.trust | {"witnesses": [{"key": str(KEY)}], "quorum": 1}])
    cosigned = checkpoint.with_signatures([Signature(KEY.name, KEY.key_id, value)])
    story.attachments["held.checkpoint"] = str(cosigned).encode()


@CASES.passes(args=_WITNESSED, without=["open-tail", "own-clock"])
def honest_witnessed_with_ml_dsa(story: Story) -> None:
    """A witness with an ML-DSA-44 key cosigns the whole ledger."""
    _hold_cosigned(story, story.now // SECOND)


@CASES.violates("C3 INVALID_SIGNATURE", args=_WITNESSED, gaps=["unwitnessed-tail"])
def c3_ml_dsa_cosignature_in_another_name(story: Story) -> None:
    """An ML-DSA cosignature covers its witness's name."""
    _hold_cosigned(story, story.now // SECOND, "example.net/witness")


@CASES.passes(args=_WITNESSED, gaps=["unwitnessed-tail"])
def c3_ml_dsa_cosignature_without_a_time(story: Story) -> None:
    """A time of 0 is no time, so the cosignature holds and shows nothing."""
    _hold_cosigned(story, 0)


@CASES.passes(args=_HELD, without=["open-tail"])
def c1_signed_by_the_checkpoint_signer(story: Story) -> None:
    """A witness that follows only this key publishes only its signature."""
    story.register("checkpoint-signer")
    story.attachments["held.checkpoint"] = str(story.checkpoint(by="checkpoint-signer")).encode()


@CASES.violates("C1 ISSUER_KEY_REVOKED", args=_HELD)
def c1_checkpoint_signer_was_revoked(story: Story) -> None:
    """Its key ends as any other does."""
    story.register("checkpoint-signer")
    story.revoke_key("checkpoint-signer")
    story.attachments["held.checkpoint"] = str(story.checkpoint(by="checkpoint-signer")).encode()
