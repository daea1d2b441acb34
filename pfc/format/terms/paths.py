"""Paths, judged by their text alone, as the first version of `under` and `glob` reads them.

Grants that were signed long ago mean exactly this, so nothing here may refuse more. See misreadings.py for that.
"""

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from pfc.format.characters import CONTROLS, WHITE_SPACE, any_of
from pfc.format.terms.fields import DoubtError

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+://"
# A URI's scheme and authority, a drive, two slashes (a network share, to some), one slash, or nothing.
_ROOT = re.compile(rf"{_SCHEME}[^/]*|[A-Za-z]:/|//|/|")
DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_URI_WITH_MORE = re.compile(rf"{_SCHEME}[^?#]*[?#]")

# Every character that NFKC turns into nothing but the punctuation that matters here.
_LOOK_ALIKES = {
    ".": "\u2024\ufe52\uff0e",
    "..": "\u2025\ufe30",
    "...": "\u2026\ufe19",
    "/": "\uff0f",
    "\\": "\ufe68\uff3c",
    ";": "\u037e\ufe14\ufe54\uff1b",
    '"': "\uff02",
    "'": "\uff07",
    "~": "\uff5e",
    " ": "\xa0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
}
_TO_ASCII = {ord(char): plain for plain, chars in _LOOK_ALIKES.items() for char in chars}


def decoded(text: str) -> str:
    text = unquote(unquote(text))
    return text if text.isascii() else text.translate(_TO_ASCII)


def climbs(text: str) -> bool:
    """Behind a link, even `a/../b` can lead anywhere."""
    if ".." not in text:
        return False
    # Windows drops a name's trailing dots and spaces, and some servers drop quotes, or what follows ';'.
    names = (name.partition(";")[0].strip(WHITE_SPACE).strip("\"'") for name in re.split(r"[/\\]", text))
    return any(name.startswith("..") and not name.strip(". ") for name in names)


def undoubted(text: str) -> str:
    """The text, unless neither a folder nor a glob can vouch for it."""
    plain = decoded(text)
    if any_of(CONTROLS).search(plain):
        raise DoubtError("has a control character")
    if climbs(plain):
        raise DoubtError("has a '..' segment")
    if _URI_WITH_MORE.match(text):  # The host and the path end there, wherever a pattern takes them to.
        raise DoubtError("is a URI with a query or fragment")
    return text


def path_parts(text: str) -> tuple[str, ...]:
    """The root and then each name. Raises DoubtError if the text is not plainly one path."""
    if not undoubted(text) or text != text.strip(WHITE_SPACE):
        raise DoubtError("is empty, or has white space at an end")
    if "\\" in text and not DRIVE.match(text):
        raise DoubtError("has a backslash")
    text = text.replace("\\", "/")
    root = _ROOT.findall(text)[0]
    names = [name for name in text[len(root) :].split("/") if name not in ("", ".")]
    # Servers drop './' first. Then they expand '~', or see an option, a quoted path, JSON, a drive or a scheme.
    first = "" if root or not names else names[0]
    if re.match(r"""[~$%'-]|.*[:"]""", first) or re.match(r"[~/\\]", decoded(first)):
        raise DoubtError("only looks like a relative path")
    return root, *names


def is_absolute(text: str) -> bool:
    return bool(_ROOT.findall(text.replace("\\", "/"))[0])


def under_any(folders: Sequence[str]) -> Callable[[tuple[str, ...]], bool]:
    """Whether a path's parts start with those of one of the folders."""
    starts = tuple(_joined(path_parts(folder)) for folder in folders)
    return lambda parts: _joined(parts).startswith(starts)


def folder_within(narrow: str, wide: str) -> bool:
    return under_any([wide])(path_parts(narrow))


def _joined(parts: tuple[str, ...]) -> str:
    return "\0".join(parts) + "\0"  # No part holds a control character.
