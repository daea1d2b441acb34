"""JSON-RPC messages as plain dictionaries, and the strict reading of them.

`parse` accepts only bytes that every peer would read alike: objects with no repeated key and no key that
differs from a known one only by case. What goes on is written anew from what was read, never copied.
"""

import json
import re
import uuid
from collections.abc import Collection, Mapping
from typing import Any

from pfc.format.jsontext import loads_exact
from pfc.format.terms.fields import folded
from pfc.limits import MAX_MESSAGE_VALUES
from pfc.mcp.protocol import CANCELLED, VERSION_KEY, VERSION_WITH_BATCHES

Message = dict[str, Any]
RequestId = str | int

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
# Ours, outside the range that JSON-RPC reserves.
REFUSED = 403
UPSTREAM_FAILED = 502

_ENVELOPE_KEYS = ("jsonrpc", "id", "method", "params", "result", "error")

# SDKs write the id either among the first members or last, so it can be found without reading the middle.
_SCALAR = rb'(?:"(?:[^"\\]|\\.){0,200}"|-?\d{1,30})'
_LEADING = rb'\s*\{\s*(?:"\w+"\s*:\s*' + _SCALAR + rb"\s*,\s*){0,3}?"
_ID_FIRST = re.compile(_LEADING + rb'"id"\s*:\s*(' + _SCALAR + rb")\s*[,}]")
_ID_LAST = re.compile(
    rb',\s*"id"\s*:\s*(' + _SCALAR + rb')\s*(?:,\s*"\w+"\s*:\s*' + _SCALAR + rb"\s*){0,2}\}\s*$"
)
_RESPONSE_START = re.compile(_LEADING + rb'"(?:result|error)"\s*:')
EDGE_BYTES = 1024
# A batch's answers are all held until the last has come.
MAX_BATCH = 100


class MalformedError(Exception):
    """Bytes that are not one unambiguous JSON-RPC message. `answer` is the error to send back."""

    def __init__(self, code: int, reason: str, request_id: RequestId | None) -> None:
        super().__init__(reason)
        self.answer = error(request_id, code, reason)


def error(request_id: RequestId | None, code: int, text: str, data: Any = None) -> Message:
    """Where the id is not known, MCP leaves it out, though plain JSON-RPC would give null."""
    detail = {"code": code, "message": text} | ({} if data is None else {"data": data})
    return {"jsonrpc": "2.0", **({} if request_id is None else {"id": request_id}), "error": detail}


def result(request_id: RequestId, value: Mapping[str, Any]) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "result": value}


def request(request_id: RequestId, method: str, params: Mapping[str, Any]) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def cancellation(request_id: RequestId, reason: str) -> Message:
    return {"jsonrpc": "2.0", "method": CANCELLED, "params": {"requestId": request_id, "reason": reason}}


def fresh_id() -> str:
    return f"pfc-{uuid.uuid4()}"


def is_id(value: object) -> bool:
    return type(value) in (str, int)


def is_reserved(code: object) -> bool:
    """Whether an error's code is one that JSON-RPC keeps for faults of the protocol or the server itself."""
    return isinstance(code, int) and -32768 <= code <= -32000


def is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def is_success(response: Message) -> bool:
    if "error" in response or not isinstance(response.get("result"), dict):
        return False
    return not response["result"].get("isError")


