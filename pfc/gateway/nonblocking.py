"""A gate for code on an event loop, which must go on whatever the ledger does.

Every step that needs the ledger is a job in one of its batches, so concurrent calls share syncs and commits.
An admission is returned only once it is durable. One that was made but cannot be returned is recorded as not run.
An outcome holds its caller up only briefly, and if the ledger has not taken it by then, the backlog has.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TypeVar

from pfc.format.canonical import JsonObject
from pfc.gateway.backlog import PATIENCE_SECONDS
from pfc.gateway.calls import Admission
from pfc.gateway.gate import Gate
from pfc.gateway.results import Outcome
from pfc.ledger.batches import Job, uncancellable

T = TypeVar("T")
Step = Callable[[], object]

_PROOFS_AT_ONCE = threading.BoundedSemaphore(4)


async def read(gate: Gate, look: Callable[[], T]) -> T:
    """What `look`, which may use the gate's blocking methods but appends nothing, finds."""
    return await _Look(look, is_urgent=False).done_on(gate)


async def decide(gate: Gate, token_id: str, work: Callable[[list[Admission]], T]) -> T:
    """What `work` returns, once its decisions under that token are durable.

    `work` admits calls with the gate's blocking methods, and adds each that may run to the list that it is given.
    """
    admitted: list[Admission] = []
    is_wanted = True

    def run() -> T:
        try:
            return work(admitted)
        finally:
            if not is_wanted:
                give_back()

    def give_back() -> None:
        while admitted:
            with suppress(IndexError):  # Both threads may be here.
                gate.backlog.add(Outcome.not_run(admitted.pop()))

    try:
        if gate.is_known_to_be_plain(token_id) or not await read(gate, lambda: gate.is_private(token_id)):
            return await _Decision(run, is_urgent=True).done_on(gate)
        return await asyncio.wrap_future(_apart(run))
    except BaseException:
        is_wanted = False
        give_back()
        raise


class Recordings:
    """Outcomes on their way to the ledger, and in line behind them the answers that must not overtake them."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._line: deque[_Recording | Step] = deque()

    def start(self, outcome: Outcome, afterwards: Step) -> None:
        """`afterwards` is for what no caller should wait for. It follows the steps that this outcome held up."""
        recording = _Recording(self._gate, outcome, partial(self._move_up, afterwards))
        self._gate.ledger.enqueue(recording)
        self._line.append(recording)

    def then(self, step: Step) -> None:
        """Take `step` once each outcome so far is in the ledger or the backlog, or has had its time for that."""
        if self._line:
            self._line.append(step)
        else:
            step()

    async def wait(self) -> None:
        """As `then`, for a coroutine."""
        reached = asyncio.Event()
        self.then(reached.set)
        await reached.wait()

    def _move_up(self, afterwards: Step) -> None:
        line = self._line
        while line and not (isinstance(line[0], _Recording) and line[0].holds_up):
            if not isinstance(step := line.popleft(), _Recording):
                try:
                    step()
                except Exception as error:  # Those behind it must still be answered.
                    asyncio.get_running_loop().call_exception_handler({"exception": error})
        afterwards()


class _JobOfLoop(Job[T]):
    """It reports straight to the loop. A thread's future, wrapped in the loop's, would cost more than a signature."""

    def __init__(self, work: Callable[[], T], *, is_urgent: bool) -> None:
        super().__init__(work, is_urgent=is_urgent)
        self._loop = asyncio.get_running_loop()

    def _on_loop(self, step: Step) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(step)


class _Awaited(_JobOfLoop[T]):
    async def done_on(self, gate: Gate) -> T:
        self._reported: asyncio.Future[None] = self._loop.create_future()
        gate.ledger.enqueue(self)
        await self._reported
        return self.result()

    def _wake(self) -> None:
        if not self._reported.cancelled():
            self._reported.set_result(None)


class _Look(_Awaited[T]):
    def on_written(self) -> None:
        self._on_loop(self._wake)


class _Decision(_Awaited[T]):
    def on_durable(self) -> None:
        self._on_loop(self._wake)


class _Recording(_JobOfLoop[JsonObject]):
    """`on_release` is called once, when the outcome's caller may be answered."""

    def __init__(self, gate: Gate, outcome: Outcome, on_release: Step) -> None:
        super().__init__(partial(gate.record, outcome, sync=False), is_urgent=False)
        self._backlog, self._outcome, self._on_release = gate.backlog, outcome, on_release
        self._timer = self._loop.call_later(PATIENCE_SECONDS, self._set_aside)
        self.holds_up = True

    def on_written(self) -> None:
        self._on_loop(self._set_aside if self.error else self._release)

    def on_durable(self) -> None:
        if self.error:
            self._backlog.add(self._outcome)

    def _set_aside(self) -> None:
        self._timer.cancel()
        self._timer = self._loop.call_later(PATIENCE_SECONDS, self._release)
        self._backlog.add(self._outcome).add_done_callback(lambda _: self._on_loop(self._release))

    def _release(self) -> None:
        self._timer.cancel()
        if self.holds_up:
            self.holds_up = False
            self._on_release()


def _apart(work: Callable[[], T]) -> "Future[T]":
    """A proof is too slow for a batch. Its thread is a daemon, so that a stalled one cannot delay the exit."""
    future: Future[T] = uncancellable()

    def run() -> None:
        with _PROOFS_AT_ONCE:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, name="pfc-proof", daemon=True).start()
    return future
