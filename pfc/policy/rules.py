"""A private policy as its owner writes it, what it means, and the rows that commit to it.

Rules only allow: a call is denied unless some rule allows it. `Policy.allowing` is the plain meaning, and a proof
over `Policy.rows` must hold for exactly the same calls.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, ValidationError, model_validator

from pfc.errors import InputError
from pfc.format.scope import format_tool, parse_tool
from pfc.format.terms.fields import field_text
from pfc.format.text import quoted
from pfc.format.wire import ClosedModel, Many, describe, refuse_newer
from pfc.inputs import read_toml
from pfc.verify.openings import MAX_AMOUNT, Ask, Fields, Name, PrivateCall, UnreadableCallError, scalar_of
from pfc.zk.statement import NAMES, PADDING, POLICY_SIZES, Row, make_row


def tool_name(tool: str, operation: str) -> str:
    """As a grant does, without the connector: TOOL, or TOOL#OPERATION."""
    return format_tool("", tool, operation).removeprefix(":")


POLICY_FORMAT = "pfc-policy/1"

Amount = Annotated[int, Field(ge=0, le=MAX_AMOUNT)]


class PolicyRule(ClosedModel):
    agent: Name | None = None
    connector: Name | None = None
    tool: Name | None = None
    resource: str | None = None
    max: Amount | None = None
    threshold: Amount | None = None
    approval: bool = False

    @property
    def wanted(self) -> dict[str, str]:
        return {field: name for field in NAMES if (name := getattr(self, field)) is not None}

    def limit(self, *, approved: bool) -> int:
        """The largest amount allowed, or -1 if none is."""
        if self.approval and not approved:
            return -1
        caps = (self.max,) if approved else (self.max, self.threshold)
        return min((cap for cap in caps if cap is not None), default=MAX_AMOUNT)

    def allows(self, ask: Ask, *, approved: bool) -> bool:
        matches = all(getattr(ask, field) == name for field, name in self.wanted.items())
        return matches and ask.amount <= self.limit(approved=approved)

    def describe(self, fields: Fields) -> str:
        def name(text: str | None, otherwise: str) -> str:
            return otherwise if text is None else json.dumps(text, ensure_ascii=False)

        words = [f"{name(self.agent, 'Any agent')} may call {name(self.tool, 'any tool')}"]
        words += [f"on {name(self.connector, '')}"] * (self.connector is not None)
        resource, amount = (field_text([argument or ""]) for argument in (fields.resource, fields.amount))
        words += [f"where {resource} is {name(self.resource, '')}"] * (self.resource is not None)
        words += [f"with {amount} at most {self.max}"] * (self.max is not None)
        if self.approval:
            words.append("if the call is approved")
        elif self.limit(approved=False) < self.limit(approved=True):
            words.append(f"with approval if {amount} is above {self.threshold}")
        return ", ".join(words) + "."

    def lifts(self, other: "PolicyRule") -> str | None:
        """How this rule undoes `other` where that is likely a slip. The number of `other` ends the sentence."""
        if other.tool is None or self.tool not in (None, other.tool):
            return None
        raised = [self.limit(approved=each) - other.limit(approved=each) for each in (False, True)]
        if self.tool is None:
            overlaps = all(other.wanted.get(field, name) == name for field, name in self.wanted.items())
            return "names no tool, so it lifts the limits of" if overlaps and max(raised) > 0 else None
        if self == other or not self.wanted.items() <= other.wanted.items():
            return None
        if min(raised) >= 0:
            return "is at least as broad, so it lifts the limits of"
        return "has no max, so it lifts the max of" if self.max is None and raised[True] > 0 else None

    def misreadings(self) -> Iterator[str]:
        """Names that are written as a grant would take them, which here match only themselves."""
        for field, name in self.wanted.items():
            if "*" in name:
                yield f"has '*' in its {field}, which is no pattern. To match anything, leave `{field}` out"
        if self.connector is None and ":" in (self.tool or ""):
            yield "has ':' in its tool. A connector's name belongs in `connector`"


class Trial(NamedTuple):
    """What a policy makes of a call, for its owner."""

    allowed: bool
    allowed_if_approved: bool
    reason: str


