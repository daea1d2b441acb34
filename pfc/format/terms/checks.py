"""The tests that a constraint can put to a value. They are loaded only once there is a constraint.

What a version of a test accepts never changes, since ledgers hold calls that it allowed. To refuse more, add a
version. Each value is read once and each list of operands prepared once, so a check is linear in the arguments.
"""

import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from pfc.format.terms import addresses, commands, exclusions, globs, misreadings, paths
from pfc.format.terms.causes import OUTSIDE
from pfc.format.terms.fields import DoubtError, as_double, is_number_text, number_of
from pfc.limits import MAX_CHECKED_TEXT

Matcher = Callable[[Any], bool]

_MATCHERS_KEPT = 256


class Check(NamedTuple):
    """`read(value)` gives the form that `among(operands)` judges. Either may raise DoubtError.

    `fits(operand)` says whether an operand is well formed, and `within(narrow, wide)` compares two.
    """

    word: str
    expects: str
    fits: Callable[[Any], bool]
    read: Callable[[Any], Any]
    among: Callable[[tuple[Any, ...]], Matcher]
    within: Callable[[Any, Any], bool]

    def fault(self, values: Sequence[Any], operands: tuple[Any, ...]) -> str | None:
        """Why one of the values passes against none of the operands."""
        try:
            if all(map(self.among(operands), map(self.read, values))):
                return None
        except DoubtError as doubt:
            return f"the argument {doubt}"
        if self.word.startswith("not "):
            return "the argument is excluded"
        return "there are other arguments" if self.word == "only" else OUTSIDE


def _identity(value: Any) -> object:
    """Equal for the same JSON value: 5 is 5.0, and is neither "5" nor `true`."""
    if (number := number_of(value)) is not None:
        return number
    if isinstance(value, list):
        return list, tuple(map(_identity, value))
    if isinstance(value, dict):
        return dict, frozenset((key, _identity(item)) for key, item in value.items())
    return type(value), value


def _is_same(left: Any, right: Any) -> bool:
    return _identity(left) == _identity(right)


def _exactly(value: Any) -> tuple[Decimal, ...]:
    if (number := number_of(value)) is None:
        raise DoubtError("is not a number")
    return (number,)


def _exactly_and_rounded(value: Any) -> tuple[Decimal, ...]:
    (number,) = _exactly(value)
    return number, as_double(number)


def _bound(word: str, compare: Callable[[Decimal, Decimal], bool]) -> Check:
    def among(operands: tuple[str, ...]) -> Matcher:
        bound = Decimal(operands[0])

        def holds(readings: tuple[Decimal, ...]) -> bool:
            exact, rounded = readings[0], readings[-1]
            if compare(exact, bound) and not (rounded.is_finite() and compare(rounded, bound)):
                raise DoubtError("is outside it once a server has rounded it")
            return compare(exact, bound)

        return holds

    def within(narrow: str, wide: str) -> bool:
        return narrow == wide or compare(Decimal(narrow), Decimal(wide))

    return Check(word, "a number such as 5000 or 0.25", is_number_text, _exactly, among, within)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_CHECKED_TEXT


def _on_text(
    word: str,
    expects: str,
    fits: Callable[[str], object],
    read: Callable[[str], Any],
    among: Callable[[Sequence[str]], Matcher],
    within: Callable[[str, str], bool],
) -> Check:
    def operand_fits(operand: Any) -> bool:
        try:
            return _is_text(operand) and bool(fits(operand))
        except DoubtError:
            return False

    def read_text(value: Any) -> Any:
        if not _is_text(value):
            raise DoubtError(f"is not text of at most {MAX_CHECKED_TEXT:,} characters")
        return read(value)

    return Check(word, expects, operand_fits, read_text, lru_cache(_MATCHERS_KEPT)(among), within)


def _keys(value: Any) -> Any:
    if not isinstance(value, dict):
        raise DoubtError("is not an object")
    return value.keys()


_A_GLOB = "a pattern such as docs/*.md"

# The first version of each test.
CHECKS: dict[str, Check] = {
    "oneOf": Check(
        "in",
        "a JSON value",
        lambda _: True,
        _identity,
        lambda operands: frozenset(map(_identity, operands)).__contains__,
        _is_same,
    ),
    "atMost": _bound("<=", operator.le),
    "below": _bound("<", operator.lt),
    "atLeast": _bound(">=", operator.ge),
    "above": _bound(">", operator.gt),
    "under": _on_text(
        "under",
        "a folder or URI with no '..', '~' or variable",
        paths.path_parts,
        paths.path_parts,
        paths.under_any,
        paths.folder_within,
    ),
    "host": _on_text(
        "host",
        "a host such as example.com, *.example.com or localhost:8080",
        addresses.HOST_PATTERN.fullmatch,
        addresses.host_of,
        addresses.names_among,
        addresses.name_within,
    ),
    "domain": _on_text(
        "domain",
        "a domain such as example.com or *.example.com",
        addresses.DOMAIN_PATTERN.fullmatch,
        addresses.domain_of,
        addresses.names_among,
        addresses.name_within,
    ),
    "glob": _on_text(
        "glob",
        _A_GLOB,
        bool,
        paths.undoubted,
        lambda patterns: globs.Globs(patterns).match,
        globs.glob_within,
    ),
    "only": Check(
        "only",
        "the name of an argument",
        lambda name: _is_text(name) and bool(name),
        _keys,
        lambda names: frozenset(names).issuperset,
        operator.eq,
    ),
    "runs": _on_text(
        "runs",
        "one plain command in each value, with no wildcard or redirection, such as 'git status, ls ...'",
        commands.read_entry,
        commands.plain_commands,
        commands.all_listed,
        commands.entry_within,
    ),
    "notOneOf": Check(
        "not in",
        "text, a number, true or false",
        exclusions.is_scalar,
        exclusions.scalar,
        exclusions.outside_values,
        _is_same,
    ),
    "notUnder": _on_text(
        "not under",
        "a folder that starts at the root, with no '..', wildcard or variable",
        exclusions.is_whole_path,
        exclusions.spelled_path,
        exclusions.outside_folders,
        operator.eq,
    ),
    "notGlob": _on_text(
        "not glob",
        "a pattern for paths, such as **/.env",
        exclusions.is_path_pattern,
        str,
        exclusions.outside_globs,
        operator.eq,
    ),
    "notHost": _on_text(
        "not host",
        "a host name with no port, such as example.com or *.example.com",
        exclusions.is_host_name,
        exclusions.named_host,
        exclusions.outside_names,
        operator.eq,
    ),
    "notDomain": _on_text(
        "not domain",
        "a domain such as example.com or *.example.com",
        exclusions.is_host_name,
        addresses.domain_of,
        exclusions.outside_names,
        operator.eq,
    ),
}

# Each accepts only what the first version does, and takes operands that were signed for that one.
SECOND_VERSIONS: dict[str, Check] = {
    **{
        test: CHECKS[test]._replace(read=_exactly_and_rounded)
        for test in ("atMost", "below", "atLeast", "above")
    },
    "under": _on_text(
        "under",
        "a folder or URI with no '..', '~', wildcard or variable",
        misreadings.one_path,
        misreadings.one_path,
        paths.under_any,
        paths.folder_within,
    ),
    "glob": _on_text(
        "glob",
        _A_GLOB,
        bool,
        misreadings.one_name,
        misreadings.globs_that_spell_out,
        misreadings.spelled_glob_within,
    ),
}

VERSIONS = {1: CHECKS, 2: SECOND_VERSIONS}


def newest_version(test: str) -> int:
    return max(version for version, checks in VERSIONS.items() if test in checks)
