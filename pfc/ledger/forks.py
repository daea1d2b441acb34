"""A lock that a forked child does not inherit."""

import os
import threading


class LockPerProcess:
    """A child's copy of an ordinary lock stays held for ever if another thread held it at the fork."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.Lock] = {}

    def own(self) -> threading.Lock:
        return self._locks.setdefault(os.getpid(), threading.Lock())
