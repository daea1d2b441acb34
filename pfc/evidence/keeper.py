"""Making checkpoints and having them cosigned. A call never waits for any of this.

A checkpoint is kept only once its entries are on disk, and never contradicts the one kept before it.
"""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

from pfc import limits
from pfc.errors import KeyFileError, PfcError
from pfc.evidence.kept import KeptCheckpoints
from pfc.evidence.witness.client import WitnessClient, clients_of, gather
from pfc.format.times import SECOND
from pfc.format.trust import Trust
from pfc.ledger.ledger import Ledger
from pfc.signing.keys import SigningKey
from pfc.tlog import merkle
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.ed25519 import Signer
from pfc.tlog.note import Signature, SignatureError, sign
from pfc.verify.rules.checkpoints import GATEWAY_OWNER, Witnesses, log_key, signing_fault
from pfc.verify.state import LedgerState

log = logging.getLogger("pfc")

INTERVAL_SECONDS = 10.0
# Whoever stops a gateway does not wait long for it.
_WAIT_ON_STOP_SECONDS = 1.0


class CheckpointKeeper:
    """Keeps a ledger's checkpoint up to date: on request, or in the background inside a `with` block.

    `signer` gives a gateway or governance key, and is asked only when there is something new to sign.
    The checkpoint signer's key signs as well, if `second_key` is there.
    """

    def __init__(
        self,
        ledger: Ledger,
        signer: Callable[[], Signer],
        trust: Trust,
        *,
        interval: float = INTERVAL_SECONDS,
        second_key: Path | None = None,
    ) -> None:
        self.ledger = ledger
        self.trust = trust
        self.kept = KeptCheckpoints(ledger.path)
        self._signer, self._second_key = signer, second_key
        self._witnesses = Witnesses.of(trust)
        self._clients = clients_of(trust)
        self._interval = interval
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_up, name="pfc-checkpoints", daemon=True)
        self._reported: list[str] = []

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(_WAIT_ON_STOP_SECONDS)
        self._round(_WAIT_ON_STOP_SECONDS)

    def checkpoint(self, wait: float | None = None) -> Checkpoint:
        """A checkpoint of the whole ledger, with the cosignatures that arrive within `wait` seconds."""
        checkpoint = self._sign()
        asked = self._yet_to_cosign(checkpoint)

        def prove_from(old_size: int) -> list[bytes]:
            with self.ledger.transaction() as view:
                return merkle.prove_consistency(old_size, checkpoint.size, view.subtree)

        cosignatures, problems = gather(asked, checkpoint, prove_from, wait or limits.WITNESS_WAIT_SECONDS)
        cosignatures = self._timely(checkpoint, cosignatures, problems)
        self._report(problems)
        return self._keep_cosigned(checkpoint, cosignatures) if cosignatures else checkpoint

    def _sign(self) -> Checkpoint:
        with self.kept.locked():
            with self.ledger.transaction() as view:
                self.kept.refuse_rollback(view)  # Never sign two checkpoints that contradict each other.
                latest = self._current(view.state)
                if latest is not None and not self._needs_gateway_signature(latest, view.state):
                    return latest
            try:
                checkpoint = self._sign_anew()
            except KeyFileError:
                if latest is None:
                    raise
                return latest
            if latest is not None and latest.note.text == checkpoint.note.text:
                checkpoint = latest.with_signatures(
                    set(checkpoint.note.signatures) - set(latest.note.signatures)
                )
            self.ledger.sync()  # A crash must not lose an entry that a checkpoint covers.
            self.kept.save(checkpoint)
            return checkpoint

    def _sign_anew(self) -> Checkpoint:
        signer = self._signer()  # This may ask for a passphrase, so not under the ledger's lock.
        with self.ledger.transaction() as view:
            size = view.state.tip.size
            checkpoint = Checkpoint.sign(
                self.trust.origin, size, merkle.tree_root(size, view.subtree), signer
            )
            if fault := signing_fault(checkpoint, view.state):
                raise KeyFileError(f"No checkpoint was made, since an audit would say: {fault.message}.")
        return checkpoint.with_signatures(self._second_signature(checkpoint))

    def _second_signature(self, checkpoint: Checkpoint) -> tuple[Signature, ...]:
        if self._second_key is None or not self._second_key.exists():
            return ()
        try:
            return sign(checkpoint.note.text, checkpoint.origin, SigningKey.load(self._second_key)).signatures
        except KeyFileError as error:  # The gateway's own signature still makes a checkpoint.
            log.warning("%s", error)
            return ()

    def _current(self, state: LedgerState) -> Checkpoint | None:
        """The kept checkpoint, if it covers the whole ledger and an audit would accept its signatures."""
        latest = self.kept.latest()
        if latest is None or latest.size != state.tip.size or signing_fault(latest, state):
            return None
        try:
            self._witnesses.times(latest)
        except SignatureError:
            return None
        return latest

    def _needs_gateway_signature(self, checkpoint: Checkpoint, state: LedgerState) -> bool:
        """Witnesses follow the gateway's key, so they refuse what governance alone has signed."""
        return bool(self._yet_to_cosign(checkpoint)) and not any(
            checkpoint.note.lines_of(log_key(checkpoint.origin, key.public))
            for key in state.keys.owned_by(GATEWAY_OWNER)
        )

    def _yet_to_cosign(self, checkpoint: Checkpoint) -> list[WitnessClient]:
        return [client for client in self._clients if not checkpoint.note.lines_of(client.key)]

    def _timely(
        self, checkpoint: Checkpoint, cosignatures: list[Signature], problems: list[str]
    ) -> list[Signature]:
        """Drop each cosignature that is dated after the next entry, which it would make look backdated."""
        if not cosignatures:
            return []
        with self.ledger.transaction() as view:
            state = view.state
            grown = state.tip.size > checkpoint.size
            limit = state.skew + (
                state.entries.load(checkpoint.size).recorded_at if grown else view.ledger_time()
            )
        times = self._witnesses.times(checkpoint.with_signatures(cosignatures))
        late = [key for key, time in times.items() if time > limit and not checkpoint.note.lines_of(key)]
        problems += [
            f"Witness {key.name} dated its cosignature more than {state.skew // SECOND} s ahead of the ledger, "
            "so it was not kept. Compare the two clocks."
            for key in late
        ]
        return [line for line in cosignatures if not any(line.names(key) for key in late)]

    def _keep_cosigned(self, checkpoint: Checkpoint, cosignatures: list[Signature]) -> Checkpoint:
        cosigned = checkpoint.with_signatures(cosignatures)
        with self.kept.locked():
            self.kept.add_witnessed(cosigned)
            if self.kept.latest() == checkpoint:
                self.kept.save(cosigned)
        return cosigned

    def _keep_up(self) -> None:
        self._round()
        while not self._stop.wait(self._interval):
            self._round()

    def _round(self, wait: float | None = None) -> None:
        try:
            self.checkpoint(wait)
        except PfcError as error:
            if wait or not self._stop.is_set():  # A round that outlives the block finds the ledger closed.
                self._report([str(error)])

    def _report(self, problems: list[str]) -> None:
        """A witness that stays down is logged once, not at every round."""
        for problem in problems:
            if problem not in self._reported:
                log.warning("%s", problem)
        self._reported = problems
