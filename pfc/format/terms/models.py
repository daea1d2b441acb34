"""Constraints, budgets and approval rules, as they stand in a root's or token's `extensions`.

Each applies to its `target`, or to every tool if it has none. `slot` is what it limits, and `implies` says
whether keeping to it is sure to keep to another.
"""

import json
import re
from collections.abc import Hashable, Mapping
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from pfc.format.terms.fields import AMOUNT_PATTERN, FieldError, field_text, values_at
from pfc.format.times import duration_text
from pfc.format.wire import ClosedModel, Many, Omittable
from pfc.limits import MAX_STRUCTURED_NESTING, MAX_TERMS

if TYPE_CHECKING:
    from pfc.format.terms.checks import Check

Exclusion = Literal["notOneOf", "notUnder", "notGlob", "notHost", "notDomain"]
TestName = Literal[
    "oneOf",
    "atMost",
    "below",
    "atLeast",
    "above",
    "under",
    "host",
    "domain",
    "glob",
    "only",
    "runs",
    Exclusion,
]
Amount = Annotated[str, Field(pattern=AMOUNT_PATTERN)]
FieldPath = Annotated[Many[str], Field(max_length=MAX_STRUCTURED_NESTING)]

_NEEDS_QUOTES = re.compile(r"""[,\[\]{}]|^["'\s]|\s$""")
_NOT_ONE_WORD = re.compile(r'[\s"]', re.ASCII)
_EXCLUSIONS = frozenset(get_args(Exclusion))
_BOUNDS = {"atMost": "upper", "below": "upper", "atLeast": "lower", "above": "lower"}


def target_text(target: str) -> str:
    """As a term writes it, with a name that holds a space or a quotation mark in double quotes."""
    names = target.split(":", 1)
    return ":".join(
        json.dumps(name, ensure_ascii=False) if _NOT_ONE_WORD.search(name) else name for name in names
    )


@cache
def _versions() -> "Mapping[int, Mapping[str, Check]]":
    from pfc.format.terms.checks import VERSIONS

    return VERSIONS


class Term(ClosedModel):
    target: Omittable[str] = None
    field: FieldPath = ()

    def applies_to(self, target: str) -> bool:
        return self.target is None or self.target == target

    @property
    def slot(self) -> Hashable:
        raise NotImplementedError

    def implies(self, other: Self) -> bool:
        raise NotImplementedError

    def oversteps(self, other: Self) -> bool:
        """Whether it names something that the other refuses, whatever their slots."""
        return False

    def _with_target(self, *words: str) -> str:
        return " ".join(word for word in (self.target and target_text(self.target), *words) if word)


class Constraint(Term):
    """Every value of `field` passes that `version` of `test` against one of `values`, or all if it is an exclusion."""

    test: TestName
    values: Annotated[Many[Any], Field(max_length=MAX_TERMS)]
    optional: bool = False
    version: int = 1

    @property
    def check(self) -> "Check":
        if (check := _versions().get(self.version, {}).get(self.test)) is None:
            raise ValueError(f"this pfc knows no version {self.version} of the test `{self.test}`")
        return check

    @model_validator(mode="after")
    def _operands_fit(self) -> Self:
        check = self.check
        if not all(map(check.fits, self.values)) or not (self.values or self.test == "only"):
            raise ValueError(f"`{check.word}` needs {check.expects}")
        if self.test in _BOUNDS and len(self.values) > 1:
            raise ValueError(f"`{check.word}` takes one number, written without separators")
        return self

    def fault(self, arguments: Any) -> str | None:
        """Why these arguments do not keep to it. The reason holds none of their values."""
        try:
            values = values_at(arguments, self.field, optional=self.optional)
        except FieldError as error:
            return f"the argument {error}"
        if (fault := self.check.fault(values, self.values)) is None:
            return None
        from pfc.format.terms.causes import real_cause

        return real_cause(self, values, fault)

    @property
    def is_bound(self) -> bool:
        return self.test in _BOUNDS

    def _passes(self, values: tuple[Any, ...]) -> bool:
        return self.check.fault(values, self.values) is None

    @property
    def slot(self) -> Hashable:
        # An exclusion never takes the place of another. It adds to it.
        return self.field, _BOUNDS.get(self.test, self.test), self.test in _EXCLUSIONS and self.values

    def implies(self, other: Self) -> bool:
        if self.field != other.field or self.optional > other.optional:
            return False
        if self.test == "oneOf":
            return other._passes(self.values)
        within = other.check.within
        if self.test == other.test and self.test in _EXCLUSIONS:
            return all(any(within(own, excluded) for own in self.values) for excluded in other.values)
        if self.slot != other.slot or self.version < other.version:
            return False
        if (self.test, other.test) in (("atMost", "below"), ("atLeast", "above")):
            return self.values != other.values and within(self.values[0], other.values[0])
        return all(any(within(narrow, wide) for wide in other.values) for narrow in self.values)

    def oversteps(self, other: Self) -> bool:
        return self.test == "oneOf" and self.field == other.field and not other._passes(self.values)

    def __str__(self) -> str:
        word, as_json = self.check.word, self.test in ("oneOf", "notOneOf")
        if as_json and len(self.values) == 1:
            word = word.removesuffix("in") + "equals"
        operands = (
            json.dumps(value, ensure_ascii=False) if as_json or _NEEDS_QUOTES.search(value) else value
            for value in self.values
        )
        return self._with_target(field_text(self.field) + "?" * self.optional, word, ", ".join(operands))

    def __eq__(self, other: object) -> bool:
        """As JSON, since to Python 1 is True. Equal terms are checked only once."""
        return isinstance(other, Constraint) and self.model_dump_json() == other.model_dump_json()

    def __hash__(self) -> int:
        return hash((self.target, self.field, self.test))


