"""A verdict in a few words, the same on every page and in a terminal."""

from typing import Literal, NamedTuple

from pfc.verify.verdicts import ChainVerificationResult


class Headline(NamedTuple):
    words: str
    tone: Literal["good", "warn", "bad"]


def headline(verdict: ChainVerificationResult) -> Headline:
    if verdict.valid:
        return Headline("Valid", "good")
    if verdict.violation:
        return Headline("Violation", "bad")
    if verdict.authorized_at_execution:
        return Headline("Revoked since (it had authority at the time)", "warn")
    return Headline("Authentic, but not valid", "warn")
