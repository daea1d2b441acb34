"""Matching text against globs. `?` is one character and `*` any number, neither of them '/'. `**` crosses '/'."""

import re
from collections.abc import Iterable, Sequence

_TOKEN = re.compile(r"\*\*+|.", re.DOTALL)


class Globs:
    """Tracks every place in every pattern at once, one bit each, so that no text can make it backtrack."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._places: dict[str, int] = {}
        self._starts = self._ends = offset = 0
        for tokens in map(_tokens, patterns):
            own: dict[str, int] = {}
            for place, token in enumerate(tokens):
                own[token] = own.get(token, 0) | 1 << place
            for token, places in own.items():
                self._places[token] = self._places.get(token, 0) | places << offset
            self._starts |= 1 << offset
            self._ends |= 1 << offset + len(tokens)
            offset += len(tokens) + 1
        self._any, self._star, self._deep = (self._places.pop(token, 0) for token in ("?", "*", "**"))

    def match(self, text: str) -> bool:
        # To some servers a backslash is a '/', so only `**` may stand for one.
        return self._accept((char, char in "/\\", True) for char in text)

    def cover(self, pattern: str) -> bool:
        """Whether one of them is sure to match all that the pattern does."""
        return self._accept(
            ("" if token in ("?", "*", "**") else token, token in ("/", "\\", "**"), token[0] != "*")
            for token in _tokens(pattern)
        )

    def _accept(self, steps: Iterable[tuple[str, bool, bool]]) -> bool:
        """Each step is a literal (or none), whether it may hold a separator, and whether it is one character."""
        stars = self._star | self._deep
        live = self._starts | (self._starts & stars) << 1
        for literal, separates, single in steps:
            advancing = self._places.get(literal, 0) | (self._any if single and not separates else 0)
            live = (live & advancing) << 1 | live & (self._deep if separates else stars)
            live |= (live & stars) << 1
            if not live:
                return False
        return bool(live & self._ends)


def glob_within(narrow: str, wide: str) -> bool:
    return Globs([wide]).cover(narrow)


def _tokens(pattern: str) -> list[str]:
    return [token[:2] for token in _TOKEN.findall(pattern)]
