"""The live list of decisions, and one receipt's chain. Both read through the ledger's index."""

from pfc.audit.explanation import explanation
from pfc.console import models
from pfc.core.facts import Artifact, Boundary, Entry, Result
from pfc.core.state import LedgerState, Stored
from pfc.core.text import quoted
from pfc.core.times import format_time
from pfc.core.verdict import verdict_on, violations
from pfc.errors import InputError
from pfc.ledger.ledger import Ledger
from pfc.report.events import event_of
from pfc.report.render import spelled_out
from pfc.report.verdicts import headline

PAGE_ROWS = 50
# Gateways wait for the lock that a reader holds, so it is held for this many entries at a time.
ENTRIES_PER_LOCK = 50
_MOST_SEARCHED = 2000
_LONGEST_CELL = 400

_NOT_AN_AUDIT = (
    "That the rest of the ledger is sound: this reads one chain from the index, and `pfc verify` audits the file",
    "Whatever rests on payloads, checkpoints or the gateway's clock: `pfc verify --receipt ID` lists it",
)


def decisions(ledger: Ledger, query: models.DecisionQuery, names: dict[str, list[str]]) -> models.Decisions:
    with ledger.transaction() as view:
        size = view.state.tip.size
    position = size if query.before is None else min(size, query.before)
    lowest = max(0, position - _MOST_SEARCHED)
    rows: list[models.Decision] = []
    while position > lowest and len(rows) < PAGE_ROWS:
        pause_at = max(lowest, position - ENTRIES_PER_LOCK)
        with ledger.transaction() as view:
            while position > pause_at and len(rows) < PAGE_ROWS:
                position -= 1
                if row := _row(view.state, view.state.entries.load(position), query, names):
                    rows.append(row)
    return models.Decisions(rows=rows, next=position or None)


def receipt(ledger: Ledger, artifact_id: str) -> models.Receipt:
    with ledger.transaction() as view:
        stored = stored_artifact(view.state, artifact_id)
        verdict = verdict_on(view.state, stored, not_established=_NOT_AN_AUDIT)
        document = explanation(view.state, stored, verdict)
    words, tone = headline(verdict)
    document["verdict"] |= {"headline": words, "tone": tone}
    return models.Receipt.model_validate(document)


def stored_artifact(state: LedgerState, artifact_id: str) -> Stored:
    stored = state.artifacts.get(artifact_id)
    if stored is None:
        raise InputError(f"The ledger has no receipt or grant {quoted(artifact_id)}.")
    return stored


def _row(
    state: LedgerState, entry: Entry, query: models.DecisionQuery, names: dict[str, list[str]]
) -> models.Decision | None:
    fact, event = entry.fact, event_of(entry)
    if query.outcome not in ("all", event.what):
        return None
    if query.tool and not (isinstance(fact, Boundary) and query.tool.casefold() in event.subject.casefold()):
        return None
    breaks_a_rule = isinstance(fact, Artifact) and bool(
        violations(state, fact, state.artifacts.at(entry.sequence).failures)
    )
    if isinstance(fact, Result) and not breaks_a_rule:
        return None  # Its call's row says how it ended.
    detail = event.detail
    if isinstance(fact, Boundary) and fact.allowed and not detail:
        detail = _ending(state.artifacts.result_of(fact.id))
    token_id = fact.token_id if isinstance(fact, Boundary) else event.subject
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


def _ending(result: Stored | None) -> str:
    if result is None or result.failures or not isinstance(result.artifact, Result):
        return "outcome unknown"
    return "succeeded" if result.artifact.succeeded else "failed"


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
