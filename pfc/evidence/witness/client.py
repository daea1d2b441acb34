"""Asking witnesses to cosign, and asking them what they have cosigned.

A cosignature counts only under the key in the trust file. No witness can hold a caller past its wait.
"""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import TypeVar
from urllib.parse import urlsplit

from pfc import limits
from pfc.errors import InputError, PfcError
from pfc.evidence.witness.protocol import ADD_CHECKPOINT_PATH, AddCheckpoint, monitor_path
from pfc.format.trust import Trust
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError, decode_size
from pfc.tlog.note import Note, Signature, SignatureError, VerifierKey, parse_signatures

Reply = TypeVar("Reply")

ProveFrom = Callable[[int], list[bytes]]
"""Gives the consistency proof from a smaller size to the checkpoint in hand."""

_ATTEMPTS = 3  # one to learn the witness's size, and one more if another gateway moves it meanwhile

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")

_ADD_LOG = "give its operator what `pfc witness log-key` prints, for `pfc witness add-log` or the like"
_REFUSALS: dict[int, str] = {
    HTTPStatus.NOT_FOUND: f"does not follow this ledger; {_ADD_LOG}",
    HTTPStatus.FORBIDDEN: f"does not know this checkpoint key; {_ADD_LOG}",
    HTTPStatus.UNPROCESSABLE_ENTITY: "has cosigned a different history of this ledger",
}


class WitnessError(PfcError):
    """A witness gave no usable answer."""


class WitnessClient:
    """One witness, on behalf of one log. Nothing it returns is taken on trust."""

    def __init__(self, key: VerifierKey, url: str, monitor_url: str | None = None) -> None:
        self.key = key
        self._url, self._monitor_url = checked_url(url), checked_url(monitor_url or url)
        self._size = 0
        self._busy = threading.Lock()

    def cosign(self, checkpoint: Checkpoint, prove_from: ProveFrom) -> Signature:
        # A witness that drips out its answer then holds one thread, however often it is asked.
        if not self._busy.acquire(blocking=False):
            raise self.error("has not answered the previous request")
        try:
            return self._cosign(checkpoint, prove_from)
        except (FormatError, SignatureError) as error:
            raise self.error(f"gave a bad answer: {error}") from error
        finally:
            self._busy.release()

    def latest(self, origin: str) -> Checkpoint:
        """The largest checkpoint that this witness has cosigned for `origin`."""
        status, body = self._exchange(
            self._monitor_url + monitor_path(origin), None, limits.WITNESS_WAIT_SECONDS
        )
        if status != HTTPStatus.OK:
            raise self.error(
                f"publishes no checkpoint of this ledger (HTTP {status}). Some witnesses publish none, and some "
                "at another URL, which `pfc witness trust --monitor-url` sets"
            )
        try:
            checkpoint = Checkpoint.parse(body)
            if checkpoint.origin != origin or checkpoint.note.cosigned_at(self.key) is None:
                raise self.error("returned a checkpoint that it did not cosign for this ledger")
        except (FormatError, SignatureError) as error:
            raise self.error(f"gave a bad answer: {error}") from error
        return checkpoint

    def error(self, what: str) -> WitnessError:
        return WitnessError(f"Witness {self.key.name} {what}.")

    def _cosign(self, checkpoint: Checkpoint, prove_from: ProveFrom) -> Signature:
        # One wait for all attempts: a checkpoint that is cosigned late makes later entries look backdated.
        deadline = time.monotonic() + limits.WITNESS_WAIT_SECONDS
        # Without other witnesses' cosignatures: a few by ML-DSA are more than some witnesses will read.
        by_log = tuple(line for line in checkpoint.note.signatures if line.name == checkpoint.origin)
        checkpoint = replace(checkpoint, note=Note(checkpoint.note.text, by_log))
        for _ in range(_ATTEMPTS):
            old_size = self._size if self._size <= checkpoint.size else 0
            request = AddCheckpoint(old_size, prove_from(old_size) if old_size else [], checkpoint)
            if (left := deadline - time.monotonic()) <= 0:
                raise self.error(f"did not answer within {limits.WITNESS_WAIT_SECONDS:g} s")
            status, body = self._exchange(self._url + ADD_CHECKPOINT_PATH, str(request).encode(), left)
            if status == HTTPStatus.OK:
                for line in parse_signatures(body):
                    if Note(checkpoint.note.text, (line,)).cosigned_at(self.key) is not None:
                        self._size = checkpoint.size
                        return line
                raise self.error("answered with no time, or with a key other than the one in the trust file")
            if status != HTTPStatus.CONFLICT:
                raise self.error(_REFUSALS.get(status, f"answered HTTP {status}"))
            self._size = decode_size(body.removesuffix("\n"), "its size")
            if self._size > checkpoint.size:
                raise self.error(f"has seen {self._size} entries, and this checkpoint has {checkpoint.size}")
        raise self.error("kept changing the size that it had last seen")

    def _exchange(self, url: str, body: bytes | None, timeout: float) -> tuple[int, str]:
        # Every gateway loads this module, and most never need these.
        import urllib.request
        from http.client import HTTPException

        # These handlers alone: no redirect is followed, and every status comes back as it is.
        opener = urllib.request.OpenerDirector()
        if urlsplit(url).hostname not in _THIS_MACHINE:
            opener.add_handler(urllib.request.ProxyHandler())
        opener.add_handler(urllib.request.HTTPHandler())
        opener.add_handler(urllib.request.UnknownHandler())  # An error, for a proxy of another scheme.
        if url.startswith("https:"):
            opener.add_handler(urllib.request.HTTPSHandler())
        request = urllib.request.Request(url, body, {"Content-Type": "text/plain"})
        try:
            with opener.open(request, timeout=timeout) as response:
                answer = response.read(limits.CHECKPOINT_BYTES + 1)
                if len(answer) > limits.CHECKPOINT_BYTES:
                    raise self.error("gave an answer that is too long")
                return response.status, answer.decode(errors="replace")
        except (OSError, HTTPException, ValueError) as error:
            raise self.error(f"could not be reached: {getattr(error, 'reason', error)!r}") from error


