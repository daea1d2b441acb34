"""Listens on loopback until interrupted."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn
from starlette.types import ASGIApp

from pfc.console.access import ADDRESS, Access
from pfc.console.api import Api
from pfc.console.app import console_app
from pfc.errors import InputError
from pfc.home import Home


class Console(NamedTuple):
    login_link: str
    server: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        self.server.run([self.listener])


@contextmanager
def open_console(home: Home, port: int, key_files: Sequence[Path], user: str) -> Iterator[Console]:
    """It takes connections from now on, and answers them once it runs."""
    with _listener(port) as listener:
        access = Access(listener.getsockname()[1])
        with Api(home, access, key_files=key_files, user=user) as api:
            api.catch_up()
            yield Console(access.login_link, quiet_server(console_app(api, access)), listener)


def quiet_server(app: ASGIApp) -> uvicorn.Server:
    """It logs no request, and believes no proxy's headers."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)


def _listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
