"""Paths and globs, judged by their text alone. What a server might read as something else is refused."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import unquote

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+://"
# A URI's scheme and authority, a drive, two slashes (a network share, to some), one slash, or nothing.
_ROOT = re.compile(rf"{_SCHEME}[^/]*|[A-Za-z]:/|//|/|")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_URI_WITH_MORE = re.compile(rf"{_SCHEME}[^?#]*[?#]")
_GLOB_TOKEN = re.compile(r"\*\*+|.", re.DOTALL)


def text_doubt(text: str) -> str | None:
    """Why neither a folder nor a glob can vouch for this text."""
    decoded = _decoded(text)
    if _has_control(decoded):
        return "has a control character"
    if _climbs(decoded):
        return "has a '..' segment"
    # The host and the path end there, wherever a pattern takes them to.
    return "is a URI with a query or fragment" if _URI_WITH_MORE.match(text) else None


def path_doubt(text: str) -> str | None:
    """Why the text is not plainly one path."""
    if doubt := text_doubt(text):
        return doubt
    if not text or text != text.strip():
        return "is empty, or has white space at an end"
    if "\\" in text and not _DRIVE.match(text):
        return "has a backslash"
    root, *names = _parts(text)
    if root or not names:
        return None
    # Servers drop './' first. Then they expand '~', or see an option, a quoted path, JSON, a drive or a scheme.
    first = names[0]
    if re.match(r"""[~$%'-]|.*[:"]""", first) or re.match(r"[~/\\]", _decoded(first)):
        return "only looks like a relative path"
    return None


def path_parts(text: str) -> tuple[str, ...] | None:
    """The root and then each name, or None if the text is not plainly one path."""
    return None if path_doubt(text) else _parts(text)


def is_under(text: str, folder: str) -> bool:
    parts, start = path_parts(text), path_parts(folder)
    return parts is not None and start is not None and parts[: len(start)] == start


def matches_glob(text: str, pattern: str) -> bool:
    """`?` is one character and `*` any number, neither of them '/'. `**` crosses '/'."""
    if text_doubt(text):
        return False
    # To some servers a backslash is a '/', so only `**` may stand for one.
    return _glob(pattern).accepts((char, char in "/\\", True) for char in text)


def glob_within(narrow: str, wide: str) -> bool:
    """Whether `wide` is sure to match all that `narrow` does."""
    return _glob(wide).accepts(
        ("" if token in ("?", "*", "**") else token, token in ("/", "\\", "**"), token[0] != "*")
        for token in _tokens(narrow)
    )


def _decoded(text: str) -> str:
    return unicodedata.normalize("NFKC", unquote(unquote(text)))


def _climbs(text: str) -> bool:
    """Behind a link, even `a/../b` can lead anywhere."""
    # Windows drops a name's trailing dots and spaces, and some servers drop quotes, or what follows ';'.
    names = (name.partition(";")[0].strip().strip("\"'") for name in re.split(r"[/\\]", text))
    return any(name.startswith("..") and not name.strip(". ") for name in names)


def _parts(text: str) -> tuple[str, ...]:
    text = text.replace("\\", "/")
    root = _ROOT.findall(text)[0]
    return root, *(name for name in text[len(root) :].split("/") if name not in ("", "."))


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
