"""Cases for what a dishonest gateway might hope to leave unsaid: payloads, its reasons to refuse, and findings."""

from pfc.format.canonical import JsonObject
from tests.conformance.builder import READ, WRITE, Story
from tests.conformance.case import Cases
from tests.conformance.cases.consent import approved
from tests.conformance.cases.terms import DISCLOSED, token_with

CASES = Cases()

_OUT_OF_SCOPE = ("B14 ACTION_NOT_PERMITTED", "B15 TARGET_NOT_PERMITTED")


def _withhold(story: Story, call: JsonObject, *parts: str) -> JsonObject:
    story.payloads = [
        line
        for line in story.payloads
        if line["receiptId"] != call["receiptId"] or line.keys().isdisjoint(parts)
    ]
    return call


def _ran(story: Story, call: JsonObject | None = None) -> JsonObject:
    story.result(call := call or story.call())
    return call


@CASES.passes(args=DISCLOSED, gaps=["undisclosed-arguments"])
def a6_arguments_withheld(story: Story) -> JsonObject:
    """The payload file lacks the arguments of an allowed call."""
    return _withhold(story, _ran(story), "payload")


@CASES.passes(args=DISCLOSED, gaps=["undisclosed-result"])
def a6_result_withheld(story: Story) -> JsonObject:
    """The payload file lacks the result of a call."""
    return _withhold(story, _ran(story), "result")


@CASES.passes(args=DISCLOSED, gaps=["undisclosed-input"])
def a6_input_withheld(story: Story) -> JsonObject:
    """The payload file lacks the input that a second leg added."""
    return _withhold(story, _ran(story, story.next_leg(story.call())), "input")


@CASES.passes(args=DISCLOSED, gaps_elsewhere=["undisclosed-arguments", "undisclosed-result"])
def a6_another_call_withheld(story: Story) -> JsonObject:
    """The payload file has all of the subject, and nothing of the call before it."""
    _withhold(story, _ran(story), "payload", "result")
    return _ran(story)


@CASES.invalid(*_OUT_OF_SCOPE, args=DISCLOSED)
def a6_refusal_withheld(story: Story) -> JsonObject:
    """Nothing ran under a refusal, so its arguments need not be disclosed."""
    _ran(story)
    return _withhold(story, story.call(tool=WRITE, refused=["TARGET_NOT_PERMITTED"]), "payload")


@CASES.invalid("Q1 SPENDING_MISSTATED", "Q2 BUDGET_EXCEEDED", args=DISCLOSED)
def q1_refusal_overstates_the_amount(story: Story) -> JsonObject:
    """The gateway refuses a payment of 1 by stating 999. For the ledger that is a note."""
    token, spent = token_with(story, budgets=["sum amount <= 100"]), [{"field": ["amount"], "amount": "999"}]
    return story.call(token, READ, {"amount": 1}, extensions={"spent": spent}, refused=["BUDGET_EXCEEDED"])


@CASES.invalid("Q2 BUDGET_EXCEEDED", args=DISCLOSED)
def q2_refusal_hides_the_amount(story: Story) -> JsonObject:
    """The gateway overstates an amount, and withholds the payload that would show it. That is a note too."""
    _ran(story)
    return _withhold(story, q1_refusal_overstates_the_amount(story), "payload")


@CASES.invalid("recorded APPROVAL_REQUIRED")
def p2_refusal_ignores_the_approval(story: Story) -> JsonObject:
    """The gateway refuses a call for want of an approval that is in the ledger. For the ledger that is a note."""
    token, _ = approved(story)
    return story.call(token, refused=["APPROVAL_REQUIRED"])


@CASES.violates(*_OUT_OF_SCOPE, gaps=["unread-lines"])
def b15_before_a_line_of_unknown_kind(story: Story) -> None:
    """A line that only a newer pfc could read does not hide the violation before it."""
    story.call(tool=WRITE)
    story.append("TELEPORT", "there", {})
    story.call(edits={"nonce": "never read"}, tamper={"nonce": "nor found to be forged"})


@CASES.violates(*_OUT_OF_SCOPE, args=DISCLOSED, gaps=["unreadable-payloads"])
def b15_beside_a_payload_of_a_newer_format(story: Story) -> None:
    """A line of the payload file that only a newer pfc could read does not hide a violation."""
    call = story.call(tool=WRITE)
    story.payloads.insert(0, {"receiptId": call["receiptId"], "format": "pfc-payloads/2"})
