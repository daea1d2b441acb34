"""What one run of the demo found, and the page of Markdown that tells it."""

import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pfc.audit.workers import available_cores
from pfc.demo.measures import Coverage, Latency
from pfc.demo.stage import Outcome
from pfc.format.text import counted
from pfc.verify.report import AuditReport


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


def results_page(results: Results) -> str:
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
        "Each case of the conformance suite below was\naudited in this run.",
        table(
            ["Code", "Rule", "Case", "What happens"],
            (
                (f"`{code}`", rule or "**NOT PRODUCED**", case, description)
                for code, case, description, rule in results.coverage
            ),
        ),
    )


def _scenario(outcome: Outcome) -> str:
    steps = table(
        ["Check", "Expected", "Observed"], ((s.what, s.expected, s.observed) for s in outcome.steps)
    )
    ending = "as expected" if outcome.as_expected else "NOT AS EXPECTED"
    return f"### {outcome.title}: {ending}\n\n{outcome.description}\n\n{steps}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def page(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " ".join(str(value).split()).replace("|", "\\|")
