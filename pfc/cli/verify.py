"""`pfc verify`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli import verdicts
from pfc.cli.common import JsonOption, emit_json
from pfc.core.text import quoted
from pfc.errors import InputError

if TYPE_CHECKING:
    from pfc.core.models.trust import Trust
    from pfc.evidence.verify import BundleVerdict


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
    as_json: JsonOption = False,
) -> None:
    """Re-derive every decision offline, without trusting the gateway.

    Exits 0 for no violation, 1 for a violation, 2 if it could not verify, and 3 for a receipt that is authentic
    but not valid.
    """
    from pfc.audit.run import open_audit
    from pfc.audit.shards import available_cores
    from pfc.evidence.bundle import is_bundle
    from pfc.evidence.inspector import checkpoint_inspectors
    from pfc.ledger.files import read_trust

    pinned = None if trust is None else read_trust(trust)
    if is_bundle(file):
        for_ledgers = {"checkpoint": checkpoint, "payloads": payloads, "artifacts": artifacts, "keys": keys}
        if given := [name for name, value in for_ledgers.items() if value]:
            raise InputError(f"--{given[0]} is for a ledger. A bundle holds its own evidence.")
        bundle = _bundle_verdict(file, pinned, receipt, known_version or ())
        emit_json(bundle.to_json()) if as_json else verdicts.show_bundle(bundle)
        raise typer.Exit(verdicts.verdict_status(bundle, strict=strict))
    with open_audit(
        file,
        trust=pinned,
        payloads=payloads,
        artifacts=artifacts,
        keys=keys,
        known_versions=known_version or (),
        jobs=jobs or available_cores(),
        inspectors=checkpoint_inspectors(checkpoint or (), pinned),
    ) as audit:
        with _progress_bar() as progress:
            audit.advance(progress)
        if receipt is not None:
            verdict = audit.verdict(receipt)
            emit_json(verdict.to_json()) if as_json else verdicts.show_verdict(receipt, verdict)
            raise typer.Exit(verdicts.verdict_status(verdict, strict=strict))
        report = audit.conclude().report
    emit_json(report.to_json()) if as_json else verdicts.show_report(report)
    raise typer.Exit(verdicts.report_status(report, strict=strict))


def _bundle_verdict(
    file: Path, trust: "Trust | None", receipt: str | None, known_versions: Sequence[str]
) -> "BundleVerdict":
    from pfc.evidence.verify import verify_bundle
    from pfc.ledger.files import read_document
    from pfc.limits import BUNDLE_BYTES

    if trust is None:
        raise InputError("A bundle cannot vouch for itself. Name the ledger's trust file with --trust.")
    verdict = verify_bundle(read_document(file, BUNDLE_BYTES), trust, known_versions=known_versions)
    if receipt not in (None, verdict.receipt_id) and not verdict.violation:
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
