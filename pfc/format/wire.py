"""What all stored documents share: strict frozen models, their field types, and the check of a version.

Models only validate. Hashes and signatures are always over the data as it was received.
"""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from pfc.errors import NewerFormatError
from pfc.format.text import printable
from pfc.format.times import TIME_PATTERN, parse_time

T = TypeVar("T")


class WireModel(BaseModel):
    """Types are never coerced. Unknown fields are covered by the signature and otherwise ignored."""

    model_config = ConfigDict(frozen=True, strict=True, alias_generator=to_camel, defer_build=True)


class ClosedModel(WireModel):
    """A model in which an unknown field could be a limit, so that ignoring it would fail open."""

    model_config = ConfigDict(extra="forbid")


def _not_null(value: Any) -> Any:
    if value is None:
        raise ValueError("an optional field is absent, never null")
    return value


def _a_real_time(text: str) -> str:
    parse_time(text)
    return text


Omittable = Annotated[T | None, BeforeValidator(_not_null)]
Many = Annotated[tuple[T, ...], Field(strict=False)]
Count = Annotated[int, Field(ge=0)]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Signature = Annotated[str, Field(pattern=r"^[0-9a-f]{128}$")]
Time = Annotated[str, Field(json_schema_extra={"pattern": TIME_PATTERN}), AfterValidator(_a_real_time)]


def describe(error: ValidationError) -> str:
    """The first few faults by field name, without the values, which may be secret."""
    faults = [
        f"{'.'.join(map(str, fault['loc'])) or 'the value'}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in error.errors(include_input=False)[:3]
    ]
    return printable("; ".join(faults))[:500]


def refuse_newer(document: object, known: str, source: object, *also_known: str) -> None:
    """Raises for another version of the format `known`, such as pfc-trust/1. Ask before any other field is read."""
    stated = document.get("format") if isinstance(document, dict) else None
    if stated not in (known, *also_known) and str(stated).startswith(known.partition("/")[0] + "/"):
        raise NewerFormatError(f"{source} was made by a newer pfc. Upgrade pfc to read it.")
