"""Carries messages between one client and one connection to a server. The mediator decides; this only routes.

Nothing here waits for the ledger on the event loop. A request that needs a ruling is carried by a task of its own,
`_carry`: it waits until the server could take it, is decided, and is dispatched. An exchange can end at any moment
before its last bytes leave, and then they never do. Each request is answered once, under the client's own id,
unless the client has cancelled it.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from pfc.gateway.backlog import PATIENCE_SECONDS
from pfc.mcp import answers, apps, batches, holding, jsonrpc, protocol, subscriptions
from pfc.mcp.calls import outbound
from pfc.mcp.config import Config
from pfc.mcp.exchanges import Channel, Exchange, Exchanges
from pfc.mcp.jsonrpc import Message, RequestId, member
from pfc.mcp.listing import Definition, Definitions
from pfc.mcp.mediator import Mediator, Ruling, unavailable
from pfc.mcp.streams import log, log_unless_repeated
from pfc.mcp.upstream import NoAnswer, Upstream

_CANCELLED = "The call was cancelled."
_CLIENT_GONE = "The client has gone."
_PIN_IN_DOUBT = "The tool is pinned, and may have changed while the call waited. Call it again."
_STOPPING = "the gateway is stopping"
# Room, beyond the calls in flight, for work that waits for the ledger: refusals, and what the server pushes.
_MAX_CHORES = 4096


class Relay:
    """`unprompted` takes what the server says outside any request. `on_lost` hears that the server has gone.

    `on_failure` hears of each request that a server which has not gone did not take, or did not answer in time.
    """

    def __init__(
        self,
        mediator: Mediator,
        upstream: Upstream,
        config: Config,
        unprompted: Channel,
        on_lost: Callable[[], None],
        on_failure: Callable[[], None] = lambda: None,
    ) -> None:
        self._mediator = mediator
        self._upstream = upstream
        self._config = config
        self._unprompted = unprompted
        self._on_lost, self._on_failure = on_lost, on_failure
        self._exchanges = Exchanges()
        self._definitions = Definitions(upstream.send)
        self._tasks: set[asyncio.Task[None]] = set()
        self._closing = threading.Event()  # It also ends every wait for an approval.
        self._lost = False
        self.version: object = None  # Of MCP, as the server named it in the handshake.
        self._listed_in_session = False
        self._tool_changes = 0  # How often the server has said that its tools changed, or has restarted.
        upstream.start(self)

    # From the client

    def receive(self, message: Message, channel: Channel) -> Exchange | None:
        """Returns the exchange that a request opens."""
        if jsonrpc.is_request(message):
            return self._request(message, channel)
        if "method" not in message:
            self._upstream.send(message)
        elif message["method"] == protocol.CANCELLED:
            self._client_cancelled(message)
        elif self._mediator.relays_notification(message):
            self._upstream.send(message)
        elif message["method"] in protocol.GATED and not self._is_swamped:
            self._spawn(self._refuse_without_id(message, channel))
            return None
        else:
            log("notification-dropped")
        channel.end()
        return None

    def receive_batch(self, messages: list[Message], channel: Channel) -> list[Exchange]:
        """Raises MalformedError, and relays nothing, unless this connection's version of MCP has batches."""
        if self.version != protocol.VERSION_WITH_BATCHES:
            raise jsonrpc.no_batch()
        opened = map(self.receive, messages, batches.split(channel, len(messages)))
        return [exchange for exchange in opened if exchange]

    def grant_changed(self) -> None:
        """Tell a client that has listed the tools to list them again."""
        notice = {"jsonrpc": "2.0", "method": protocol.TOOLS_CHANGED}
        if self._listed_in_session:
            self._unprompted.send(notice)
        for exchange in self._exchanges:
            if exchange.wants_changed_tools:
                meta = {protocol.SUBSCRIPTION_KEY: exchange.request["id"]}
                exchange.channel.send(jsonrpc.with_params(notice, _meta=meta))

    def cancel(self, exchange: Exchange, reason: str) -> None:
        if exchange in self._exchanges:
            self._abandon(exchange, jsonrpc.cancellation(exchange.upstream_id, reason))
            exchange.channel.end()

    def withdraw(self, exchange: Exchange) -> None:
        """Its client can no longer be answered. A call that has left goes on, so that its outcome is recorded."""
        if not exchange.is_sent:
            self.cancel(exchange, _CLIENT_GONE)

    @property
    def has_calls_at_the_server(self) -> bool:
        return any(each.is_sent and each.admissions and not each.is_subscription for each in self._exchanges)

    def stop_sending(self) -> None:
        """Refuse new requests, and end those that have not left."""
        self._closing.set()
        for exchange in self._exchanges:
            if not exchange.is_sent:
                self._give_up(exchange, "The gateway is stopping.")

    async def close(self) -> None:
        """Let the requests that it has taken finish, within the limit, then stop the upstream."""
        self._closing.set()
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._config.timeouts.shutdown_seconds
        while loop.time() < deadline and any(not exchange.is_subscription for exchange in self._exchanges):
            await asyncio.sleep(0.01)
        for exchange in self._exchanges:
            self._give_up(exchange, "The gateway stopped before the MCP server answered.")
        if self._tasks:  # Long enough for any answer, and no longer for a ledger that has stalled.
            await asyncio.wait(self._tasks, timeout=2.5 * PATIENCE_SECONDS)
        await self._upstream.close()
        await self._mediator.recorded()

    def _request(self, request: Message, channel: Channel) -> Exchange:
        if request["method"] == "tools/list" and not jsonrpc.is_stateless(request):
            self._listed_in_session = True
        obstacle = self._obstacle()
        exchange = self._exchanges.open(request, channel)
        if self._mediator.needs_ruling(request) and not self._is_swamped:
            self._start_timer(exchange)
            self._spawn(self._carry(exchange, obstacle))
        elif obstacle or self._mediator.needs_ruling(request):
            self._exchanges.close(exchange)
            _answer(exchange, unavailable(obstacle or "too many requests are waiting for the ledger"))
        else:
            self._leave(exchange)
            self._upstream.send(exchange.addressed(outbound(request, [])))
        return exchange

    def _obstacle(self) -> str | None:
        if self._closing.is_set() or self._lost:
            return _STOPPING
        if len(self._exchanges) >= self._config.limits.calls_in_flight:
            return f"{self._config.limits.calls_in_flight} calls are in flight, which is the limit; wait for one to end"
        return None

    @property
    def _is_swamped(self) -> bool:
        return len(self._tasks) >= self._config.limits.calls_in_flight + _MAX_CHORES

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _carry(self, exchange: Exchange, obstacle: str | None) -> None:
        """The one way by which a request that needs a ruling reaches the server."""
        wait = self._mediator.begin_wait(gone=self._closing)
        while isinstance(ruling := await self._ruling(exchange, obstacle), holding.Asking):
            if not await holding.answered(exchange, wait, ruling.admission):
                ruling = ruling.answer
                break
            self._start_timer(exchange)
        if not isinstance(ruling, list):
            if exchange.ending is None:
                self._exchanges.close(exchange)
                _answer(exchange, ruling)
        elif exchange.ending:
            self._mediator.not_sent(ruling, exchange.ending)
        else:
            exchange.admissions = ruling
            request = exchange.addressed(outbound(exchange.request, ruling))
            departure = _Departure(self, exchange, self._tool_changes)
            await exchange.unless_ended(self._upstream.dispatch(request, departure))

    async def _ruling(self, exchange: Exchange, obstacle: str | None) -> Ruling:
        tools: dict[str, Definition] = {}

        async def prepare() -> None:
            nonlocal tools
            if await self._mediator.needs_definitions(exchange.request):
                tools = await self._definitions.current(exchange.request)
            await self._upstream.room()

        if obstacle is None:
            await exchange.unless_ended(prepare())
        # A call that has ended by the time of its decision gets a signed refusal, which spends nothing.
        return await self._mediator.decide(
            exchange.request,
            lambda: obstacle or (exchange.ending and "it ended before it was sent"),
            tools,
        )

    async def _refuse_without_id(self, message: Message, channel: Channel) -> None:
        """Some servers would run a call that has no id."""
        channel.send(
            await self._mediator.turn_away(message, "the request has no id", jsonrpc.INVALID_REQUEST)
        )
        channel.end()

    def _leave(self, exchange: Exchange) -> None:
        exchange.is_sent = True
        self._start_timer(exchange)

    def _start_timer(self, exchange: Exchange) -> None:
        """The limit holds for the wait to be sent, and then afresh for the server's answer."""
        if exchange.timer:
            exchange.timer.cancel()
        seconds = self._config.timeouts.call_seconds
        if seconds and not (exchange.is_sent and exchange.is_subscription):
            what = "The MCP server did not answer" if exchange.is_sent else "pfc could not pass the call on"
            reason = f"{what} within {seconds} seconds."
            exchange.timer = asyncio.get_running_loop().call_later(seconds, self._time_out, exchange, reason)

    def _time_out(self, exchange: Exchange, reason: str) -> None:
        if exchange.is_sent:
            self._report_failure(reason)
        self._give_up(exchange, reason)

    def _report_failure(self, reason: str) -> None:
        self._log_failure(reason)
        self._on_failure()

    def _log_failure(self, reason: str) -> None:
        log_unless_repeated("upstream-failed", upstream=self._mediator.connector, reason=reason)

    def _client_cancelled(self, notice: Message) -> None:
        request_id = member(notice, "params").get("requestId")
        for exchange in self._exchanges:
            if exchange.request["id"] == request_id:
                self._abandon(exchange, jsonrpc.with_params(notice, requestId=exchange.upstream_id))
                exchange.channel.end()

    def _give_up(self, exchange: Exchange, reason: str) -> None:
        answer = self._abandon(exchange, jsonrpc.cancellation(exchange.upstream_id, reason), reason)
        self._answer_once_recorded(exchange, answer)

    def _abandon(self, exchange: Exchange, notice: Message, reason: str = _CANCELLED) -> Message:
        """Once it has left, the server may or may not act, so no outcome is recorded unless it answers."""
        if exchange.is_sent:
            self._upstream.send(notice)
            self._exchanges.expect_late_answer(exchange)
        return self._fail(exchange, NoAnswer(reason))

    def _fail(self, exchange: Exchange, why: NoAnswer) -> Message:
        self._exchanges.close(exchange, why.reason, answered=False)
        if exchange.is_sent:
            return self._mediator.unanswered(exchange.admissions, why)
        return self._mediator.not_sent(exchange.admissions, why.reason)

    def _answer_once_recorded(self, exchange: Exchange, answer: Message) -> None:
        self._mediator.once_recorded(partial(_answer, exchange, answer))

    # From the upstream

    def on_message(self, message: Message, related: RequestId | None) -> None:
        if "method" in message:
            self._server_spoke(message, self._exchanges.by_id(related))
        elif (exchange := self._exchanges.by_id(message.get("id"))) and exchange.is_sent:
            if self._mediator.announces_changes and subscriptions.keeps_listening(exchange, message):
                return
            self._exchanges.close(exchange)
            if exchange.request["method"] == "tools/list":  # The next call is judged by no older list.
                self._definitions.doubt()
            if exchange.request["method"] == "initialize" and "result" in message:
                self.version = member(message, "result").get("protocolVersion")
            elif exchange.request["method"] == "initialize":  # Many servers refuse a key in this way.
                self._log_failure("The MCP server answered the handshake with an error.")
            if exchange.is_subscription:
                message = subscriptions.under_clients_id(message, "result", exchange)
            self._relay_answer(exchange, message)
        # An error would be the server's report of the cancellation, which says nothing of the effect.
        elif (late := self._exchanges.answered_late(message.get("id"))) and "result" in message:
            self._mediator.settle(late.request, late.admissions, message)
        else:
            self._definitions.answered(message.get("id"), message)

    def _relay_answer(self, exchange: Exchange, response: Message) -> None:
        mediator, request = self._mediator, exchange.request
        if mediator.may_be_an_outcome(request, exchange.admissions):
            self._answer_once_recorded(exchange, mediator.settle(request, exchange.admissions, response))
        elif mediator.filters(request, response):
            self._spawn(self._relay_list(exchange, response))
        else:
            _answer(exchange, mediator.shown(request, response))

    async def _relay_list(self, exchange: Exchange, response: Message) -> None:
        request = exchange.request
        has_views = request["method"] == "resources/list" and apps.lists_views(response)
        tools = await self._definitions.current(request) if has_views else {}
        _answer(exchange, await self._mediator.filtered(request, response, tools))

    def on_no_answer(self, request_id: RequestId, why: NoAnswer) -> None:
        if exchange := self._exchanges.by_id(request_id):
            self._report_failure(why.for_log)
            self._answer_once_recorded(exchange, self._fail(exchange, why))
        else:
            self._definitions.answered(request_id, {})

    def on_closed(self, reason: str) -> None:
        if not self._lost:
            self._lost = True
            for exchange in self._exchanges:
                self._answer_once_recorded(exchange, self._fail(exchange, NoAnswer(reason)))
            self._on_lost()

    def _server_spoke(self, message: Message, exchange: Exchange | None) -> None:
        params = member(message, "params")
        if message["method"] == protocol.TOOLS_CHANGED:
            self._tool_changes += 1
            self._definitions.doubt()
        if message["method"] == "notifications/progress":
            if owner := self._exchanges.by_progress(params.get("progressToken")):
                exchange, message = owner, jsonrpc.with_params(message, progressToken=owner.progress_token)
                if owner.progress:
                    message = jsonrpc.with_params(
                        message, progress=holding.past_the_wait(owner, params.get("progress"))
                    )
        elif protocol.SUBSCRIPTION_KEY in member(params, "_meta"):
            exchange = self._exchanges.by_id(params["_meta"][protocol.SUBSCRIPTION_KEY])
            if not (exchange and exchange.is_sent and exchange.is_subscription):
                return
            message = subscriptions.under_clients_id(message, "params", exchange)
            if message["method"] == protocol.ACKNOWLEDGED:
                self._mediator.acknowledged(exchange.admissions, message)
                exchange.honoured = member(params, "notifications")
                if self._mediator.announces_changes and exchange.wants_changed_tools:
                    message = answers.acknowledging_tools(exchange.request, exchange.honoured)
        if not self._mediator.is_guarded(message):
            self._channel_for(exchange).send(message)
        elif not self._is_swamped:
            self._spawn(self._relay_guarded(message, exchange))

    async def _relay_guarded(self, notice: Message, exchange: Exchange | None) -> None:
        if shown := await self._mediator.pushed(notice):
            self._channel_for(exchange).send(shown)

    def _channel_for(self, exchange: Exchange | None) -> Channel:
        """Over stdio a server does not say which call a message is about. The newest is the best guess."""
        if exchange and exchange.channel.is_open:
            return exchange.channel
        calls = (
            each.channel for each in self._exchanges if each.channel.is_open and not each.is_subscription
        )
        return next(calls, self._unprompted)


