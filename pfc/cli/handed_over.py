"""What the commands share that read a handed-over ledger or bundle in place of the home's ledger."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import VIOLATION, warn
from pfc.errors import InputError

if TYPE_CHECKING:
    from pfc.audit.handed_over import HandedOver

LedgerOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A ledger or a bundle to read in place of the home's.")
]
TrustOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Verify the ledger or bundle under this trust file.")
]
PayloadsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The arguments and results that came with the ledger.")
]


@contextmanager
def replayed(
    path: Path,
    trust: Path | None,
    *,
    payloads: Path | None = None,
    artifacts: Path | None = None,
    keys: Path | None = None,
    fails_on_violation: bool = True,
) -> Iterator["HandedOver"]:
    """Afterwards it says how far the file can be believed, so that this is the last thing on a screen."""
    from pfc.audit.files import Evidence, Method
    from pfc.audit.handed_over import handed_over
    from pfc.audit.workers import available_cores

    evidence = Evidence(path, trust, payloads=payloads, artifacts=artifacts, keys=keys)
    with handed_over(evidence, Method(available_cores())) as given:
        yield given
        for caveat in given.caveats():
            warn(caveat)
    if given.faults and fails_on_violation:
        raise typer.Exit(VIOLATION)


def refuse_without_ledger(**files: Path | None) -> None:
    if given := [name for name, path in files.items() if path is not None]:
        raise InputError(f"--{given[0]} goes with a file that was handed over. Name that with --ledger.")
