"""The token of the current run, for guards that are built once and serve many runs.

It is a context variable, so each thread and task has its own, and a task starts with that of the code that made it.
Where none is set, nothing runs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from pfc.errors import InputError

_token: ContextVar[str | None] = ContextVar("pfc-token", default=None)


@contextmanager
def using(token: str) -> Iterator[None]:
    """Within the block, guards make their calls under this token, given by its id or its name."""
    earlier = _token.set(token)
    try:
        yield
    finally:
        _token.reset(earlier)


def token_in_use() -> str:
    if (token := _token.get()) is None:
        raise InputError("This run has no token. Start it within `with pfc.using(TOKEN):`.")
    return token
