"""Which pfc this is, to the byte. Findings carry over from another run or machine only under the same rules."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable


@cache
def build_id() -> str:
    digest = hashlib.sha256()
    for source in _sources(files("pfc")):
        digest.update(source.read_text("utf-8").encode())
    return digest.hexdigest()


def _sources(folder: Traversable) -> Iterator[Traversable]:
    for item in sorted(folder.iterdir(), key=lambda item: item.name):
        if item.name.endswith(".py"):
            yield item
        elif item.is_dir() and item.name != "__pycache__":
            yield from _sources(item)
