"""JSON-RPC batches, which only version 2025-03-26 of MCP has.

Each message of a batch is checked and relayed alone, so no server is ever sent a batch. The answers go back together.
"""

from pfc.mcp.exchanges import Channel
from pfc.mcp.jsonrpc import Message


def split(channel: Channel, size: int) -> list[Channel]:
    """A channel for each message of a batch. When the last has ended, `channel` gets their answers as one list."""
    answers: list[Message] = []
    unfinished: set[_Part] = set()
    parts = [_Part(channel, answers, unfinished) for _ in range(size)]
    unfinished.update(parts)
    return [*parts]


class _Part:
    def __init__(self, whole: Channel, answers: list[Message], unfinished: set["_Part"]) -> None:
        self._whole = whole
        self._answers = answers
        self._unfinished = unfinished

    @property
    def is_open(self) -> bool:
        return self in self._unfinished and self._whole.is_open

    def send(self, message: Message | list[Message]) -> None:
        if isinstance(message, dict) and "method" not in message:
            self._answers.append(message)
        else:
            self._whole.send(message)

    def keep_open(self) -> None:
        self._whole.keep_open()

    def end(self) -> None:
        if self._unfinished == {self}:
            if self._answers:
                self._whole.send(self._answers)
            self._whole.end()
        self._unfinished.discard(self)
