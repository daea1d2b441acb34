"""What the gateway writes into answers: refusals, repeated outcomes, receipts, and lists cut down to a grant.

These are pure functions of their arguments. A shorter list only spares the model: what binds is the check on
each call.
"""

from collections.abc import Callable, Mapping
from typing import Any

from pfc.format.pins import definition_hash
from pfc.format.scope import Scope, target_of
from pfc.gateway.calls import Admission, FirstOutcome
from pfc.mcp import jsonrpc, protocol
from pfc.mcp.jsonrpc import Message, member

RECEIPT_KEY = "pfc/receipt"
REFUSAL_KEY = "pfc/refusal"
_EXPIRED = "pfc: the grant has expired, so calls to this tool are refused. Ask the user to renew it."
_UNCACHED = {"cacheScope": "private", "ttlMs": 0}


def refusal(request: Message, admission: Admission, code: int | None = None) -> Message:
    """A tool result that the model reads. With `code`, or for anything but a tool, a JSON-RPC error."""
    asked = {"requestId": admission.request_id} if admission.request_id else {}
    refused = {"receiptId": admission.receipt_id, "codes": list(admission.codes), **asked}
    meta = {**admission.meta, REFUSAL_KEY: refused}
    return _unsuccessful(request, admission.message, meta, code)


def repeated(request: Message, admission: Admission, first: FirstOutcome) -> Message:
    """What a safe retry gets: the first call's answer, or a sentence saying why there is none."""
    meta = _receipt_meta(admission, retryOf=first.receipt_id)
    value = member(first.value) if first.kept else {}
    if first.outcome == "FAILURE" and value.keys() == {"error"}:
        return {"jsonrpc": "2.0", "id": request["id"], **value}
    if (
        not (first.kept and isinstance(first.value, dict))
        or value.get("resultType", "complete") != "complete"
    ):
        return _unsuccessful(request, first.message, meta, None)
    return jsonrpc.result(request["id"], _with_meta(_complete(request, value), meta))


def with_receipt(response: Message, admission: Admission) -> Message:
    """An error passes unchanged."""
    if not isinstance(response.get("result"), dict):
        return response
    return {**response, "result": _with_meta(response["result"], _receipt_meta(admission))}


def upstream_failed(reason: str, admission: Admission | None) -> Message:
    meta = _receipt_meta(admission) | admission.failure_meta if admission else None
    return jsonrpc.error(None, jsonrpc.UPSTREAM_FAILED, reason, meta)


def unshared(result: dict[str, Any]) -> dict[str, Any]:
    """What a token was shown must not be served from a cache to another token, or after a revocation."""
    if result.get("resultType") == "task" or {"taskId", "status"} <= result.keys():
        return result  # Its `ttlMs` says how long the server keeps the task.
    return {**result, **{key: value for key, value in _UNCACHED.items() if key in result}}


def _receipt_meta(admission: Admission, **more: str) -> Message:
    return {**admission.meta, RECEIPT_KEY: {"receiptId": admission.receipt_id, **more}}


def _with_meta(result: dict[str, Any], meta: Message) -> dict[str, Any]:
    return {**unshared(result), "_meta": {**member(result, "_meta"), **meta}}


def _complete(request: Message, result: dict[str, Any]) -> dict[str, Any]:
    return {**result, "resultType": "complete"} if jsonrpc.is_stateless(request) else result


def _unsuccessful(request: Message, text: str, meta: Message, code: int | None) -> Message:
    # A client that asked for a task expects a handle, and could not read a tool result in its place.
    if code is not None or request["method"] != protocol.CALL_TOOL or member(request, "params").get("task"):
        return jsonrpc.error(request.get("id"), code or jsonrpc.REFUSED, text, meta)
    result = {"content": [{"type": "text", "text": text}], "isError": True, "_meta": meta}
    return jsonrpc.result(request["id"], _complete(request, result))


def filtered(request: Message, result: dict[str, Any], scope: Scope | None, connector: str) -> dict[str, Any]:
    """The answer to a list request. Cursors stay, even on a page that ends up empty."""
    result = unshared(result)
    if scope is None:
        return result
    key, pseudo_tool = protocol.LISTS[request["method"]]
    if pseudo_tool is not None:
        return result if scope.allows(connector, pseudo_tool) else {**result, key: []}
    return keeping(result, key, "name", lambda name: is_granted(name, scope, connector))


def is_granted(tool: str, scope: Scope, connector: str) -> bool:
    return tool not in protocol.PSEUDO_TOOLS and scope.allows(connector, tool)


def without_changed(result: dict[str, Any], pins: Mapping[str, str], connector: str) -> dict[str, Any]:
    """A filtered list of tools, less those that differ from their pins. A model must not read the new text."""

    def is_unchanged(tool: Message) -> bool:
        pinned = pins.get(target_of(connector, tool["name"]))
        return pinned is None or pinned == definition_hash(tool)

    return {**result, "tools": list(filter(is_unchanged, result["tools"]))}


def marked_expired(result: dict[str, Any]) -> dict[str, Any]:
    """A list of tools, each of whose descriptions starts by saying that the grant has expired."""
    tools = map(member, result["tools"] if isinstance(result.get("tools"), list) else ())
    marked = [
        {**tool, "description": f"{_EXPIRED} {tool.get('description') or ''}".strip()} for tool in tools
    ]
    return {**result, "tools": marked}


def may_complete(request: Message, scope: Scope | None, connector: str) -> bool:
    """A completion runs the server's code on the client's text, so one that is not granted is never sent."""
    params, ref = member(request, "params"), member(request, "params", "ref")
    if jsonrpc.lookalike(params, ["ref"]) or jsonrpc.lookalike(ref, ["type"]):
        return False
    needed = protocol.GET_PROMPT if ref.get("type") == "ref/prompt" else protocol.READ_RESOURCE
    # A private policy allows nothing without a proof, and a completion has none.
    return scope is not None and scope.allows(connector, needed)


def no_completions(request: Message) -> Message:
    return jsonrpc.result(request["id"], _complete(request, {"completion": {"values": []}}))


def announcing_changes(hello: dict[str, Any]) -> dict[str, Any]:
    """A renewed grant changes the list of tools even if the server's own never does."""
    capabilities = member(hello, "capabilities")
    if "tools" not in capabilities:
        return hello
    tools = {**member(capabilities, "tools"), "listChanged": True}
    return {**hello, "capabilities": {**capabilities, "tools": tools}}


def acknowledging_tools(listen: Message, honoured: Message) -> Message:
    """Tells a client that it will hear of changed tools, beside what the server has `honoured`."""
    params = {
        "notifications": {**honoured, "toolsListChanged": True},
        "_meta": {protocol.SUBSCRIPTION_KEY: listen["id"]},
    }
    return {"jsonrpc": "2.0", "method": protocol.ACKNOWLEDGED, "params": params}


def keeping(result: dict[str, Any], key: str, label: str, shown: Callable[[str], bool]) -> dict[str, Any]:
    entries = result[key] if isinstance(result.get(key), list) else []
    named = ((member(entry).get(label), entry) for entry in entries)
    return {**result, key: [entry for name, entry in named if isinstance(name, str) and shown(name)]}
