"""The demo: play every scenario, measure, audit, and write down what happened."""

import platform
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pfc.audit.files import verify_ledger
from pfc.audit.workers import available_cores
from pfc.demo import authority, chain, evidence, private
from pfc.demo.coverage import Coverage, cover
from pfc.demo.latency import Latency, measure
from pfc.demo.markdown import page, table
from pfc.demo.stage import Outcome, Stage, play
from pfc.errors import InputError
from pfc.format.text import counted
from pfc.home import Home
from pfc.verify.report import AuditReport

SCENARIOS = (*chain.SCENARIOS, *authority.SCENARIOS, *evidence.SCENARIOS, *private.SCENARIOS)
RESULTS = "results.md"


@dataclass(frozen=True)
class Results:
    outcomes: list[Outcome]
    audit: AuditReport
    latencies: list[Latency]
    coverage: list[Coverage]

    @property
    def codes_produced(self) -> int:
        return sum(row.rule is not None for row in self.coverage)

    @property
    def as_expected(self) -> bool:
        return (
            all(outcome.as_expected for outcome in self.outcomes)
            and self.audit.ok
            and self.codes_produced == len(self.coverage)
        )

    @property
    def audit_summary(self) -> str:
        audit = self.audit
        return (
            f"{counted(audit.violation_count, 'violation')} in {audit.entries} entries, "
            f"with {audit.allowed} calls allowed and {audit.blocked} refused"
        )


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
        latencies = measure(Home(Path(scratch, "latency")).initialize())
        results = Results(outcomes, audit, latencies, cover(Path(scratch, "cases")))
    (folder / RESULTS).write_text(_markdown(results), encoding="utf-8")
    return results


def _markdown(results: Results) -> str:
    passed = sum(outcome.as_expected for outcome in results.outcomes)
    machine = f"{platform.system()} {platform.machine()}, {counted(available_cores(), 'core')}"
    return page(
        "# Demo results",
        f"Written by one run of `pfc demo` on {machine}, Python {platform.python_version()}.\n"
        "The Firecrawl, HubSpot and Gmail connectors are **stubs**: they wait about as long as the real services\n"
        "and reach no network.",
        "## Scenarios",
        f"{passed} of {len(results.outcomes)} ended as expected.",
        *map(_scenario, results.outcomes),
        "## Audit of the scenarios' ledger",
        f"With the trust file and the payloads: {results.audit_summary}. Not established:",
        "\n".join(f"- {gap}" for gap in results.audit.not_established),
        "## Latency",
        "One caller, an adapter with no delay, and a scratch ledger on which every entry is synced to disk.",
        table(
            ["Operation", "Samples", "p50 (ms)", "p95 (ms)"],
            ((row.what, row.samples, f"{row.p50_ms:.2f}", f"{row.p95_ms:.2f}") for row in results.latencies),
        ),
        "## Failure codes",
        f"{results.codes_produced} of the {len(results.coverage)} codes of PFC v0.13 were produced. "
        "Each case of the conformance suite below was\nbuilt and audited in this run.",
        table(
            ["Code", "Rule", "Case", "What happens"],
            (
                (f"`{code}`", rule or "**NOT PRODUCED**", case.name, case.description)
                for code, case, rule in results.coverage
            ),
        ),
    )


def _scenario(outcome: Outcome) -> str:
    steps = table(
        ["Check", "Expected", "Observed"], ((s.what, s.expected, s.observed) for s in outcome.steps)
    )
    ending = "as expected" if outcome.as_expected else "NOT AS EXPECTED"
    return f"### {outcome.title}: {ending}\n\n{outcome.description}\n\n{steps}"
