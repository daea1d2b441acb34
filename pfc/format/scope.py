"""The tools that a grant covers, and the action and target that stand for a call on the wire."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pfc.errors import InputError
from pfc.format.text import quoted
from pfc.limits import MAX_NAME_LENGTH

DEFAULT_OPERATION = "call"


def action_of(tool: str, operation: str) -> str:
    return f"{tool}.{operation}"


def target_of(connector: str, tool: str) -> str:
    return f"{connector}:{tool}"


def text_fault(text: object, noun: str) -> str | None:
    """Why this cannot go into a receipt as it is."""
    if not isinstance(text, str) or not text:
        return f"the {noun} is empty or is not text"
    if len(text) > MAX_NAME_LENGTH:
        return f"the {noun} is longer than {MAX_NAME_LENGTH} characters"
    if not text.isascii() and any("\ud800" <= char <= "\udfff" for char in text):
        return f"the {noun} holds a lone surrogate"
    return None


def name_fault(connector: str, tool: str, operation: str) -> str | None:
    """Why these names are unusable. Without the last two checks, two calls could share an action or target."""
    return (
        text_fault(connector, "connector name")
        or text_fault(tool, "tool name")
        or text_fault(operation, "operation")
        or ("a connector name cannot hold ':'" if ":" in connector else None)
        or ("an operation cannot hold '.'" if "." in operation else None)
    )


@dataclass(frozen=True)
class Scope:
    actions: frozenset[str] = frozenset()
    targets: frozenset[str] = frozenset()

    @classmethod
    def of(cls, tools: Iterable[str]) -> Self:
        """From names written `CONNECTOR:TOOL` or `CONNECTOR:TOOL#OPERATION`, granting exactly those."""
        if isinstance(tools, str):
            raise InputError("Give the tools as a list of names, not as one string.")
        asked = {parse_tool(text) for text in tools}
        if not asked:
            raise InputError("A grant needs at least one tool.")
        scope = cls(
            frozenset(action_of(tool, operation) for _, tool, operation in asked),
            frozenset(target_of(connector, tool) for connector, tool, _ in asked),
        )
        if extra := set(scope.calls()) - asked:
            raise InputError(
                f"A grant allows each of its operations on each of its tools of that name, so this one would "
                f"also allow {quoted(format_tool(*min(extra)))}. Add that, or make separate grants."
            )
        return scope

    def calls(self) -> list[tuple[str, str, str]]:
        """Every connector, tool and operation that this allows."""
        operations: dict[str, list[str]] = {}
        for action in self.actions:
            tool, _, operation = action.rpartition(".")
            operations.setdefault(tool, []).append(operation)
        targets = (target.partition(":") for target in self.targets)
        return sorted(
            (connector, tool, operation)
            for connector, _, tool in targets
            for operation in operations.get(tool, ())
        )

    def tools(self) -> list[str]:
        """The names that `of` takes."""
        return [format_tool(*call) for call in self.calls()]

    def allows(self, connector: str, tool: str, operation: str | None = None) -> bool:
        """With no operation: whether any operation of the tool is allowed."""
        if target_of(connector, tool) not in self.targets:
            return False
        if operation is None:
            return any(action.rpartition(".")[0] == tool for action in self.actions)
        return action_of(tool, operation) in self.actions


def parse_tool(text: str) -> tuple[str, str, str]:
    connector, colon, rest = text.partition(":")
    tool, operation = rest.rsplit("#", 1) if "#" in rest else (rest, DEFAULT_OPERATION)
    names = connector.strip(), tool.strip(), operation.strip()
    fault = name_fault(*names) if colon else "write it as CONNECTOR:TOOL, such as git:git_status"
    if fault is None and "*" in text:
        fault = "a grant lists exact names, and a pattern must be expanded first"
    if fault is not None:
        raise InputError(f"{quoted(text)} is not a tool: {fault}.")
    return names


def format_tool(connector: str, tool: str, operation: str) -> str:
    plain = operation == DEFAULT_OPERATION and "#" not in tool
    return target_of(connector, tool) + ("" if plain else f"#{operation}")


def tool_of(action: str, target: str) -> str:
    """A call's name as a grant writes it, or both of its names if they are not of one tool."""
    tools = Scope(frozenset({action}), frozenset({target})).tools()
    return tools[0] if tools else f"{action} on {target}"
