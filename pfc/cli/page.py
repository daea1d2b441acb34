"""`pfc page`, and how commands reach passkeys and a page on another host."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import HomeOption, open_home, say, warn
from pfc.errors import InputError, PfcError

if TYPE_CHECKING:
    from pfc.page.remote import RemoteDesk

ServerOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL", help="An approvers' page, in place of a home folder. Sign with --as and an SSH key."
    ),
]
CaFileOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="With --server, certificates to trust in place of the system's."),
]
TlsKeyOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")]


def page(
    listen: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="The default host is 127.0.0.1.")],
    tls_cert: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The certificate chain, as PEM. Needed beyond this host."),
    ] = None,
    tls_key: TlsKeyOption = None,
    home: HomeOption = None,
) -> None:
    """Serve the approvers' page, where people answer from any device with a passkey or an SSH key."""
    with needing_http("The approvers' page"):
        from pfc.page.server import open_page

    with open_page(open_home(home), listen, tls_cert, tls_key) as served, suppress(KeyboardInterrupt):
        warn("Approvers open this address. Ctrl-C stops the page.")
        say(served.address)
        served.run()


@contextmanager
def needing_http(what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise PfcError(
            f"{what} needs {error.name}, which comes with an extra: pip install 'pfc[http]'"
        ) from None


def show_link(advice: str, link: str, write: Callable[[str], None] = warn) -> None:
    """By default, standard output is left to the command's result."""
    warn(advice)
    write(link)


def remote_desk(server: str, name: str | None, key: Path | None, ca_file: Path | None) -> "RemoteDesk":
    from pfc.page.remote import RemoteDesk
    from pfc.people.ssh import SshPerson

    if name is None:
        raise InputError("With --server, say who you are with --as NAME.")
    return RemoteDesk(server, SshPerson(name, key), ca_file)
