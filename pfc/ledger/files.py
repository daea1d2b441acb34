"""Reading what users hand over, and writing files that survive a crash."""

import codecs
import os
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from pfc.core.jsontext import JsonError, parse
from pfc.core.models.base import describe
from pfc.core.models.trust import TRUST_FORMAT, Trust
from pfc.core.versions import refuse_newer
from pfc.errors import InputError, LimitError
from pfc.ledger.urls import refuse_url
from pfc.limits import MAX_DOCUMENT_BYTES, MAX_TOML_BYTES, MIB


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


def read_trust(path: Path) -> Trust:
    document = read_json(path)
    refuse_newer(document, TRUST_FORMAT, path)
    try:
        return Trust.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path} is not a trust file: {describe(error)}.") from error


def is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip()


def line_too_long(limit: int) -> LimitError:
    return LimitError(f"a line is longer than the limit of {limit // MIB} MiB")


def lines_of(file: BinaryIO, limit: int) -> Iterator[tuple[int, bytes]]:
    """Each line from the file's current place, with its offset and its ending."""
    offset = file.tell()
    while line := file.readline(limit + 3):
        if len(line) > limit and len(line.rstrip(b"\r\n")) > limit:
            raise line_too_long(limit)
        yield offset, line
        offset += len(line)


def sync_descriptor(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # Plain fsync stops at the drive's cache there.
    elif sys.platform == "win32":
        os.fsync(descriptor)
    else:
        os.fdatasync(descriptor)


@contextmanager
def descriptor_of(path: Path, flags: int, mode: int = 0o666) -> Iterator[int]:
    descriptor = open_descriptor(path, flags, mode)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def open_descriptor(path: Path, flags: int, mode: int = 0o666) -> int:
    return os.open(path, flags | getattr(os, "O_BINARY", 0), mode)


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def write_durably(path: Path, data: bytes, *, private: bool = False, replace: bool = True) -> None:
    """All of `data` or none of it appears at `path`. Without `replace`, an existing file is FileExistsError."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pfc-") as folder:
        draft = Path(folder, "draft")
        with descriptor_of(draft, os.O_WRONLY | os.O_CREAT, 0o600 if private else 0o666) as descriptor:
            write_all(descriptor, data)
            sync_descriptor(descriptor)
        move_into_place(draft, path, replace=replace)


def move_into_place(draft: Path, path: Path, *, replace: bool) -> None:
    if not replace:  # Claims the name. A hard link would too, but removable drives have none.
        os.close(open_descriptor(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    os.replace(draft, path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    if sys.platform != "win32":
        with descriptor_of(folder, os.O_RDONLY) as descriptor:
            os.fsync(descriptor)


def fingerprint(path: Path | str) -> tuple[int, int, int] | None:
    """Changes when the file is written to or replaced."""
    try:
        return fingerprint_of(os.stat(path))
    except FileNotFoundError:
        return None


def fingerprint_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
