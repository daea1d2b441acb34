"""An audit that outlasts one pass: it goes on from a state file, and keeps up with a growing ledger.

Its report is always that of an audit from the start. Where earlier findings might no longer be, it starts
again. All that it adds is rule S1, for which only a memory of the ledger will do.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from pfc.audit.run import Audit, Progress
from pfc.audit.sources import Source
from pfc.audit.state_file import OutdatedError, StateFile, changed, restore, snapshot
from pfc.audit.workers import build_id
from pfc.errors import InputError
from pfc.format.canonical import ZERO_HASH
from pfc.format.text import counted
from pfc.verify.report import Conclusion
from pfc.verify.rules.base import run
from pfc.verify.rules.history import BEGINS_AS_SEEN_BEFORE, SeenCase

POLL_SECONDS = 0.5
# Hashing the old part again and saving the state may take one part in this many of a follower's time.
_UPKEEP_SHARE = 20


class Watch:
    """`opener` makes a new, marked audit each time. `tell` is given what happens, a sentence at a time.

    The state is saved at entry count `save_at`, if the ledger has that many, and otherwise at its end.
    """

    audit: Audit

    def __init__(
        self,
        opener: Callable[[], AbstractContextManager[Audit]],
        tell: Callable[[str], None],
        state_path: Path | None = None,
        save_at: int | None = None,
    ) -> None:
        self._opener, self._tell, self._save_at = opener, tell, save_at
        self._state_file = None if state_path is None else StateFile(state_path)
        self._open_audit = ExitStack()
        # The size and last hash of the longest sound ledger seen so far.
        self._seen = (0, ZERO_HASH)
        self._staged_at_save_point = False

    def catch_up(self, progress: Progress | None = None) -> Conclusion:
        """The verdict on the ledger as it is now."""
        self._reopen()
        size = self.audit.source.size()
        try:
            resumed = self._resume()
            self._take_payloads()
        except OutdatedError as reason:
            resumed, size = 0, self._start_again(reason)
        self._replay(size, progress)
        if resumed:
            checked = counted(self.audit.state.tip.size - resumed, "more entry", "more entries")
            self._tell(
                f"Unchanged since the earlier run: {counted(resumed, 'entry', 'entries')}. Checked {checked}."
            )
        return self._conclude(save=True)

    def follow(self, conclusion: Conclusion, stopped: Callable[[], bool]) -> Conclusion:
        """Check entries as they come, until there is a violation or `stopped` says so."""
        upkeep_due, last_round, told, saved = 0.0, False, 0, conclusion.report.entries
        while conclusion.report.ok and not last_round:
            if told != (told := conclusion.report.entries):
                self._tell(f"Following: no violation in {counted(told, 'entry', 'entries')}.")
            last_round = stopped()
            size = self.audit.source.size()
            time.sleep(POLL_SECONDS)  # A call's payload is written just after its entry.
            start = time.monotonic()
            upkeep = last_round or start >= upkeep_due
            try:
                self._require_unchanged(thoroughly=upkeep)
                spent = time.monotonic() - start
                self._take_payloads()
            except OutdatedError as reason:
                spent, size = 0.0, self._start_again(reason)
            self._replay(size)
            start, entries = time.monotonic(), self.audit.state.tip.size
            conclusion = self._conclude(save=upkeep and entries != saved)
            if upkeep:
                saved, upkeep_due = entries, start + _UPKEEP_SHARE * (spent + time.monotonic() - start)
        return conclusion

    def close(self) -> None:
        if self._state_file is not None:
            self._state_file.close()
        self._open_audit.close()

    def _reopen(self) -> None:
        self._open_audit.close()
        self.audit = self._open_audit.enter_context(self._opener())
        self._staged_at_save_point = False
        if self.audit.state.is_reference:
            raise InputError("--state and --follow need a pfc ledger. Audit a reference ledger in one run.")

    def _start_again(self, reason: OutdatedError) -> int:
        self._tell(f"Checking every entry again: {reason}.")
        self._reopen()
        size = self.audit.source.size()
        self._take_payloads()
        return size

    def _resume(self) -> int:
        """How many entries need no second check."""
        if self._state_file is None or not self._state_file.path.exists():
            return 0
        with self._state_file.read() as (header, file):
            self._seen = header.entries, header.head_hash
            if header.build != build_id():
                raise OutdatedError(
                    "the earlier run was by another version of pfc, or only one of the two has the accelerator"
                )
            restore(self.audit, file)
        return self.audit.state.tip.size

    def _take_payloads(self) -> None:
        if (payloads := self.audit.disclosures) is not None:
            payloads.advance()
            if payloads.came_late:
                raise OutdatedError(
                    f"{payloads.source.path} has a new line about a call that was checked before"
                )

    def _require_unchanged(self, *, thoroughly: bool) -> None:
        sources: list[Source] = [self.audit.source]
        sources += [] if self.audit.disclosures is None else [self.audit.disclosures.source]
        for source in sources:
            if not (source.resume(source.mark()) if thoroughly else source.continues()):
                raise OutdatedError(changed(source.path))

    def _replay(self, size: int, progress: Progress | None = None) -> None:
        audit, save_at = self.audit, self._save_at
        if (
            self._state_file
            and save_at
            and audit.state.tip.size <= save_at
            and not self._staged_at_save_point
        ):
            audit.replay_until(size, progress, save_at)
            self._state_file.stage(snapshot(audit))
            self._staged_at_save_point = True
        audit.replay_until(size, progress)

    def _conclude(self, *, save: bool) -> Conclusion:
        conclusion, tip = self.audit.conclude(), self.audit.state.tip
        if lost := run([BEGINS_AS_SEEN_BEFORE], SeenCase(self.audit.state, *self._seen), "state"):
            conclusion.fail(lost[0])
            return conclusion  # The state file stays as it is: it is the evidence.
        if not conclusion.ledger_failures:  # A broken chain may yet be restored from a sound copy.
            self._seen = tip.size, tip.hash
        if save and self._state_file is not None:
            if not self._staged_at_save_point:
                self._state_file.stage(snapshot(self.audit))
            self._state_file.commit(*self._seen)
        return conclusion