def checked_url(url: str) -> str:
    """A witness's URL prefix, in the form to which paths are added."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.query or parts.fragment or parts.username:
        raise InputError(f"A witness's URL looks like https://HOST[:PORT][/PATH], unlike {url!r}.")
    return parts.geturl().rstrip("/")


def clients_of(trust: Trust, *, to_monitor: bool = False) -> list[WitnessClient]:
    """The witnesses that can be asked to cosign, or else for what they have cosigned."""
    return [
        WitnessClient(witness.verifier_key, url, witness.monitor_url)
        for witness in trust.witnesses
        if (url := witness.url or (witness.monitor_url if to_monitor else None))
    ]


def gather(
    clients: Sequence[WitnessClient],
    checkpoint: Checkpoint,
    prove_from: ProveFrom,
    wait: float,
) -> tuple[list[Signature], list[str]]:
    """The cosignatures that arrive within `wait` seconds, and why not more."""
    return ask_all(clients, lambda client: client.cosign(checkpoint, prove_from), wait)


def ask_all(
    clients: Sequence[WitnessClient], question: Callable[[WitnessClient], Reply], wait: float
) -> tuple[list[Reply], list[str]]:
    """Ask all the witnesses at once. After at most `wait` seconds: the answers, and why not more."""
    answers: list[Reply | PfcError] = [
        client.error(f"did not answer within {wait:g} s") for client in clients
    ]

    def ask(slot: int) -> None:
        try:
            answers[slot] = question(clients[slot])
        except PfcError as error:
            answers[slot] = error

    # Daemon threads rather than a pool, which would hold up the process's exit for a stuck witness.
    threads = [threading.Thread(target=ask, args=(slot,), daemon=True) for slot in range(len(clients))]
    deadline = time.monotonic() + wait
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    settled = list(answers)
    return (
        [answer for answer in settled if not isinstance(answer, PfcError)],
        [str(answer) for answer in settled if isinstance(answer, PfcError)],
    )
