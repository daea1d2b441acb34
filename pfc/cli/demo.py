"""`pfc demo`."""

import logging
import os
import shlex
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import VIOLATION, say
from pfc.ledger.urls import LEDGER_VARIABLE

if TYPE_CHECKING:
    from pfc.demo.stage import Outcome


def demo(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="The home folder to make. Default: a new temporary one."),
    ] = None,
) -> None:
    """Play scripted scenarios against stub connectors, audit their ledger, and write results.md.

    Exits 1 if anything does not end as expected.
    """
    from pfc.demo.demo import RESULTS, run_demo

    # Scenarios damage copies of the ledger on purpose, and the warnings about those would only alarm.
    logging.getLogger("pfc").addHandler(logging.NullHandler())
    os.environ[LEDGER_VARIABLE] = ""  # No scratch home may join the user's shared ledger.
    folder = folder or Path(tempfile.mkdtemp(prefix="pfc-demo-"))
    results = run_demo(folder, _show)
    say()
    say(f"Audit: {results.audit_summary}.", "green" if results.audit.ok else "red")
    say(f"Failure codes produced: {results.codes_produced} of {len(results.coverage)}.")
    for row in results.latencies:
        say(f"{row.what}: p50 {row.p50_ms:.2f} ms, p95 {row.p95_ms:.2f} ms.")
    say()
    say(f"The connectors were stubs. The details are in {folder / RESULTS}. Try:")
    for command in (
        ["verify", folder / "ledger.jsonl", "--trust", folder / "trust.json"],
        ["verify", folder / "exhibits" / "lying-gateway.jsonl"],
        ["log", "--home", folder],
    ):
        say(f"  pfc {shlex.join(map(str, command))}")
    if not results.as_expected:
        raise typer.Exit(VIOLATION)


def _show(outcome: "Outcome") -> None:
    if outcome.as_expected:
        say(f"ok      {outcome.title}", "green")
        return
    say(f"FAILED  {outcome.title}", "red")
    for step in outcome.steps:
        if not step.as_expected:
            say(f"        {step.what}: expected {step.expected}, but found {step.observed}")
