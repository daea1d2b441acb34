"""What the page shows beside the verdict, gathered in bounded memory while the audit replays."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from pfc.format.acts import KeyRevocation, Revocation, UnsignedRevocation
from pfc.format.entries import Artifact, Entry
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.report.events import is_at_fault
from pfc.report.timeline import Timeline
from pfc.verify.replay import Judgement, parent_of
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import summary, verdict_on

# The most rows in each list. Counts go on past it.
LISTED = 200
LATEST = 100

_REVOCATIONS = (Revocation, UnsignedRevocation, KeyRevocation)


@dataclass
class Calls:
    allowed: int = 0
    refused: int = 0


@dataclass
class Refusals:
    """Those of one tool for one reason. `messages` are the replay's own words on the first."""

    first: Entry
    messages: list[str]
    last_sequence: int = 0
    count: int = 0
    unconfirmed: int = 0


@dataclass
class GrantNode:
    grant: Root | Token
    position: int
    calls: Calls = field(default_factory=Calls)
    children: list["GrantNode"] = field(default_factory=list)
    # These two are known only at the end.
    status: str = ""
    lines: list[str] = field(default_factory=list)


class Noted(NamedTuple):
    entry: Entry
    violates: bool


class Survey:
    """It observes the replay, and adds nothing to the verdict."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self.latest: deque[Noted] = deque(maxlen=LATEST)
        self.event_count = 0
        self.revocations: list[Noted] = []
        self.revocation_count = 0
        self.tools: dict[tuple[str, str], Calls] = {}
        self.other_tools = Calls()
        self.refusals: dict[tuple[str, str, tuple[str, ...]], Refusals] = {}
        self.other_refusals = 0
        self.trees: list[GrantNode] = []
        self.grants: dict[str, GrantNode] = {}
        self.grant_count = 0

    def observe(self, state: LedgerState, entry: Entry, judgement: Judgement) -> None:
        fact = entry.fact
        violates = bool(
            judgement.ledger_failures
            or (
                judgement.failures
                and isinstance(fact, Artifact)
                and is_at_fault(state, fact, judgement.failures)
            )
        )
        if not entry.readable or (isinstance(fact, Result) and not violates):
            return
        self.event_count += 1
        self.latest.append(noted := Noted(entry, violates))
        if violates:
            self.timeline.add(entry.recorded_at, "violations")
        if isinstance(fact, Boundary):
            self._count_call(entry, fact, judgement)
        elif isinstance(fact, Root | Token):
            self._place(state, fact)
        elif isinstance(fact, _REVOCATIONS):
            self.timeline.add(entry.recorded_at, "revocations")
            self.revocation_count += 1
            if len(self.revocations) < LISTED:
                self.revocations.append(noted)

    def finish(self, state: LedgerState) -> None:
        for node in self.grants.values():
            node.lines = summary(state, node.grant)
            stored = state.artifacts.get(node.grant.id)
            if stored is None or stored.position != node.position or stored.failures:
                node.status = "invalid"
            elif not verdict_on(state, stored).valid:
                node.status = "revoked"
            elif node.grant.expires_at <= state.tip.recorded_at:
                node.status = "expired"

    def _count_call(self, entry: Entry, call: Boundary, judgement: Judgement) -> None:
        tool = self.tools.get((call.action, call.target))
        if tool is None:
            tool = self.other_tools
            if len(self.tools) < LISTED:
                tool = self.tools[call.action, call.target] = Calls()
        node = self.grants.get(call.token_id)
        for calls in (tool,) if node is None else (tool, node.calls):
            calls.allowed += call.allowed
            calls.refused += not call.allowed
        self.timeline.add(entry.recorded_at, "allowed" if call.allowed else "refused")
        if not call.allowed:
            self._count_refusal(entry, call, judgement)

    def _count_refusal(self, entry: Entry, call: Boundary, judgement: Judgement) -> None:
        key = call.action, call.target, call.recorded_codes
        if key not in self.refusals:
            if len(self.refusals) >= LISTED:
                self.other_refusals += 1
                return
            messages = [each.message for each in judgement.failures if each.code in call.recorded_codes]
            self.refusals[key] = Refusals(entry, messages)
        group = self.refusals[key]
        group.count += 1
        group.last_sequence = entry.sequence
        group.unconfirmed += not {each.code for each in judgement.failures}.issuperset(call.recorded_codes)

    def _place(self, state: LedgerState, grant: Root | Token) -> None:
        self.grant_count += 1
        if len(self.grants) >= LISTED or grant.id in self.grants:
            return
        parent = parent_of(state, grant)
        above = None if parent is None else self.grants.get(parent.artifact.id)
        node = self.grants[grant.id] = GrantNode(grant, state.tip.size)
        (self.trees if above is None else above.children).append(node)
