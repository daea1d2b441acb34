"""A server with two MCP Apps and a plain resource, built on the official SDK."""

from mcp.server.apps import Apps
from mcp.server.mcpserver import MCPServer

apps = Apps()


@apps.tool(resource_uri="ui://clock/view.html")
def clock() -> str:
    return "noon"


@apps.tool(resource_uri="ui://admin/view.html")
def admin() -> str:
    return "done"


apps.add_html_resource("ui://clock/view.html", "<p>clock</p>")
apps.add_html_resource("ui://admin/view.html", "<p>admin</p>")
server = MCPServer("apps", extensions=[apps], log_level="ERROR")


@server.resource("note://a")
def note() -> str:
    return "a note"


if __name__ == "__main__":
    server.run()
