"""Holding a call that was refused for want of an approval, until the answer comes.

Waiting decides nothing. It only says when to decide the same call afresh, under a new receipt, so no fault here can
let a call through. It holds no lock: one thread looks at the ledger for all of a gateway's waiting calls.
"""

import asyncio
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from pfc.gateway.calls import Admission, Question
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Transaction
from pfc.verify.verdicts import is_usable

_POLL_SECONDS = 0.2
# Any more are refused at once, as if nobody waited, so that one agent cannot use up the gateway's memory.
MAX_WAITING_CALLS = 256


@dataclass(frozen=True, eq=False)
class _Held:
    token_id: str
    question: Question
    wait: "Wait"
    outcome: Future[bool] = field(default_factory=Future)

    def end(self, *, decide_again: bool) -> None:
        with suppress(InvalidStateError):  # It was cancelled, or has ended already.
            self.outcome.set_result(decide_again)

    def is_settled(self, view: Transaction) -> bool:
        token = view.state.artifacts.get(self.token_id)
        in_force = token is not None and is_usable(view.state, token, view.ledger_time())
        return not in_force or self.question.is_answered(view)


class WaitingRoom:
    """`patience` is how long a call waits unless it says otherwise. None is not at all.

    A call under a private policy waits only `under_private_policy`, since waiting tells the agent that an approval
    would help.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.patience: timedelta | None = None
        self.under_private_policy = False
        self._ledger = ledger
        self._held: set[_Held] = set()
        self._lock = threading.Lock()
        self._watcher: threading.Thread | None = None
        self._closed = False

    def __len__(self) -> int:
        return len(self._held)

    def begin(self, patience: timedelta | None = None, gone: threading.Event | None = None) -> "Wait":
        """The wait of one call, however often it is decided. Set `gone` if its caller no longer wants it."""
        patience = self.patience if patience is None else patience
        return Wait(self, time.monotonic() + (patience.total_seconds() if patience else 0), gone)

    def close(self) -> None:
        """Every waiting call keeps its refusal, and no other waits."""
        with self._lock:
            self._closed = True
            for held in self._held:
                held.end(decide_again=False)

    def _hold(self, admission: Admission, wait: "Wait") -> Future[bool]:
        assert admission.question is not None
        held = _Held(admission.boundary.token_id, admission.question, wait)
        with self._lock:
            if self._closed or len(self._held) >= MAX_WAITING_CALLS:
                held.end(decide_again=False)
                return held.outcome
            self._held.add(held)
            if self._watcher is None or not self._watcher.is_alive():  # A fork leaves threads behind.
                self._watcher = threading.Thread(target=self._watch, name="pfc-waiting", daemon=True)
                self._watcher.start()
        return held.outcome

    def _watch(self) -> None:
        while waiting := self._still_waiting():
            for held in waiting:
                self._look_at(held)
            time.sleep(_POLL_SECONDS)

    def _still_waiting(self) -> list[_Held]:
        with self._lock:
            self._held = {held for held in self._held if not held.outcome.done()}
            if not self._held:
                self._watcher = None
            return list(self._held)

    def _look_at(self, held: _Held) -> None:
        if held.wait.is_over or held.outcome.done():
            held.end(decide_again=False)
            return
        try:
            # One short transaction each, so that other calls take their turns between them.
            with self._ledger.transaction() as view:
                settled = held.is_settled(view)
        except Exception:  # The refusal stands, and the next call reports what is wrong with the ledger.
            held.end(decide_again=False)
        else:
            if settled:
                held.end(decide_again=True)


@dataclass(frozen=True)
class Wait:
    """Used as `while wait.answered(admission): admission = gate.admit(token_id, admission.call_again)`."""

    room: WaitingRoom
    deadline: float
    gone: threading.Event | None

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self.deadline or self._is_gone

    def holds(self, admission: Admission) -> bool:
        """Whether this call would wait. A holder's signature is good once, so such a call never does."""
        question = admission.question
        return not (
            question is None
            or self.is_over
            or admission.boundary.extensions.holder_signature is not None
            or (question.is_private and not self.room.under_private_policy)
        )

    def answered(self, admission: Admission) -> bool:
        """Blocks. True if the call is to be decided afresh: it was approved or denied, or its grant has ended."""
        if not self.holds(admission):
            return False
        outcome = self.room._hold(admission, self)
        try:
            return outcome.result() and not self._is_gone
        finally:
            outcome.cancel()

    async def aanswered(self, admission: Admission) -> bool:
        """As `answered`, with no thread of its own. Cancelling it ends the wait."""
        if not self.holds(admission):
            return False
        return await asyncio.wrap_future(self.room._hold(admission, self)) and not self._is_gone

    @property
    def _is_gone(self) -> bool:
        return self.gone is not None and self.gone.is_set()
