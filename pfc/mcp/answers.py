"""The answers that the gateway writes or adds to: refusals, repeated outcomes and receipts."""

from typing import Any

from pfc.gateway.calls import Admission, FirstOutcome
from pfc.mcp import jsonrpc, methods
from pfc.mcp.jsonrpc import Message, member

RECEIPT_KEY = "pfc/receipt"
REFUSAL_KEY = "pfc/refusal"


def refusal(request: Message, admission: Admission, code: int | None = None) -> Message:
    """A tool result that the model reads. With `code`, or for anything but a tool, a JSON-RPC error."""
    meta = {
        **admission.meta,
        REFUSAL_KEY: {"receiptId": admission.receipt_id, "codes": list(admission.codes)},
    }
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


def failure(reason: str, admission: Admission | None, code: int = jsonrpc.UPSTREAM_FAILED) -> Message:
    meta = _receipt_meta(admission) | admission.failure_meta if admission else None
    return jsonrpc.error(None, code, reason, meta)


def private(result: dict[str, Any]) -> dict[str, Any]:
    """What one token was shown must not be served from a shared cache to another."""
    return {**result, "cacheScope": "private"} if "cacheScope" in result else result


def _receipt_meta(admission: Admission, **more: str) -> Message:
    return {**admission.meta, RECEIPT_KEY: {"receiptId": admission.receipt_id, **more}}


def _with_meta(result: dict[str, Any], meta: Message) -> dict[str, Any]:
    return {**private(result), "_meta": {**member(result, "_meta"), **meta}}


def _complete(request: Message, result: dict[str, Any]) -> dict[str, Any]:
    return {**result, "resultType": "complete"} if jsonrpc.is_stateless(request) else result


def _unsuccessful(request: Message, text: str, meta: Message, code: int | None) -> Message:
    # A client that asked for a task expects a handle, and could not read a tool result in its place.
    if code is not None or request["method"] != methods.CALL_TOOL or member(request, "params").get("task"):
        return jsonrpc.error(request.get("id"), code or jsonrpc.REFUSED, text, meta)
    result = {"content": [{"type": "text", "text": text}], "isError": True, "_meta": meta}
    return jsonrpc.result(request["id"], _complete(request, result))
