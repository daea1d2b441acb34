"""The headers in which a stateless request repeats its body, for routers that do not read bodies."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any

from pfc.mcp import jsonrpc, protocol
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.protocol import HEADER_NAME, VERSION_HEADER

_NAME_PARAMS = {
    protocol.CALL_TOOL: "name",
    protocol.GET_PROMPT: "name",
    protocol.READ_RESOURCE: "uri",
    **dict.fromkeys(protocol.TASK_METHODS, "taskId"),
}
_ENCODED = re.compile(r"=\?base64\?(.*)\?=")

_Path = tuple[str, ...]


class Mirror:
    """Learns from tool lists which arguments are mirrored, then writes or checks a request's headers."""

    def __init__(self) -> None:
        self._tools: dict[str, dict[str, _Path]] = {}

    def learn(self, response: Message) -> None:
        tools = member(response, "result").get("tools")
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(name := member(tool).get("name"), str):
                self._tools[name] = dict(_annotations(member(tool, "inputSchema"), ()))

    def knows(self, tool: str) -> bool:
        return tool in self._tools

    def headers(self, request: Message) -> dict[str, str]:
        return {name: _encode(value) for name, value in self._values(request).items() if value is not None}

    def mismatch(self, request: Message, headers: Iterable[tuple[str, str]]) -> str | None:
        """The name of a header that is missing, repeated or at odds with the body."""
        received = list(headers)
        for name, value in self._values(request).items():
            sent = [_decode(text) for key, text in received if key == name]
            if sent != ([] if value is None else [value]):
                return name
        return None

    def _values(self, request: Message) -> dict[str, str | None]:
        method, params = request["method"], member(request, "params")
        values = {
            VERSION_HEADER: jsonrpc.request_meta(request).get(protocol.VERSION_KEY),
            "mcp-method": method,
        }
        if method in _NAME_PARAMS:
            values["mcp-name"] = params.get(_NAME_PARAMS[method])
        if method == protocol.CALL_TOOL and isinstance(params.get("name"), str):
            for header, (*parents, last) in self._tools.get(params["name"], {}).items():
                values[header] = member(params, "arguments", *parents).get(last)
        return {name: _render(value) for name, value in values.items()}


def _annotations(schema: dict[str, Any], path: _Path) -> Iterator[tuple[str, _Path]]:
    for key, inner in member(schema, "properties").items():
        header = member(inner).get("x-mcp-header")
        if isinstance(header, str) and HEADER_NAME.fullmatch(header):
            yield f"mcp-param-{header.lower()}", (*path, key)
        yield from _annotations(member(inner), (*path, key))


def _render(value: Any) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if isinstance(value, dict | list | None) else str(value)


def _encode(value: str) -> str:
    if value.isascii() and value.isprintable() and value == value.strip() and not _ENCODED.fullmatch(value):
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='surrogatepass')).decode()}?="


def _decode(text: str) -> str | None:
    if not (encoded := _ENCODED.fullmatch(text)):
        return text
    try:
        return base64.b64decode(encoded[1], validate=True).decode(errors="surrogatepass")
    except ValueError:
        return None
