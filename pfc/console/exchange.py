"""What pfc's web pages share on the server: reading a request, JSON answers and errors, and static files.

Every response carries the headers that keep a page from being framed, cached or made to run other scripts.
"""

from collections.abc import Awaitable, Callable, Iterable
from importlib.resources.abc import Traversable
from pathlib import PurePath
from typing import TypeVar

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pfc.console import models
from pfc.console.access import RESPONSE_HEADERS
from pfc.errors import LedgerError, PfcError
from pfc.format.text import printable
from pfc.format.wire import describe
from pfc.limits import MIB
from pfc.report.render import stylesheet

Endpoint = Callable[[Request], Awaitable[Response]]
Given = TypeVar("Given", bound=models.Input)

MAX_BODY_BYTES = MIB
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class LoginError(PfcError):
    """The caller has not shown who they are."""


def static_routes(found: Iterable[Traversable]) -> list[Route]:
    """These files, beside the report's stylesheet."""
    routes = [Route("/style.css", serving(stylesheet().encode(), "text/css"))]
    for file in found:
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/" if file.name == "index.html" else f"/{file.name}"
            routes.append(Route(path, serving(file.read_bytes(), media_type)))
    return routes


def serving(content: bytes, media_type: str = "application/json") -> Endpoint:
    async def endpoint(_: Request) -> Response:
        return Response(content, headers=RESPONSE_HEADERS, media_type=media_type)

    return endpoint


async def read_input(request: Request, takes: type[Given]) -> Given:
    """The query of a GET, or the body of a POST."""
    try:
        if request.method == "POST":
            return takes.model_validate_json(await _body(request))
        return takes.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise HTTPException(400, f"Cannot use this request: {describe(error)}.") from error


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
        return problem(error.status_code, error.detail)
    if isinstance(error, LoginError):
        return problem(401, str(error))
    return problem(503 if isinstance(error, LedgerError | OSError) else 400, str(error))


def problem(status: int, message: str) -> Response:
    return json_response(status, models.Problem(error=printable(message)))


def json_response(status: int, answer: models.Model) -> Response:
    return JSONResponse(answer.model_dump(by_alias=True), status, RESPONSE_HEADERS)


ERROR_HANDLERS = dict.fromkeys((HTTPException, PfcError, OSError), _failed)
