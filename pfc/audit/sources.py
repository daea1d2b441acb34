"""Opening the files that an audit streams."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from pfc.errors import InputError
from pfc.ledger.files import open_input, refuse_wide_text


@contextmanager
def seekable_input(path: Path, *, may_be_empty: bool = False) -> Iterator[BinaryIO]:
    """The audit goes back to earlier lines, so a pipe is first copied to a temporary file."""
    with ExitStack() as stack:
        file = stack.enter_context(open_input(path))
        if not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            file = copy
        start = file.read(2)
        if not (start or may_be_empty):
            raise InputError(f"{path} is empty.")
        refuse_wide_text(start, path)
        file.seek(0)
        yield file


def size_of(file: BinaryIO) -> int:
    place = file.tell()
    size = file.seek(0, os.SEEK_END)
    file.seek(place)
    return size
