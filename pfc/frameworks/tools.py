"""Running a framework's tool call through a gateway, under the token of the current run.

What is checked is the JSON that the model wrote. A refusal is returned, for the guard to put in the framework's own
terms. A framework's own approval grants nothing: a resumed call is decided afresh, and needs one in the ledger.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from pfc.errors import InputError
from pfc.format.scope import DEFAULT_OPERATION, name_fault
from pfc.gateway.calls import Call, CallRefusedError, ToolFailedError
from pfc.gateway.gateway import ConnectorGateway
from pfc.gateway.runs import token_in_use

_ANY_VALUE: TypeAdapter[Any] = TypeAdapter(Any)


class Refusal(NamedTuple):
    """`message` is for the model. There is a `request_id` if an approval is all that the call lacks."""

    message: str
    request_id: str | None


class Ran(NamedTuple):
    """`value` goes back to the framework, and `result` is recorded. Frameworks turn some failures into values."""

    value: Any
    result: Any
    failed: bool = False


class GuardedTools:
    """A framework's tool `NAME` is `CONNECTOR:NAME` to a grant."""

    def __init__(self, gateway: ConnectorGateway, connector: str) -> None:
        if fault := name_fault(connector, "tool", DEFAULT_OPERATION):
            raise InputError(f"Cannot guard these tools: {fault}.")
        self.gateway, self.connector = gateway, connector

    def run(self, tool: str, arguments: Any, proceed: Callable[[Any], Ran]) -> Any:
        """The tool's value, or a Refusal. `proceed` is given the copy of the arguments that was checked."""
        attempt = _Attempt()

        def execute(call: Call) -> Any:
            attempt.has_started = True
            return attempt.recorded(proceed(call.arguments))

        with attempt:
            self.gateway.call(token_in_use(), self._call(tool, arguments), execute=execute)
        return attempt.value

    async def arun(self, tool: str, arguments: Any, proceed: Callable[[Any], Awaitable[Ran]]) -> Any:
        attempt = _Attempt()

        async def execute(call: Call) -> Any:
            attempt.has_started = True
            return attempt.recorded(await proceed(call.arguments))

        with attempt:
            await self.gateway.acall(token_in_use(), self._call(tool, arguments), execute=execute)
        return attempt.value

    def ask(self, tool: str, arguments: Any) -> bool:
        """Open a request if an approval is all that the call lacks, and say whether one is open. Nothing runs."""
        return self.gateway.request_approval(token_in_use(), self._call(tool, arguments)) is not None

    def _call(self, tool: str, arguments: Any) -> Call:
        return Call(self.connector, tool, arguments=arguments)


@dataclass
class _Attempt:
    """Tells this call's own refusal or failure from one that its tool raised, which is not caught."""

    has_started: bool = False
    has_ended: bool = False
    value: Any = field(default=None, repr=False)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, CallRefusedError) and not self.has_started:
            self.value = Refusal(str(error), error.request_id)
            return True
        return isinstance(error, ToolFailedError) and self.has_ended

    def recorded(self, ran: Ran) -> Any:
        self.value, self.has_ended = ran.value, True
        result = ran.result
        if not isinstance(result, Iterator):  # Reading one would use it up.
            with suppress(Exception):  # Of what has no JSON form, the gateway records the type.
                result = _ANY_VALUE.dump_python(result, mode="json")
        if ran.failed:
            raise ToolFailedError(result)
        return result
