"""The console over HTTP: the site check, the static files, and the API's requests and errors.

Every request must come from the console's own site, and every operation but logging in needs the session.
"""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath

import orjson
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pfc.console import models, openapi
from pfc.console.access import RESPONSE_HEADERS, Access
from pfc.console.api import Api, LoginError, Operation
from pfc.errors import LedgerError, PfcError
from pfc.format.text import printable
from pfc.format.wire import describe
from pfc.limits import MIB
from pfc.report.render import stylesheet

Endpoint = Callable[[Request], Awaitable[Response]]

MAX_BODY_BYTES = MIB
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def console_app(api: Api, access: Access) -> Starlette:
    routes = [Route(each.path, _answering(each, access), methods=[each.method]) for each in api.operations]
    routes.append(Route("/openapi.json", _serving(orjson.dumps(openapi.document(api.operations)))))
    routes.append(Route("/style.css", _serving(stylesheet().encode(), "text/css")))
    for file in (files("pfc.console") / "static").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/" if file.name == "index.html" else f"/{file.name}"
            routes.append(Route(path, _serving(file.read_bytes(), media_type)))
    return Starlette(
        routes=routes,
        middleware=[Middleware(_OwnSiteOnly, access)],
        exception_handlers=dict.fromkeys((HTTPException, PfcError, OSError), _failed),
    )


class _OwnSiteOnly:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._access.is_own_site(Headers(scope=scope)):
            await self._app(scope, receive, send)
        else:
            await _problem(403, "Open the console by the link that `pfc ui` printed.")(scope, receive, send)


def _serving(content: bytes, media_type: str = "application/json") -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return Response(content, headers=RESPONSE_HEADERS, media_type=media_type)

    return endpoint


def _answering(operation: Operation, access: Access) -> Endpoint:
    takes = operation.takes

    async def endpoint(request: Request) -> Response:
        if operation.needs_login and not access.is_logged_in(request.headers):
            raise LoginError(
                "Open the link that `pfc ui` printed. If it has been used, stop `pfc ui` and start it again: "
                "whoever used it can sign until then."
            )
        try:
            if operation.method == "GET":
                given = takes.model_validate(dict(request.query_params))
            else:
                given = takes.model_validate_json(await _body(request))
        except ValidationError as error:
            raise HTTPException(400, f"Cannot use this request: {describe(error)}.") from error
        # Logging in stays on this thread, so that two requests cannot both use the one link.
        answer = (
            await run_in_threadpool(operation.run, given) if operation.needs_login else operation.run(given)
        )
        return _json(200, answer)

    return endpoint


async def _body(request: Request) -> bytes:
    # No form can send this type, and no other site's script can without asking first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise HTTPException(415, "Send the body as application/json.")
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, f"The body is larger than the limit of {MAX_BODY_BYTES:,} bytes.")
    except ClientDisconnect as error:
        raise HTTPException(400, "The body was cut short.") from error
    return bytes(body)


async def _failed(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _problem(error.status_code, error.detail)
    if isinstance(error, LoginError):
        return _problem(401, str(error))
    return _problem(503 if isinstance(error, LedgerError | OSError) else 400, str(error))


def _problem(status: int, message: str) -> Response:
    return _json(status, models.Problem(error=printable(message)))


def _json(status: int, answer: models.Model) -> Response:
    return JSONResponse(answer.model_dump(by_alias=True), status, RESPONSE_HEADERS)
