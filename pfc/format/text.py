"""Text from ledgers and callers, made safe to show."""


def printable(text: str) -> str:
    """Escape whatever a terminal would act on or hide: control codes, line breaks, direction overrides."""
    if text.isascii() and text.isprintable():
        return text
    from pfc.format.characters import is_in_unicode_14, is_printable

    return "".join(
        char if is_printable(char) and is_in_unicode_14(char) else char.encode("unicode_escape").decode()
        for char in text
    )


def quoted(text: str, longest: int = 120) -> str:
    """A name as it appears inside a message."""
    return f"'{printable(text[:longest])}{'...' if len(text) > longest else ''}'"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
