"""Text from ledgers and callers, made safe to show."""

import re

# Fillers, joiners and variation selectors, which draw nothing, and the alphabets of mathematics, which copy ASCII.
_MISLEADING = "34F 115F-1160 17B4-17B5 180B-180F 2800 3164 FE00-FE0F FFA0 1D400-1D7FF E0100-E01EF"
# Phonetic letters, Greek, Cyrillic, Armenian, Cherokee, letter-like symbols, Coptic, Lisu and wide letters.
_LIKE_LATIN = "251 261 370-58F 13A0-13FF 1D00-1D2B 2100-218F 2C80-2CFF A4D0-A4FF AB70-ABBF FF21-FF5A"


def printable(text: str) -> str:
    """Escape whatever a terminal would act on or hide: control codes, line breaks, direction overrides."""
    if text.isascii() and text.isprintable():
        return text
    from pfc.format.characters import is_in_unicode_14, is_printable

    return "".join(char if is_printable(char) and is_in_unicode_14(char) else _escaped(char) for char in text)


def spelled_out(name: str) -> str:
    """A name in its own script, except for a character that hides, or that poses as Latin in a Latin word."""
    name = name.replace("\\", "\\\\")
    return printable(name if name.isascii() else re.sub(r"[^\x00-@\[-`{-\x7f]+", _spelled_word, name))


def _spelled_word(found: re.Match[str]) -> str:
    from pfc.format.characters import any_of

    is_latin = re.search("[A-Za-z]", found[0])
    doubtful = any_of(f"{_MISLEADING} {_LIKE_LATIN}" if is_latin else _MISLEADING)
    return doubtful.sub(lambda char: _escaped(char[0]), found[0])


def _escaped(char: str) -> str:
    return char.encode("unicode_escape").decode()


def quoted(text: str, longest: int = 120) -> str:
    """A name as it appears inside a message."""
    return f"'{printable(text[:longest])}{'...' if len(text) > longest else ''}'"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
