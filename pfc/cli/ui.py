"""`pfc ui`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pfc.cli.common import HomeOption, say, warn
from pfc.cli.page import needing_http
from pfc.errors import KeyFileError


def ui(
    port: Annotated[
        int,
        typer.Option(
            min=0,
            max=65535,
            metavar="N",
            help="The port on 127.0.0.1. Default: a free one.",
            show_default=False,
        ),
    ] = 0,
    key: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A private key to sign with that is not in the home folder. Repeatable."
        ),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Serve a local console: watch decisions, approve calls, revoke grants, and try the playground."""
    from pfc.grants.granting import current_user
    from pfc.home import Home

    with needing_http("The console"):
        from pfc.console.server import open_console

    for path in key or ():
        if not path.is_file():
            raise KeyFileError(f"There is no private key at {path}.")
    folder = Home(home)  # It never asks on the terminal: a passphrase is typed in the page.
    _keep_the_playground_local()
    warn(f"Opening the ledger in {folder.path}")
    with open_console(folder, port, key or (), current_user()) as console, suppress(KeyboardInterrupt):
        warn("Open this link in your browser. It works once. Ctrl-C stops the console.")
        say(console.login_link)
        console.run()


def _keep_the_playground_local() -> None:
    """Its scratch homes would take the real database, and the real collector of telemetry, from these."""
    from pfc.ledger.urls import LEDGER_VARIABLE

    os.environ[LEDGER_VARIABLE] = ""
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
