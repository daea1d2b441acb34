"""The process that answers the hooks of one home, so that no hook has to load pfc.

The courier starts it, with the listening socket as its standard input. It ends when it has been idle, when its
socket is gone, and when pfc has been upgraded. Whatever goes wrong with an event, the answer blocks the call.
"""

import os
import socket
import sys
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

from pfc import disk
from pfc.errors import InputError, PfcError
from pfc.home import Home
from pfc.hooks import courier
from pfc.hooks.dialects import dialect_of
from pfc.hooks.guard import Guard, Hook

IDLE_SECONDS = 15 * 60
# With a call still open, whose result only this process can record.
PATIENT_SECONDS = 12 * 3600
_LOOK_SECONDS = 1


class Resident:
    """`address` is the path of `listener`. A change to any of `sources` means an upgrade."""

    def __init__(self, listener: socket.socket, address: Path, guard: Guard, sources: Iterable[str]) -> None:
        self._listener, self._address, self._guard = listener, address, guard
        self._own_socket = disk.fingerprint(address)
        self._sources = {path: disk.fingerprint(path) for path in sources}

    def serve(self) -> None:
        self._listener.settimeout(_LOOK_SECONDS)
        threads: list[threading.Thread] = []
        busy_at = time.monotonic()
        while True:
            try:
                connection, _ = self._listener.accept()
            except TimeoutError:
                if not self._is_reachable():  # Only now, so that whoever had queued is still answered.
                    break
            else:
                threads.append(threading.Thread(target=self._attend, args=(connection,)))
                threads[-1].start()
            if threads:
                busy_at, threads = time.monotonic(), [each for each in threads if each.is_alive()]
            if time.monotonic() - busy_at > (PATIENT_SECONDS if self._guard.has_open_calls else IDLE_SECONDS):
                self._make_way()
        self._listener.close()
        for thread in threads:
            thread.join()

    def _is_reachable(self) -> bool:
        return self._own_socket is not None and disk.fingerprint(self._address) == self._own_socket

    def _make_way(self) -> None:
        if self._is_reachable():
            self._address.unlink(missing_ok=True)

    def _attend(self, connection: socket.socket) -> None:
        gone = threading.Event()

        def watch() -> None:
            with suppress(OSError):
                connection.recv(1)
            gone.set()

        with connection, suppress(OSError):
            with connection.makefile("rb") as stream:
                message = stream.read(min(int.from_bytes(stream.read(8), "big"), 2 * courier.MAX_EVENT_BYTES))
            threading.Thread(target=watch, daemon=True).start()
            connection.sendall(self._answer(message, gone))
            connection.shutdown(socket.SHUT_RDWR)

    def _answer(self, message: bytes, gone: threading.Event) -> bytes:
        is_after = message.startswith(courier.AFTER.encode())
        try:
            hook, event = _read(message)
            if is_after:  # Even after an upgrade, since the open call is here.
                self._guard.after(hook, event)
                return courier.PASS
            if any(disk.fingerprint(path) != was for path, was in self._sources.items()):
                self._make_way()
                return courier.AGAIN
            reason = self._guard.before(hook, event, gone)
        except Exception as error:
            # Other errors' text could quote an argument.
            cause = str(error) if isinstance(error, PfcError | OSError) else type(error).__name__
            reason = courier.failure(cause, is_after=is_after)
        return courier.PASS if reason is None else courier.BLOCK + reason.encode(errors="backslashreplace")


def _read(message: bytes) -> tuple[Hook, bytes]:
    *words, event = message.split(b"\0", 5 + len(courier.VARIABLES))
    phase, client, _, token, patience, *values = map(os.fsdecode, words)
    if phase not in (courier.BEFORE, courier.AFTER):
        raise InputError("The hook's command has been changed. Install it again.")
    environment = {name: value for name, value in zip(courier.VARIABLES, values, strict=True) if value}
    return Hook(dialect_of(client), token, timedelta(seconds=int(patience)), environment), event


def main(home: str, name: str) -> None:
    print(f"Process {os.getpid()} started.", flush=True)
    sources = [str(module.__file__) for each, module in sys.modules.copy().items() if each.startswith("pfc.")]
    with closing(Guard(Home(home))) as guard:
        Resident(socket.socket(fileno=0), Path(home, courier.FOLDER, name), guard, sources).serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
