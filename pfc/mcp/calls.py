"""What a gated request asks for, as the calls that the connector gateway checks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pfc.format.scope import DEFAULT_OPERATION
from pfc.format.text import quoted
from pfc.gateway.calls import Call
from pfc.mcp import jsonrpc, methods
from pfc.mcp.jsonrpc import Message, member

IDEMPOTENCY_KEY = "pfc/idempotency-key"
MAX_SUBSCRIPTIONS = 64
_LEG_KEYS = ("inputResponses", "requestState")
_OWN_PREFIXES = ("pfc/", "io.zkmcp/")
_URIS = "resourceSubscriptions"
_PARAM_KEYS = ("name", "arguments", "uri", "_meta", "task", "notifications", *_LEG_KEYS)


@dataclass(frozen=True)
class Asked:
    """`fault` is a reason to refuse the request whatever the token allows."""

    calls: list[Call]
    fault: str | None = None


def read_request(request: Message, connector: str, operations: Mapping[str, str]) -> Asked:
    method, params, meta = request["method"], member(request, "params"), jsonrpc.request_meta(request)
    leg_input = {key: params[key] for key in _LEG_KEYS if params.get(key) is not None} or None
    call = Call(connector, method, idempotency_key=meta.get(IDEMPOTENCY_KEY), meta=meta, leg_input=leg_input)
    if method == methods.CALL_TOOL:
        asked = _tool_call(call, params, operations)
    elif method == methods.GET_PROMPT:
        prompt = {"name": params.get("name"), "arguments": _arguments(params)}
        asked = Asked([replace(call, arguments=prompt)], _not_text(params, "name"))
    elif method == methods.LISTEN:
        asked = _subscriptions(connector, member(params, "notifications"), meta)
    else:
        asked = Asked([replace(call, arguments={"uri": params.get("uri")})], _not_text(params, "uri"))
    if fault := _lookalike(params, *_PARAM_KEYS) or asked.fault:
        return Asked(asked.calls or [call], fault)
    return asked


def outbound(request: Message, checked: Call | None = None) -> Message:
    """The request as the upstream sees it: with the arguments that were checked, and without pfc's `_meta`."""
    if checked and request["method"] == methods.CALL_TOOL and "arguments" in request["params"]:
        request = jsonrpc.with_params(request, arguments=checked.arguments)
    return {**request, "params": without_own_meta(request["params"])} if request.get("params") else request


def without_own_meta(holder: dict[str, Any]) -> dict[str, Any]:
    meta = member(holder, "_meta")
    others = {key: value for key, value in meta.items() if not key.startswith(_OWN_PREFIXES)}
    return holder if len(others) == len(meta) else {**holder, "_meta": others}


def _tool_call(call: Call, params: Message, operations: Mapping[str, str]) -> Asked:
    name, arguments = params.get("name"), _arguments(params)
    call = replace(call, tool=name if isinstance(name, str) else "", arguments=arguments)
    if call.tool in methods.PSEUDO_TOOLS:
        return Asked([call], f"{quoted(call.tool)} is a method, not a tool")
    if not isinstance(arguments, dict):
        return Asked([call], "the arguments are not an object")
    if (key := operations.get(call.tool)) is None:
        return Asked([call])
    fault = _lookalike(arguments, key) or _not_text(arguments, key)
    return Asked([replace(call, operation=DEFAULT_OPERATION if fault else arguments[key])], fault)


def _subscriptions(connector: str, wanted: Message, meta: Message) -> Asked:
    """The stateless style subscribes to resources by naming them in a listen request."""
    uris = [] if wanted.get(_URIS) is None else wanted[_URIS]
    if (
        not isinstance(uris, list)
        or len(uris) > MAX_SUBSCRIPTIONS
        or not all(type(uri) is str for uri in uris)
    ):
        return Asked([], f"{_URIS} is not a list of up to {MAX_SUBSCRIPTIONS} URIs")
    calls = [Call(connector, methods.SUBSCRIBE, arguments={"uri": uri}, meta=meta) for uri in uris]
    return Asked(calls, _lookalike(wanted, _URIS))


def _arguments(params: Message) -> Any:
    return {} if params.get("arguments") is None else params["arguments"]


def _not_text(holder: Message, key: str) -> str | None:
    return None if isinstance(holder.get(key), str) else f"{quoted(key)} is missing or is not text"


def _lookalike(holder: Message, *names: str) -> str | None:
    name = jsonrpc.lookalike(holder, names)
    return name and f"a key differs from {quoted(name)} only by case"
