"""The demo: play every scenario, measure, audit, and write down what happened."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from pfc.audit.files import verify_ledger
from pfc.demo import authority, chain, evidence, private
from pfc.demo.measures import cover_codes, measure_latency
from pfc.demo.results import Results, results_page
from pfc.demo.stage import Outcome, Stage, play
from pfc.errors import InputError
from pfc.home import Home

SCENARIOS = (*chain.SCENARIOS, *authority.SCENARIOS, *evidence.SCENARIOS, *private.SCENARIOS)
RESULTS = "results.md"


def run_demo(folder: Path, show: Callable[[Outcome], None]) -> Results:
    """Make `folder` a home that holds the scenarios' ledger and the results."""
    if (folder / RESULTS).exists():
        raise InputError(
            f"{folder} already has a {RESULTS}. Delete the folder, or name a new one with --dir."
        )
    home = Home(folder).initialize()
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        for scenario in SCENARIOS:
            outcomes.append(play(scenario, Stage(home, Path(tempfile.mkdtemp(dir=scratch)))))
            show(outcomes[-1])
        audit = verify_ledger(home.ledger_path, trust=home.trust(), payloads=home.payloads_path)
        latencies = measure_latency(Home(Path(scratch, "latency")).initialize())
        results = Results(outcomes, audit, latencies, cover_codes(Path(scratch, "cases")))
    (folder / RESULTS).write_text(results_page(results), encoding="utf-8")
    return results
