"""Paths and globs, judged by their text alone. What a server might read as something else is refused."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

# A URI's scheme and authority, a drive, two slashes (a network share, to some), one slash, or nothing.
_ROOT = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://[^/]*|[A-Za-z]:/|//|/|")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_GLOB_TOKEN = re.compile(r"\*\*+|.", re.DOTALL)


def climbs(text: str) -> bool:
    """Whether any reading of the text has a `..` segment. Behind a link, even `a/../b` can lead anywhere."""
    decoded = unicodedata.normalize("NFKC", unquote(unquote(text)))
    # Windows drops a name's trailing dots and spaces, and some web servers drop what follows ';'.
    names = (name.partition(";")[0].strip() for name in re.split(r"[/\\]", decoded))
    return any(name.startswith("..") and not name.strip(". ") for name in names)


def path_parts(text: str) -> tuple[str, ...] | None:
    """The root and then each name, or None if the text is not plainly one path."""
    if _DRIVE.match(text):
        text = text.replace("\\", "/")
    if not text or text != text.strip() or "\\" in text or _has_control(text) or climbs(text):
        return None
    root = _ROOT.findall(text)[0]
    names = text[len(root) :].split("/")
    if "://" in root and re.search("[?#]", text):
        return None
    if not root and (text[0] in "~$%" or ":" in names[0]):  # It only looks relative.
        return None
    return root, *(name for name in names if name not in ("", "."))


def is_under(text: str, folder: str) -> bool:
    parts, start = path_parts(text), path_parts(folder)
    return parts is not None and start is not None and parts[: len(start)] == start


def matches_glob(text: str, pattern: str) -> bool:
    """`?` is one character and `*` any number, neither of them '/'. `**` crosses '/'."""
    if _has_control(text) or climbs(text):
        return False
    # To some servers a backslash is a '/', so only `**` may stand for one.
    return _glob(pattern).accepts((char, char in "/\\", True) for char in text)


def glob_within(narrow: str, wide: str) -> bool:
    """Whether `wide` is sure to match all that `narrow` does."""
    return _glob(wide).accepts(
        ("" if token in ("?", "*", "**") else token, token in ("/", "\\", "**"), token[0] != "*")
        for token in _tokens(narrow)
    )


def _has_control(text: str) -> bool:
    return not text.isprintable() and any(unicodedata.category(char) in ("Cc", "Cs") for char in text)


def _tokens(pattern: str) -> list[str]:
    return [token[:2] for token in _GLOB_TOKEN.findall(pattern)]


class _Glob:
    """Tracks every place in the pattern at once, one bit each, so that no text can make it backtrack."""

    def __init__(self, pattern: str) -> None:
        tokens = _tokens(pattern)
        self._places: dict[str, int] = {}
        for place, token in enumerate(tokens):
            self._places[token] = self._places.get(token, 0) | 1 << place
        self._any, self._star, self._deep = (self._places.pop(token, 0) for token in ("?", "*", "**"))
        self._end = 1 << len(tokens)

    def accepts(self, steps: Iterable[tuple[str, bool, bool]]) -> bool:
        """Each step is a literal (or none), whether it may hold a separator, and whether it is one character."""
        stars = self._star | self._deep
        live = 1 | (1 & stars) << 1
        for literal, separates, single in steps:
            advancing = self._places.get(literal, 0) | (self._any if single and not separates else 0)
            live = (live & advancing) << 1 | live & (self._deep if separates else stars)
            live |= (live & stars) << 1
            if not live:
                return False
        return bool(live & self._end)


_glob = lru_cache(maxsize=1024)(_Glob)
