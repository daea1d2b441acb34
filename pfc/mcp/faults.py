"""An error while deciding or recording becomes the client's answer, so no request is sent or left waiting after one."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from pfc.errors import PfcError
from pfc.mcp import jsonrpc
from pfc.mcp.jsonrpc import Message
from pfc.mcp.streams import log

_P = ParamSpec("_P")
_T = TypeVar("_T")


def never_raises(step: Callable[_P, Awaitable[_T]]) -> Callable[_P, Coroutine[Any, Any, _T | Message]]:
    """Whatever goes wrong, the client gets an answer."""

    async def guarded(*given: _P.args, **named: _P.kwargs) -> _T | Message:
        try:
            return await step(*given, **named)
        except Exception as cause:
            return answer_to(cause)

    return guarded


def answer_to(cause: Exception) -> Message:
    return jsonrpc.error(None, jsonrpc.INTERNAL_ERROR, f"pfc cannot handle this request: {logged(cause)}")


def logged(cause: Exception) -> str:
    # Other errors' text could quote an argument.
    text = str(cause) if isinstance(cause, PfcError | OSError) else type(cause).__name__
    log("error", reason=text)
    return text
