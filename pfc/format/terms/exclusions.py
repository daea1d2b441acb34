"""The tests that are written with `not`: a value passes only if it is shown to be outside every operand.

Differing from an operand is not enough, since a server may take `.GIT` or `.git.` for `.git`. So both sides are brought
to one *spelling* first, and whatever cannot be compared is in doubt. Each `outside_*` prepares a list of operands.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from pfc.format.characters import CONTROLS, INVISIBLE, WHITE_SPACE, any_of, is_in_unicode_14, without_case
from pfc.format.terms import addresses
from pfc.format.terms.fields import DoubtError, as_double, number_of
from pfc.format.terms.globs import Globs
from pfc.format.terms.misreadings import one_path
from pfc.format.terms.paths import DRIVE, decoded, path_parts
from pfc.limits import MAX_CHECKED_TEXT

# A variable, a pattern, or the short name that Windows gives a file, such as GIT~1.
# Decoding leaves U+FFFD of a variable that starts like an escape, such as %DATE%.
_STANDS_FOR_ANOTHER = re.compile(r"[$\[{\ufffd]|~[0-9]|%[A-Z_]")
_MAY_BE_ANOTHER = "has a name that may stand for another"
# A URL parser takes a host whose last label is a number for an IPv4 address.
_ADDRESS = re.compile(r"\[.*|(?:.*\.)?(?:[0-9]+|0x[0-9a-f]*)")


def scalar(value: Any) -> tuple[type, Any]:
    """Its type, and a form that is equal for all that a server may take for the same."""
    if (number := number_of(value)) is not None:
        return float, as_double(number)
    if isinstance(value, str) and len(value) <= MAX_CHECKED_TEXT:
        return str, _spelling(value).strip(WHITE_SPACE)
    if isinstance(value, bool):
        return bool, value
    raise DoubtError(f"is not a number, true, false or text of at most {MAX_CHECKED_TEXT:,} characters")


def is_scalar(operand: Any) -> bool:
    try:
        return bool(scalar(operand))
    except DoubtError:
        return False


def outside_values(operands: Sequence[Any]) -> Callable[[tuple[type, Any]], bool]:
    excluded = set(map(scalar, operands))
    types = {kind for kind, _ in excluded}

    def is_outside(value: tuple[type, Any]) -> bool:
        if types != {value[0]}:
            raise DoubtError("is of another type, which a server may convert")
        return value not in excluded

    return is_outside


def spelled_path(text: str) -> tuple[str, ...]:
    """The root and then each name, without what some file systems and servers pass over."""
    root, *names = _spelled(one_path(text))
    trimmed = (re.split("[:;]", name)[0].lstrip(WHITE_SPACE).rstrip(WHITE_SPACE + ".") for name in names)
    return root, *filter(None, trimmed)


def is_whole_path(text: str) -> bool:
    return bool(spelled_path(text)[0])


def outside_folders(operands: Sequence[str]) -> Callable[[tuple[str, ...]], bool]:
    folders = list(map(spelled_path, operands))
    return lambda path: all(_lies_outside(path, folder) for folder in folders)


def _lies_outside(path: tuple[str, ...], folder: tuple[str, ...]) -> bool:
    if not _share_root(path[0], folder[0]):
        return True
    for name, excluded in zip(path[1:], folder[1:], strict=False):
        if name != excluded:
            if _STANDS_FOR_ANOTHER.search(name):
                raise DoubtError(_MAY_BE_ANOTHER)
            return True
    return len(path) < len(folder)


def _share_root(root: str, excluded: str) -> bool:
    """Of different roots, only two drives are known to lead to different places."""
    if root == excluded or (DRIVE.match(root) and DRIVE.match(excluded)):
        return root == excluded
    raise DoubtError("does not start as the excluded paths do" if root else "is a relative path")


def is_path_pattern(pattern: str) -> bool:
    return not re.search(r"[*?]", _spelled(path_parts(pattern))[0])


def outside_globs(patterns: Sequence[str]) -> Callable[[str], bool]:
    parts = [_spelled(path_parts(pattern)) for pattern in patterns]
    as_written, spelled = Globs(patterns), Globs(list(map(_joined, parts)))
    roots = {root for (root, *_), text in zip(parts, patterns, strict=True) if not text.startswith("**")}
    names_folders = any(pattern.startswith("**") and "/" in pattern for pattern in patterns)

    def is_outside(text: str) -> bool:
        whole, trimmed = _spelled(one_path(text)), spelled_path(text)
        for root in sorted(roots):
            _share_root(whole[0], root)
        if names_folders and not whole[0]:
            raise DoubtError("is a relative path")
        if _STANDS_FOR_ANOTHER.search(_joined(whole)):
            raise DoubtError(_MAY_BE_ANOTHER)
        forms = {_joined(whole), _joined(trimmed), _joined(trimmed) + "/"}
        return not (as_written.match(text) or any(map(spelled.match, forms)))

    return is_outside


def named_host(url: str) -> tuple[str]:
    """Without its port. No address is shown to be outside a name, since the name may lead to it."""
    host = addresses.host_of(url)[0].rpartition(":")[0]
    if _ADDRESS.fullmatch(host):
        raise DoubtError("has an IP address, which may be that of any host")
    return (host,)


def is_host_name(pattern: str) -> bool:
    return bool(addresses.DOMAIN_PATTERN.fullmatch(pattern))


def outside_names(patterns: Sequence[str]) -> Callable[[Sequence[str]], bool]:
    is_listed = addresses.names_among(patterns)
    return lambda spellings: not is_listed(spellings)


def _spelling(text: str) -> str:
    plain = decoded(text)
    if any_of(CONTROLS).search(plain) or not is_in_unicode_14(plain):
        raise DoubtError("has a control character, or one that is newer than Unicode 14")
    return re.sub("['\"]", "", without_case(any_of(INVISIBLE).sub("", plain)))


def _spelled(parts: tuple[str, ...]) -> tuple[str, ...]:
    names = re.split(r"[/\\]", _spelling("/".join(parts[1:])))
    return _spelling(parts[0]), *(name for name in names if name not in ("", "."))


def _joined(parts: tuple[str, ...]) -> str:
    root, *names = parts
    return root + "/" * bool(root and not root.endswith("/")) + "/".join(names)