class Budget(Term):
    """The number of calls, or the sum of `field`, stays within `limit`: in all, or in any span of `period_ms`."""

    limit: Amount
    period_ms: Omittable[Annotated[int, Field(gt=0)]] = None

    @property
    def slot(self) -> Hashable:
        return self.field, self.period_ms

    def counts_as(self, other: Self) -> bool:
        """Whether the two count the same calls in the same way, whatever their limits."""
        return (self.target, self.slot) == (other.target, other.slot)

    def implies(self, other: Self) -> bool:
        spans_as_long = self.period_ms is None or self.period_ms >= (other.period_ms or float("inf"))
        return self.field == other.field and spans_as_long and Decimal(self.limit) <= Decimal(other.limit)

    def __str__(self) -> str:
        period = "" if self.period_ms is None else f"per {duration_text(self.period_ms)}"
        what = f"sum {field_text(self.field)}" if self.field else "calls"
        return self._with_target(what, "<=", self.limit, period)


class After(ClosedModel):
    """A call to `target` was allowed less than `within_ms` ago, under a root of the same group."""

    target: str
    within_ms: Annotated[int, Field(gt=0)]

    def __str__(self) -> str:
        return f"after {target_text(self.target)} within {duration_text(self.within_ms)}"


class ApprovalRule(Term):
    """`quorum` of the `approvers` sign each call, or each that meets the rule's one condition.

    That is a `field` that is not plainly at most `above`, arguments that fail `unless`, or coming `after` a tool.
    """

    approvers: Annotated[Many[str], Field(min_length=1, max_length=MAX_TERMS)]
    quorum: Annotated[int, Field(ge=1)]
    above: Omittable[Amount] = None
    unless: Omittable[Constraint] = None
    after: Omittable[After] = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.quorum > len(set(self.approvers)):
            raise ValueError("the quorum is more than the number of approvers")
        if bool(self.field) != (self.above is not None):
            raise ValueError("a threshold needs both `field` and `above`")
        if len(self._conditions) > 1:
            raise ValueError("a rule has only one of `above`, `unless` and `after`")
        if self.unless is not None and self.unless.target is not None:
            raise ValueError("`unless` has no target of its own")
        return self

    @property
    def _conditions(self) -> list[object]:
        return [each for each in (self.above, self.unless, self.after) if each is not None]

    @property
    def slot(self) -> Hashable:
        condition = self.unless and self.unless.slot, self.after and self.after.target
        return self.field, condition, frozenset(self.approvers)

    def implies(self, other: Self) -> bool:
        as_strict = set(self.approvers) <= set(other.approvers) and self.quorum >= other.quorum
        return as_strict and self._applies_as_often_as(other)

    def _applies_as_often_as(self, other: Self) -> bool:
        if self.above is not None and other.above is not None:
            return self.field == other.field and Decimal(self.above) <= Decimal(other.above)
        if self.unless is not None and other.unless is not None:
            return self.unless.implies(other.unless)
        if self.after is not None and other.after is not None:
            return self.after.target == other.after.target and self.after.within_ms >= other.after.within_ms
        return not self._conditions

    def __str__(self) -> str:
        when = "" if self.above is None else f"{field_text(self.field)} > {self.above}"
        calls = " ".join(filter(None, (self._with_target(when) or "every call", str(self.after or ""))))
        unless = "" if self.unless is None else f" unless {self.unless}"
        who = ", ".join(self.approvers)
        count = f"{self.quorum} of " if len(self.approvers) > 1 else ""
        return f"{calls} needs approval by {count}{who}{unless}"


class Terms(ClosedModel):
    """What a root or token demands of each call, beyond its tools and its lifetime."""

    constraints: Annotated[Many[Constraint], Field(max_length=MAX_TERMS)] = ()
    budgets: Annotated[Many[Budget], Field(max_length=MAX_TERMS)] = ()
    approvals: Annotated[Many[ApprovalRule], Field(max_length=MAX_TERMS)] = ()
    holder_key_id: Omittable[str] = None

    def listed(self) -> tuple[Term, ...]:
        return *self.constraints, *self.budgets, *self.approvals
