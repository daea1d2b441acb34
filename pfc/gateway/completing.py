"""The second half of a call: recording what came of it.

One result is signed for a call that was to run, and none for any other. A result that the ledger cannot take goes
to the backlog.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from pfc.errors import InputError, KeyFileError, LedgerError
from pfc.format.canonical import JsonObject
from pfc.format.envelopes import unwrap
from pfc.format.receipts import Result
from pfc.gateway import telemetry
from pfc.gateway.backlog import Backlog
from pfc.gateway.calls import Admission, FirstOutcome, ResultNotRecordedError
from pfc.gateway.results import Outcome
from pfc.gateway.telemetry import observed
from pfc.ledger.index import IndexDamagedError
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile

T = TypeVar("T")

_UNRECORDED_KEPT = 1024


class Completer:
    """The part of a gate that needs no key of its own: an admission brings the one that signed it."""

    def __init__(self, ledger: Ledger, payloads: PayloadFile | None) -> None:
        self.ledger = ledger
        self.telemetry = telemetry.recorder()
        self.backlog = Backlog(ledger, payloads)
        self._payloads = payloads
        self._unrecorded: dict[str, Outcome] = {}  # By the call's receipt id.

    def complete(
        self,
        admission: Admission,
        succeeded: bool,
        result: Any,
        *,
        unfinished: bool = False,
        sync: bool = True,
        ran_instead: Any = None,
    ) -> JsonObject:
        """Sign what came of an admitted call, and return that receipt.

        `unfinished` says that the tool stopped to ask for input, so that a further leg may follow.
        Without `sync` the receipt is written, and the caller must run the ledger's `sync_writes`.
        `ran_instead` has the arguments that ran, if they were not the ones checked. The audit then fails the call.
        """
        receipt_id = admission.receipt_id
        if not admission.should_run:
            what = "repeats an earlier call" if admission.allowed else "was refused"
            raise InputError(f"The call {receipt_id} {what}, so it must not run and cannot be completed.")
        if succeeded not in (True, False):  # The text "false" would be signed as a success.
            raise InputError(f"`succeeded` must be True or False, not a {type(succeeded).__name__}.")

        # A program may answer ResultNotRecordedError by trying again. The first outcome then stands.
        outcome = self._unrecorded.pop(receipt_id, None)
        if outcome is None and ran_instead is not None:
            outcome = Outcome.of_other(admission, succeeded, result, ran_instead)
        outcome = outcome or Outcome.of(admission, succeeded, result, unfinished=unfinished)
        try:
            with self.backlog.saving_if_slow(outcome):
                return self.record(outcome, sync=sync)
        except (LedgerError, KeyFileError) as error:
            self._unrecorded[receipt_id] = outcome
            for oldest in list(self._unrecorded)[:-_UNRECORDED_KEPT]:
                self._unrecorded.pop(oldest, None)
            self._set_aside(outcome)
            raise ResultNotRecordedError(receipt_id, result, error) from error

    def withdraw(self, admission: Admission) -> None:
        """Record that an admitted call was never started, now or once the ledger can take it."""
        if not admission.should_run:
            raise InputError(f"The call {admission.receipt_id} was not to run, so it cannot be withdrawn.")
        outcome = Outcome.not_run(admission)
        try:
            with self.backlog.saving_if_slow(outcome):
                self.record(outcome)
        except (LedgerError, KeyFileError):
            self._set_aside(outcome)

    @observed
    def record(self, outcome: Outcome, *, sync: bool = True) -> JsonObject:
        """One try at writing a result receipt. After an error, the caller must hand it to the backlog."""

        def write() -> JsonObject:
            with self.ledger.transaction(sync=False) as view:
                return outcome.write(view, self._payloads)

        return self.ledger.in_turn(lambda: again_if_index_damaged(write), sync=sync)

    def _set_aside(self, outcome: Outcome) -> None:
        """Saved before the caller hears of the fault, since a program may end on that."""
        self.backlog.add(outcome)
        self.backlog.save()

    def _first_outcome(self, receipt_id: str) -> FirstOutcome:
        with self.ledger.transaction() as view:
            while (later := view.state.continued.position(receipt_id)) is not None:
                receipt_id = view.state.artifacts.at(later).artifact.id
            stored = view.state.artifacts.result_of(receipt_id)
        if stored is None or stored.failures or not isinstance(result := stored.artifact, Result):
            return FirstOutcome(receipt_id, "UNKNOWN")
        self.ledger.sync_writes()  # Whoever wrote the result may not have synced it yet.
        kept = self._payloads and self._payloads.find(receipt_id, "result", result.result_hash)
        value = unwrap("result", kept.value) if kept else None
        return FirstOutcome(receipt_id, "SUCCESS" if result.succeeded else "FAILURE", bool(kept), value)


def again_if_index_damaged(work: Callable[[], T]) -> T:
    try:
        return work()
    except IndexDamagedError:  # Nothing was written, and the index has been dropped.
        return work()
