"""The program that a client runs as its hook: `python -I -S courier.py PHASE CLIENT HOME TOKEN PATIENCE`.

It carries one event to the resident process, which it starts if need be. Before a call, it exits with CHECKED only
on that process's word, and the installed command blocks the call on any other ending. It never writes to standard
output, since an "allow" there would skip the client's own prompt.

It runs for every call, so it imports nothing of pfc's and little else. Users' settings hold its path and its
arguments, so both must keep working in later releases.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys
import time

BEFORE, AFTER = "before", "after"
# An answer's first byte. A reason follows BLOCK. AGAIN comes from a process that has made way for a newer one.
PASS, BLOCK, AGAIN = b"P", b"B", b"A"
# The exit status that passes a call. Not 0, with which Python also ends if this file has been cut short.
CHECKED = 7
FOLDER = "hooks"
# What decides where a client's settings are.
VARIABLES = ("HOME", "CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")
MAX_EVENT_BYTES = 64 << 20
# Beyond the wait for an approval. It is longer than a wait for the ledger's lock.
GRACE_SECONDS = 45
# One process for each installation. Change the 1 with the form of a message, since an older process may be running.
NAME = f"resident-1-{int.from_bytes(os.fsencode(__file__), 'big') % 1_000_000_007}"


def main(arguments: list[str]) -> int:
    is_after = arguments[:1] == [AFTER]
    try:
        _, _, home, _, patience = arguments
        _give_up_after(int(patience) + GRACE_SECONDS)
        answer = _ask(home, _message(arguments))
        if answer == PASS:
            return 0 if is_after else CHECKED
        reason = answer[1:].decode(errors="replace")
    except BaseException as error:
        reason = failure(str(error) or type(error).__name__, is_after=is_after)
    finally:
        _signal.alarm(0)
    print(reason, file=sys.stderr)
    return 1 if is_after else 2  # Afterwards there is nothing left to block, and 1 is a warning.


def failure(cause: str, *, is_after: bool) -> str:
    if is_after:
        return f"pfc could not record this call's result: {cause}"
    return f"pfc could not check this call. Tell the user: {cause}"


def _give_up_after(seconds: float) -> None:
    """Before the client's own time-out, at which it might run the tool."""
    deadline, parent = time.monotonic() + seconds, os.getppid()

    def look(*_: object) -> None:
        if time.monotonic() >= deadline:
            raise TimeoutError(f"there was no answer in {seconds} s")
        if os.getppid() != parent:
            raise ConnectionError("the client has stopped waiting")
        _signal.alarm(1)

    _signal.signal(_signal.SIGALRM, look)
    _signal.alarm(1)


def _message(arguments: list[str]) -> bytes:
    """A length, and then the arguments, the VARIABLES and the event, with a zero byte between each two."""
    event = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    if len(event) > MAX_EVENT_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_EVENT_BYTES >> 20} MiB")
    words = [*arguments, *(os.environ.get(name, "") for name in VARIABLES)]
    body = b"\0".join([*map(os.fsencode, words), event])
    return len(body).to_bytes(8, "big") + body


def _ask(home: str, message: bytes) -> bytes:
    folder = os.path.join(home, FOLDER)
    _enter_private(folder)
    for _ in range(3):
        connection, answer = _connected() or _started(home), b""
        try:
            connection.sendall(message)
            while part := connection.recv(1 << 16):
                answer += part
        except (BrokenPipeError, ConnectionResetError):
            break
        finally:
            connection.close()
        if answer == PASS or answer[:1] == BLOCK:
            return answer
        if answer != AGAIN:
            break
    raise ConnectionError(f"its resident process gave no answer. See {os.path.join(folder, NAME)}.log")


def _enter_private(folder: str) -> None:
    """The socket is then named from there, since its full path may be longer than an address can be."""
    if not os.path.isdir(folder):
        os.stat(os.path.dirname(folder))  # A missing home is reported, and not made.
        os.makedirs(folder, 0o700, exist_ok=True)
    os.chdir(folder)
    status = os.stat(".")
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(f"{folder} must be this user's, and closed to all others")


def _connected() -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(NAME)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def _started(home: str) -> _socket.socket:
    """The socket listens before the process starts, so other hooks queue on it and start no second one."""
    import fcntl
    import subprocess
    from pathlib import Path

    with open(f"{NAME}.log", "ab") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        try:
            if connection := _connected():
                return connection
            Path(NAME).unlink(missing_ok=True)
            listener, connection = _socket.socket(_socket.AF_UNIX), _socket.socket(_socket.AF_UNIX)
            listener.bind(NAME)
            listener.listen(128)
            connection.connect(NAME)
            subprocess.Popen(
                [sys.executable, "-E", "-P", "-m", "pfc.hooks.resident", home, NAME],
                stdin=listener.fileno(),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            listener.close()
            return connection
        finally:  # The process shares this file, so closing it would not unlock it.
            fcntl.flock(log, fcntl.LOCK_UN)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
