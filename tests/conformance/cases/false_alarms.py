"""Honest ledgers that a careless verifier would fail, and where that leniency ends."""

import json

from pfc.format.times import SECOND
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.note import KeyType, VerifierKey, cosign
from tests.conformance.builder import Story, fixed_key, jsonl
from tests.conformance.case import Cases

CASES = Cases()

_WITNESSED = ["--checkpoint", "held.checkpoint", "--trust", "trust.json"]
_SEEN = ["open-tail", "own-clock"]
_OTHER, _OTHER_KEY = "example.net/witness", fixed_key("second witness")


def _hold(story: Story, *checkpoints: Checkpoint) -> None:
    story.attachments["held.checkpoint"] = "".join(map(str, checkpoints)).encode()


def _trust_either(story: Story) -> None:
    trust = json.loads(story.attachments["trust.json"])
    trust["witnesses"].append({"key": str(VerifierKey(_OTHER, KeyType.WITNESS, _OTHER_KEY.public_key))})
    story.attachments["trust.json"] = jsonl([trust])


def _seen_by_another(story: Story, seconds_later: int) -> Checkpoint:
    checkpoint = story.checkpoint()
    line = cosign(checkpoint.note.text, _OTHER, _OTHER_KEY, story.now // SECOND + seconds_later)
    return checkpoint.with_signatures([line])


def _grown(story: Story, seconds_later: int) -> Checkpoint:
    story.root()
    return story.cosigned(seconds_later)


@CASES.passes(args=_WITNESSED, without=_SEEN)
def c5_checkpoint_sent_again(story: Story) -> None:
    """A witness dates a repeat afresh. Its first time counts, wherever that copy stands in the file."""
    first, again = story.cosigned(), story.cosigned(30)
    _hold(story, again, first, again, _grown(story, 31))


@CASES.passes(args=_WITNESSED, without=_SEEN)
def c5_checkpoint_sent_late_to_a_second_witness(story: Story) -> None:
    """A late cosignature does not undo a prompt one."""
    first, late = story.cosigned(), _seen_by_another(story, 30)
    _hold(story, first, late, _grown(story, 31))
    _trust_either(story)


@CASES.passes(args=_WITNESSED, without=_SEEN)
def c5_checkpoint_was_stale_when_cosigned(story: Story) -> None:
    """One witness cosigns an old checkpoint after the other has seen a longer ledger."""
    stale = _seen_by_another(story, 30)
    _hold(story, stale, _grown(story, 1))
    _trust_either(story)


@CASES.violates("C5 TIMING_VIOLATION", args=_WITNESSED, without=_SEEN)
def c5_witness_clock_went_back(story: Story) -> None:
    """The same times from one witness show no stale checkpoint, since it never cosigns a shorter ledger later."""
    ahead = story.cosigned(30)
    _hold(story, ahead, _grown(story, 1))


@CASES.passes()
def honest_lines_with_white_space(story: Story) -> None:
    """Each line has a byte order mark, a form feed and a vertical tab around it, and ends with CRLF."""
    story.result()
    lines = story.files()["ledger.jsonl"].splitlines()
    story.attachments["ledger.jsonl"] = b"".join(b"\xef\xbb\xbf\f %s\v\f\r\n\f\n" % line for line in lines)
