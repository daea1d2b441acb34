"""The `pfc` command. Each command imports what it needs when it runs, so that start-up stays short."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from pfc.cli import ledger
from pfc.cli.commands import AllCommands
from pfc.cli.common import CANNOT_PROCEED, REFUSED, HomeOption, emit_json, warn
from pfc.errors import PfcError

app = typer.Typer(
    cls=AllCommands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"pfc {version('pfc')}")
        raise typer.Exit


@app.callback()
def pfc(
    home: HomeOption = None,
    database: ledger.LedgerOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Give AI agents limited authority, and prove afterwards what was done with it."""


def main() -> None:
    # Loading the code, like an audit, makes many objects and next to no cycles. Nor need they be collected at the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with ledger.url_taken(sys.argv[1:]) as arguments:
            app(arguments, prog_name="pfc")
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(CANNOT_PROCEED)
    except (PfcError, OSError) as error:
        sys.exit(_report(error))
    except SystemExit as ending:  # Typer ends the process itself for the two causes below.
        cause = ending.__context__
        if isinstance(cause, BrokenPipeError):  # Its status, 1, would claim a violation.
            sys.exit(CANNOT_PROCEED)
        if cause is not None and hasattr(cause, "format_message"):  # Bad usage, which it has shown.
            _emit_error(cause.format_message())
        raise


def _report(error: PfcError | OSError) -> int:
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    codes: tuple[str, ...] = getattr(error, "codes", ())
    warn(f"pfc: {message}")
    if codes:
        from pfc.report.advice import remedies

        for remedy in remedies(codes):
            warn(remedy)
    _emit_error(message, codes)
    return REFUSED if codes else CANNOT_PROCEED


def _emit_error(message: str, codes: tuple[str, ...] = ()) -> None:
    own_arguments = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    if "--json" in own_arguments:
        emit_json({"ok": False, "error": message, "codes": codes})
