"""What a rule is, and how a table of them runs.

A rule is a function of one *case*, which holds the thing to judge and the state before it. It changes no state.
What else follows from breaking a rule is declared in its row of the table, and is never read from its id.

Most of what is asked of a call is the same for thousands of calls. So a rule on calls may answer SETTLED in place
of HOLDS, and is then not asked again about calls that are alike. `cases.likeness` says what such an answer may rest on.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pfc.format.codes import Code, Failure
from pfc.verify.gaps import Gap

Case = TypeVar("Case")

# Each is a code with its reason, or something that the evidence cannot show either way.
Findings = Sequence[tuple[Code, str] | Gap]
HOLDS: Findings = ()
# It holds, and holds for every case that is alike. It is as empty as HOLDS, and only `run` tells the two apart.
SETTLED: Findings = []


def fails(code: Code, message: str) -> Findings:
    return ((code, message),)


@dataclass(frozen=True, eq=False, slots=True)
class Rule(Generic[Case]):
    """`check`'s docstring says when the rule holds. `codes` and `gaps` are all that it can find."""

    id: str
    check: Callable[[Case], Findings]
    codes: tuple[Code, ...]
    gaps: tuple[Gap, ...] = ()
    # Its failure stops the other checks of the table, except those that run `always`.
    ends: bool = False
    always: bool = False
    needs_disclosure: bool = False
    # Even a refusal must keep it. Any other failure of a refusal is a reason for it, and no violation.
    binds_refusals: bool = False
    # The codes that only the gateway's own statements can cause, and no caller. A refusal with one gets a note.
    self_inflicted: tuple[Code, ...] = ()
    # An act that breaks it has no effect.
    voids_act: bool = False

    @property
    def statement(self) -> str:
        return " ".join((self.check.__doc__ or "").split())

    def failure(self, code: Code, subject: str, message: str) -> Failure:
        return Failure(code, self.id, subject, message)

    def gave(self, failure: Failure) -> bool:
        """By the id alone, so that a code which the row forgets to list still has the row's consequences."""
        return failure.rule == self.id


def run(
    table: Sequence[Rule[Case]],
    case: Case,
    subject: str,
    gaps: list[Gap] | None = None,
    settled: list[Rule[Case]] | None = None,
) -> list[Failure]:
    """The failures of `subject`. `gaps` gains what was not established, and `settled` the rules that said so."""
    failures: list[Failure] = []
    ended = False
    for rule in table:
        if ended and not rule.always:
            continue
        check = rule.check  # Python is slow to find that `rule.check(case)` calls no method.
        if (findings := check(case)) is HOLDS:
            continue
        if findings is SETTLED and settled is not None:
            settled.append(rule)
        for finding in findings:
            if isinstance(finding, Gap):
                assert gaps is not None
                gaps.append(finding)
            else:
                failures.append(rule.failure(finding[0], subject, finding[1]))
                ended = ended or rule.ends
    return failures
