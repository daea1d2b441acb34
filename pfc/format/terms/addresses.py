"""URL hosts and e-mail domains. Only forms that every parser reads alike are accepted."""

import re
from collections.abc import Callable, Sequence

from pfc.format.characters import is_printable
from pfc.format.terms.fields import DoubtError

_NAME = r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*"
_HOST = rf"{_NAME}|\[[0-9a-f:]+\]"
_FLAGS = re.ASCII | re.IGNORECASE
_URL = re.compile(rf"(https?)://({_HOST})(?::([1-9][0-9]{{0,4}}))?(?:[/?#][^\\\x00-\x20\x7f]*)?", _FLAGS)
# No '%' or '!', which some mail servers read as a route to another domain.
_ADDRESS = re.compile(rf"[a-z0-9_'+=][a-z0-9_'+=.-]*@({_NAME})", _FLAGS)
_USUAL_PORTS = {"http": "80", "https": "443"}

HOST_PATTERN = re.compile(rf"(?:\*\.{_NAME}|{_HOST})(?::[1-9][0-9]{{0,4}})?")
DOMAIN_PATTERN = re.compile(rf"(?:\*\.)?{_NAME}")


def names_among(patterns: Sequence[str]) -> Callable[[Sequence[str]], bool]:
    """Whether any of some spellings of a name is listed. `*.example.com` stands for every name below example.com."""
    exact, endings = frozenset(patterns), tuple(each[1:] for each in patterns if each.startswith("*."))
    return lambda spellings: any(name in exact or name.endswith(endings) for name in spellings)


def name_within(name: str, pattern: str) -> bool:
    return names_among([pattern])([name])


def host_of(text: str) -> tuple[str, ...]:
    """With its port, and also without it if that is the scheme's usual one."""
    match = _URL.fullmatch(text)
    if match is None or not is_printable(text):
        raise DoubtError(
            "is not a plain HTTP or HTTPS URL, with an ASCII host and no user name, backslash or white space"
        )
    host, usual = match[2].lower(), _USUAL_PORTS[match[1].lower()]
    port = match[3] or usual
    return (f"{host}:{port}", host) if port == usual else (f"{host}:{port}",)


def domain_of(text: str) -> tuple[str]:
    if (match := _ADDRESS.fullmatch(text)) is None:
        raise DoubtError("is not one bare e-mail address")
    return (match[1].lower(),)
