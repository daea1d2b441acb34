"""`pfc ledger`, and the `--ledger URL` option that every command takes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, YesOption, confirm, emit_json, open_home, say, warn
from pfc.errors import InputError, LedgerError
from pfc.format.text import counted
from pfc.ledger.urls import LEDGER_VARIABLE, DatabaseUrl, chosen_database, pointer_path
from pfc.location import home_path, is_url, refuse_url

app = typer.Typer(no_args_is_help=True, help="Copy the ledger, or share it between hosts through PostgreSQL.")

_OPTION = "--ledger"
# The last three may be handing one to an MCP server.
_COMMANDS_THAT_TAKE_URLS = {"copy", "share", "gateway", "tools", "doctor"}
_PLACE = "A ledger file, or a postgresql:// URL."


def _not_a_url(value: str | None) -> None:
    if value is not None:
        DatabaseUrl(value)


# For the help text. A URL never gets here, since `url_taken` has removed it.
LedgerOption = Annotated[
    str | None,
    typer.Option(
        _OPTION,
        metavar="URL",
        callback=_not_a_url,
        help="With any command: the ledger is in PostgreSQL. Default: PFC_LEDGER, or what the home remembers.",
    ),
]


def split_url(arguments: Sequence[str]) -> tuple[list[str], str | None]:
    """The arguments without `--ledger URL`, and that URL. `--ledger FILE`, and all after `--`, stay."""
    rest, url = list(arguments), None
    for place in reversed(range(rest.index("--") if "--" in rest else len(rest))):
        name, equals, value = rest[place].partition("=")
        if name == _OPTION and is_url(value := value if equals else "".join(rest[place + 1 : place + 2])):
            url = url or value
            del rest[place : place + (1 if equals else 2)]
    return rest, url


@contextmanager
def url_taken(arguments: Sequence[str]) -> Iterator[list[str]]:
    """Turn `--ledger URL` into PFC_LEDGER, so that every command has it and no usage error can quote it."""
    rest, url = split_url(arguments)
    _refuse_misplaced(rest, url)
    if url is None:
        yield rest
        return
    before = os.environ.get(LEDGER_VARIABLE)
    os.environ[LEDGER_VARIABLE] = url
    try:
        yield rest
    finally:
        del os.environ[LEDGER_VARIABLE]
        if before is not None:
            os.environ[LEDGER_VARIABLE] = before


def _refuse_misplaced(arguments: list[str], url: str | None) -> None:
    own = list(takewhile(lambda word: word != "--", arguments))
    stray = next((word for word in own if word.startswith(("postgresql://", "postgres://"))), None)
    if own[:1] == ["verify"]:
        refuse_url(url or stray or "")
    if stray and _COMMANDS_THAT_TAKE_URLS.isdisjoint(own):
        raise InputError("A ledger's URL goes after --ledger, or in PFC_LEDGER.")


def current_file(home: Path | None) -> Path:
    """The home's ledger file, brought up to date first if it is the local copy of a database's."""
    path = home_path(home) / "ledger.jsonl"
    if chosen_database() or pointer_path(path.resolve()).exists():
        try:
            with open_home(home).ledger() as ledger, ledger.transaction():
                pass
        except LedgerError:
            if path.exists():
                warn(f"To read the local copy as it stands, add --ledger {path}")
            raise
    return path


def warn_if_local_copy(path: Path) -> None:
    if path.is_file() and os.path.exists(pointer_path(path.resolve())):
        warn(
            f"{path} is a local copy, which may lack other hosts' calls and revocations. "
            "`pfc ledger copy URL FILE` makes a current one."
        )


@app.command()
def copy(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_PLACE)],
    destination: Annotated[str, typer.Argument(metavar="DESTINATION", help=_PLACE)],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy a ledger, checking every hash. Run it again to check and add only the new entries.

    The destination must be new, or hold the start of the same ledger. Nothing is ever overwritten.
    """
    from pfc.ledger.copying import copy_ledger

    origin, target = (DatabaseUrl(text) if is_url(text) else Path(text) for text in (source, destination))
    copied = copy_ledger(origin, target)
    if isinstance(origin, Path) and isinstance(target, Path):
        warn_if_local_copy(origin)
    if as_json:
        emit_json({"entries": copied.entries, "added": copied.added, "headHash": copied.head_hash})
        return
    say(f"Copied {counted(copied.added, 'entry', 'entries')} to {target}", "green")
    say(f"It now has {copied.entries:,}, ending in {copied.head_hash}")


@app.command()
def share(
    url: Annotated[str | None, typer.Argument(metavar="URL", help="Default: PFC_LEDGER.")] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep this home's ledger in PostgreSQL from now on, sending the entries that the database lacks.

    The home remembers the URL, without its password. Its ledger.jsonl becomes a local copy.
    """
    database = chosen_database(url)
    if database is None:
        raise InputError("Name the database: pfc ledger share postgresql://USER@HOST/DATABASE")
    folder = open_home(home)
    sent = folder.share_ledger(database.secret)
    if as_json:
        emit_json({"database": str(database), "added": sent})
        return
    say(f"The ledger is now {database}. Sent {counted(sent, 'entry', 'entries')}.", "green")
    say("Another host joins with trust.json, keys/gateway.pem, keys/salt-v1.secret and this same command.")


@app.command()
def unshare(
    offline: Annotated[
        bool, typer.Option("--offline", help="The database is lost: go on from the local copy as it is.")
    ] = False,
    yes: YesOption = False,
    home: HomeOption = None,
) -> None:
    """Make this home's ledger.jsonl the ledger again. Stop every other host's gateways first."""
    folder = open_home(home)
    if not pointer_path(folder.ledger_path.resolve()).exists():
        raise InputError(f"The ledger in {folder.path} is not shared.")
    confirm("This host will no longer see other hosts' calls or revocations. Go on?", yes=yes)
    folder.unshare_ledger(catch_up=not offline)
    say(f"The ledger is now {folder.ledger_path}. Take --ledger and PFC_LEDGER out of your set-up.", "green")


@app.command()
def status(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Show where the ledger is and how it ends. This brings a local copy up to date."""
    with open_home(home).ledger() as ledger, ledger.transaction() as view:
        tip, origin, database = view.state.tip, view.state.settings.origin, ledger.database
    if as_json:
        place = {"file": str(ledger.path), "database": database and str(database)}
        emit_json({"origin": origin, "entries": tip.size, "headHash": tip.hash, **place})
        return
    say(f"{origin} has {counted(tip.size, 'entry', 'entries')}, ending in {tip.hash}")
    say(f"It is in {database}, with a local copy in {ledger.path}" if database else f"It is in {ledger.path}")
