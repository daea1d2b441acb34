"""The official SDK client, connected through a gateway to a real server."""

from contextlib import asynccontextmanager
from unittest.mock import patch

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.mcp.rig import PFC

STYLES = {"legacy": "2025-11-25", "auto": "2026-07-28"}


@asynccontextmanager
async def through_gateway(rig, tools, behind, front="stdio", **options):
    # Otherwise a server that starts slowly on a busy machine is taken for one of the handshake style.
    rig.enter_context(patch("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 100))
    rig.token, secret = rig.grant(*tools)
    if front == "stdio":
        arguments = [*PFC[1:], "gateway", "--token", rig.token, "--connector", "x", *behind]
        server = StdioServerParameters(command=PFC[0], args=arguments, env=rig.environment)
        async with Client(server, **options) as client:
            yield client
    else:
        async with (
            httpx2.AsyncClient(
                headers={"authorization": f"Bearer {secret}"}, trust_env=False, timeout=100
            ) as http,
            Client(streamable_http_client(rig.listen(*behind), http_client=http), **options) as client,
        ):
            yield client


def refusal_codes(result):
    assert result.is_error
    return result.meta["pfc/refusal"]["codes"]


def receipt_id(result):
    assert not getattr(result, "is_error", False), result
    return result.meta["pfc/receipt"]["receiptId"]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