def member(value: Any, *path: str) -> dict[str, Any]:
    """The object at `path`, or an empty one where a peer sent anything else."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def request_meta(message: Message) -> dict[str, Any]:
    return member(message, "params", "_meta")


def is_stateless(message: Message) -> bool:
    return VERSION_KEY in request_meta(message) and message.get("method") != "initialize"


def with_params(message: Message, **changes: Any) -> Message:
    return {**message, "params": {**member(message, "params"), **changes}}


def lookalike(keys: Collection[str], names: Collection[str]) -> str | None:
    """A name that one of `keys` spells in another case, snake_case included. Some servers take it for that."""
    others = {folded(key.partition("\0")[0]) for key in keys if key not in names}  # C parsers stop at NUL.
    return next((name for name in names if folded(name) in others), None) if others else None


def parse(data: bytes) -> Message:
    """Read one request, notification or response. Raises MalformedError for anything else."""
    if isinstance(message := parse_one_or_batch(data), list):
        raise no_batch()
    return message


def parse_one_or_batch(data: bytes) -> Message | list[Message]:
    if has_too_many_values(data):
        reason = f"The message holds more than pfc's limit of {MAX_MESSAGE_VALUES} values."
        raise MalformedError(INVALID_REQUEST, reason, _request_id(data))
    try:
        message = loads_exact(data)
    except ValueError as cause:
        reason = f"pfc cannot read this message: {cause}"
        raise MalformedError(PARSE_ERROR, reason, _request_id(data)) from None
    if not isinstance(message, list):
        return _checked(message, data)
    if not 0 < len(message) <= MAX_BATCH:
        raise MalformedError(INVALID_REQUEST, f"A batch must hold from 1 to {MAX_BATCH} messages.", None)
    try:
        return [_checked(each, data) for each in message]
    except MalformedError as malformed:  # The fault is the whole batch's, so it names no one message.
        raise MalformedError(
            INVALID_REQUEST, f"No part of this batch was relayed. {malformed}", None
        ) from None


def no_batch() -> MalformedError:
    reason = f"Send one message at a time. Only a session of MCP {VERSION_WITH_BATCHES} may send a batch."
    return MalformedError(INVALID_REQUEST, reason, None)


def _checked(message: object, data: bytes) -> Message:
    if not isinstance(message, dict):
        raise MalformedError(INVALID_REQUEST, "A JSON-RPC message must be an object.", None)
    if fault := _envelope_fault(message):
        answerable = is_id(message.get("id")) and ("method" in message or not is_response(data))
        raise MalformedError(INVALID_REQUEST, fault, message["id"] if answerable else None)
    return message


def has_too_many_values(data: bytes) -> bool:
    """Counted without building them, as the commas and opening brackets outside strings."""

    def is_over(text: bytes) -> bool:
        return len(text) > MAX_MESSAGE_VALUES and sum(map(text.count, b",[{")) > MAX_MESSAGE_VALUES

    if not is_over(data):
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value brings at most four quotes with it: its key's and its own.
    return unescaped.count(b'"') > 4 * MAX_MESSAGE_VALUES or is_over(b"".join(unescaped.split(b'"')[::2]))


def _envelope_fault(message: Message) -> str | None:
    if name := lookalike(message, _ENVELOPE_KEYS):
        return f'A key differs from "{name}" only by case.'
    if message.get("jsonrpc") != "2.0":
        return '"jsonrpc" must be "2.0".'
    if sum(key in message for key in ("method", "result", "error")) != 1:
        return 'A message has exactly one of "method", "result" and "error".'
    if ("id" in message or "result" in message) and not (is_id(message.get("id")) or "error" in message):
        return '"id" must be a string or an integer.'
    if not isinstance(message.get("method", ""), str):
        return '"method" must be a string.'
    if not isinstance(message.get("params"), dict | None):
        return '"params" must be an object.'
    return None


def too_large(edges: bytes, limit: int) -> Message:
    return error(
        _request_id(edges), INVALID_REQUEST, f"The message is larger than pfc's limit of {limit} bytes."
    )


def _request_id(data: bytes) -> RequestId | None:
    """A response's id is the other side's. An error under it could pass for the answer to another request."""
    return None if is_response(data) else find_id(data)


def answered_id(data: bytes) -> RequestId | None:
    """The id of the request that an unreadable response was meant for."""
    return find_id(data) if is_response(data) else None


def find_id(data: bytes) -> RequestId | None:
    """The id of a message that cannot be read whole, so that its sender need not wait for ever."""
    found = _ID_FIRST.match(data[:EDGE_BYTES]) or _ID_LAST.search(data[-EDGE_BYTES:])
    try:
        return json.loads(found[1]) if found else None
    except ValueError:
        return None


def is_response(data: bytes) -> bool:
    return _RESPONSE_START.match(data[:EDGE_BYTES]) is not None
