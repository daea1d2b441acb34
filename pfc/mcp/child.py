"""An upstream server as a child process, in a process group that cannot outlive the gateway."""

import errno
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from pfc.errors import PfcError

# Leads the group, so its id cannot be reused while we may still signal it. Its input ends when the gateway
# does, however that happens, and it then takes the whole group with it.
_WATCHDOG = ("/bin/sh", "-c", "trap '' TERM; read -r _; kill -s KILL 0")
# How long it has to end by itself before each signal. A launcher may first have to remove a container.
_GRACE_SECONDS = {"SIGTERM": 5.0, "SIGKILL": 2.0}


def cannot_start(program: str, reason: object) -> PfcError:
    return PfcError(f"Cannot start the MCP server {program!r}: {reason}.")


class Child:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        if os.name != "posix":
            raise PfcError("Starting an MCP server needs Linux or macOS. On Windows, run pfc under WSL.")
        self._watchdog = subprocess.Popen(
            _WATCHDOG,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            process_group=0,
        )
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=environment,
                process_group=self._watchdog.pid,
            )
        except (OSError, ValueError) as cause:
            self._watchdog.communicate()
            if isinstance(cause, OSError) and cause.errno == errno.EMFILE:  # No fault of the server's.
                raise
            reason = cause.strerror if isinstance(cause, OSError) else cause
            raise cannot_start(command[0], reason) from None
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self.stdin = self._process.stdin
        self.stdout = self._process.stdout

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> None:
        """End its input, then send SIGTERM, then SIGKILL to it and all it started. Blocks up to seven seconds."""
        if self._watchdog.returncode is not None:
            return
        self.stdin.close()
        for name, seconds in _GRACE_SECONDS.items():
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.Signals[name])
        self._process.kill()  # It may have left the group.
        self._process.wait()
        self._watchdog.communicate()
        self.stdout.close()
