"""What a rule is, and how a table of them runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pfc.format.codes import Code, Failure

Case = TypeVar("Case")

# A finding without a code is something that the evidence cannot show either way.
Findings = Sequence[tuple[Code | None, str]]
HOLDS: Findings = ()


def fails(code: Code, message: str) -> Findings:
    return ((code, message),)


def not_established(message: str) -> Findings:
    return ((None, message),)


@dataclass(frozen=True)
class Rule(Generic[Case]):
    """`check`'s docstring says when the rule holds.

    A failure of a rule that `ends` stops the artifact's checks, except those that run `always`.
    """

    id: str
    check: Callable[[Case], Findings]
    codes: tuple[Code, ...]
    ends: bool = False
    always: bool = False
    needs_disclosure: bool = False

    @property
    def statement(self) -> str:
        return (self.check.__doc__ or "").strip()


def run(table: Sequence[Rule[Case]], case: Case, subject: str, gaps: list[str]) -> list[Failure]:
    """The failures of `subject`. What could not be established is added to `gaps`."""
    failures: list[Failure] = []
    ended = False
    for rule in table:
        if (ended and not rule.always) or not (findings := rule.check(case)):
            continue
        for code, message in findings:
            if code is None:
                gaps.append(message)
            else:
                failures.append(Failure(code, rule.id, subject, message))
                ended = ended or rule.ends
    return failures
