"""Shows a client only what its token allows. This spares the model; what binds is the check on each call."""

from collections.abc import Callable
from typing import Any

from pfc.format.scope import Scope
from pfc.mcp import answers, jsonrpc, methods
from pfc.mcp.jsonrpc import Message, member


def filtered(request: Message, result: dict[str, Any], scope: Scope | None, connector: str) -> dict[str, Any]:
    """The answer to a list request. Cursors stay, even on a page that ends up empty."""
    result = answers.private(result)
    if scope is None:
        return result
    key, pseudo_tool = methods.LISTS[request["method"]]
    if pseudo_tool is not None:
        return result if scope.allows(connector, pseudo_tool) else {**result, key: []}
    return keeping(
        result, key, "name", lambda name: name not in methods.PSEUDO_TOOLS and scope.allows(connector, name)
    )


def may_complete(request: Message, scope: Scope | None, connector: str) -> bool:
    """A completion runs the server's code on the client's text, so one that is not granted is never sent."""
    params, ref = member(request, "params"), member(request, "params", "ref")
    if jsonrpc.lookalike(params, ["ref"]) or jsonrpc.lookalike(ref, ["type"]):
        return False
    needed = methods.GET_PROMPT if ref.get("type") == "ref/prompt" else methods.READ_RESOURCE
    # A private policy allows nothing without a proof, and a completion has none.
    return scope is not None and scope.allows(connector, needed)


def no_completions(request: Message) -> Message:
    kind = {"resultType": "complete"} if jsonrpc.is_stateless(request) else {}
    return jsonrpc.result(request["id"], {"completion": {"values": []}, **kind})


def announcing_changes(hello: dict[str, Any]) -> dict[str, Any]:
    """A renewed grant changes the list of tools even if the server's own never does."""
    capabilities = member(hello, "capabilities")
    if "tools" not in capabilities:
        return hello
    tools = {**member(capabilities, "tools"), "listChanged": True}
    return {**hello, "capabilities": {**capabilities, "tools": tools}}


def keeping(result: dict[str, Any], key: str, label: str, shown: Callable[[str], bool]) -> dict[str, Any]:
    entries = result[key] if isinstance(result.get(key), list) else []
    named = ((member(entry).get(label), entry) for entry in entries)
    return {**result, key: [entry for name, entry in named if isinstance(name, str) and shown(name)]}
