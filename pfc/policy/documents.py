"""Reading and writing this package's versioned JSON files. Their numbers are exact up to 2^64."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from pfc.errors import InputError
from pfc.format.jsontext import loads_exact
from pfc.format.wire import ClosedModel, describe, refuse_newer
from pfc.inputs import read_document

M = TypeVar("M", bound=ClosedModel)


def dump(model: ClosedModel, indent: int | None = 2) -> bytes:
    return json.dumps(model.model_dump(by_alias=True, exclude_defaults=True), indent=indent).encode() + b"\n"


def load(path: Path, model: type[M], format_name: str) -> M:
    try:
        document = loads_exact(read_document(path))
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    return checked(document, path, model, format_name)


def checked(document: object, path: Path, model: type[M], format_name: str) -> M:
    refuse_newer(document, format_name, path)
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path} is not a {format_name} file: {describe(error)}.") from None
