"""`pfc verify`."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli import verdicts
from pfc.cli.common import JsonOption, emit_json, warn
from pfc.cli.ledger import warn_if_local_copy
from pfc.errors import InputError
from pfc.format.text import quoted

if TYPE_CHECKING:
    from pfc.audit.run import Audit
    from pfc.audit.workers import Workers
    from pfc.format.trust import Trust
    from pfc.verify.bundle import BundleVerdict
    from pfc.verify.ledger import Conclusion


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
    from pfc.audit.files import checkpoint_inspectors, is_bundle
    from pfc.audit.run import open_audit
    from pfc.audit.workers import available_cores, collect_garbage_rarely
    from pfc.inputs import load_trust

    pinned = None if trust is None else load_trust(trust)
    page = None
    if html is not None:
        from pfc.report.file import ReportFile

        if state is not None or follow:
            raise InputError("--html describes one whole replay, so it does not go with --state or --follow.")
        page = ReportFile(
            html,
            file,
            trust=trust,
            pinned=pinned,
            checkpoints=checkpoint or (),
            payloads=payloads,
            artifacts=artifacts,
            keys=keys,
        )
    if is_bundle(file):
        for_ledgers: dict[str, object] = {
            "checkpoint": checkpoint,
            "payloads": payloads,
            "artifacts": artifacts,
            "keys": keys,
        }
        for_ledgers |= {"state": state, "follow": follow, "cluster": cluster}
        if given := [name for name, value in for_ledgers.items() if value]:
            raise InputError(f"--{given[0]} is for a ledger. A bundle holds its own evidence.")
        bundle = _bundle_verdict(file, pinned, receipt, known_version or ())
        if page is not None:
            page.write_bundle(bundle)
        emit_json(bundle.to_json()) if as_json else verdicts.show_bundle(bundle)
        raise typer.Exit(verdicts.verdict_status(bundle, strict=strict))
    if follow and receipt is not None:
        raise InputError("--follow watches a whole ledger, so it does not go with --receipt.")
    warn_if_local_copy(file)
    surveys = [page.survey] if page is not None and receipt is None else []
    collect_garbage_rarely()
    with ExitStack() as stack:
        workers = None if cluster is None else stack.enter_context(_connect(cluster))

        def opened() -> "AbstractContextManager[Audit]":
            return open_audit(
                file,
                trust=pinned,
                payloads=payloads,
                artifacts=artifacts,
                keys=keys,
                known_versions=known_version or (),
                jobs=jobs or available_cores(),
                cluster=workers,
                inspectors=[*checkpoint_inspectors(checkpoint or (), pinned), *surveys],
                marked=state is not None or follow,
            )

        if state is not None or follow:
            _refuse_pipes([file, payloads, state, *(checkpoint or ())])
            audit, conclusion = stack.enter_context(_watched(opened, state, checkpoint or (), follow=follow))
        else:
            audit = stack.enter_context(opened())
            with _progress_bar() as progress:
                audit.advance(progress)
            conclusion = audit.conclude()
        if receipt is not None:
            verdict = audit.auditor.verdict(receipt, conclusion)
            if page is not None:
                page.write_receipt(audit.state, receipt, verdict)
            emit_json(verdict.to_json()) if as_json else verdicts.show_verdict(receipt, verdict)
            raise typer.Exit(verdicts.verdict_status(verdict, strict=strict))
        report = conclusion.report
        if page is not None:
            page.write_ledger(report)
    emit_json(report.to_json()) if as_json else verdicts.show_report(report)
    raise typer.Exit(verdicts.report_status(report, strict=strict))


def _connect(address: str) -> "AbstractContextManager[Workers]":
    from pfc.audit.cluster import connect

    return connect(address)


def _refuse_pipes(paths: Sequence[Path | None]) -> None:
    for path in filter(None, paths):
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{path} is not a regular file, and --state and --follow read it more than once."
            )


@contextmanager
def _watched(
    opened: "Callable[[], AbstractContextManager[Audit]]",
    state: Path | None,
    checkpoints: Sequence[Path],
    *,
    follow: bool,
) -> "Iterator[tuple[Audit, Conclusion]]":
    from pfc.audit.files import largest_size
    from pfc.audit.watch import Watch

    with closing(Watch(opened, warn, state, largest_size(checkpoints) if state else None)) as watch:
        with _progress_bar() as progress:
            conclusion = watch.catch_up(progress)
        if follow:
            with _stop_signals() as stopped:
                conclusion = watch.follow(conclusion, stopped)
        yield watch.audit, conclusion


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


def _bundle_verdict(
    file: Path, trust: "Trust | None", receipt: str | None, known_versions: Sequence[str]
) -> "BundleVerdict":
    from pfc.inputs import read_document
    from pfc.limits import BUNDLE_BYTES
    from pfc.verify.bundle import verify_bundle

    if trust is None:
        raise InputError("A bundle cannot vouch for itself. Name the ledger's trust file with --trust.")
    verdict = verify_bundle(read_document(file, BUNDLE_BYTES), trust, known_versions=known_versions)
    results = [link.id for link in verdict.chain if link.kind == "result"]
    if receipt not in (None, verdict.receipt_id, *results) and not verdict.violation:
        raise InputError(f"{file} is the bundle of another call, {quoted(verdict.receipt_id)}.")
    return verdict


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