class Policy(ClosedModel):
    format: Literal["pfc-policy/1"] = "pfc-policy/1"
    rules: Many[PolicyRule] = Field(alias="rule", default=())
    fields: Mapping[str, Fields] = {}
    pad: int | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not 1 <= len(self.rules) <= POLICY_SIZES[-1]:
            raise ValueError(
                f"it needs from 1 to {POLICY_SIZES[-1]} [[rule]] tables, and has {len(self.rules)}"
            )
        if self.pad is not None and (self.pad not in POLICY_SIZES or self.pad < len(self.rules)):
            raise ValueError(f"pad must be one of {POLICY_SIZES}, and no less than the number of rules")
        for number, rule in enumerate(self.rules, 1):
            for key, field in (("resource", "resource"), ("max", "amount"), ("threshold", "amount")):
                if getattr(rule, key) is not None and getattr(self.fields_of(rule.tool), field) is None:
                    need = f"a tool whose {field} is mapped under [fields]"
                    raise ValueError(f"rule {number} has `{key}`, so it must name {need}")
        if unnamed := self.fields.keys() - {rule.tool for rule in self.rules}:
            raise ValueError(f"[fields] maps {quoted(min(unnamed))}, which no rule names")
        return self

    @property
    def size(self) -> int:
        return self.pad or next(size for size in POLICY_SIZES if size >= len(self.rules))

    def fields_of(self, tool: str | None) -> Fields:
        return Fields() if tool is None else self.fields.get(tool, Fields())

    def read(self, agent: str, call: PrivateCall) -> Ask:
        """Raises UnreadableCallError."""
        return self.fields_of(call.tool).read(agent, call)

    def allowing(self, ask: Ask, *, approved: bool) -> list[int]:
        """The index of each rule that allows the call. This is the plain meaning of the policy."""
        return [index for index, rule in enumerate(self.rules) if rule.allows(ask, approved=approved)]

    def try_call(self, tool: str, arguments: Any, *, caller: str, approved: bool) -> Trial:
        """`tool` is `CONNECTOR:TOOL`. No ledger is asked."""
        connector, name, operation = parse_tool(tool)
        call = PrivateCall(connector=connector, tool=tool_name(name, operation), arguments=arguments)
        try:
            ask = self.read(caller, call)
        except UnreadableCallError as error:
            return Trial(False, False, str(error))
        if rows := self.allowing(ask, approved=approved):
            return Trial(True, True, f"rule {rows[0] + 1} allows it")
        if rows := self.allowing(ask, approved=True):
            return Trial(False, True, f"rule {rows[0] + 1} allows it only with an approval")
        for rule in self.rules:
            if rule.agent and rule.allows(replace(ask, agent=rule.agent), approved=approved):
                hint = f"for the caller {quoted(caller)}. Try --caller {quoted(rule.agent)}"
                return Trial(False, False, f"no rule allows it {hint}")
        return Trial(False, False, "no rule allows it")

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        return (*map(self._row, self.rules), *[PADDING] * (self.size - len(self.rules)))

    def _row(self, rule: PolicyRule) -> Row:
        wanted = {
            field: scalar_of(field, name, self.fields_of(rule.tool)) for field, name in rule.wanted.items()
        }
        return make_row(wanted, rule.limit(approved=False), rule.limit(approved=True))

    def describe(self) -> list[str]:
        """Each rule in words."""
        return [
            f"{number}. {rule.describe(self.fields_of(rule.tool))}"
            for number, rule in enumerate(self.rules, 1)
        ]

    def warnings(self) -> list[str]:
        """Rules only allow, so a broad rule quietly lifts the limits of a narrow one."""
        found = []
        for number, rule in enumerate(self.rules, 1):
            lifted = defaultdict(list)
            for other_number, other in enumerate(self.rules, 1):
                if how := rule.lifts(other):
                    lifted[how].append(str(other_number))
            found += [f"Rule {number} {how} rule {', '.join(others)}." for how, others in lifted.items()]
            found += [f"Rule {number} {slip}." for slip in rule.misreadings()]
        return found

    def as_document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def policy_of(document: dict[str, Any], source: str = "the policy") -> Policy:
    """From what a TOML file holds."""
    refuse_newer(document, POLICY_FORMAT, source)
    try:
        return Policy.model_validate(document)
    except ValidationError as error:
        raise InputError(f"Cannot use {source}: {_explain(error)}.") from None


def _explain(error: ValidationError) -> str:
    fault = error.errors(include_input=False)[0]
    match fault["loc"], fault["type"]:
        case (), _:
            return fault["msg"].removeprefix("Value error, ")
        case ("rule",), _:
            return "start each rule with [[rule]], in double brackets"
        case ("rule", int(index), str(key)), "extra_forbidden":
            return f"rule {index + 1} has {quoted(key)}, which is not one of {', '.join(PolicyRule.model_fields)}"
        case ("rule", int(index), str(key)), _:
            return f"`{key}` in rule {index + 1}: {fault['msg']}"
        case ("fields", str(tool), str(key)), "extra_forbidden":
            found = (
                f"[fields] has {quoted(key)} under {quoted(tool)}, where only resource and amount may stand"
            )
            return f"{found}. A tool name with a dot needs quotes around it"
    return describe(error)


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Read a policy file. Raises InputError with what is wrong."""
    return policy_of(read_toml(Path(path)), str(path))
