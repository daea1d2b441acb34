"""Finds the optional accelerator, which `pip install ./native` builds.

Python is the definition. The accelerator only ever accepts, and whatever it does not accept is decided without it.
"""

import logging
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Any, Protocol, cast

# Of the sources in native/ that this pfc was tested with. A build from any others is not used.
SOURCES_HASH = "7f18246da190ac51a3f4268771555bd8cf6c856f5d6620b0278c2a4b172219cf"

IN_USE = "The accelerator is in use. Set PFC_NATIVE=0 to do without it."
STALE = (
    "The accelerator is not used, since it was built for another version of pfc. "
    "Run `pip install ./native` again, or `pip uninstall pfc-native`."
)

# A line's number, its offset, and what was made of it.
Lines = list[tuple[int, int, Any]]


class Reading(Protocol):
    def finish(self, first_line: int, offset: int, seals: Mapping[str, object]) -> tuple[Lines, Lines]:
        """Waits for the thread. Gives the lines that it accepted, and the bytes of the rest but the empty."""


class Reader(Protocol):
    def start(self, data: bytes, longest: int, keys: Mapping[str, bytes]) -> Reading:
        """Starts a thread that reads each line of at most `longest` bytes."""


class Native(Hashable, Protocol):
    Reader: Callable[[Sequence[Any]], Reader]

    def sources_hash(self) -> str: ...

    def is_in_group(self, word: bytes) -> bool: ...

    def combine(self, scalars: bytes, points: Sequence[bytes], public: bool) -> bytes | None: ...


def native() -> Native | None:
    """The accelerator, if it is installed, built for this pfc, and not switched off."""
    return None if _is_switched_off() else _load()[0]


def is_stale() -> bool:
    return not _is_switched_off() and _load()[1]


def _is_switched_off() -> bool:
    return os.environ.get("PFC_NATIVE", "").strip() == "0"


@cache
def _load() -> tuple[Native | None, bool]:
    """The module if it can be used, and whether there is one that cannot."""
    try:
        module = cast(Native, import_module("pfc_native"))
        if module.sources_hash() == SOURCES_HASH:
            return module, False
    except (ImportError, AttributeError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "pfc_native":
            return None, False
    logging.getLogger("pfc").warning(STALE)
    return None, True
