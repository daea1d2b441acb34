"""The arguments and results of a home's calls: reading them for a search, and laying them out for a person."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from pfc.audit.contents import LACKS, Content, Copies, PayloadCopies, contents_of, no_copies, payload_copies
from pfc.audit.rows import Row
from pfc.console import models
from pfc.disk import fingerprint
from pfc.format.envelopes import Disclosed
from pfc.format.jsontext import dumps_readable
from pfc.ledger.payloads import PayloadFile

_IDLE_SECONDS = 30
_MOST_VALUES = 200
_LONGEST_VALUE = 20_000


class Payloads:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._mutex = threading.Lock()
        self._opened = ExitStack()
        self._copies: PayloadCopies | None = None
        self._idle: threading.Timer | None = None
        self._seen: tuple[int, int, int] | None = None

    @property
    def identity(self) -> int | None:
        """It changes when the file is replaced or deleted."""
        return found[0] if (found := fingerprint(self._path)) else None

    def close(self) -> None:
        with self._mutex:
            self._let_go()

    @contextmanager
    def indexed(self) -> Iterator[Copies]:
        """For many calls. The file is read once, and then only what is added, until an erasure replaces it."""
        with self._mutex:
            now, seen = fingerprint(self._path), self._seen
            has_only_grown = now and seen and now[0] == seen[0] and (now == seen or now[1] > seen[1])
            self._seen = None  # So that the file is read afresh after a failure.
            if self._copies is not None and has_only_grown:
                self._copies.catch_up()
            else:
                self._let_go()
                self._copies = self._opened.enter_context(payload_copies(self._path)) if now else None
            try:
                yield self._copies or no_copies
                self._seen = now
            finally:
                self._close_when_idle()

    def of_call(self, row: Row) -> list[models.Content]:
        """One call needs no index."""
        file = PayloadFile(self._path)

        def copies(receipt_id: str, part: str, wanted: str) -> list[Disclosed]:
            found = file.find(receipt_id, part, wanted) or file.find(receipt_id, part, None)
            return [] if found is None else [found]

        return list(map(_laid_out, contents_of(row, copies)))

    def _close_when_idle(self) -> None:
        """An open file would keep on the disk what an erasure has since removed."""
        if self._idle is not None:
            self._idle.cancel()
        self._idle = threading.Timer(_IDLE_SECONDS, self.close)
        self._idle.daemon = True
        self._idle.start()

    def _let_go(self) -> None:
        if self._idle is not None:
            self._idle.cancel()
        self._opened.close()
        self._copies = None


def _laid_out(content: Content) -> models.Content:
    if content.lack is not None:
        return models.Content(name=content.name, values=[], not_shown=LACKS[content.lack], is_cut=False)
    leaves = list(islice(_leaves("", content.value), _MOST_VALUES + 1))
    values = [
        models.Value(path=sendable(path), text=sendable(text[:_LONGEST_VALUE]), is_string=is_string)
        for path, text, is_string in leaves[:_MOST_VALUES]
    ]
    is_cut = len(leaves) > _MOST_VALUES or any(len(text) > _LONGEST_VALUE for _, text, _ in leaves)
    return models.Content(name=content.name, values=values, not_shown=None, is_cut=is_cut)


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str, bool]]:
    if isinstance(value, dict) and value:
        for name, member in value.items():
            step = f".{name}" if name.isidentifier() else f"[{dumps_readable(name)}]"
            yield from _leaves(f"{path}{step}".removeprefix("."), member)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(f"{path}[{index}]", item)
    else:
        yield (path, value, True) if isinstance(value, str) else (path, dumps_readable(value), False)


def sendable(text: str) -> str:
    """UTF-8 cannot hold the lone surrogate that an argument may have."""
    return text.encode(errors="backslashreplace").decode()
