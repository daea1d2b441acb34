"""Reading the files of checkpoints that an auditor is handed."""

import heapq
import io
import math
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pfc import inputs
from pfc.errors import InputError
from pfc.inputs import StrPath
from pfc.limits import CHECKPOINT_BYTES
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError
from pfc.tlog.note import SIGNATURE_LINE_START


def read_checkpoints(path: Path) -> Iterator[Checkpoint]:
    """The one checkpoint in a file, or the many that follow each other there, smallest first."""
    size = None
    with io.TextIOWrapper(inputs.open_input(path), encoding="utf-8", newline="") as file:
        try:
            for checkpoint in _checkpoints_in(_lines_so_far(file)):
                if size is not None and checkpoint.size < size:
                    raise InputError(
                        f"The checkpoints in {path} are not in order of size. Give each its own file."
                    )
                size = checkpoint.size
                yield checkpoint
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        except FormatError as error:
            where = "" if size is None else f" after the one of size {size}"
            raise InputError(f"{path} has no readable checkpoint{where}: {error}.") from error
    if size is None:
        raise InputError(f"{path} is empty.")


def merged_checkpoints(paths: Sequence[StrPath]) -> Iterator[Checkpoint]:
    """Those of several files, smallest first."""
    if isinstance(paths, str):
        raise InputError("Give the checkpoint files as a list.")
    return heapq.merge(
        *(read_checkpoints(Path(path)) for path in paths), key=lambda checkpoint: checkpoint.size
    )


def largest_size(paths: Sequence[StrPath]) -> int | None:
    """Where to save an audit, so that the next one, given a later checkpoint, can still judge it."""
    return max((checkpoint.size for checkpoint in merged_checkpoints(paths)), default=None)


def _lines_so_far(file: io.TextIOWrapper) -> Iterator[str]:
    """A checkpoint that a gateway adds during an audit would cover entries that the audit does not see."""
    status = os.fstat(file.fileno())
    left = status.st_size if stat.S_ISREG(status.st_mode) else math.inf
    while left > 0 and (line := file.readline(CHECKPOINT_BYTES + 1)):
        left -= len(line.encode())
        yield line


def _checkpoints_in(lines: Iterable[str]) -> Iterator[Checkpoint]:
    """Mail and editors add spaces and empty lines. Dropping them is safe, as signatures are checked after."""
    text = signatures = ""
    for line in lines:
        if len(text) + len(signatures) + len(line) > CHECKPOINT_BYTES:
            raise FormatError(f"a checkpoint is at most {CHECKPOINT_BYTES:,} bytes long")
        line = line.lstrip("\ufeff").strip()  # Joined files may each start with a byte order mark.
        if line.startswith(SIGNATURE_LINE_START):
            signatures += line + "\n"
        elif line:
            if signatures:
                yield Checkpoint.parse(f"{text}\n{signatures}")
                text = signatures = ""
            text += line + "\n"
    if signatures:
        yield Checkpoint.parse(f"{text}\n{signatures}")
    elif text:
        raise FormatError("no signature line, which starts with an em dash, follows the text")
