"""The requests in flight on one upstream connection, and the ids by which the upstream knows them.

An answer is matched to its receipt by id, so no two requests may share one, even after a cancellation.
A client's own id is kept where it is safe; otherwise the upstream sees a fresh one.
"""

import asyncio
from collections.abc import Awaitable, Container, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol

from pfc.gateway.calls import Admission
from pfc.mcp import jsonrpc, protocol
from pfc.mcp.jsonrpc import Message, RequestId

_MAX_ABANDONED = 1024


class Channel(Protocol):
    """Where a request's answer, and whatever the server says meanwhile, is sent."""

    @property
    def is_open(self) -> bool: ...

    def send(self, message: Message | list[Message]) -> None:
        """A list is the answer to a batch."""

    def keep_open(self) -> None:
        """The answer will take a while."""

    def end(self) -> None:
        """Nothing more will be sent for this request."""


@dataclass(eq=False)
class Exchange:
    request: Message
    channel: Channel
    upstream_id: RequestId
    upstream_progress: RequestId | None
    is_sent: bool = False
    admissions: list[Admission] = field(default_factory=list)  # The calls that still await an outcome.
    timer: asyncio.TimerHandle | None = None
    ending: str | None = None  # Why it is over, once it is.
    progress: float = 0  # What the client was last told while the call waited for an approval.
    honoured: Message | None = None  # What the server has agreed to report, for a subscription.
    _waiter: asyncio.Task[object] | None = None

    async def unless_ended(self, step: Awaitable[object]) -> bool:
        """Await `step`, which is cancelled if the exchange ends first. False if the exchange has ended."""
        task = self._waiter = asyncio.current_task()
        assert task is not None
        if self.ending:
            task.cancel()
        try:
            await step
            if task.cancelling():  # The step did not wait, so the cancellation is yet to arrive.
                await asyncio.sleep(0)
        except asyncio.CancelledError:
            if self.ending is None or task.uncancel():
                raise
        finally:
            self._waiter = None
        return self.ending is None

    def end(self, reason: str) -> None:
        self.ending = reason
        if self.timer:
            self.timer.cancel()
        if self._waiter:
            self._waiter.cancel()

    @property
    def progress_token(self) -> RequestId | None:
        return _progress_token(self.request)

    @property
    def is_subscription(self) -> bool:
        return bool(self.request["method"] == protocol.LISTEN)

    @property
    def wants_changed_tools(self) -> bool:
        wanted = jsonrpc.member(self.request, "params", "notifications")
        return self.is_subscription and wanted.get("toolsListChanged") is True

    def addressed(self, request: Message) -> Message:
        """`request` under the ids that the upstream is to see."""
        if self.upstream_progress != self.progress_token:
            meta = {**jsonrpc.request_meta(request), "progressToken": self.upstream_progress}
            request = jsonrpc.with_params(request, _meta=meta)
        return {**request, "id": self.upstream_id}


class Exchanges:
    def __init__(self) -> None:
        # Keyed by text, because some servers answer the id "1" with 1.
        self._by_id: dict[str, Exchange] = {}
        self._by_progress: dict[str, Exchange] = {}
        self._abandoned: set[str] = set()
        self._unanswered_calls: dict[str, Exchange] = {}

    def __len__(self) -> int:
        return len(self._by_id)

    def __iter__(self) -> Iterator[Exchange]:
        """Newest first. Safe against changes meanwhile."""
        return reversed(list(self._by_id.values()))

    def __contains__(self, exchange: Exchange) -> bool:
        return self._by_id.get(str(exchange.upstream_id)) is exchange

    def open(self, request: Message, channel: Channel) -> Exchange:
        may_be_answered_late = str(request["id"]) in self._abandoned or len(self._abandoned) >= _MAX_ABANDONED
        upstream_id = jsonrpc.fresh_id() if may_be_answered_late else _unique(request["id"], self._by_id)
        token = _progress_token(request)
        progress = None if token is None else _unique(token, self._by_progress)
        exchange = self._by_id[str(upstream_id)] = Exchange(request, channel, upstream_id, progress)
        if progress is not None:
            self._by_progress[str(progress)] = exchange
        return exchange

    def close(self, exchange: Exchange, reason: str = "It was answered.", *, answered: bool = True) -> None:
        del self._by_id[str(exchange.upstream_id)]
        if exchange.upstream_progress is not None:
            del self._by_progress[str(exchange.upstream_progress)]
        exchange.end(reason)
        if not answered and len(self._abandoned) < _MAX_ABANDONED:
            self._abandoned.add(str(exchange.upstream_id))

    def expect_late_answer(self, exchange: Exchange) -> None:
        """A server may finish a call that was cancelled. Its arguments, which may be large, are not kept."""
        if not exchange.admissions or exchange.is_subscription:
            return
        params: Message = {"task": {}} if "task" in jsonrpc.member(exchange.request, "params") else {}
        self._unanswered_calls[str(exchange.upstream_id)] = replace(
            exchange,
            request={**exchange.request, "params": params},
            admissions=[
                replace(each, call=replace(each.call, arguments=None)) for each in exchange.admissions
            ],
        )
        if len(self._unanswered_calls) > _MAX_ABANDONED:
            del self._unanswered_calls[next(iter(self._unanswered_calls))]

    def answered_late(self, upstream_id: object) -> Exchange | None:
        return self._unanswered_calls.pop(str(upstream_id), None) if jsonrpc.is_id(upstream_id) else None

    def by_id(self, upstream_id: object) -> Exchange | None:
        return self._by_id.get(str(upstream_id)) if jsonrpc.is_id(upstream_id) else None

    def by_progress(self, upstream_token: object) -> Exchange | None:
        return self._by_progress.get(str(upstream_token)) if jsonrpc.is_id(upstream_token) else None


def _progress_token(request: Message) -> RequestId | None:
    token = jsonrpc.request_meta(request).get("progressToken")
    return token if jsonrpc.is_id(token) else None


def _unique(wanted: RequestId, taken: Container[str]) -> RequestId:
    """`wanted`, unless it is in use or a server could echo it as another: JavaScript rounds large numbers."""
    if isinstance(wanted, int):
        echoes_exactly = abs(wanted) < 2**53
    else:
        echoes_exactly = wanted.isascii() and wanted.isprintable() and len(wanted) <= 100
    return wanted if echoes_exactly and str(wanted) not in taken else jsonrpc.fresh_id()
