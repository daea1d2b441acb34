"""Cases for ledgers in the layout of the reference implementation, whose artifacts and keys lie beside them."""

from tests.conformance.builder import WRITE, ReferenceStory
from tests.conformance.case import Cases, ReferenceCase

CASES = Cases(ReferenceCase)


@CASES.passes()
def honest_call(story: ReferenceStory) -> None:
    """A root, a token, a call and its result."""
    story.result()


@CASES.passes(gaps=["stray-artifacts"])
def tail_cut(story: ReferenceStory) -> None:
    """The entry of the result was removed, and the artifacts file still has the result."""
    story.result()
    story.entries.pop()


@CASES.violates("B14 ACTION_NOT_PERMITTED", "B15 TARGET_NOT_PERMITTED")
def b14_b15_recorded_pass(story: ReferenceStory) -> None:
    """A recorded PASS for a tool that the token lacks."""
    story.call(tool=WRITE)
