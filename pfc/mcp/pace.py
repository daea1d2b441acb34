"""Keeps a server that never stops talking from taking the process from the others. Nothing it says is lost.

Each connection has an allowance, which time and the messages sent to the server refill. The connections that are
past theirs share one rate, so many of them cost no more than one. They are read more slowly, and must wait to write.
"""

import asyncio
import time
from collections.abc import Callable

# All in messages. So many bytes count as one more.
_MESSAGE_BYTES = 16 << 10
BURST = 2048
_PER_SECOND = 200
_PER_MESSAGE_SENT = 64
SHARED_PER_SECOND = 2000


class Pace:
    _shared_until = 0.0

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._left = float(BURST)
        self._counted_at = clock()

    @property
    def is_spent(self) -> bool:
        return self._left == 0

    def sent(self) -> None:
        self._left += _PER_MESSAGE_SENT

    async def after_event(self, size: int) -> None:
        if rest := self.rest_after(1, size):
            await asyncio.sleep(rest)

    def rest_after(self, messages: int, size: int) -> float:
        """For how many seconds to leave the server unread, now that it has said this much."""
        now = self._clock()
        left = min(BURST, self._left + max(now - self._counted_at, 0) * _PER_SECOND)
        left -= messages + size / _MESSAGE_BYTES
        self._left, self._counted_at = max(left, 0), now
        if left >= 0:
            return 0
        Pace._shared_until = max(Pace._shared_until, now) - left / SHARED_PER_SECOND
        self._counted_at = Pace._shared_until  # A rest earns nothing.
        return Pace._shared_until - now
