"""Carries messages between one client and one connection to a server. The mediator decides; this only routes.

`_carry_out` is the one place from which a client's request goes to the server. Each request is answered once,
under the client's own id, unless the client has cancelled it.
"""

import asyncio
from collections.abc import Awaitable, Callable

from pfc.mcp import jsonrpc, protocol
from pfc.mcp.calls import outbound
from pfc.mcp.config import Config
from pfc.mcp.exchanges import Channel, Exchange, Exchanges
from pfc.mcp.jsonrpc import Message, RequestId, member
from pfc.mcp.mediator import Mediator, Ruling
from pfc.mcp.upstream import NoAnswer, Upstream


class Relay:
    """`unprompted` takes what the server says outside any request. `on_lost` hears that the server has gone."""

    def __init__(
        self,
        mediator: Mediator,
        upstream: Upstream,
        config: Config,
        unprompted: Channel,
        on_lost: Callable[[], None],
    ) -> None:
        self._mediator = mediator
        self._upstream = upstream
        self._config = config
        self._unprompted = unprompted
        self._on_lost = on_lost
        self._exchanges = Exchanges()
        self._admitting: set[asyncio.Task[None]] = set()
        self._closing = False
        self._lost = False
        self._listed_in_session = False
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
        elif refusal := self._mediator.refuse_notification(message):
            channel.send(refusal)
        channel.end()
        return None

    def grant_changed(self) -> None:
        """Tell a client that has listed the tools to list them again."""
        notice = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
        if self._listed_in_session:
            self._unprompted.send(notice)
        for exchange in self._exchanges:
            wanted = member(exchange.request, "params", "notifications")
            if exchange.is_subscription and wanted.get("toolsListChanged") is True:
                meta = {protocol.SUBSCRIPTION_KEY: exchange.request["id"]}
                exchange.channel.send(jsonrpc.with_params(notice, _meta=meta))

    def cancel(self, exchange: Exchange, reason: str) -> None:
        if exchange in self._exchanges:
            self._abandon(exchange, jsonrpc.cancellation(exchange.upstream_id, reason))
            exchange.channel.end()

    async def close(self) -> None:
        """Let calls in flight finish, within the limit, then stop the upstream."""
        self._closing = True
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._config.timeouts.shutdown_seconds
        while loop.time() < deadline and any(not exchange.is_subscription for exchange in self._exchanges):
            await asyncio.sleep(0.01)
        for exchange in self._exchanges:
            self._give_up(exchange, "The gateway stopped before the MCP server answered.")
        await asyncio.gather(*self._admitting)
        await self._upstream.close()

    def _request(self, request: Message, channel: Channel) -> Exchange:
        if request["method"] == "tools/list" and not jsonrpc.is_stateless(request):
            self._listed_in_session = True
        ruling = self._mediator.decide(request, self._obstacle())
        exchange = self._exchanges.open(request, channel)
        if isinstance(ruling, list | dict):
            self._carry_out(exchange, ruling)
        else:
            task = asyncio.create_task(self._carry_out_later(exchange, ruling))
            self._admitting.add(task)
            task.add_done_callback(self._admitting.discard)
        return exchange

    def _obstacle(self) -> str | None:
        if self._closing or self._lost:
            return "the gateway is stopping"
        if len(self._exchanges) >= self._config.limits.calls_in_flight:
            return f"{self._config.limits.calls_in_flight} calls are in flight, which is the limit; wait for one to end"
        return None

    async def _carry_out_later(self, exchange: Exchange, deciding: Awaitable[Ruling]) -> None:
        ruling = await deciding
        if exchange in self._exchanges:
            self._carry_out(exchange, ruling)
        elif isinstance(ruling, list):
            self._mediator.unanswered(
                ruling, NoAnswer("The call was cancelled before it was sent.", succeeded=False)
            )

    def _carry_out(self, exchange: Exchange, ruling: Ruling) -> None:
        if not isinstance(ruling, list):
            self._exchanges.close(exchange, answered=True)
            _answer(exchange, ruling)
            return
        exchange.is_sent, exchange.admissions = True, ruling
        self._upstream.send(exchange.addressed(outbound(exchange.request, ruling)))
        if (seconds := self._config.timeouts.call_seconds) and not exchange.is_subscription:
            reason = f"The MCP server did not answer within {seconds} seconds."
            exchange.timer = asyncio.get_running_loop().call_later(seconds, self._give_up, exchange, reason)

    def _client_cancelled(self, notice: Message) -> None:
        request_id = member(notice, "params").get("requestId")
        for exchange in self._exchanges:
            if exchange.request["id"] == request_id:
                self._abandon(exchange, jsonrpc.with_params(notice, requestId=exchange.upstream_id))
                exchange.channel.end()

    def _give_up(self, exchange: Exchange, reason: str) -> None:
        answer = self._abandon(exchange, jsonrpc.cancellation(exchange.upstream_id, reason), reason)
        _answer(exchange, answer)

    def _abandon(
        self, exchange: Exchange, notice: Message, reason: str = "The call was cancelled."
    ) -> Message:
        """The server may or may not have acted, so no outcome is recorded."""
        if exchange.is_sent:
            self._upstream.send(notice)
        return self._fail(exchange, NoAnswer(reason))

    def _fail(self, exchange: Exchange, why: NoAnswer) -> Message:
        self._exchanges.close(exchange, answered=False)
        return self._mediator.unanswered(exchange.admissions, why)

    # From the upstream

    def on_message(self, message: Message, related: RequestId | None) -> None:
        if "method" in message:
            self._server_spoke(message, self._exchanges.by_id(related))
        elif (exchange := self._exchanges.by_id(message.get("id"))) and exchange.is_sent:
            self._exchanges.close(exchange, answered=True)
            if exchange.is_subscription:
                message = _under_client_subscription(message, "result", exchange)
            _answer(exchange, self._mediator.answered(exchange.request, exchange.admissions, message))
            self._mediator.delivered()

    def on_no_answer(self, request_id: RequestId, why: NoAnswer) -> None:
        if (exchange := self._exchanges.by_id(request_id)) and exchange.is_sent:
            _answer(exchange, self._fail(exchange, why))

    def on_closed(self, reason: str) -> None:
        if not self._lost:
            self._lost = True
            for exchange in self._exchanges:
                _answer(exchange, self._fail(exchange, NoAnswer(reason)))
            self._on_lost()

    def _server_spoke(self, message: Message, exchange: Exchange | None) -> None:
        params = member(message, "params")
        if (
            message["method"] == "notifications/resources/updated"
            and not self._mediator.may_hear_of_resources()
        ):
            return
        if message["method"] == "notifications/progress":
            if owner := self._exchanges.by_progress(params.get("progressToken")):
                exchange, message = owner, jsonrpc.with_params(message, progressToken=owner.progress_token)
        elif protocol.SUBSCRIPTION_KEY in member(params, "_meta"):
            exchange = self._exchanges.by_id(params["_meta"][protocol.SUBSCRIPTION_KEY])
            if not (exchange and exchange.is_sent and exchange.is_subscription):
                return
            message = _under_client_subscription(message, "params", exchange)
            if message["method"] == protocol.ACKNOWLEDGED:
                self._mediator.acknowledged(exchange.admissions, message)
        self._channel_for(exchange).send(message)

    def _channel_for(self, exchange: Exchange | None) -> Channel:
        """Over stdio a server does not say which call a message is about. The newest is the best guess."""
        if exchange and exchange.channel.is_open:
            return exchange.channel
        calls = (
            each.channel for each in self._exchanges if each.channel.is_open and not each.is_subscription
        )
        return next(calls, self._unprompted)


def _answer(exchange: Exchange, response: Message) -> None:
    exchange.channel.send({**response, "id": exchange.request["id"]})
    exchange.channel.end()


def _under_client_subscription(message: Message, key: str, exchange: Exchange) -> Message:
    meta = member(message, key, "_meta")
    if protocol.SUBSCRIPTION_KEY not in meta:
        return message
    return {
        **message,
        key: {**message[key], "_meta": {**meta, protocol.SUBSCRIPTION_KEY: exchange.request["id"]}},
    }
