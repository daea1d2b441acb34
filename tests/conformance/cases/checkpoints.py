"""Cases for checkpoints and cosignatures."""

import copy

from pfc.demo.forgery import jsonl
from pfc.format.times import SECOND
from pfc.home import GATEWAY, ORCHESTRATOR
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.merkle import RootBuilder, leaf_hash
from pfc.tlog.note import KeyType, VerifierKey, cosign
from tests.conformance.builder import SKEW_MS, Story, fixed_key
from tests.conformance.case import Cases

CASES = Cases()

_HELD = ["--checkpoint", "held.checkpoint"]
_WITNESSED = [*_HELD, "--trust", "trust.json"]
_WITNESS = "example.org/witness"


def _hold(story: Story, by: str = GATEWAY) -> Checkpoint:
    tree = RootBuilder()
    for entry in story.entries:
        tree.append(leaf_hash(bytes.fromhex(entry["entryHash"])))
    checkpoint = Checkpoint.sign(story.trust["origin"], tree.size, tree.root(), story.keys[by])
    story.attachments["held.checkpoint"] = str(checkpoint).encode()
    return checkpoint


def _hold_cosigned(story: Story, seconds_later: int, text: str = "") -> None:
    checkpoint, key = _hold(story), fixed_key("witness")
    line = cosign(text or checkpoint.note.text, _WITNESS, key, story.now // SECOND + seconds_later)
    listed = [{"key": str(VerifierKey(_WITNESS, KeyType.WITNESS, key.public_key))}]
    story.attachments["held.checkpoint"] = str(checkpoint.with_signatures([line])).encode()
    story.attachments["trust.json"] = jsonl([story.trust | {"witnesses": listed, "quorum": 1}])


@CASES.passes(args=_HELD)
def c2_ledger_has_grown(story: Story) -> None:
    """A ledger that begins with the checkpoint's entries."""
    token = story.token()
    _hold(story)
    story.result(story.call(token))


@CASES.violates("C1 UNKNOWN_KEY", args=_HELD)
def c1_signed_by_an_agent(story: Story) -> None:
    """A checkpoint that the orchestrator signed."""
    _hold(story, by=ORCHESTRATOR)


@CASES.violates("C2 CHAIN_INTEGRITY_VIOLATION", args=_HELD)
def c2_tail_cut(story: Story) -> None:
    """The last entry, a revocation, was removed."""
    story.revoke(story.token())
    _hold(story)
    story.entries.pop()


@CASES.violates("C2 CHAIN_INTEGRITY_VIOLATION", args=_HELD)
def c2_tail_rewritten(story: Story) -> None:
    """A call stands where the checkpoint has a revocation."""
    token = story.token()
    truth = copy.deepcopy(story)
    truth.revoke(token)
    _hold(truth)
    story.attachments |= truth.attachments
    story.result(story.call(token))


@CASES.violates("C3 INVALID_SIGNATURE", args=_WITNESSED)
def c3_cosignature_of_another_text(story: Story) -> None:
    """A witness's cosignature was moved onto this checkpoint."""
    _hold_cosigned(story, 0, text="another checkpoint\n")


@CASES.passes(args=_WITNESSED)
def c5_witness_ahead_by_the_skew(story: Story) -> None:
    """An entry dated exactly the skew before a witness saw the ledger without it."""
    _hold_cosigned(story, SKEW_MS // 1000)
    story.root()


@CASES.violates("C5 TIMING_VIOLATION", args=_WITNESSED)
def c5_entry_backdated(story: Story) -> None:
    """An entry dated 1 ms more than the skew before a witness saw the ledger without it."""
    _hold_cosigned(story, SKEW_MS // 1000 + 1)
    story.wait(999)
    story.root()
