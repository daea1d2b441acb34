"""From a gated request to the calls that the connector gateway checks, and back to what the server is sent.

The server gets the very arguments that were checked. A request that a server could read in another way than
pfc does is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pfc.format.scope import DEFAULT_OPERATION
from pfc.format.text import quoted
from pfc.gateway.calls import Admission, Call
from pfc.mcp import jsonrpc, protocol
from pfc.mcp.jsonrpc import Message, member

IDEMPOTENCY_KEY = "pfc/idempotency-key"
MAX_SUBSCRIPTIONS = 64
_LEG_KEYS = ("inputResponses", "requestState")
_OWN_PREFIXES = ("pfc/", "io.zkmcp/")
_URIS = "resourceSubscriptions"
_PARAM_KEYS = ("name", "arguments", "uri", "_meta", "task", "notifications", *_LEG_KEYS)


def read_request(
    request: Message, connector: str, operations: Mapping[str, str]
) -> tuple[list[Call], str | None]:
    """The calls in a request, and any reason to refuse it whatever the token allows. A reason comes with a call."""
    method, params, meta = request["method"], member(request, "params"), jsonrpc.request_meta(request)
    leg_input = {key: params[key] for key in _LEG_KEYS if params.get(key) is not None} or None
    call = Call(connector, method, idempotency_key=meta.get(IDEMPOTENCY_KEY), meta=meta, leg_input=leg_input)
    if method == protocol.CALL_TOOL:
        calls, fault = _tool_call(call, params, operations)
    elif method == protocol.GET_PROMPT:
        prompt = {"name": params.get("name"), "arguments": _arguments(params)}
        calls, fault = [replace(call, arguments=prompt)], _not_text(params, "name")
    elif method == protocol.LISTEN:
        calls, fault = _subscriptions(connector, member(params, "notifications"), meta)
    else:
        calls, fault = [replace(call, arguments={"uri": params.get("uri")})], _not_text(params, "uri")
    fault = _lookalike(params, *_PARAM_KEYS) or fault
    return (calls or [call], fault) if fault else (calls, None)


def outbound(request: Message, admissions: Sequence[Admission]) -> Message:
    """The request as the upstream sees it: with the arguments that were checked, and without pfc's `_meta`."""
    if admissions and request["method"] == protocol.CALL_TOOL and "arguments" in member(request, "params"):
        request = jsonrpc.with_params(request, arguments=admissions[0].call.arguments)
    return {**request, "params": without_own_meta(request["params"])} if request.get("params") else request


def without_own_meta(holder: dict[str, Any]) -> dict[str, Any]:
    meta = member(holder, "_meta")
    others = {key: value for key, value in meta.items() if not key.startswith(_OWN_PREFIXES)}
    return holder if len(others) == len(meta) else {**holder, "_meta": others}


def _tool_call(call: Call, params: Message, operations: Mapping[str, str]) -> tuple[list[Call], str | None]:
    name, arguments = params.get("name"), _arguments(params)
    call = replace(call, tool=name if isinstance(name, str) else "", arguments=arguments)
    if call.tool in protocol.PSEUDO_TOOLS:
        return [call], f"{quoted(call.tool)} is a method, not a tool"
    if not isinstance(arguments, dict):
        return [call], "the arguments are not an object"
    if (key := operations.get(call.tool)) is None:
        return [call], None
    fault = _lookalike(arguments, key) or _not_text(arguments, key)
    return [replace(call, operation=DEFAULT_OPERATION if fault else arguments[key])], fault


def _subscriptions(connector: str, wanted: Message, meta: Message) -> tuple[list[Call], str | None]:
    """The stateless style subscribes to resources by naming them in a listen request."""
    uris = [] if wanted.get(_URIS) is None else wanted[_URIS]
    if (
        not isinstance(uris, list)
        or len(uris) > MAX_SUBSCRIPTIONS
        or not all(type(uri) is str for uri in uris)
    ):
        return [], f"{_URIS} is not a list of up to {MAX_SUBSCRIPTIONS} URIs"
    calls = [Call(connector, protocol.SUBSCRIBE, arguments={"uri": uri}, meta=meta) for uri in uris]
    return calls, _lookalike(wanted, _URIS)


def _arguments(params: Message) -> Any:
    return {} if params.get("arguments") is None else params["arguments"]


def _not_text(holder: Message, key: str) -> str | None:
    return None if isinstance(holder.get(key), str) else f"{quoted(key)} is missing or is not text"


def _lookalike(holder: Message, *names: str) -> str | None:
    name = jsonrpc.lookalike(holder, names)
    return name and f"a key differs from {quoted(name)} only by case"