@dataclass
class _Departure:
    """A call is cleared while it is wanted and its authority was seen to hold a moment ago."""

    relay: Relay
    exchange: Exchange
    tool_changes: int

    @property
    def _is_pin_in_doubt(self) -> bool:
        return self.tool_changes != self.relay._tool_changes and any(
            each.call.definition_hash for each in self.exchange.admissions
        )

    @property
    def is_cleared(self) -> bool:
        exchange = self.exchange
        is_wanted = exchange.ending is None and exchange.channel.is_open and not self._is_pin_in_doubt
        return is_wanted and all(map(self.relay._mediator.vouching.vouches_for, exchange.admissions[:1]))

    async def renew(self) -> None:
        exchange = self.exchange
        if exchange.ending is None and exchange.channel.is_open:
            reason: str | None = _PIN_IN_DOUBT
            if not self._is_pin_in_doubt:
                reason = await self.relay._mediator.vouching.check_again(exchange.admissions[0])
            if reason is None:
                return
            if exchange.ending is None:
                self.relay._give_up(exchange, reason)
        self.relay.withdraw(exchange)
        await asyncio.Event().wait()  # The end of the exchange cancels this.

    def leave(self) -> None:
        self.relay._leave(self.exchange)

    def come_back(self) -> None:
        if self.exchange.ending is None:
            self.exchange.is_sent = False
            self.relay._mediator.vouching.doubt()
            if self.relay._closing.is_set():
                self.relay._give_up(self.exchange, "The gateway is stopping.")


def _answer(exchange: Exchange, response: Message) -> None:
    exchange.channel.send({**response, "id": exchange.request["id"]})
    exchange.channel.end()
