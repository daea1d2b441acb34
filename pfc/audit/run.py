"""An audit of a ledger file, from its bytes to its verdicts."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from pfc.audit.auditor import Auditor, Conclusion, Inspector
from pfc.audit.compact import CompactTable
from pfc.audit.disclosures import Disclosures
from pfc.audit.history import History
from pfc.audit.reference import ReferenceArtifacts, read_keys
from pfc.audit.shards import ReadShard, Workers, check_length, read_shard, split
from pfc.audit.sources import seekable_input, size_of
from pfc.core.codes import Code
from pfc.core.facts import Entry, Failure, Genesis
from pfc.core.models.trust import Trust
from pfc.core.read_entries import read_line
from pfc.core.state import LedgerState, Table
from pfc.core.text import counted, quoted
from pfc.core.verdict import ChainVerificationResult
from pfc.errors import InputError

StrPath = str | os.PathLike[str]
# Told how many bytes of how many have been replayed.
Progress = Callable[[int, int], None]

_TABLES_WITH_A_ROW_PER_CALL = frozenset({"artifacts", "nonces", "results", "idempotency"})
_REFERENCE_GAPS = (
    "That the keys are the right ones: a reference ledger does not record them, so the keys file is believed",
    "Who made each revocation: a reference ledger does not sign them",
)


class Audit:
    """A replay of one file. Its state can be asked about for as long as the file is open."""

    def __init__(
        self,
        file: BinaryIO,
        path: Path,
        workers: Workers,
        *,
        trust: Trust | None,
        disclosures: Disclosures | None,
        artifacts: StrPath | None,
        keys: StrPath | None,
        inspectors: Sequence[Inspector],
    ) -> None:
        self._file, self._path, self._workers = file, path, workers
        self._reference: ReferenceArtifacts | None = None
        reference_keys = None
        if self._is_reference(completed=artifacts is not None):
            if artifacts is None or keys is None:
                raise InputError(
                    f"{path} is a reference ledger, which holds only hashes. "
                    "Give its artifacts with --artifacts and its keys with --keys."
                )
            reference_keys = read_keys(Path(keys))
            self._reference = ReferenceArtifacts(Path(artifacts), reference_keys, workers)
        self.tables: dict[str, Table] = {}
        self.history = History(file, self._read)
        self.state = LedgerState(self.history, self._table, reference_keys=reference_keys)
        self.auditor = Auditor(self.state, trust, disclosures, inspectors)
        if self._reference is None and (artifacts or keys):
            self.auditor.report.add_note(
                "The artifacts and keys files were not read: this ledger holds its own"
            )
        # Where the next line starts, and its number.
        self.offset, self.line = 0, 1
        self._torn_line: int | None = None

    def advance(self, progress: Progress | None = None) -> None:
        """Replay up to the file's present end."""
        size = size_of(self._file)
        self._file.seek(self.offset)
        self._torn_line = None
        reference = self._reference is not None
        shards = (
            (shard, {key.id: key.public for key in self.state.keys}, reference)
            for shard in split(self._file, self.line, size)
        )
        try:
            with closing(self._workers.map(read_shard, shards, size - self.offset)) as read:
                for shard in read:
                    self._replay(shard)
                    if progress is not None:
                        progress(shard.end, size)
        except InputError as error:
            raise type(error)(f"Cannot verify {self._path}: {error}.") from error

    def conclude(self) -> Conclusion:
        conclusion = self.auditor.conclude()
        report = conclusion.report
        if self._torn_line is not None:
            report.add_note(
                f"Line {self._torn_line} is an unfinished write, never acknowledged, and was left out"
            )
        if self._reference is not None:
            report.not_established += _REFERENCE_GAPS
            for line in self._reference.unreadable_lines:
                message = f"line {line} of the artifacts file is not an artifact"
                report.add_violation(Failure(Code.MALFORMED_ARTIFACT, "M1", "", message))
            if loose := [name for name in self._reference.by_id if name not in self.state.artifacts]:
                report.not_established.append(
                    f"Anything about {counted(len(loose), 'artifact')} that the ledger does not record, "
                    f"such as {quoted(loose[0])}: its tail may have been cut"
                )
        return conclusion

    def verdict(self, artifact_id: str) -> ChainVerificationResult:
        return self.auditor.verdict(artifact_id, self.conclude())

    def _replay(self, shard: ReadShard) -> None:
        self.offset, self.line = shard.end, shard.last_line
        for line, offset, entry in shard.entries:
            if (
                line == shard.last_line and not entry.readable
            ):  # What a crash leaves: no newline, and cut short.
                self.offset, self._torn_line = offset, line
                break
            if self._reference is not None:
                entry = self._reference.complete(entry)
            self.history.add(entry, offset)
            self.auditor.step(entry, line)
        if shard.refusal is not None:
            raise shard.refusal

    def _read(self, line: bytes) -> Entry:
        entry = read_line(line, reference=self._reference is not None)
        return entry if self._reference is None else self._reference.complete(entry)

    def _table(self, name: str) -> Table:
        return self.tables.setdefault(name, CompactTable() if name in _TABLES_WITH_A_ROW_PER_CALL else {})

    def _is_reference(self, *, completed: bool) -> bool:
        """Tell the format from the first entry, and refuse a file that is no ledger at all."""
        shard = next((shard for shard in split(self._file) if any(shard.lines())), None)
        if shard is None:
            raise InputError(f"{self._path} is empty.")
        for line, _, text in shard.lines():
            try:
                check_length(text)
                entry = read_line(text)
            except InputError as error:
                raise type(error)(f"Cannot verify {self._path}: line {line}: {error}.") from error
            if entry.readable:
                if isinstance(entry.fact, Genesis):
                    return False
                return completed or (entry.kind == "GENESIS" and not read_line(text, reference=True).defects)
        line, _, text = next(shard.lines())
        cause = read_line(text).defects[0][1]
        raise InputError(
            f"{self._path} is not a ledger, which has one JSON entry a line. Line {line}: {cause}."
        )


@contextmanager
def open_audit(
    path: StrPath,
    *,
    trust: Trust | None = None,
    payloads: StrPath | None = None,
    artifacts: StrPath | None = None,
    keys: StrPath | None = None,
    known_versions: Sequence[str] = (),
    jobs: int = 1,
    executor: Executor | None = None,
    inspectors: Sequence[Inspector] = (),
) -> Iterator[Audit]:
    """An audit that has not replayed anything yet."""
    with ExitStack() as stack:
        file = stack.enter_context(seekable_input(Path(path)))
        disclosures = None
        if payloads is not None:
            disclosures = Disclosures(
                stack.enter_context(seekable_input(Path(payloads), may_be_empty=True)), Path(payloads)
            )
        audit = Audit(
            file,
            Path(path),
            Workers(jobs, executor),
            trust=trust,
            disclosures=disclosures,
            artifacts=artifacts,
            keys=keys,
            inspectors=inspectors,
        )
        audit.state.settings.other_versions = tuple(known_versions)
        yield audit
