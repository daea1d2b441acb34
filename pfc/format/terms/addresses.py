"""URL hosts and e-mail domains. Only forms that every parser reads alike are accepted."""

import re

_NAME = r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*"
_HOST = rf"{_NAME}|\[[0-9a-f:]+\]"
_FLAGS = re.ASCII | re.IGNORECASE
_URL = re.compile(rf"(https?)://({_HOST})(?::([1-9][0-9]{{0,4}}))?(?:[/?#][^\\\x00-\x20\x7f]*)?", _FLAGS)
# No '%' or '!', which some mail servers read as a route to another domain.
_ADDRESS = re.compile(rf"[a-z0-9_'+=][a-z0-9_'+=.-]*@({_NAME})", _FLAGS)
_USUAL_PORTS = {"http": "80", "https": "443"}

HOST_PATTERN = re.compile(rf"(?:\*\.{_NAME}|{_HOST})(?::[1-9][0-9]{{0,4}})?")
DOMAIN_PATTERN = re.compile(rf"(?:\*\.)?{_NAME}")


def name_within(name: str, pattern: str) -> bool:
    """`*.example.com` stands for every name below example.com, and not for example.com itself."""
    return name == pattern or (pattern.startswith("*.") and name.endswith(pattern[1:]))


def url_doubt(text: str) -> str | None:
    if _URL.fullmatch(text) and text.isprintable():
        return None
    return "is not a plain HTTP or HTTPS URL, with an ASCII host and no user name, backslash or white space"


def address_doubt(text: str) -> str | None:
    return None if _ADDRESS.fullmatch(text) else "is not one bare e-mail address"


def has_host(text: str, pattern: str) -> bool:
    """A pattern with no port allows only the scheme's usual one."""
    match = _URL.fullmatch(text)
    if match is None or not text.isprintable():
        return False
    host, usual = match[2].lower(), _USUAL_PORTS[match[1].lower()]
    port = match[3] or usual
    return name_within(f"{host}:{port}", pattern) or (port == usual and name_within(host, pattern))


def has_domain(text: str, pattern: str) -> bool:
    match = _ADDRESS.fullmatch(text)
    return match is not None and name_within(match[1].lower(), pattern)
