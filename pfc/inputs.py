"""Reading the files that users hand over. Each is read within a limit, and each error names the file and the cause."""

import codecs
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from pfc.errors import InputError, LimitError
from pfc.format.jsontext import JsonError, parse, trimmed
from pfc.format.trust import PERSON_TRUST_FORMAT, TRUST_FORMAT, Trust
from pfc.format.wire import describe, refuse_newer
from pfc.limits import MAX_DOCUMENT_BYTES, MAX_TOML_BYTES, MIB
from pfc.location import refuse_url

StrPath = str | os.PathLike[str]

_BLOCK_BYTES = 64 * 1024


def open_input(path: Path) -> BinaryIO:
    refuse_url(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.")
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def refuse_wide_text(start: bytes, path: Path) -> None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in start[:2]:
        raise InputError(f"{path} is UTF-16 or binary, not UTF-8 text. Save it as UTF-8.")


def read_document(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> bytes:
    with open_input(path) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise LimitError(f"{path} is larger than the limit of {limit:,} bytes.")
    refuse_wide_text(data, path)
    if is_blank(data):
        raise InputError(f"{path} is empty.")
    return data


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    try:
        return read_document(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_TOML_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def read_json(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> Any:
    data = read_document(path, limit)
    try:
        return parse(data)
    except (JsonError, LimitError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def load_trust(path: StrPath) -> Trust:
    """Read a trust.json."""
    document = read_json(Path(path))
    refuse_newer(document, TRUST_FORMAT, path, PERSON_TRUST_FORMAT)
    try:
        return Trust.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path} is not a trust file: {describe(error)}.") from error


def is_blank(line: bytes) -> bool:
    return not trimmed(line)


def line_too_long(limit: int) -> LimitError:
    return LimitError(f"a line is longer than the limit of {limit // MIB} MiB")


def lines_backwards(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each line from the last to the first, with its offset and without its newline."""
    start, later_pieces = file.seek(0, os.SEEK_END), list[bytes]()
    while start:
        size = min(start, _BLOCK_BYTES)
        start = file.seek(start - size)
        block = file.read(size)
        end = len(block)
        while (newline := block.rfind(b"\n", 0, end)) >= 0:
            yield start + newline + 1, b"".join([block[newline + 1 : end], *reversed(later_pieces)])
            end, later_pieces = newline, []
        later_pieces.append(block[:end])
    yield 0, b"".join(reversed(later_pieces))


def lines_of(file: BinaryIO, limit: int) -> Iterator[tuple[int, bytes]]:
    """Each line from the file's current place, with its offset and its ending."""
    offset = file.tell()
    while line := file.readline(limit + 3):
        if len(line) > limit and len(line.rstrip(b"\r\n")) > limit:
            raise line_too_long(limit)
        yield offset, line
        offset += len(line)
