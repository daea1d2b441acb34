"""Text from ledgers and callers, made safe to show."""


def printable(text: str) -> str:
    """Escape whatever a terminal would act on or hide: control codes, line breaks, direction overrides."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def quoted(text: str, longest: int = 120) -> str:
    """A name as it appears inside a message."""
    return f"'{printable(text[:longest])}{'...' if len(text) > longest else ''}'"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
