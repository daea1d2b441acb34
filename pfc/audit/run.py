"""An audit of a ledger file, from its bytes to its verdicts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from pfc import accelerator
from pfc.audit.disclosures import Disclosures
from pfc.audit.history import History
from pfc.audit.reference import ReferenceArtifacts, read_keys
from pfc.audit.shards import ReadShard, Scout, read_numbered, read_shard
from pfc.audit.sources import Source, seekable_input
from pfc.audit.storage import Storage
from pfc.audit.workers import LocalWorkers, Workers
from pfc.errors import InputError
from pfc.format.acts import Genesis
from pfc.format.codes import Code
from pfc.format.entries import Entry, read_line
from pfc.format.text import counted, quoted
from pfc.format.trust import Trust
from pfc.inputs import StrPath
from pfc.limits import MAX_PAYLOAD_LINE_BYTES
from pfc.tlog.checkpoint import Checkpoint
from pfc.verify import gaps
from pfc.verify.ledger import LedgerReplay, Observer
from pfc.verify.report import Conclusion
from pfc.verify.rules.entries import WELL_FORMED
from pfc.verify.rules.policies import check_proof
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import ChainVerificationResult

# Told how many bytes of how many have been replayed.
Progress = Callable[[int, int], None]


class Audit:
    """A replay of one file. Its state can be asked about for as long as the file is open."""

    def __init__(
        self,
        source: Source,
        storage: Storage,
        workers: Workers,
        *,
        trust: Trust | None,
        disclosures: Disclosures | None,
        artifacts: StrPath | None,
        keys: StrPath | None,
        checkpoints: Iterable[Checkpoint],
        observer: Observer | None,
    ) -> None:
        self.source, self.storage, self._workers = source, storage, workers
        self.disclosures = disclosures
        self._reference: ReferenceArtifacts | None = None
        reference_keys = None
        if self._is_reference(completed=artifacts is not None):
            if artifacts is None or keys is None:
                raise InputError(
                    f"{source.path} is a reference ledger, which holds only hashes. "
                    "Give its artifacts with --artifacts and its keys with --keys."
                )
            reference_keys = read_keys(Path(keys))
            self._reference = ReferenceArtifacts(Path(artifacts), reference_keys, workers)
        self.history = History(source, self._read, storage.spool("history"))
        self.state = LedgerState(self.history, storage.table, trust=trust, reference_keys=reference_keys)
        self.replay = LedgerReplay(self.state, storage.table, disclosures, checkpoints, observer)
        if self._reference is None and (artifacts or keys):
            self.replay.tally.report.add_note(
                "The artifacts and keys files were not read: this ledger holds its own"
            )
        self._torn_line: int | None = None
        self._scout = Scout(self.state)

    def advance(self, progress: Progress | None = None) -> None:
        """Replay up to the file's present end."""
        size = self.source.size()
        if self.disclosures is not None:
            self.disclosures.advance()
        self.replay_until(size, progress)

    def replay_until(self, size: int, progress: Progress | None = None, entries: int | None = None) -> None:
        """Replay the lines that begin before byte `size`, but stop once there are that many `entries`."""
        self._torn_line = None
        try:
            with closing(self._workers.map(read_shard, self._work(size), size - self.source.offset)) as read:
                for shard in read:
                    if not self._replay_shard(shard, entries):
                        break
                    if progress is not None:
                        progress(shard.end, size)
        except InputError as error:
            raise type(error)(f"Cannot verify {self.source.path}: {error}.") from error

    def conclude(self) -> Conclusion:
        conclusion = self.replay.conclude()
        report = conclusion.report
        report.accelerated = accelerator.native() is not None
        if self.disclosures is not None and self.disclosures.refusal and not report.violation_count:
            raise self.disclosures.refusal
        if self._torn_line is not None:
            report.add_note(
                f"Line {self._torn_line} was left out: it is an unfinished write, or the file was cut there"
            )
        if self._reference is not None:
            report.add_gaps(gaps.REFERENCE_KEYS, gaps.REFERENCE_REVOKERS)
            for line in self._reference.unreadable_lines:
                message = f"line {line} of the artifacts file is not an artifact"
                report.add_violation(WELL_FORMED.failure(Code.MALFORMED_ARTIFACT, "", message))
            if loose := [name for name in self._reference.by_id if name not in self.state.artifacts]:
                artifacts = counted(len(loose), "artifact")
                report.add_gaps(gaps.STRAY_ARTIFACTS.about(artifacts=artifacts, first=quoted(loose[0])))
        return conclusion

    def verdict(self, artifact_id: str, conclusion: Conclusion | None = None) -> ChainVerificationResult:
        conclusion = conclusion or self.conclude()
        return replace(
            self.replay.verdict(artifact_id, conclusion), accelerated=conclusion.report.accelerated
        )

    def _work(self, size: int) -> Iterator[tuple[object, ...]]:
        for shard in self.source.shards(size):
            yield shard, self._scout.keys(shard), self._scout.roots(shard), self._reference is not None

    def _replay_shard(self, shard: ReadShard, entries: int | None) -> bool:
        """Whether to go on to the next shard."""
        self.storage.compact()
        proven = frozenset(shard.proven)
        self.replay.check_proof = lambda root, call: None if call.hash in proven else check_proof(root, call)
        for line, offset, entry in shard.entries:
            # What a crash leaves: no newline, and cut short.
            if torn := line == shard.last_line and not entry.readable:
                self._torn_line = line
            if torn or self.state.tip.size == entries:
                self.source.passed(offset, line)
                return False
            if self._reference is not None:
                entry = self._reference.complete(entry)
            self.history.add(entry, offset)
            self.replay.line = line
            self.replay.step(entry)
        self.source.passed(shard.end, shard.last_line)
        if shard.refusal is not None:
            self.replay.stop(shard.refusal)
        return shard.refusal is None

    def _read(self, line: bytes) -> Entry:
        entry = read_line(line, reference=self._reference is not None)
        return entry if self._reference is None else self._reference.complete(entry)

    def _is_reference(self, *, completed: bool) -> bool:
        """Tell the format from the first entry, and refuse a file that is no ledger at all."""
        path = self.source.path
        shard = next((shard for shard in self.source.shards(self.source.size()) if any(shard.lines())), None)
        if shard is None:
            raise InputError(f"{path} is empty.")
        for line, _, text in shard.lines():
            try:
                entry = read_numbered(line, text)
            except InputError as error:
                raise type(error)(f"Cannot verify {path}: {error}.") from error
            if entry.readable:
                if isinstance(entry.fact, Genesis):
                    return False
                return completed or (entry.kind == "GENESIS" and not read_line(text, reference=True).defects)
        line, _, text = next(shard.lines())
        cause = read_line(text).defects[0][1]
        raise InputError(f"{path} is not a ledger, which has one JSON entry a line. Line {line}: {cause}.")


