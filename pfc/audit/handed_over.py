"""A ledger or a bundle that was handed over, replayed so that it can be asked about. It needs no home folder."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pfc import accelerator
from pfc.audit.contents import Copies, PayloadCopies, no_copies
from pfc.audit.files import Evidence, Method
from pfc.audit.rows import Row, rows_of
from pfc.errors import InputError
from pfc.format.entries import Artifact
from pfc.format.envelopes import Disclosed
from pfc.format.text import counted
from pfc.format.times import format_time
from pfc.ledger.prefixes import whole_id_among
from pfc.report.events import is_at_fault
from pfc.report.explanation import stored_artifact
from pfc.verify.bundle import ReplayedBundle, replay_bundle
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import ChainVerificationResult, verdict_on


@dataclass(frozen=True)
class HandedOver:
    """`faults` says how many violations the replay found, if any. `call_id` is that of a bundle's call."""

    path: Path
    state: LedgerState
    positions: Sequence[int]
    copies: Copies
    verdict: Callable[[str], ChainVerificationResult]
    faults: str | None
    call_id: str | None = None

    def now(self) -> int:
        return max(time.time_ns(), self.state.tip.recorded_at)

    def whole_id(self, text: str) -> str:
        """For what a person typed: an artifact's id, or as much of one as tells it from the others."""
        if text in self.state.artifacts:
            return text
        facts = (self.state.entries.load(position).fact for position in self.positions)
        return whole_id_among((fact.id for fact in facts if isinstance(fact, Artifact)), text)

    def rows(self) -> Iterator[Row]:
        return rows_of(self.state, map(self.state.entries.load, self.positions))

    def breaks_a_rule(self, row: Row) -> bool:
        """A call's row also stands for each of its results. The replay keeps only the answers that count."""
        state = self.state
        if row.is_answer:
            return state.approvals.position(row.answers[0].id) != row.sequence_number
        told = (state.artifacts.get(row.receipt_id), *state.artifacts.results_of(row.receipt_id))
        return any(is_at_fault(state, each.artifact, each.failures) for each in told if each is not None)

    def caveats(self) -> Iterator[str]:
        """How far whatever is taken from the file can be believed."""
        if accelerator.native() is not None:
            yield accelerator.IN_USE
        if self.state.is_excerpt:
            yield "A bundle holds only what one call rests on. It cannot show other calls or later revocations."
        else:
            yield f"It ends at {format_time(self.state.tip.recorded_at)}, and cannot show anything later."
        if self.faults is not None:
            yield f"NOT VERIFIED: {self.path} has {self.faults}, so any of this may be false. Run `pfc verify`."
        elif self.state.trust is None:
            yield f"Not verified: {self.path} breaks no rule, but anyone could have made it. Add --trust FILE."
        else:
            yield f"{self.path} breaks no rule, under the trust file. `pfc verify` lists what it leaves open."


@contextmanager
def handed_over(evidence: Evidence, method: Method) -> Iterator[HandedOver]:
    path = Path(evidence.path)
    if evidence.is_bundle:
        if evidence.payloads or evidence.artifacts or evidence.keys:
            raise InputError(
                "--payloads, --artifacts and --keys are for a ledger. A bundle holds its own evidence."
            )
        yield _of_bundle(path, replay_bundle(evidence.bundle_text, evidence.pinned))
        return
    with evidence.audited(method) as (audit, conclusion):
        violations = conclusion.report.violation_count
        yield HandedOver(
            path,
            audit.state,
            range(audit.state.tip.size),
            no_copies if audit.disclosures is None else PayloadCopies(audit.disclosures),
            lambda artifact_id: audit.verdict(artifact_id, conclusion),
            counted(violations, "violation") if violations else None,
        )


def _of_bundle(path: Path, bundle: ReplayedBundle) -> HandedOver:
    verdict, state = bundle.verdict, bundle.state
    if state is None:
        raise InputError(f"Cannot read {path}: {verdict.errors[0].message}.")

    def copies(receipt_id: str, part: str, wanted: str) -> list[Disclosed]:
        is_own = receipt_id == verdict.receipt_id
        return [each for each in bundle.disclosed if each.part == part and (is_own or each.hash == wanted)]

    def verdict_for(artifact_id: str) -> ChainVerificationResult:
        if artifact_id == verdict.receipt_id:
            return verdict
        faults = verdict.errors if verdict.violation else ()
        own = verdict_on(state, stored_artifact(state, artifact_id), faults)
        gaps = tuple(dict.fromkeys((*own.gaps, *verdict.gaps)))
        return replace(own, gaps=gaps, accelerated=verdict.accelerated)

    faults = "a violation" if verdict.violation else None
    return HandedOver(path, state, bundle.positions, copies, verdict_for, faults, verdict.receipt_id)
