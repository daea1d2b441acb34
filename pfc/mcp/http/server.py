"""Listens for HTTP clients until told to stop."""

import asyncio
import logging
import re
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp

from pfc.errors import PfcError
from pfc.mcp.config import Config
from pfc.mcp.http.access import LOOPBACK
from pfc.mcp.http.app import Endpoint
from pfc.mcp.http.front import PATH, Front
from pfc.mcp.http.issuer import check_authorities
from pfc.mcp.streams import log, log_fault

_ADDRESS = re.compile(r"(?:([\w.-]+|\[[\w:.]+\])?:)?([0-9]{1,5})")
_MAX_THREADS = 1024


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The gateway handles signals itself: calls must finish before their connections close."""
        yield


class _KindOnly(logging.Handler):
    """uvicorn's own reports could quote a request, so only the kind of exception is logged."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            log_fault(record.exc_info[1])


async def serve_one(address: str, endpoint: Endpoint, config: Config, stop: asyncio.Event) -> None:
    """`pfc gateway --listen`: a front with a single endpoint, and nothing beside it."""
    check_authorities(config.sign_in)
    host, listener = bind(address)
    front = Front(host, config, f"The MCP endpoint is {PATH}.")
    front.endpoints[PATH] = endpoint
    async with listening(front, host, listener, stop, path=PATH):
        await stop.wait()
        await front.close()


@asynccontextmanager
async def listening(
    app: ASGIApp,
    host: str,
    listener: socket.socket,
    stop: asyncio.Event,
    *,
    path: str = "",
    tls: ssl.SSLContext | None = None,
) -> AsyncIterator[None]:
    """Answers requests until the block ends. It sets `stop` if it can no longer do so."""
    logging.getLogger("uvicorn").handlers = [_KindOnly()]
    # A server that will not stop holds a thread for seconds. In the usual small pool, a few such would hold up
    # the name look-ups of every other server. Threads are made only as they are needed.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MAX_THREADS))
    settings = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
    )
    settings.load()
    settings.ssl = tls
    server = _Server(settings)
    serving = asyncio.create_task(server.serve([listener]))
    serving.add_done_callback(lambda _: stop.set())
    log("listening", url=f"{'https' if tls else 'http'}://{host}:{listener.getsockname()[1]}{path}")
    if tls is None and host not in LOOPBACK:
        log("warning", reason="Bearer secrets travel in clear text unless a TLS proxy stands in front.")
    try:
        yield
    finally:
        server.should_exit = True
        await serving


def bind(address: str) -> tuple[str, socket.socket]:
    if not (match := _ADDRESS.fullmatch(address)) or int(match[2]) > 65535:
        raise PfcError("--listen takes PORT or HOST:PORT, such as 8808 or 127.0.0.1:8808.")
    host = match[1] or "127.0.0.1"
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), int(match[2])), family=family, backlog=1024)
    except (OSError, TypeError) as cause:
        raise PfcError(f"Cannot listen on {address}: {cause}") from None
    # Accepted sockets inherit this. Without it each small response waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return host, listener
