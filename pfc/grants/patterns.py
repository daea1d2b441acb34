"""Patterns such as `git:git_diff*`, expanded into the exact names that a grant lists.

No pattern is ever signed, so a tool that a server adds later is not granted.
"""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from pfc.errors import InputError
from pfc.format.text import quoted
from pfc.grants.offers import Offers

# Is shown each tool that is about to be granted, and whether it was chosen as read-only. It raises to decline.
Confirm = Callable[[dict[str, bool]], None]


def matching(asked: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each pattern replaced by the known names that it matches. Only `*` is special."""
    names = []
    for text in asked:
        pattern = text.strip().replace("[", "[[]").replace("?", "[?]")
        found = [name for name in known if fnmatchcase(name, pattern)] if "*" in text else [text]
        if not found:
            raise InputError(f"The pattern {quoted(text)} matches no tool.")
        names += found
    return list(dict.fromkeys(names))


def expanded(asked: Sequence[str], offers: Offers, *, read_only: bool = False) -> dict[str, bool]:
    """Each tool, and whether it was chosen as read-only. The server of each connector with a pattern is asked."""
    connectors = list(dict.fromkeys(text.partition(":")[0].strip() for text in asked if "*" in text))
    if not asked:
        raise InputError("Name the tools to allow, with --tool CONNECTOR:TOOL.")
    if not connectors:
        if read_only:
            raise InputError("--read-only needs a pattern, such as --tool 'git:*'.")
        return dict.fromkeys(asked, False)
    if any("*" in connector for connector in connectors):
        raise InputError("A pattern needs its connector, such as --tool 'git:*'.")
    if len(connectors) > 1 and offers.has_given_server:
        raise InputError("One server cannot stand for several connectors. Describe them in pfc.toml.")
    offered = [name for connector in connectors for name in offers.names(connector, read_only=read_only)]
    # A tool that was asked for by name is granted whether or not it is read-only.
    return {name: read_only and name in offered for name in matching(asked, offered)}
