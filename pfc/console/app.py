"""The console over HTTP: the site check, and the routes.

Every request must come from the console's own site, and every operation but logging in needs the session.
"""

from importlib.resources import files

import orjson
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pfc.console import openapi
from pfc.console.access import Access
from pfc.console.api import Api, Operation
from pfc.console.exchange import (
    ERROR_HANDLERS,
    Endpoint,
    LoginError,
    json_response,
    problem,
    read_input,
    serving,
    static_routes,
)


def console_app(api: Api, access: Access) -> Starlette:
    routes = [Route(each.path, _answering(each, access), methods=[each.method]) for each in api.operations]
    routes.append(Route("/openapi.json", serving(orjson.dumps(openapi.document(api.operations)))))
    routes += static_routes((files("pfc.console") / "static").iterdir())
    return Starlette(
        routes=routes,
        middleware=[Middleware(_OwnSiteOnly, access)],
        exception_handlers=ERROR_HANDLERS,
    )


class _OwnSiteOnly:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._access.is_own_site(Headers(scope=scope)):
            await self._app(scope, receive, send)
        else:
            await problem(403, "Open the console by the link that `pfc ui` printed.")(scope, receive, send)


def _answering(operation: Operation, access: Access) -> Endpoint:
    takes = operation.takes

    async def endpoint(request: Request) -> Response:
        if operation.needs_login and not access.is_logged_in(request.headers):
            raise LoginError(
                "Open the link that `pfc ui` printed. If it has been used, stop `pfc ui` and start it again: "
                "whoever used it can sign until then."
            )
        given = await read_input(request, takes)
        # Logging in stays on this thread, so that two requests cannot both use the one link.
        answer = (
            await run_in_threadpool(operation.run, given) if operation.needs_login else operation.run(given)
        )
        return json_response(200, answer)

    return endpoint
