"""MCP Apps: a tool's definition may name a `ui://` resource, its *view*, in which a client shows its results.

A view is read as a part of that definition. Whoever may list the tool may read the view, and like the list it gets
no receipt, because the client chooses nothing: the request must repeat a URI that the server itself gave.
"""

from pfc.mcp import protocol
from pfc.mcp.jsonrpc import Message, member

_SCHEME = "ui://"


def view_of(tool: Message) -> str | None:
    """The flat key is the extension's older spelling."""
    uri = member(tool, "_meta", "ui").get("resourceUri", member(tool, "_meta").get("ui/resourceUri"))
    return uri if _is_view(uri) else None


def view_asked_for(request: Message) -> str | None:
    """Any further parameter would be input that reached the server off the record."""
    params = member(request, "params")
    is_bare_read = request["method"] == protocol.READ_RESOURCE and params.keys() <= {"uri", "_meta"}
    return params["uri"] if is_bare_read and _is_view(params.get("uri")) else None


def lists_views(response: Message) -> bool:
    resources = member(response, "result").get("resources")
    return isinstance(resources, list) and any(_is_view(member(each).get("uri")) for each in resources)


def _is_view(uri: object) -> bool:
    return isinstance(uri, str) and uri.startswith(_SCHEME)
