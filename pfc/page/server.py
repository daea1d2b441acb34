"""Serving the page by itself: where its owner says, or on this host while one command waits for a passkey."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import uvicorn
from starlette.routing import Mount, Router
from starlette.types import ASGIApp

from pfc.console.server import quiet_server
from pfc.errors import InputError
from pfc.home import Home
from pfc.mcp.http.server import bind
from pfc.notices.settings import FILE_NAME, load_settings
from pfc.page.app import approvers_app, ceremonies_app, is_loopback


class Page(NamedTuple):
    address: str
    server: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        self.server.run([self.listener])

    @contextmanager
    def in_background(self) -> Iterator[None]:
        thread = threading.Thread(target=self.run, name="pfc-page", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.server.should_exit = True
            thread.join()


@contextmanager
def open_page(
    home: Home, listen: str, certificate: Path | None = None, key: Path | None = None
) -> Iterator[Page]:
    """It takes connections from now on, and answers them once it runs."""
    settings = load_settings(home.path)
    address = settings.page
    _, listener = bind(listen)
    with listener:
        host, port = listener.getsockname()[:2]
        is_local = certificate is None and is_loopback(host)
        if certificate is None and not is_local:
            raise InputError(
                "Beyond this host the page is served over TLS only. Give --tls-cert and --tls-key, "
                "or listen on 127.0.0.1 behind a proxy that provides TLS."
            )
        if not is_local and not (address or "").startswith("https:"):
            raise InputError(
                f'Say where approvers reach the page: put page = "https://..." in {home.path / FILE_NAME}.'
            )
        address = address or f"http://localhost:{port}/"
        with approvers_app(home, address, settings.peers) as app:
            server = quiet_server(at_its_path(app, address))
            server.config.load()
            server.config.ssl = load_certificate(certificate, key)
            yield Page(address, server, listener)


def at_its_path(app: ASGIApp, address: str) -> ASGIApp:
    return Router([Mount(urlsplit(address).path.rstrip("/"), app)])


def load_certificate(
    certificate: Path | None, key: Path | None, password: str | None = None
) -> ssl.SSLContext | None:
    """With no `password`, a key that needs one has it asked for on the terminal."""
    if certificate is None:
        if key is not None:
            raise InputError("--tls-key goes with --tls-cert.")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, password)
    except OSError as error:
        raise InputError(
            f"Cannot use the certificate {certificate} and its key, which must be PEM files: {error.strerror}."
        ) from None
    return context


@contextmanager
def local_ceremonies(home: Home) -> Iterator[str]:
    """Gives the address. An IP address cannot have passkeys, so it names localhost."""
    _, listener = bind("127.0.0.1:0")
    address = f"http://localhost:{listener.getsockname()[1]}/"
    with listener, Page(address, quiet_server(ceremonies_app(home, address)), listener).in_background():
        yield address
