"""`pfc verifier`."""

import hashlib
import shlex
from pathlib import Path
from typing import Annotated

import typer

from pfc.cli.common import say


def verifier(
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The file to write: a page (.html) or a Node program (.mjs).",
        ),
    ],
) -> None:
    """Write a second, independent verifier as one file, for someone who has no pfc."""
    from pfc.verifier import built_for

    output.write_bytes(data := built_for(output))
    say(f"Wrote {output} ({len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()})", "green")
    if output.suffix.lower() == ".mjs":
        say(f"To use it: node {shlex.quote(str(output))} FILE --trust trust.json")
    else:
        say(
            "Open it in a browser, and drop a ledger or a bundle on it with its trust file. It uses no network."
        )
