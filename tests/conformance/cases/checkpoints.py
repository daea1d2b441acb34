"""Cases for checkpoints and cosignatures."""

import copy

from pfc.format.canonical import JsonObject
from pfc.format.times import SECOND
from pfc.home import ORCHESTRATOR
from pfc.tlog.checkpoint import Checkpoint
from tests.conformance.builder import SKEW_MS, Story
from tests.conformance.case import Cases

CASES = Cases()

_HELD = ["--checkpoint", "held.checkpoint"]
_WITNESSED = [*_HELD, "--trust", "trust.json"]
# With a quorum, entries past the last cosigned checkpoint lack both a checkpoint and a witness.
_PAST_THE_WITNESS = ["past-checkpoint", "unwitnessed-tail"]
_SEEN = ["open-tail", "own-clock"]


def _hold(story: Story, checkpoint: Checkpoint) -> None:
    story.attachments["held.checkpoint"] = str(checkpoint).encode()


@CASES.passes(args=_HELD, gaps=["past-checkpoint"], without=["open-tail"])
def c2_ledger_has_grown(story: Story) -> None:
    """A ledger that begins with the checkpoint's entries."""
    token = story.token()
    _hold(story, story.checkpoint())
    story.result(story.call(token))


@CASES.violates("C1 UNKNOWN_KEY", args=_HELD)
def c1_signed_by_an_agent(story: Story) -> None:
    """A checkpoint that the orchestrator signed."""
    _hold(story, story.checkpoint(by=ORCHESTRATOR))


@CASES.violates("C2 CHAIN_INTEGRITY_VIOLATION", args=_HELD)
def c2_tail_cut(story: Story) -> None:
    """The last entry, a revocation, was removed."""
    story.revoke(story.token())
    _hold(story, story.checkpoint())
    story.entries.pop()


@CASES.violates("C2 CHAIN_INTEGRITY_VIOLATION", args=_HELD)
def c2_tail_rewritten(story: Story) -> None:
    """A call stands where the checkpoint has a revocation."""
    token = story.token()
    truth = copy.deepcopy(story)
    truth.revoke(token)
    _hold(story, truth.checkpoint())
    story.result(story.call(token))


@CASES.violates("C3 INVALID_SIGNATURE", args=_WITNESSED, gaps=["unwitnessed-tail"])
def c3_cosignature_of_another_text(story: Story) -> None:
    """A witness's cosignature was moved onto this checkpoint."""
    _hold(story, story.cosigned(text="another checkpoint\n"))


@CASES.passes(args=_WITNESSED, gaps=_PAST_THE_WITNESS, without=_SEEN)
def c5_witness_ahead_by_the_skew(story: Story) -> None:
    """An entry dated exactly the skew before a witness saw the ledger without it."""
    _hold(story, story.cosigned(SKEW_MS // 1000))
    story.root()


@CASES.violates("C5 TIMING_VIOLATION", args=_WITNESSED, gaps=_PAST_THE_WITNESS, without=_SEEN)
def c5_entry_backdated(story: Story) -> None:
    """An entry dated 1 ms more than the skew before a witness saw the ledger without it."""
    _hold(story, story.cosigned(SKEW_MS // 1000 + 1))
    story.wait(999)
    story.root()


@CASES.violates(
    "C5 TIMING_VIOLATION", "C5 TOKEN_EXPIRED", args=_WITNESSED, gaps=_PAST_THE_WITNESS, without=["open-tail"]
)
def c5_clock_frozen_to_use_a_token(story: Story) -> None:
    """A call is backdated to use a token that expired the skew before a witness saw the ledger without the call."""
    token = story.token(lasts=SECOND)
    _hold(story, story.cosigned(SKEW_MS // 1000 + 1))
    story.call(token)


@CASES.passes(args=_WITNESSED, without=_SEEN)
def honest_witnessed(story: Story) -> JsonObject:
    """A witness cosigns the whole ledger at once, which leaves no gap."""
    result = story.result()
    _hold(story, story.cosigned())
    return result


@CASES.passes(args=_WITNESSED, without=["open-tail"])
def honest_witnessed_late(story: Story) -> None:
    """A witness cosigns as the token expires, so only the gateway says that the call was in time."""
    story.result(story.call(story.token(lasts=SECOND)))
    _hold(story, story.cosigned(1))


def _dated_after_the_witness(story: Story, milliseconds: int) -> None:
    """A witness rounds its time down, so it may have seen the ledger up to a second later than it says."""
    story.wait(1000 + milliseconds)
    story.root()
    story.wait(-1000 - milliseconds)
    _hold(story, story.cosigned())


@CASES.passes(args=_WITNESSED, without=_SEEN)
def c5_entry_ahead_by_the_skew(story: Story) -> None:
    """An entry dated exactly the skew after the end of the second in which a witness saw it."""
    _dated_after_the_witness(story, SKEW_MS)


@CASES.passes(args=_WITNESSED, gaps=["dated-ahead"], without=_SEEN)
def c5_entry_ahead_past_the_skew(story: Story) -> None:
    """An entry dated 1 ms more than the skew after the end of the second in which a witness saw it."""
    _dated_after_the_witness(story, SKEW_MS + 1)
