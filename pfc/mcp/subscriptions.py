"""A stateless client's `subscriptions/listen`, on which the gateway also says when the grant's tools change."""

from pfc.mcp import answers, jsonrpc, protocol
from pfc.mcp.exchanges import Exchange
from pfc.mcp.jsonrpc import Message, member


def keeps_listening(exchange: Exchange, response: Message) -> bool:
    """A server that never reports changed tools may end the subscription. The gateway still needs it."""
    if not exchange.wants_changed_tools or exchange.admissions:
        return False
    if exchange.honoured is not None:
        return "result" in response and not any(exchange.honoured.values())
    if member(response, "error").get("code") != jsonrpc.METHOD_NOT_FOUND:
        return False
    exchange.channel.send(answers.acknowledging_tools(exchange.request, {}))
    return True


def under_clients_id(message: Message, key: str, exchange: Exchange) -> Message:
    meta = member(message, key, "_meta")
    if protocol.SUBSCRIPTION_KEY not in meta:
        return message
    return {
        **message,
        key: {**message[key], "_meta": {**meta, protocol.SUBSCRIPTION_KEY: exchange.request["id"]}},
    }
