"""Options, exit codes and output that commands share. All text goes out through `say` or `warn`."""

import getpass
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.errors import InputError
from pfc.format.text import printable

if TYPE_CHECKING:
    from pfc.home import Home

VIOLATION = REFUSED = 1
CANNOT_PROCEED = 2
NOT_VALID = 3


def _given_anywhere(context: typer.Context, home: Path | None) -> Path | None:
    """`--home` may come before the command as well as after it."""
    earlier = context.find_root().params.get("home")
    return home or (Path(earlier) if earlier else None)


HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        metavar="DIR",
        callback=_given_anywhere,
        help="The home folder. Default: PFC_HOME, or your user data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
KeyOption = Annotated[
    Path | None,
    typer.Option(
        "--key", metavar="FILE", help="The private key to sign with, if it is not in the home folder."
    ),
]
ReasonOption = Annotated[str, typer.Option(metavar="TEXT", help="Why. It is recorded in the ledger.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


def say(text: str = "", colour: str | None = None) -> None:
    """One line on standard output. No text can move the cursor or forge another line."""
    typer.secho(printable(text), fg=colour)


def warn(text: str) -> None:
    typer.echo(printable(text), err=True)


def emit_json(document: object) -> None:
    typer.echo(json.dumps(document, indent=2))


def confirm(question: str, *, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError("There is no terminal on which to confirm this. Add --yes.")
    typer.confirm(question, abort=True, err=True)


def open_home(path: Path | None) -> "Home":
    from pfc.home import Home

    return Home(path, passphrase=os.environ.get("PFC_PASSPHRASE") or _ask_passphrase)


def _ask_passphrase(key_file: Path) -> str | None:
    return getpass.getpass(printable(f"Passphrase for {key_file}: ")) if sys.stdin.isatty() else None


def new_passphrase(_key_file: Path | None = None) -> str:
    passphrase = os.environ.get("PFC_PASSPHRASE")
    if not passphrase and sys.stdin.isatty():
        passphrase = typer.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True)
    if not passphrase:
        raise InputError("There is no terminal on which to ask for a passphrase. Set PFC_PASSPHRASE.")
    return str(passphrase)
