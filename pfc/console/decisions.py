"""The live list of decisions, and one receipt's chain. Both read through the ledger's index."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from pfc.console import models
from pfc.errors import InputError
from pfc.format.acts import Answer
from pfc.format.entries import Artifact, Entry
from pfc.format.envelopes import NOT_RUN
from pfc.format.grants import Grant, Root
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.ledger.ledger import Ledger
from pfc.report.events import event_of, is_at_fault
from pfc.report.explanation import explanation
from pfc.report.render import spelled_out
from pfc.report.verdicts import headline
from pfc.verify.gaps import NOT_AN_AUDIT, UNREAD_EVIDENCE
from pfc.verify.replay import parent_of
from pfc.verify.rules.consent import answerer
from pfc.verify.rules.policies import check_proof
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import lineage, verdict_on

PAGE_ROWS = 50
# Gateways wait for the lock that a reader holds, so it is held for this many entries at a time.
ENTRIES_PER_LOCK = 50
_MOST_SEARCHED = 2000
_LONGEST_CELL = 400
_UNKNOWN = "outcome unknown"


class Decisions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def listed(self, query: models.DecisionQuery, names: dict[str, list[str]]) -> models.Decisions:
        with self._ledger.transaction() as view:
            size = view.state.tip.size
        position = size if query.before is None else min(size, query.before)
        lowest = max(0, position - _MOST_SEARCHED)
        rows: list[models.Decision] = []
        while position > lowest and len(rows) < PAGE_ROWS:
            stop = max(lowest, position - ENTRIES_PER_LOCK)
            rows += self._rows(range(position - 1, stop - 1, -1), query, names)
            position = stop
        if len(rows) > PAGE_ROWS:
            rows = rows[:PAGE_ROWS]
            position = rows[-1].sequence_number
        return models.Decisions(rows=rows, next=position or None)

    def receipt(self, artifact_id: str) -> models.Receipt:
        with self._proofs_checked(lambda state: _itself_and_parent(state, artifact_id)) as state:
            stored = stored_artifact(state, artifact_id)
            verdict = verdict_on(state, stored, gaps=(NOT_AN_AUDIT, UNREAD_EVIDENCE))
            document = explanation(state, stored, verdict)
            now = max(self._ledger.clock(), state.tip.recorded_at)
        words, tone = headline(verdict)
        if verdict.valid and isinstance(stored.artifact, Grant) and stored.artifact.expires_at <= now:
            words, tone = "Expired (it was valid until then)", "warn"
        document["verdict"] |= {"headline": words, "tone": tone}
        return models.Receipt.model_validate(document)

    def _rows(
        self, positions: range, query: models.DecisionQuery, names: dict[str, list[str]]
    ) -> list[models.Decision]:
        with self._ledger.transaction() as view:
            entries = [entry for entry in map(view.state.entries.load, positions) if _is_wanted(entry, query)]
        if not entries:
            return []
        with self._proofs_checked(lambda _: (entry.fact for entry in entries)) as state:
            return [row for entry in entries if (row := _row(state, entry, names))]

    @contextmanager
    def _proofs_checked(self, facts_in: Callable[[LedgerState], Iterable[object]]) -> Iterator[LedgerState]:
        """The locked state, once the proofs among those facts have been checked outside the lock.

        This only saves gateways a wait: a verdict asks about each proof itself, and finds the answer cached.
        """
        with self._ledger.transaction() as view:
            unchecked = [
                (root, call)
                for call in facts_in(view.state)
                if isinstance(call, Boundary)
                and call.id in view.state.unchecked_proofs
                and (root := view.state.artifacts.find(call.root_id, Root))
            ]
        for root, call in unchecked:
            check_proof(root, call)
        with self._ledger.transaction() as view:
            yield view.state


def stored_artifact(state: LedgerState, artifact_id: str) -> Stored:
    stored = state.artifacts.get(artifact_id)
    if stored is None:
        raise InputError(f"The ledger has no receipt or grant {quoted(artifact_id)}.")
    return stored


def _itself_and_parent(state: LedgerState, artifact_id: str) -> tuple[Artifact, ...]:
    artifact = stored_artifact(state, artifact_id).artifact
    return (artifact, parent.artifact) if (parent := parent_of(state, artifact)) else (artifact,)


def _is_wanted(entry: Entry, query: models.DecisionQuery) -> bool:
    event = event_of(entry)
    return query.outcome in ("all", event.what) and (
        not query.tool
        or (isinstance(entry.fact, Boundary) and query.tool.casefold() in event.subject.casefold())
    )


def _row(state: LedgerState, entry: Entry, names: dict[str, list[str]]) -> models.Decision | None:
    fact, event, breaks_a_rule = entry.fact, event_of(entry), False
    if isinstance(fact, Artifact):
        stored = state.artifacts.at(entry.sequence)
        if isinstance(fact, Boundary):
            stored = lineage(state, stored)[-1]  # With its proof checked, which the index has not done.
        breaks_a_rule = is_at_fault(state, fact, stored.failures)
    if isinstance(fact, Result) and not breaks_a_rule:
        return None  # Its call's row says how it ended.
    detail = event.detail
    if isinstance(fact, Boundary) and fact.allowed and not detail:
        detail = _ending(state, fact)
    if isinstance(fact, Answer):
        detail = ": ".join(filter(None, (f"by {answerer(state, fact).brief}", fact.reason)))
    token_id = fact.token_id if isinstance(fact, Boundary | Answer) else event.subject
    return models.Decision(
        sequence_number=entry.sequence,
        time=format_time(entry.recorded_at),
        what=event.what,
        subject=spelled_out(_cut(event.subject)),
        grant=next(iter(names.get(token_id, ())), None),
        detail=_cut(detail),
        artifact_id=event.artifact_id,
        breaks_a_rule=breaks_a_rule,
    )


def _ending(state: LedgerState, call: Boundary) -> str:
    """What its result says, unless the result itself has a fault."""
    stored = state.artifacts.result_of(call.id)
    if stored is None or not isinstance(result := stored.artifact, Result):
        return _UNKNOWN
    if any(failure.artifact_id == result.id for failure in stored.failures):
        return _UNKNOWN
    failed = "not run" if result.result_hash == NOT_RUN.hash else "failed"
    return "succeeded" if result.succeeded else failed


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
