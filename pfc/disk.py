"""Writing files so that they survive a crash, and noticing that one has changed."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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


def write_durably(path: Path, data: bytes, *, owner_only: bool = False, replace: bool = True) -> None:
    """All of `data` or none of it appears at `path`. Without `replace`, an existing file is FileExistsError."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pfc-") as folder:
        draft = Path(folder, "draft")
        with descriptor_of(draft, os.O_WRONLY | os.O_CREAT, 0o600 if owner_only else 0o666) as descriptor:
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
    except (FileNotFoundError, NotADirectoryError):
        return None


def fingerprint_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
