"""Shell command lines, for the test `runs`.

A line is *plain* if it is only words, joined into commands by `&&`, `||`, `;`, `|` or a newline. Bash runs exactly the
commands that are found in a plain line, with exactly those words. All other syntax is refused and never interpreted,
so nothing here has to follow the rest of the shell's grammar. docs/grant-format.md specifies the same.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from pfc.format.terms.fields import DoubtError

_FURTHER_WORDS = "..."

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_QUOTED = r"""'[^']*+'|"[^"$`\\!]*+\""""
# `~` can name a home folder, except after a letter or digit, as in HEAD~1. To zsh, a leading `=` names a program.
_WORD = rf"(?!=)(?:[A-Za-z0-9_@%+=:,./*?-]|(?<=[A-Za-z0-9])~|{_QUOTED})++"
_REDIRECTION = r"2>&1|2?>[ \t]*+/dev/null"
_COMMAND = rf"{_WORD}(?:[ \t]++(?:{_REDIRECTION}|{_WORD}))*+"
_JOINT = r"[ \t]*+(?:&&|\|\||[|;\n])[ \t\n]*+"
_PLAIN = re.compile(rf"[ \t\n]*+{_COMMAND}(?:{_JOINT}{_COMMAND})*+[ \t]*+;?[ \t\n]*+")
_ONE_COMMAND = re.compile(rf"{_WORD}(?: ++{_WORD})*+")
_COMMANDS = re.compile(_COMMAND)
_WORDS = re.compile(rf"{_REDIRECTION}|({_WORD})")
_QUOTATIONS = re.compile(_QUOTED)
# What is syntax, and no program, at the start of a command: a keyword, an assignment or a job.
_NO_PROGRAM = re.compile(
    r"case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while|.*=.*|%.*|",
    re.DOTALL,
)

# A command's words, without their quotes. None stands for one with a wildcard, which could become any words.
Words = tuple[str | None, ...]


class Entry(NamedTuple):
    """An operand of `runs`: a command's words, and whether any further words may follow them."""

    words: Words
    is_open: bool

    def covers(self, words: Words) -> bool:
        return (words[: len(self.words)] if self.is_open else words) == self.words


def commands_in(line: str) -> list[Words] | None:
    """The commands of a plain line, or None for any other."""
    if _UNPRINTABLE.search(line) or not _PLAIN.fullmatch(line):
        return None
    commands = [tuple(map(_unquoted, filter(None, _WORDS.findall(text)))) for text in _COMMANDS.findall(line)]
    return (
        None if any(words[0] is None or _NO_PROGRAM.fullmatch(words[0]) for words in commands) else commands
    )


@lru_cache(maxsize=1024)
def read_entry(text: str) -> Entry | None:
    """None unless it is one plain command with no redirection or wildcard, perhaps followed by `...`."""
    fixed = text.removesuffix(f" {_FURTHER_WORDS}").rstrip(" ")
    commands = commands_in(fixed) if _ONE_COMMAND.fullmatch(text) else None
    if commands is None or None in commands[0] or _FURTHER_WORDS in _WORDS.findall(fixed):
        return None
    return Entry(commands[0], fixed != text)


def plain_commands(line: str) -> list[Words]:
    if (commands := commands_in(line)) is None:
        raise DoubtError("is not a plain command line, which has only words joined by &&, ||, ; or |")
    return commands


def all_listed(operands: Sequence[str]) -> Callable[[list[Words]], bool]:
    entries = list(filter(None, map(read_entry, operands)))
    return lambda commands: all(any(entry.covers(words) for entry in entries) for words in commands)


def entry_within(narrow: str, wide: str) -> bool:
    inner, outer = read_entry(narrow), read_entry(wide)
    return bool(inner and outer and outer.covers(inner.words) and inner.is_open <= outer.is_open)


def _unquoted(word: str) -> str | None:
    if re.search(r"[*?]", _QUOTATIONS.sub("", word)):
        return None
    return _QUOTATIONS.sub(lambda quotation: quotation[0][1:-1], word)
