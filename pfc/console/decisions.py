"""The live list of decisions, and one receipt's chain. Both read through the ledger's index."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice

from pfc.audit.contents import Copies, contents_of, no_copies
from pfc.audit.rows import ANSWERS, Row, RowFilter, folded, instant, row_of_receipt, rows_of
from pfc.audit.search import Search
from pfc.console import models
from pfc.console.contents import Payloads, sendable
from pfc.format.acts import Answer
from pfc.format.codes import failure_json
from pfc.format.entries import Artifact, Entry
from pfc.format.grants import Root
from pfc.format.receipts import Boundary, Result
from pfc.format.scope import tool_of
from pfc.format.text import spelled_out
from pfc.format.times import format_time
from pfc.grants.listing import grant_ids
from pfc.home import Home
from pfc.ledger.ledger import Ledger
from pfc.report.events import ending_of, event_of, is_at_fault
from pfc.report.explanation import explanation, stored_artifact
from pfc.report.verdicts import account_of
from pfc.verify.gaps import NOT_AN_AUDIT, UNREAD_EVIDENCE
from pfc.verify.replay import parent_of
from pfc.verify.rules.consent import answerer
from pfc.verify.rules.policies import check_proof
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable, lineage, verdict_on

PAGE_ROWS = 50
# Gateways wait for the lock that a reader holds, so it is held for this many entries at a time.
ENTRIES_PER_LOCK = 50
_MOST_SEARCHED = 2000
_LONGEST_CELL = 400


class Decisions:
    def __init__(self, home: Home, ledger: Ledger) -> None:
        self._home, self._ledger = home, ledger
        self._payloads = Payloads(home.payloads_path)

    def close(self) -> None:
        self._payloads.close()

    def listed(self, query: models.DecisionQuery) -> models.Decisions:
        wanted, names = self._filter(query), lasting_names(self._home)
        with self._ledger.transaction() as view:
            size, last_erasure = view.state.tip.size, view.state.erasures.latest
        position = size if query.before is None else min(size, query.before)
        lowest = max(query.lowest, position - _MOST_SEARCHED)
        rows: list[models.Decision] = []
        with (
            self._payloads.indexed()
            if query.contains or query.arguments
            else nullcontext(no_copies) as copies
        ):
            search = Search(query.contains, copies) if query.contains else None
            while position > lowest and len(rows) < PAGE_ROWS:
                stop = max(lowest, position - ENTRIES_PER_LOCK)
                found = self._entries(range(position - 1, stop - 1, -1), wanted, query.tool)
                if search is not None:
                    # It stops once the page is full, so that the next page counts no call again.
                    holding = ((entry, row) for entry, row in found if row and search.admits(row))
                    found = list(islice(holding, PAGE_ROWS - len(rows)))
                rows += self._shown(found, names, copies if query.arguments else None)
                position = stop
        if len(rows) >= PAGE_ROWS:
            rows = rows[:PAGE_ROWS]
            position = rows[-1].sequence_number
        return models.Decisions(
            rows=rows,
            next=position if position > query.lowest else None,
            unsearched={} if search is None else search.causes(),
            edition=f"{last_erasure}/{self._payloads.identity}",
        )

    def receipt(self, artifact_id: str) -> models.Receipt:
        with self._proofs_checked(lambda state: _itself_and_parent(state, artifact_id)) as state:
            stored = stored_artifact(state, artifact_id)
            verdict = verdict_on(state, stored, gaps=(NOT_AN_AUDIT, UNREAD_EVIDENCE))
            document, row = explanation(state, stored, verdict), row_of_receipt(state, artifact_id)
            now = max(self._ledger.clock(), state.tip.recorded_at)
            account = account_of(state, artifact_id, verdict, now)
            for link in document["chain"]:
                link["isInForce"] = is_usable(state, stored_artifact(state, link["id"]), now)
        document["verdict"] |= {
            "headline": account.headline,
            "tone": account.tone,
            "sentences": account.sentences,
            "reasons": list(map(failure_json, account.reasons)),
            "since": account.since,
        }
        facts = [
            ("Grant", name)
            for name in lasting_names(self._home).get(row.token_id if row else artifact_id, ())
        ]
        if row is not None and row.subject is not None:
            facts.append(("Called for", f"{row.subject}, by the gateway's word"))
        if row is not None and row.authority.subagent:
            facts.append(("Sub-agent", row.authority.subagent))
        facts += [("Granted by", str(verdict.granted_by))] if verdict.granted_by else []
        facts += [("Approved by", str(each)) for each in verdict.approved_by]
        document["facts"] = [models.Fact(name=name, value=value) for name, value in facts]
        document["contents"] = [] if row is None else self._payloads.of_call(row)
        return models.Receipt.model_validate(document)

    def _filter(self, query: models.DecisionQuery) -> RowFilter | None:
        """None where every kind of entry is to be listed."""
        wanted = RowFilter(
            since=instant(query.since),
            until=instant(query.until),
            outcome=None if query.outcome == "all" else query.outcome,
            grant_ids=grant_ids(self._home, query.grant) if query.grant else (),
            person=query.person or None,
            subject=query.subject or None,
            agent=query.agent or None,
            approver=query.approver or None,
            reason=query.reason or None,
            answers=query.approvals or query.outcome in ANSWERS,
        )
        return wanted if wanted != RowFilter() or query.tool or query.contains else None

    def _entries(
        self, positions: range, wanted: RowFilter | None, tool: str
    ) -> list[tuple[Entry, Row | None]]:
        with self._ledger.transaction() as view:
            entries = [view.state.entries.load(position) for position in positions]
            rows = {row.sequence_number: row for row in rows_of(view.state, entries)}
        found = [(entry, rows.get(entry.sequence)) for entry in entries]
        if wanted is None:
            return found
        return [
            (entry, row)
            for entry, row in found
            if row and wanted.admits(row) and folded(tool) in folded(tool_of(row.action, row.target))
        ]

    def _shown(
        self, found: list[tuple[Entry, Row | None]], names: dict[str, list[str]], copies: Copies | None
    ) -> list[models.Decision]:
        if not found:
            return []
        # Before the lock is taken, since this reads another file.
        arguments = [_glimpse(row, copies) if row and copies else None for _, row in found]
        with self._proofs_checked(lambda _: (entry.fact for entry, _ in found)) as state:
            shown = (
                _row(state, entry, names, text) for (entry, _), text in zip(found, arguments, strict=True)
            )
            return list(filter(None, shown))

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


def lasting_names(home: Home) -> dict[str, list[str]]:
    """A token keeps its name here after a renewal has given that to another."""
    return {token_id: [name] for token_id, name in home.grant_names.former().items()} | home.token_names()


def _itself_and_parent(state: LedgerState, artifact_id: str) -> tuple[Artifact, ...]:
    artifact = stored_artifact(state, artifact_id).artifact
    return (artifact, parent.artifact) if (parent := parent_of(state, artifact)) else (artifact,)


def _glimpse(row: Row, copies: Copies) -> str | None:
    arguments = next(contents_of(row, copies), None)
    return None if arguments is None else sendable(_cut(str(arguments)))


def _row(
    state: LedgerState, entry: Entry, names: dict[str, list[str]], arguments: str | None
) -> models.Decision | None:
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
    signed_in = fact.extensions.subject if isinstance(fact, Boundary) else None
    return models.Decision(
        sequence_number=entry.sequence,
        time=format_time(entry.recorded_at),
        what=event.what,
        subject=spelled_out(_cut(event.subject)),
        grant=next(iter(names.get(token_id, ())), None),
        detail=_cut(detail),
        artifact_id=event.artifact_id,
        breaks_a_rule=breaks_a_rule,
        signed_in=None if signed_in is None else signed_in.id,
        arguments=arguments,
    )


def _ending(state: LedgerState, call: Boundary) -> str:
    """What its result says, unless the result itself has a fault."""
    stored = state.artifacts.result_of(call.id)
    if stored is None or any(failure.artifact_id == stored.artifact.id for failure in stored.failures):
        return ending_of(None)
    return ending_of(stored.artifact)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}..."
