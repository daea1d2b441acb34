"""Listens for HTTP clients until told to stop."""

import asyncio
import logging
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from pfc.errors import PfcError
from pfc.mcp.config import Config
from pfc.mcp.http.access import LOOPBACK, SiteCheck
from pfc.mcp.http.app import PATH, App, Callers
from pfc.mcp.http.sessions import Sessions
from pfc.mcp.streams import log, log_fault
from pfc.mcp.upstream import Upstream

_ADDRESS = re.compile(r"(?:([\w.-]+|\[[\w:.]+\])?:)?([0-9]{1,5})")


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


async def serve_http(
    address: str, callers: Callers, connect: Callable[[], Upstream], config: Config, stop: asyncio.Event
) -> None:
    host, listener = bind(address)
    sessions = Sessions(callers.mediator_for, connect, config)
    app = App(callers, sessions, SiteCheck(host, config), config)
    logging.getLogger("uvicorn").handlers = [_KindOnly()]
    server = _Server(
        uvicorn.Config(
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
    )
    serving = asyncio.create_task(server.serve([listener]))
    serving.add_done_callback(lambda _: stop.set())
    expiring = [asyncio.create_task(each) for each in (sessions.expire_idle(), sessions.expire_lapsed())]
    log("listening", url=f"http://{host}:{listener.getsockname()[1]}{PATH}")
    if host not in LOOPBACK:
        log("warning", reason="Bearer secrets travel in clear text unless a TLS proxy stands in front.")
    await stop.wait()
    app.stopping = True
    for task in expiring:
        task.cancel()
    await sessions.close()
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