def _local_workers(jobs: int) -> LocalWorkers:
    if (native := accelerator.native()) is None:
        return LocalWorkers(jobs)
    from pfc.audit.accelerated import AcceleratedWorkers

    return AcceleratedWorkers(jobs, native)


@contextmanager
def open_audit(
    path: StrPath,
    *,
    trust: Trust | None = None,
    payloads: StrPath | None = None,
    artifacts: StrPath | None = None,
    keys: StrPath | None = None,
    known_versions: Sequence[str] = (),
    require_person: bool = False,
    jobs: int = 1,
    cluster: Workers | None = None,
    checkpoints: Iterable[Checkpoint] = (),
    observer: Observer | None = None,
    marked: bool = False,
) -> Iterator[Audit]:
    """An audit that has not replayed anything yet. To be resumed or followed, it must be `marked`."""
    with ExitStack() as stack:
        source = Source(stack.enter_context(seekable_input(Path(path))), Path(path), marked=marked)
        storage = stack.enter_context(closing(Storage()))
        local = stack.enter_context(closing(_local_workers(jobs)))
        disclosures = None
        if payloads is not None:
            file = stack.enter_context(seekable_input(Path(payloads), may_be_empty=True))
            # Payloads are private, so they never go to a cluster.
            disclosures = Disclosures(
                Source(file, Path(payloads), MAX_PAYLOAD_LINE_BYTES, marked=marked), storage, local
            )
        audit = Audit(
            source,
            storage,
            cluster or local,
            trust=trust,
            disclosures=disclosures,
            artifacts=artifacts,
            keys=keys,
            checkpoints=checkpoints,
            observer=observer,
        )
        audit.state.settings.other_versions = tuple(known_versions)
        audit.state.settings.demands_person = require_person
        yield audit
