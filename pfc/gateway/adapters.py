"""What a gateway calls once it has allowed a call."""

from typing import Any, Protocol

from pfc.gateway.calls import Call


class ConnectorAdapter(Protocol):
    """Runs the calls of one connector."""

    @property
    def name(self) -> str:
        """The connector's name: the part of a target before the colon."""

    def execute(self, call: Call) -> Any:
        """Do it and return a JSON value, or raise. This may be an `async def`."""


class ToolFailedError(Exception):
    """An adapter raises this to have `result` recorded as the outcome of a failed call."""

    def __init__(self, result: Any) -> None:
        super().__init__("the tool reported a failure")
        self.result = result
