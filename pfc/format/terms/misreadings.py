"""What version 2 of `under` and `glob` also refuses: text that a server may read as more than one plain name.

A server may hand a value to git, a shell or a glob library, which see patterns, options, home folders and parents
in it. Ordinary names, such as `app/[id]/page.tsx` or `routes/$id.tsx`, stay within a folder however they are read.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from pfc.format.characters import INVISIBLE, WHITE_SPACE, any_of
from pfc.format.terms.fields import DoubtError
from pfc.format.terms.globs import Globs, glob_within
from pfc.format.terms.paths import DRIVE, climbs, decoded, path_parts, undoubted

_PATTERN = re.compile(r"[*?]|[@+!]\(")
_SUBSTITUTION = re.compile(r"`|\$[({']")
_ODD_ESCAPE = re.compile(r"%u[0-9a-f]{4}|%c[01]%|%[ef]0%8", re.ASCII | re.IGNORECASE)
# What a shell or a glob library takes out, and the sign with which an argument names a file of options.
_VANISHING = re.compile(r"""\$[A-Za-z0-9_]+|\$[@!]|%[A-Za-z0-9_]+%|[{}'"]|^[@+]""")
_BEFORE_THE_FIRST_NAME = re.compile(rf"""(?:[{WHITE_SPACE}'"]|\./+)*""")
# Windows makes a '-' or a ':' of these, for a program that takes its arguments in a code page.
_SIGN_LOOK_ALIKES = tuple("\xad\u2010\u2212\uff0d\uff1a")
# And a slash or a backslash of these.
_TO_SLASHES = dict.fromkeys(map(ord, "\xa5\u2044\u20a9\u2215\u2216"), "/")
# Most paths are of this kind, in which none of the checks can find anything.
_ORDINARY_PATH = re.compile(r"/?\.?\w[\w.-]*+(?:/\.?\w[\w.-]*+)*+", re.ASCII)

_SIGNS = "-:!^~$%@+"
_ENCODED_SLASH = "an encoded slash"


def one_name(text: str) -> str:
    """The text, unless it may stand for several names, or for a parent, under any folder or glob."""
    plain, visible = decoded(undoubted(text)), _visible(text)
    between_braces = visible.partition("{")[2].rpartition("}")[0]
    if _PATTERN.search(visible) or "," in between_braces or ".." in between_braces:
        raise DoubtError("may be read as a pattern")
    if _SUBSTITUTION.search(visible):
        raise DoubtError("may be read as a command or a variable")
    if _start(plain).startswith(_SIGN_LOOK_ALIKES):
        raise DoubtError("may be read as starting with '-' or ':'")
    if _ODD_ESCAPE.search(text) or decoded(plain) != plain:
        raise DoubtError("is percent-encoded in a way that servers read differently")
    bare = _bare(text).translate(_TO_SLASHES)
    if climbs(bare) or ("[" in bare and any(map(_may_match_two_dots, re.split(r"[/\\]", bare)))):
        raise DoubtError("may be read as having a '..' segment")
    return text


def one_path(text: str) -> tuple[str, ...]:
    if _ORDINARY_PATH.fullmatch(text):
        return "/" if text[0] == "/" else "", *text.lstrip("/").split("/")
    root, *names = path_parts(text)
    if "|" in decoded(one_name(text)):
        raise DoubtError("may be read as a pattern")
    if not root and names and _bare("/".join(names)).startswith(tuple("/\\~-!^")):
        raise DoubtError("only looks like a relative path")
    return root, *names


def globs_that_spell_out(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Whether text matches a pattern that has each of the text's traits, so that no wildcard brought one in."""
    allowed = [(pattern, _traits_allowed(pattern)) for pattern in patterns]

    @lru_cache(maxsize=16)
    def allowing(traits: frozenset[str]) -> Globs:
        return Globs([pattern for pattern, own in allowed if traits <= own])

    def matches(text: str) -> bool:
        traits = _traits(text)
        if allowing(traits).match(text):
            return True
        if traits and allowing(frozenset()).match(text):
            raise DoubtError(f"has {' and '.join(sorted(traits))}, which a wildcard does not stand for")
        return False

    return matches


def spelled_glob_within(narrow: str, wide: str) -> bool:
    return _traits_allowed(narrow) <= _traits_allowed(wide) and glob_within(narrow, wide)


def _traits(text: str) -> frozenset[str]:
    """What makes a server read text otherwise, and may yet be what the author of a glob wants."""
    plain = _visible(text)
    start = _start(plain)
    found = {
        **{f"a leading '{sign}'": start.startswith(sign) for sign in _SIGNS},
        "a bracket": "[" in plain,
        "a brace": "{" in plain,
        "a bar": "|" in plain,
        "a backslash": "\\" in text and not DRIVE.match(text),
        _ENCODED_SLASH: _slashes(plain) > _slashes(text),
        "a drive": bool(re.match(r"[A-Za-z]:(?![/\\])", start)),
        "a leading slash": start.startswith(("/", "\\")),
        "the name of a whole folder": plain in ("", ".") or plain.endswith(("/", "\\", "/.", "\\.")),
    }
    return frozenset(trait for trait, is_there in found.items() if is_there)


def _traits_allowed(pattern: str) -> frozenset[str]:
    """A `**` stands for slashes, however they are written."""
    traits = _traits(re.sub(r"\*\*+", "/", pattern))
    return traits | {_ENCODED_SLASH} if "**" in pattern else traits


def _visible(text: str) -> str:
    """Some file systems pass over invisible characters."""
    return any_of(INVISIBLE).sub("", decoded(text))


def _start(text: str) -> str:
    return _BEFORE_THE_FIRST_NAME.sub("", text, count=1)


def _bare(text: str) -> str:
    return _VANISHING.sub("", _visible(text))


def _may_match_two_dots(name: str) -> bool:
    """Such as `.[.]`, `[.].` or `[.][.]`."""
    if name.startswith("["):
        return name.endswith("].") or (name.endswith("]") and "][" in name)
    return name.startswith(".[") and name.endswith("]")


def _slashes(text: str) -> int:
    return text.count("/") + text.count("\\")
