"""`pfc verify`."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli import verdicts
from pfc.cli.common import JsonOption, emit_json, say, warn
from pfc.cli.ledger import warn_if_local_copy

if TYPE_CHECKING:
    from pfc.verify.report import AuditReport
    from pfc.verify.verdicts import ChainVerificationResult


def _file(help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="FILE", help=help_text, readable=False)
    return option


ArtifactsOption = Annotated[Path | None, _file("A reference ledger's artifacts, one JSON object a line.")]
KeysOption = Annotated[Path | None, _file("A reference ledger's key records, as a JSON array.")]


def verify(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A ledger, or an exported bundle.", readable=False)
    ],
    trust: Annotated[Path | None, _file("The trust.json that pins the ledger's governance key.")] = None,
    checkpoint: Annotated[
        list[Path] | None, _file("Checkpoints that the ledger must begin with. Repeatable.")
    ] = None,
    payloads: Annotated[
        Path | None, _file("Disclosed arguments and results, to check against the receipts.")
    ] = None,
    receipt: Annotated[
        str | None, typer.Option(metavar="ID", help="Give the verdict on this artifact.")
    ] = None,
    artifacts: ArtifactsOption = None,
    keys: KeysOption = None,
    known_version: Annotated[
        list[str] | None, typer.Option(metavar="V", help="Another verifier version to recognize. Repeatable.")
    ] = None,
    require_person: Annotated[
        bool, typer.Option("--require-person", help="A root with no person's consent is a violation.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 3 if anything is not established.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=256, metavar="N", help="Worker processes. Default: one per core.")
    ] = None,
    state: Annotated[
        Path | None, _file("Go on from the earlier run that wrote this file, and then update it.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Check new entries as they come, until a violation or Ctrl-C.")
    ] = False,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Do the work on the Dask cluster with this scheduler."),
    ] = None,
    html: Annotated[Path | None, _file("Also write the verdict as one self-contained page.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Re-derive every decision offline, without trusting the gateway.

    Exits 0 for no violation, 1 for a violation, 2 if it could not verify, and 3 for a receipt that is authentic
    but not valid.
    """
    from pfc.audit.files import Evidence, Method
    from pfc.audit.workers import available_cores

    evidence = Evidence(
        file, trust, checkpoint or (), payloads, artifacts, keys, known_version or (), require_person
    )
    following = _stop_signals if follow else None
    method = Method(jobs or available_cores(), state, cluster, following, _progress_bar, warn)
    if evidence.is_bundle:
        bundle, account = evidence.bundle(receipt, method, html)
        _tell(bundle, lambda: verdicts.show_bundle(bundle, account), as_json=as_json)
        raise typer.Exit(verdicts.verdict_status(bundle, strict=strict))
    warn_if_local_copy(file)
    if receipt is not None:
        verdict, account = evidence.receipt(receipt, method, html)
        _tell(verdict, lambda: verdicts.show_verdict(receipt, verdict, account), as_json=as_json)
        raise typer.Exit(verdicts.verdict_status(verdict, strict=strict))
    report = evidence.report(method, html)
    _tell(report, lambda: verdicts.show_report(report), as_json=as_json)
    raise typer.Exit(verdicts.report_status(report, strict=strict))


def _tell(
    verdict: "AuditReport | ChainVerificationResult", show: Callable[[], None], *, as_json: bool
) -> None:
    from pfc import accelerator

    if as_json:
        emit_json(verdict.to_json())
        return
    show()
    if verdict.accelerated:
        say()
        say(accelerator.IN_USE)


@contextmanager
def _stop_signals() -> Iterator[Callable[[], bool]]:
    """Whether Ctrl-C or SIGTERM has asked for the report. A second signal ends the command at once."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True
        for number, handler in usual.items():
            signal.signal(number, handler)

    for number in usual:
        signal.signal(number, stop)
    try:
        yield lambda: stopped
    finally:
        stop()


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Verifying", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
