"""What pfc.toml may hold. Each setting has a pydantic schema, and the words that say what it must be.

The schemas are given to pydantic's core, because loading its models would hold up the start of the server.
Nothing is converted, and an unknown key is an error: a misspelt limit must not pass for no limit.
"""

import difflib
import re
from collections.abc import Callable
from typing import Any

from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator, ValidationError
from pydantic_core import core_schema as schema

from pfc.mcp.protocol import HEADER_NAME, is_http_url, is_known


def _setting(expected: str, value: CoreSchema) -> CoreSchema:
    return schema.custom_error_schema(value, "setting", custom_error_message=expected)


def _text(holds: Callable[[str], object]) -> CoreSchema:
    def check(text: str) -> str:
        if not holds(text):
            raise ValueError
        return text

    return schema.no_info_after_validator_function(check, schema.str_schema())


def _table(**keys: CoreSchema) -> CoreSchema:
    fields = {key: schema.typed_dict_field(value, required=False) for key, value in keys.items()}
    return schema.typed_dict_schema(fields, extra_behavior="forbid", config={"strict": True})


_NAME = schema.str_schema(min_length=1)
_COUNT = _setting("a whole number above 0", schema.int_schema(gt=0))
_SECONDS = _setting(
    "a number of seconds above 0",
    # A whole number stays one, as messages quote it.
    schema.union_schema(
        [schema.int_schema(gt=0, lt=10**9), schema.float_schema(gt=0, lt=1e9, allow_inf_nan=False)]
    ),
)
_SERVER = _table(
    command=_setting(
        'a list such as ["mcp-server-git", "-r", "."]', schema.list_schema(schema.str_schema(), min_length=1)
    ),
    url=_setting("an http:// or https:// address", _text(is_http_url)),
    headers_from_env=_setting(
        "a table from header names to the names of environment variables",
        schema.dict_schema(_text(HEADER_NAME.fullmatch), _text(str.isidentifier)),
    ),
    operations=_setting("a table from tool names to argument names", schema.dict_schema(values_schema=_NAME)),
    pass_methods=_setting(
        "a list of methods other than those pfc handles itself",
        schema.list_schema(_text(lambda method: not is_known(method.casefold()))),
    ),
)
_FILE = _table(
    # First, so that it is the error reported: a newer file may have other keys.
    version=_setting("the number 1; a higher one is for a newer pfc", schema.int_schema(ge=1, le=1)),
    upstreams=schema.dict_schema(values_schema=_SERVER),
    limits=_table(message_bytes=_COUNT, calls_in_flight=_COUNT, sessions=_COUNT),
    timeouts=_table(call_seconds=_SECONDS, shutdown_seconds=_SECONDS, idle_seconds=_SECONDS),
    http=_table(
        allowed_hosts=_setting(
            'a list of host names without ports, such as ["mcp.example.com"]',
            schema.list_schema(_text(re.compile(r"[\w.-]+|\[[\w:.]+\]").fullmatch)),
        ),
        allowed_origins=_setting(
            'a list of origins without paths, such as ["https://app.example.com"]',
            schema.list_schema(_text(re.compile(r"[\w+.-]+://[^/]+").fullmatch)),
        ),
    ),
)


def checked(document: dict[str, Any]) -> dict[str, Any]:
    """The document with all four of its tables. Raises ValueError, naming the first key at fault."""
    try:
        document = SchemaValidator(_FILE).validate_python(document)
    except ValidationError as cause:
        raise ValueError(_describe(cause.errors()[0])) from None
    for name, server in document.get("upstreams", {}).items():
        if "command" in server and "url" in server:
            raise ValueError(f"upstreams.{name} has both command and url. Keep one.")
    return {"upstreams": {}, "limits": {}, "timeouts": {}, "http": {}, **document}


def _describe(error: ErrorDetails) -> str:
    *tables, key = path = [str(part) for part in error["loc"]]
    if error["type"] != "extra_forbidden":
        return f"{'.'.join(path)} must be {error['msg'] if error['type'] == 'setting' else 'a table'}."
    table: Any = _FILE
    for name in tables:
        table = table.get("values_schema") or table["fields"][name]["schema"]
    close = difflib.get_close_matches(key, table["fields"], n=1)
    hint = f"Did you mean {close[0]}?" if close else f"The keys here are {', '.join(table['fields'])}."
    return f"{'.'.join(path)} is not a setting. {hint}"
