"""The approvers' page as an ASGI app, which works under any path that it is mounted at.

It answers only at its own address, and only over TLS or from this host, where a proxy may have ended the TLS.
Nothing of the ledger is shown without a session, and nothing of a ceremony without its link's secret.
"""

import ipaddress
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from typing import Any, Literal
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pfc.console.exchange import ERROR_HANDLERS, json_response, problem, read_input, static_routes
from pfc.console.models import ById, Input, Model, RequestQuery
from pfc.home import Home
from pfc.page import models
from pfc.page.answering import Answering
from pfc.page.ceremonies import Ceremonies

_FROM_THE_CONSOLE = ("console.css", "dom.js", "icon.svg", "live.js", "request.js")


@contextmanager
def approvers_app(home: Home, address: str, peers: Sequence[str] = ()) -> Iterator[ASGIApp]:
    """`address` and `peers` are the `page` and `peers` of approvals.toml. Mount the app at that address's path."""
    with closing(Answering(home, address, peers)) as desk:
        routes = [
            _route("POST", "challenge", models.Greeting, desk.challenge),
            _route("POST", "session", models.Signed, desk.sign_in),
            _route("GET", "requests", RequestQuery, desk.requests, desk.visitor),
            _route("GET", "request", ById, desk.request, desk.visitor),
            _route("GET", "pending", models.PendingQuery, desk.pending, desk.visitor),
            _route("POST", "payloads", models.Wanted, desk.lend, desk.visitor),
            _route("POST", "proposal", models.Intent, desk.propose, desk.visitor),
            _route("POST", "answer", models.Answer, desk.answer, desk.visitor),
        ]
        yield ceremonies_app(home, address, *routes)


def ceremonies_app(home: Home, address: str, *more: Route) -> ASGIApp:
    """The part that serves the links that commands print."""
    ceremonies, console = Ceremonies(home.path), files("pfc.console") / "static"
    static = [*(files("pfc.page") / "static").iterdir(), *(console / name for name in _FROM_THE_CONSOLE)]
    routes = [
        _route("POST", "ceremony", models.Link, ceremonies.read),
        _route("POST", "outcome", models.Outcome, ceremonies.end),
        *more,
        *static_routes(static),
    ]
    return Starlette(
        routes=routes, middleware=[Middleware(_AtAddressOnly, address)], exception_handlers=ERROR_HANDLERS
    )


def _route(
    method: Literal["GET", "POST"],
    name: str,
    takes: type[Input],
    run: Callable[..., Model],
    visitor: Callable[[str], Any] | None = None,
) -> Route:
    """With `visitor`, it needs a session, and `run` is first given whose that is."""

    async def endpoint(request: Request) -> Response:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        who = [] if visitor is None else [await run_in_threadpool(visitor, token)]
        return json_response(200, await run_in_threadpool(run, *who, await read_input(request, takes)))

    return Route(f"/api/{name}", endpoint, methods=[method])


class _AtAddressOnly:
    def __init__(self, app: ASGIApp, address: str) -> None:
        parts = urlsplit(address)
        self._app, self._host, self._origin = app, parts.netloc, f"{parts.scheme}://{parts.netloc}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = self._fault(scope) if scope["type"] == "http" else None
        await (self._app if fault is None else problem(403, fault))(scope, receive, send)

    def _fault(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        if scope["scheme"] != "https" and not is_loopback((scope.get("client") or [""])[0]):
            return "This page is served over TLS only."
        is_own_host = [host.lower() for host in headers.getlist("host")] == [self._host]
        if not is_own_host or any(origin != self._origin for origin in headers.getlist("origin")):
            return "This page answers only at the address in its approvals.toml."
        return None


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False
