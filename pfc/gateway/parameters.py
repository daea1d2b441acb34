"""The parameters of a guarded function, as the arguments of a call.

The function never receives more than was checked, apart from its context, which no model can supply. So a value that
is not JSON is checked as its JSON form only if that form gives the same value back. Any other is left to be refused.
"""

import copy
import dataclasses
import inspect
import json
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from typing import Any
from uuid import UUID

from pydantic import BaseModel, TypeAdapter

from pfc.errors import InputError

# By package and class, so that none of them is imported.
_CONTEXTS = {
    ("pydantic_ai", "RunContext"),
    ("agents", "RunContextWrapper"),
    ("langgraph", "ToolRuntime"),
    ("langgraph", "Runtime"),
    ("mcp", "Context"),
}
_WITH_A_JSON_FORM = (BaseModel, Enum, date, time, timedelta, Decimal, UUID, PurePath)

_adapter_for: Callable[[Any], TypeAdapter[Any]] = lru_cache(maxsize=256)(TypeAdapter)


class Parameters:
    """`context` names further parameters that the program supplies, and that are no arguments."""

    def __init__(self, function: Callable[..., Any], context: Collection[str]) -> None:
        self._signature, self._context = inspect.signature(function), context
        if isinstance(context, str) or not set(context) <= set(self._signature.parameters):
            raise InputError("Give `context` as a list of the function's parameters, by name.")

    def split(self, /, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """The call's arguments, and the values that the function is to receive beside or in place of them."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments, objects = {}, {}
        for name, value in bound.arguments.items():
            if name in self._context or _is_context(value):
                objects[name] = value
                continue
            arguments[name] = value
            with suppress(Exception):  # Then it stays as it is, and the gateway refuses it.
                if _has_objects(value):
                    objects[name] = copy.deepcopy(value)
                    arguments[name] = _json_form(objects[name])
        return arguments, objects

    def joined(self, checked: dict[str, Any], objects: dict[str, Any]) -> inspect.BoundArguments:
        return inspect.BoundArguments(self._signature, {**checked, **objects})


def _is_context(value: Any) -> bool:
    return any(
        (kind.__module__.partition(".")[0], kind.__name__) in _CONTEXTS for kind in type(value).__mro__
    )


def _is_object(value: Any) -> bool:
    return isinstance(value, _WITH_A_JSON_FORM) or dataclasses.is_dataclass(type(value))


def _has_objects(value: Any) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(map(_has_objects, value.values() if isinstance(value, dict) else value))
    return _is_object(value)


def _json_form(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _json_form(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_json_form, value))
    if not _is_object(value):
        return value
    adapter = _adapter_for(type(value))
    text = adapter.dump_json(value, by_alias=True, round_trip=True, warnings="error")
    if adapter.validate_json(text, by_name=True) != value:
        raise ValueError("its JSON form hides part of it, as with a secret or an excluded field")
    return json.loads(text)
