"""A server built on the official SDK, on stdio or, with --http, on a free loopback port."""

import socket
import sys
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel, Field

server = MCPServer("sdk-fixture", log_level="ERROR")


class Answer(BaseModel):
    name: str


def ask_name() -> Elicit[Answer]:
    return Elicit("Your name?", Answer)


@server.tool()
def greet(answer: Annotated[Answer, Resolve(ask_name)]) -> str:
    return f"Hello {answer.name}"


@server.tool()
async def count(
    region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})], ctx: Context
) -> str:
    await ctx.report_progress(1, 2)
    return region


@server.tool()
def hidden() -> str:
    return "ran"


@server.resource("note://a")
def note() -> str:
    return "a note"


@server.prompt()
def brief() -> str:
    return "a prompt"


def run(app):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)).run([listener])


if __name__ == "__main__":
    run(server.streamable_http_app()) if "--http" in sys.argv else server.run()
