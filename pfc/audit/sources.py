"""The files that an audit streams: opening them, and remembering what was read."""

import hashlib
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pfc.audit.shards import Shard, split
from pfc.errors import InputError
from pfc.inputs import open_input, refuse_wide_text
from pfc.limits import MAX_LEDGER_LINE_BYTES, MIB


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


def hash_of_start(file: BinaryIO, length: int) -> "hashlib._Hash":
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, length, MIB):
        digest.update(file.read(min(MIB, length - start)))
    return digest


class Mark(NamedTuple):
    """How far a file was read, and the SHA-256 of all of it before that."""

    offset: int
    line: int
    digest: str


class Source:
    """A file of lines that is read forwards. With `marked`, it can tell later whether what was read has changed."""

    def __init__(
        self, file: BinaryIO, path: Path, line_limit: int = MAX_LEDGER_LINE_BYTES, *, marked: bool = False
    ) -> None:
        self.path = path
        # Where the next line starts, and its number.
        self.offset, self.line = 0, 1
        self._file = file
        self._line_limit = line_limit
        self._digest = hashlib.sha256() if marked else None
        self._unhashed: deque[Shard] = deque()

    def size(self) -> int:
        return size_of(self._file)

    def shards(self, size: int) -> Iterator[Shard]:
        """The lines not yet passed that begin before `size`."""
        self._unhashed.clear()
        self._file.seek(self.offset)
        for shard in split(self._file, self.line, size, self._line_limit):
            if self._digest is not None:
                self._unhashed.append(shard)
            yield shard

    def passed(self, offset: int, line: int) -> None:
        """Move on, to a place in the oldest shard that was not yet passed."""
        if self._digest is not None:
            # The very bytes that were checked. Reading them again would vouch for whatever is there by now.
            self._digest.update(self._unhashed.popleft().data[: offset - self.offset])
        self.offset, self.line = offset, line

    def line_at(self, offset: int) -> bytes:
        self._file.seek(offset)
        return self._file.readline(self._line_limit + 3).strip()

    def mark(self) -> Mark:
        assert self._digest is not None
        return Mark(self.offset, self.line, self._digest.hexdigest())

    def resume(self, mark: Mark) -> bool:
        """Go on from `mark`, if every byte before it is still the same."""
        if self.size() < mark.offset:
            return False
        digest = hash_of_start(self._file, mark.offset)
        if digest.hexdigest() != mark.digest:
            return False
        self.offset, self.line, self._digest = mark.offset, mark.line, digest
        return self.continues()

    def continues(self) -> bool:
        """A quick look: the path still names this file, which has not shrunk, nor had its last line extended."""
        if not os.path.samestat(os.fstat(self._file.fileno()), self.path.stat()) or self.size() < self.offset:
            return False
        if self.offset == 0:
            return True
        self._file.seek(self.offset - 1)
        seam = self._file.read(3)
        return seam[:1] == b"\n" or seam[1:2] in (b"", b"\n") or seam[1:] == b"\r\n"
