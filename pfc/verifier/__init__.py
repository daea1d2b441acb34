"""The second verifier, as `make verifier` builds it from the TypeScript in verifier/. It shares no code with pfc."""

from importlib.resources import files
from pathlib import Path

from pfc.errors import InputError

_BUILT = {".html": "verify.html", ".htm": "verify.html", ".mjs": "verify.mjs"}


def built_for(output: Path) -> bytes:
    """The page or the Node program, whichever the name of `output` calls for."""
    if (name := _BUILT.get(output.suffix.lower())) is None:
        raise InputError(
            f"Cannot tell what to write to {output}. End its name in .html for a page, or .mjs for Node."
        )
    return files(__name__).joinpath(name).read_bytes()
