"""Cases for a root that pins the definitions of its tools."""

from pfc.format.canonical import JsonObject
from tests.conformance.builder import READ, WRITE, Story
from tests.conformance.case import Cases

CASES = Cases()

_PINNED, _OTHER = "a" * 64, "b" * 64


def _pinned_token(story: Story, *hashes: str) -> JsonObject:
    pins = [{"target": READ, "definitionHash": each} for each in hashes or [_PINNED]]
    return story.token(story.root(extensions={"pins": pins}), (READ, WRITE))


@CASES.passes()
def k4_definition_is_the_pinned_one(story: Story) -> JsonObject:
    """The gateway states the hash that the root pins."""
    return story.call(_pinned_token(story), READ, extensions={"definitionHash": _PINNED})


@CASES.passes()
def k4_another_tool_is_pinned(story: Story) -> JsonObject:
    """A tool with no pin needs no hash."""
    return story.call(_pinned_token(story), WRITE)


@CASES.violates("K4 TOOL_CHANGED")
def k4_definition_has_changed(story: Story) -> JsonObject:
    """The gateway saw another definition, and allowed the call."""
    return story.call(_pinned_token(story), READ, extensions={"definitionHash": _OTHER})


@CASES.violates("K4 TOOL_CHANGED")
def k4_definition_is_not_stated(story: Story) -> JsonObject:
    """The gateway allowed a pinned tool without looking at it."""
    return story.call(_pinned_token(story), READ)


@CASES.violates("K4 TOOL_CHANGED")
def k4_pins_disagree(story: Story) -> JsonObject:
    """No definition has both hashes."""
    return story.call(_pinned_token(story, _PINNED, _OTHER), READ, extensions={"definitionHash": _PINNED})
