"""A gate for code on an event loop, which must go on whatever the ledger does.

Every step that needs the ledger is a job in one of its batches, so concurrent calls share syncs and commits.
An admission is returned only once it is durable. One that was made but cannot be returned is recorded as not run.
An outcome holds its caller up only briefly, and if the ledger has not taken it by then, the backlog has.
"""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from pfc.gateway.backlog import PATIENCE_SECONDS
from pfc.gateway.calls import Admission
from pfc.gateway.gate import Gate
from pfc.gateway.results import Outcome
from pfc.ledger.batches import uncancellable

T = TypeVar("T")

_PROOFS_AT_ONCE = threading.BoundedSemaphore(4)


async def read(gate: Gate, look: Callable[[], T]) -> T:
    """What `look`, which may use the gate's blocking methods but appends nothing, finds."""
    return await asyncio.wrap_future(gate.ledger.submit(look, is_urgent=False).written)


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
            return await asyncio.wrap_future(gate.ledger.submit(run).durable)
        return await asyncio.wrap_future(_apart(run))
    except BaseException:
        is_wanted = False
        give_back()
        raise


def record(gate: Gate, outcome: Outcome) -> "asyncio.Future[None]":
    """Start to record an outcome. The future ends when the caller may be answered, and never with an error."""
    loop = asyncio.get_running_loop()
    may_answer: asyncio.Future[None] = loop.create_future()
    timer: asyncio.TimerHandle

    def release(_: object = None) -> None:
        timer.cancel()
        if not may_answer.done():
            may_answer.set_result(None)

    def set_aside() -> None:
        nonlocal timer
        timer.cancel()
        timer = loop.call_later(PATIENCE_SECONDS, release)
        _then(gate.backlog.add(outcome), release)

    timer = loop.call_later(PATIENCE_SECONDS, set_aside)
    job = gate.ledger.submit(lambda: gate.record(outcome, sync=False), is_urgent=False)
    job.durable.add_done_callback(lambda done: done.exception() and gate.backlog.add(outcome))
    _then(job.written, lambda written: set_aside() if written.exception() else release())
    return may_answer


def _then(future: "Future[T]", step: "Callable[[Future[T]], None]") -> None:
    """Run `step` on this loop once the future has ended. `wrap_future` would cost each call a turn of the loop."""
    loop = asyncio.get_running_loop()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(step, future)

    future.add_done_callback(wake)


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
