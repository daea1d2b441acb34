"""The version that a stored document states."""

from pfc.errors import NewerFormatError


def refuse_newer(document: object, known: str, source: object) -> None:
    """Raises for another version of the format `known`, such as pfc-trust/1. Ask before any other field is read."""
    stated = document.get("format") if isinstance(document, dict) else None
    if stated != known and str(stated).startswith(known.partition("/")[0] + "/"):
        raise NewerFormatError(f"{source} was made by a newer pfc. Upgrade pfc to read it.")
