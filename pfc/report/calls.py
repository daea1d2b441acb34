"""The calls of a ledger, counted by how they ended, and by tool, token, caller and reason for refusal."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from pfc.format.codes import Code
from pfc.format.entries import Entry
from pfc.format.grants import Token
from pfc.format.receipts import Boundary, Result
from pfc.format.subjects import OAuthSubject
from pfc.report import shortlist
from pfc.report.events import Ending, ending_of
from pfc.report.shortlist import TOLD_APART, Shortlist
from pfc.verify.replay import Judgement
from pfc.verify.state import LedgerState

# An allowed call is "allowed" or "violating", and never both. "failed" are among the former.
Calls = Counter[Literal["allowed", "violating", "refused", "failed"]]
# An action and a target.
Tool = tuple[str, str]

_LISTED_CALLS = 50

K = TypeVar("K")


@dataclass
class Use:
    """The calls under a grant, and how many of each tool were rightly allowed."""

    calls: Calls = field(default_factory=Counter)
    tools: Counter[Tool] = field(default_factory=Counter)

    def include(self, other: "Use") -> None:
        self.calls.update(other.calls)
        self.tools.update(other.tools)


@dataclass
class Refusals:
    """Those of one tool for one reason. `messages` are the replay's own words on the first."""

    first: Entry
    last: Entry
    messages: list[str]
    count: int = 0
    unconfirmed: int = 0


class CallCounts:
    """In `tools` and `callers`, None stands for all that came too late to be told apart."""

    def __init__(self) -> None:
        self.total: Calls = Counter()
        self.endings: Counter[Ending] = Counter()
        self.retries = 0
        self.refused_but_ran = 0
        self.tools: dict[Tool | None, Calls] = {}
        self.callers: dict[OAuthSubject | None, Calls] = {}
        self.tokens: defaultdict[str, Use] = defaultdict(Use)
        self.refusals: dict[tuple[Tool, tuple[str, ...]], Refusals] = {}
        # By position: the calls that failed or never started, and then those whose outcome is unknown.
        self.unsuccessful: Shortlist[int] = Shortlist(_LISTED_CALLS)
        self.unknown: Shortlist[int] = Shortlist(_LISTED_CALLS)
        self._open: dict[str, int] = {}
        self._tools_with_trouble: set[Tool] = set()

    def add_call(self, state: LedgerState, entry: Entry, judgement: Judgement, violates: bool) -> None:
        call = entry.fact
        assert isinstance(call, Boundary)
        for calls in self._counters(state, call):
            calls[decision_of(call, violates)] += 1
        if not call.allowed:
            self._add_refusal(entry, call, judgement)
        elif not violates:
            self.tokens[call.token_id].tools[call.action, call.target] += 1
            if call.extensions.retry_of is None:
                self._open[call.id] = state.tip.size
            else:
                self.retries += 1

    def add_result(self, state: LedgerState, result: Result, judgement: Judgement, violates: bool) -> None:
        if (position := self._open.pop(result.boundary_id, None)) is None:
            self.refused_but_ran += any(
                each.code == Code.RESULT_FOR_BLOCKED_BOUNDARY for each in judgement.failures
            )
            return
        ending = ending_of(None if judgement.failures else result)
        if not violates:
            self.endings[ending] += 1
            if ending in ("succeeded", "asked for input"):
                return
        call = state.entries.load(position).fact
        assert isinstance(call, Boundary)
        tool = call.action, call.target
        if violates:
            for calls in self._counters(state, call):
                calls.update({"allowed": -1, "violating": 1})
            self.tokens[call.token_id].tools[tool] -= 1
        elif ending == "outcome unknown":
            self.unknown.add(position)
        else:
            for calls in self._counters(state, call):
                calls["failed"] += ending == "failed"
            self.unsuccessful.add(position, tool not in self._tools_with_trouble)
            self._tools_with_trouble.add(tool)

    def finish(self) -> None:
        self.endings["outcome unknown"] += len(self._open)
        for position in self._open.values():
            self.unknown.add(position)

    def telling_refusals(self) -> list[Refusals]:
        """The commonest first, except that a flood of invented tools comes after those that a grant lists."""

        def rank(key: tuple[Tool, tuple[str, ...]]) -> tuple[bool, int]:
            return Code.TARGET_NOT_PERMITTED not in key[1], self.refusals[key].count

        return [
            self.refusals[key] for key in sorted(self.refusals, key=rank, reverse=True)[: shortlist.LISTED]
        ]

    def _counters(self, state: LedgerState, call: Boundary) -> list[Calls]:
        # A flood of refusals must not crowd out what was allowed.
        room = TOLD_APART * (2 if call.allowed else 1)
        counters = [self.total, _counter(self.tools, (call.action, call.target), room)]
        if call.token_id in self.tokens or state.artifacts.find(call.token_id, Token):
            counters.append(self.tokens[call.token_id].calls)
        if call.extensions.subject is not None:
            counters.append(_counter(self.callers, call.extensions.subject, room))
        return counters

    def _add_refusal(self, entry: Entry, call: Boundary, judgement: Judgement) -> None:
        key = (call.action, call.target), call.recorded_codes
        if key not in self.refusals:
            if len(self.refusals) >= TOLD_APART:
                return
            messages = [each.message for each in judgement.failures if each.code in call.recorded_codes]
            self.refusals[key] = Refusals(entry, entry, messages)
        group = self.refusals[key]
        group.count += 1
        group.last = entry
        group.unconfirmed += not {each.code for each in judgement.failures}.issuperset(call.recorded_codes)


def decision_of(call: Boundary, violates: bool) -> Literal["allowed", "violating", "refused"]:
    if not call.allowed:
        return "refused"
    return "violating" if violates else "allowed"


def _counter(counters: dict[K | None, Calls], key: K, room: int) -> Calls:
    if (calls := counters.get(key)) is None:
        calls = counters.setdefault(key if len(counters) < room else None, Counter())
    return calls


def most_telling(
    counters: dict[K | None, Calls], length: int | None = None
) -> tuple[list[tuple[K, Calls]], int]:
    """Those with violations first, then by the calls allowed and refused. Also how many calls the rest have."""
    length = length or shortlist.LISTED
    named = [(key, calls) for key, calls in counters.items() if key is not None]
    named.sort(key=lambda row: (row[1]["violating"], row[1]["allowed"], row[1]["refused"]), reverse=True)
    rest = [calls for _, calls in named[length:]] + [counters.get(None, Counter())]
    return named[:length], sum(map(number_of, rest))


def number_of(calls: Calls) -> int:
    return calls["allowed"] + calls["violating"] + calls["refused"]
