"""Who authorized what: each grant as a card, and the sum of each person's grants."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pfc.format.consents import Signatory
from pfc.format.grants import Root, Token
from pfc.format.scope import tool_of
from pfc.limits import MAX_DELEGATION_DEPTH
from pfc.report import shortlist
from pfc.report.calls import Calls, Tool, Use, number_of
from pfc.verify.replay import parent_of
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import other_terms, tools_of, verdict_on

_LISTED_TOOLS = 50
_TOOLS_IN_BRIEF = 3
_UNUSED = Use()


class Tools(NamedTuple):
    """The most called come first, each with its number of calls. `left_out` are only counted."""

    called: list[tuple[str, int]]
    others: list[str]
    left_out: int


@dataclass
class Card:
    """A grant. `terms` leaves out those that its parent's card has."""

    grant: Root | Token
    sequence: int
    status: str
    use: Use
    tools: Tools
    terms: list[str]
    revoked_at: int | None
    # The entry of an earlier card that has listed the same tools, where they are many.
    tools_as_at: int | None = None
    children: list["Card"] = field(default_factory=list)

    @property
    def grantor(self) -> Signatory | None:
        return self.grant.grantor if isinstance(self.grant, Root) else None


@dataclass
class Grantor:
    """All the valid roots of one name and way of signing."""

    signatory: Signatory
    grants: int = 0
    granted: set[str] = field(default_factory=set)
    use: Use = field(default_factory=Use)

    @property
    def tools(self) -> Tools:
        return _tools(sorted(self.granted), self.use.tools, _TOOLS_IN_BRIEF)

    @property
    def row(self) -> tuple["Grantor", Calls]:
        return self, self.use.calls


class Authority:
    """The grants of a whole ledger. A card's calls include those under whatever was delegated from it."""

    def __init__(self, state: LedgerState, by_token: Mapping[str, Use]) -> None:
        self._state = state
        self._uses = _summed_upward(state, by_token)
        self._grantors: dict[str, Grantor] = {}
        self.count = self.invalid_roots = 0
        self.trees: list[Card] = []
        self._cards: dict[int, Card] = {}
        self._first_with_tools: dict[tuple[str, ...], Card] = {}
        for stored in sorted(self._most_telling(), key=lambda each: each.position):
            self._place(stored)
        self.left_out = self.count - len(self._cards)
        self.used_and_left_out = len(self._uses.keys() - {card.grant.id for card in self._cards.values()})
        self.grantors = sorted(self._grantors.values(), key=lambda each: -number_of(each.use.calls))

    def _most_telling(self) -> list[Stored]:
        """Each comes with the grants above it, so that no card hangs from nothing."""
        room, chosen = 2 * shortlist.LISTED, dict[int, Stored]()
        for stored in heapq.nlargest(room, self._counted(), key=self._rank):
            path = {each.position: each for each in _upward(self._state, stored)}
            if len(chosen.keys() | path.keys()) <= room:
                chosen |= path
        return list(chosen.values())

    def _rank(self, stored: Stored) -> tuple[int, ...]:
        """Violations, then use, then authority that still stands, then the newest."""
        grant = _grant(stored)
        calls = self._uses.get(grant.id, _UNUSED).calls
        stands = grant.expires_at > self._state.tip.recorded_at and grant.id not in self._state.revocations
        return bool(calls["violating"] or stored.failures), number_of(calls) > 0, stands, stored.position

    def _counted(self) -> Iterator[Stored]:
        for stored in self._state.artifacts.grants():
            self.count += 1
            if isinstance(root := stored.artifact, Root):
                self._credit(root, is_valid=not stored.failures)
            yield stored

    def _credit(self, root: Root, is_valid: bool) -> None:
        if not is_valid:
            self.invalid_roots += 1
            return
        grantor = self._grantors.setdefault(root.grantor.brief, Grantor(root.grantor))
        grantor.grants += 1
        grantor.granted.update(tools_of(root))
        grantor.use.include(self._uses.get(root.id, _UNUSED))

    def _place(self, stored: Stored) -> None:
        parent = parent_of(self._state, stored.artifact)
        above = None if parent is None else self._cards.get(parent.position)
        use = self._uses.get(stored.artifact.id, _UNUSED)
        card = self._cards[stored.position] = _card(self._state, stored, use, above)
        if len(names := tuple(tools_of(card.grant))) > _TOOLS_IN_BRIEF:
            first = self._first_with_tools.setdefault(names, card)
            card.tools_as_at = None if first is card else first.sequence
        (self.trees if above is None else above.children).append(card)


def chain_cards(state: LedgerState, links: Iterable[Stored], called: Tool | None) -> list[Card]:
    """The grants among an artifact's links, root first. The tool that was `called` is never left out."""
    use = Use(tools=Counter([called] if called else []))
    cards: list[Card] = []
    for link in links:
        if isinstance(link.artifact, Root | Token):
            cards.append(_card(state, link, use, cards[-1] if cards else None))
    return cards


def _card(state: LedgerState, stored: Stored, use: Use, above: Card | None) -> Card:
    grant, status, revoked_at = _grant(stored), "", None
    if stored.failures:
        status = "invalid"
    elif not verdict_on(state, stored).valid:
        status = "revoked"
        if (position := state.revocations.position(grant.id)) is not None:
            revoked_at = state.entries.load(position).recorded_at
    elif grant.expires_at <= state.tip.recorded_at:
        status = "expired"
    inherited = () if above is None else above.grant.extensions.listed()
    terms = [str(term) for term in grant.extensions.listed() if term not in inherited] + other_terms(grant)
    tools = _tools(tools_of(grant), use.tools, _LISTED_TOOLS)
    return Card(grant, state.entries.load(stored.position).sequence, status, use, tools, terms, revoked_at)


def _tools(granted: list[str], calls: Counter[Tool], length: int) -> Tools:
    counts = {tool_of(*tool): count for tool, count in calls.items()}
    shown = sorted(granted, key=lambda name: -counts.get(name, 0))[:length]
    called = [(name, counts[name]) for name in shown if counts.get(name)]
    return Tools(called, shown[len(called) :], len(granted) - len(shown))


def _summed_upward(state: LedgerState, by_token: Mapping[str, Use]) -> dict[str, Use]:
    uses: defaultdict[str, Use] = defaultdict(Use)
    for token_id, use in by_token.items():
        for stored in _upward(state, state.artifacts.get(token_id)):
            uses[stored.artifact.id].include(use)
    return dict(uses)


def _upward(state: LedgerState, stored: Stored | None) -> Iterator[Stored]:
    """A grant and those above it. A longer chain than the limit is invalid anyway."""
    for _ in range(MAX_DELEGATION_DEPTH + 2):
        if stored is None or not isinstance(stored.artifact, Root | Token):
            return
        yield stored
        parent = parent_of(state, stored.artifact)
        stored = parent if parent is not None and parent.position < stored.position else None


def _grant(stored: Stored) -> Root | Token:
    assert isinstance(stored.artifact, Root | Token)
    return stored.artifact
