"""The state of approvals: each request that was refused for want of one, and the approvals and denials of it.

A request is one exact call under one token. Its approvals count only until it runs or is denied.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pfc.format.acts import Answer
from pfc.format.canonical import hash_of
from pfc.format.codes import Code
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.format.terms.models import ApprovalRule
from pfc.limits import MAX_TERMS
from pfc.verify.tables import Entries, FirstSeen, Listing, Table


def approval_rules(grants: Sequence[Root | Token], target: str) -> list[ApprovalRule]:
    rules = (rule for grant in grants for rule in grant.extensions.approvals if rule.applies_to(target))
    return list(dict.fromkeys(rules))


def approvers_of(grants: Sequence[Root | Token], target: str) -> list[str]:
    return list(dict.fromkeys(name for rule in approval_rules(grants, target) for name in rule.approvers))


def awaits_approval(call: Boundary) -> bool:
    """Only a call that lacks nothing else is put to the approvers."""
    return call.recorded_codes == (Code.APPROVAL_REQUIRED,)


class Subject(NamedTuple):
    """A call that has no receipt yet."""

    token_id: str
    request: tuple[str, str, str]
    agent: str


class RequestHistory(NamedTuple):
    """Positions about one exact request under one token. -1 is none."""

    # The first and the last refusal since it last ran, or met a denial that stands.
    asked: int = -1
    asked_last: int = -1
    ran: int = -1
    denied: int = -1
    # The approvals since then.
    approvals: Sequence[int] = ()


_NO_HISTORY = RequestHistory()


class ApprovalLog:
    def __init__(self, table: Callable[[str], Table], entries: Entries) -> None:
        self._answers = FirstSeen(table("answers"))
        self._uses = FirstSeen(table("approval-uses"))
        self._histories = table("approval-dockets")
        self._asked = Listing(table("approval-requests"))
        # For each request that is open, its token's id.
        self._open = table("open-requests")
        # For each request that a denial closed, its first refusal. An approval that overrules it opens it again.
        self._denied = table("denied-requests")
        self._entries = entries
        self.position = self._answers.position
        self.used_at = self._uses.position

    def at(self, position: int) -> Answer:
        answer = self._entries.load(position).fact
        assert isinstance(answer, Answer)
        return answer

    def history(self, subject: Boundary | Answer | Subject) -> RequestHistory:
        return self._history(_key(subject))

    def open_requests(
        self, wanted: Callable[[str], bool], among_last: int | None = None
    ) -> Iterator[Boundary]:
        """The first refusal of each whose token id is `wanted`, oldest first. No other entry is read."""
        for position in self._asked.since(0 if among_last is None else max(0, len(self._asked) - among_last)):
            if (token_id := self._open.get(str(position))) and wanted(token_id):
                refusal = self._entries.load(position).fact
                assert isinstance(refusal, Boundary)
                yield refusal

    def refused(self, call: Boundary, position: int) -> None:
        if awaits_approval(call):
            asked, _, ran, denied, approvals = self._history(key := _key(call))
            if asked < 0:
                asked = position
                self._asked.append(position)
                self._open[str(position)] = call.token_id
            self._histories[key] = [asked, position, ran, denied, list(approvals)]

    def answered(self, answer: Answer, position: int) -> None:
        self._answers.add(answer.id, position)
        asked, asked_last, ran, denied, approvals = self._history(key := _key(answer))
        if not answer.approves:
            if asked >= 0:
                self._denied[key] = asked
            self._close(key, asked, ran=ran, denied=position)
            return
        if asked < 0 and (overruled := self._denied.get(key) or -1) > ran:
            asked = overruled
            self._open[str(asked)] = answer.token_id
        self._histories[key] = [asked, asked_last, ran, denied, [*approvals, position][-MAX_TERMS:]]

    def use(self, call: Boundary, position: int) -> None:
        for answer_id in call.extensions.approvals:
            self._uses.add(answer_id, position)
        history = self._history(key := _key(call))
        self._close(key, history.asked, ran=position, denied=history.denied)

    def _close(self, key: str, asked: int, *, ran: int, denied: int) -> None:
        if asked >= 0:
            self._open[str(asked)] = ""
        self._histories[key] = [-1, -1, ran, denied, []]

    def _history(self, key: str) -> RequestHistory:
        kept = self._histories.get(key)
        return _NO_HISTORY if kept is None else RequestHistory._make(kept)


def _key(subject: Boundary | Answer | Subject) -> str:
    return _hashed(subject.token_id, subject.request)


@lru_cache(maxsize=64)
def _hashed(token_id: str, request: tuple[str, str, str]) -> str:
    return hash_of([token_id, *request])
