"""The one place where an audit is put together: from the files that an auditor holds to a verdict."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pfc.audit.checkpoints import largest_size, merged_checkpoints
from pfc.audit.run import Audit, Progress, open_audit
from pfc.errors import InputError
from pfc.format.text import quoted
from pfc.format.trust import Trust
from pfc.inputs import StrPath, is_blank, load_trust, open_input, read_document
from pfc.limits import BUNDLE_BYTES, MAX_LEDGER_LINE_BYTES
from pfc.report.verdicts import Account, account_of
from pfc.verify.bundle import BundleVerdict, replay_bundle
from pfc.verify.ledger import Observer
from pfc.verify.report import AuditReport, Conclusion
from pfc.verify.verdicts import ChainVerificationResult

if TYPE_CHECKING:
    from pfc.report.file import ReportFile

_NAMES_A_BUNDLE = re.compile(rb'"format"\s*:\s*"pfc-bundle\\?/')


def verify_ledger(
    path: StrPath,
    *,
    trust: Trust | StrPath | None = None,
    checkpoints: Sequence[StrPath] = (),
    payloads: StrPath | None = None,
    artifacts: StrPath | None = None,
    keys: StrPath | None = None,
    known_versions: Sequence[str] = (),
    jobs: int = 1,
    state: StrPath | None = None,
    cluster: str | None = None,
    html: StrPath | None = None,
    require_person: bool = False,
) -> AuditReport:
    """Audit a ledger, with the options of `pfc verify`. Raises InputError if it cannot be verified either way.

    `trust` is a trust file, or what `load_trust` read. `checkpoints` are files of one or more checkpoints each.
    More than one job starts worker processes, so the program needs an `if __name__ == "__main__"` guard.
    """
    evidence = Evidence(path, trust, checkpoints, payloads, artifacts, keys, known_versions, require_person)
    return evidence.report(Method(jobs, state, cluster), html)


def verify_receipt(
    path: StrPath,
    artifact_id: str,
    *,
    trust: Trust | StrPath | None = None,
    checkpoints: Sequence[StrPath] = (),
    payloads: StrPath | None = None,
    artifacts: StrPath | None = None,
    keys: StrPath | None = None,
    known_versions: Sequence[str] = (),
    jobs: int = 1,
    state: StrPath | None = None,
    cluster: str | None = None,
    html: StrPath | None = None,
    require_person: bool = False,
) -> ChainVerificationResult:
    """Audit a ledger, and give the verdict on one of its artifacts."""
    evidence = Evidence(path, trust, checkpoints, payloads, artifacts, keys, known_versions, require_person)
    verdict, _ = evidence.receipt(artifact_id, Method(jobs, state, cluster), html)
    return verdict


class Method(NamedTuple):
    """How an audit runs. None of this changes a verdict, except that `state` and `follow` bring in rule S1."""

    jobs: int = 1
    state: StrPath | None = None
    cluster: str | None = None
    # Entered once the audit has caught up. It gives a function that says when to stop following the ledger.
    follow: Callable[[], AbstractContextManager[Callable[[], bool]]] | None = None
    progress: Callable[[], AbstractContextManager[Progress | None]] = nullcontext
    tell: Callable[[str], None] = lambda _sentence: None

    @property
    def remembers(self) -> bool:
        return self.state is not None or self.follow is not None


@dataclass(frozen=True)
class Evidence:
    """A ledger or a bundle, and the files that came with it."""

    path: StrPath
    trust: Trust | StrPath | None = None
    checkpoints: Sequence[StrPath] = ()
    payloads: StrPath | None = None
    artifacts: StrPath | None = None
    keys: StrPath | None = None
    known_versions: Sequence[str] = ()
    require_person: bool = False

    @cached_property
    def pinned(self) -> Trust | None:
        return self.trust if self.trust is None or isinstance(self.trust, Trust) else load_trust(self.trust)

    @cached_property
    def bundle_text(self) -> bytes:
        """Read once, so that whatever is taken from a bundle is what was verified."""
        return read_document(Path(self.path), BUNDLE_BYTES)

    @property
    def is_bundle(self) -> bool:
        """Whether the file claims to be a bundle rather than a ledger. A pipe is left unread."""
        if not Path(self.path).is_file():
            return False
        with open_input(Path(self.path)) as file:
            lines = iter(partial(file.readline, MAX_LEDGER_LINE_BYTES), b"")
            first_line = next((line for line in lines if not is_blank(line)), b"")
            if b'"entryHash"' in first_line and first_line.endswith(b"\n"):  # A ledger is read no further.
                return _NAMES_A_BUNDLE.search(first_line) is not None
            return _NAMES_A_BUNDLE.search(first_line + file.read(BUNDLE_BYTES)) is not None

    def report(self, method: Method, html: StrPath | None = None) -> AuditReport:
        page = self._page(html, method)
        with self.audited(method, page.survey.observe if page else None) as (audit, conclusion):
            if page is not None:
                page.write_ledger(audit.state, conclusion.report)
            return conclusion.report

    def receipt(
        self, artifact_id: str, method: Method, html: StrPath | None = None
    ) -> tuple[ChainVerificationResult, Account]:
        page = self._page(html, method)
        if method.follow is not None:
            raise InputError("--follow watches a whole ledger, so it does not go with --receipt.")
        with self.audited(method) as (audit, conclusion):
            verdict = audit.verdict(artifact_id, conclusion)
            account = account_of(audit.state, artifact_id, verdict)
            if page is not None:
                page.write_receipt(audit.state, artifact_id, verdict, account)
            return verdict, account

    def bundle(
        self, receipt_id: str | None, method: Method, html: StrPath | None = None
    ) -> tuple[BundleVerdict, Account]:
        """`receipt_id`, if given, must be that of the bundle's call or result."""
        page = self._page(html, method)
        files = {"checkpoint": self.checkpoints, "payloads": self.payloads, "artifacts": self.artifacts}
        for_ledgers = files | {"keys": self.keys, "state": method.state, "follow": method.follow}
        if given := [name for name, value in (for_ledgers | {"cluster": method.cluster}).items() if value]:
            raise InputError(f"--{given[0]} is for a ledger. A bundle holds its own evidence.")
        if self.pinned is None:
            raise InputError("A bundle cannot vouch for itself. Name the ledger's trust file with --trust.")
        replayed = replay_bundle(self.bundle_text, self.pinned, self.known_versions, self.require_person)
        verdict = replayed.verdict
        results = [link.id for link in verdict.chain if link.kind == "result"]
        if receipt_id not in (None, verdict.receipt_id, *results) and not verdict.violation:
            raise InputError(f"{self.path} is the bundle of another call, {quoted(verdict.receipt_id)}.")
        account = account_of(replayed.state, verdict.receipt_id, verdict)
        if page is not None:
            page.write_bundle(replayed.state, verdict, account)
        return verdict, account

    @contextmanager
    def audited(self, method: Method, observer: Observer | None = None) -> Iterator[tuple[Audit, Conclusion]]:
        """The finished audit of a ledger. Its state can be asked about until the block ends."""
        with ExitStack() as stack:
            workers = None
            if method.cluster is not None:
                from pfc.audit.cluster import connect

                workers = stack.enter_context(connect(method.cluster))

            def opened() -> AbstractContextManager[Audit]:
                return open_audit(
                    self.path,
                    trust=self.pinned,
                    checkpoints=merged_checkpoints(self.checkpoints),
                    payloads=self.payloads,
                    artifacts=self.artifacts,
                    keys=self.keys,
                    known_versions=self.known_versions,
                    require_person=self.require_person,
                    jobs=method.jobs,
                    cluster=workers,
                    observer=observer,
                    marked=method.remembers,
                )

            if not method.remembers:
                audit = stack.enter_context(opened())
                with method.progress() as progress:
                    audit.advance(progress)
                yield audit, audit.conclude()
                return
            from pfc.audit.watch import Watch

            _refuse_pipes([self.path, self.payloads, method.state, *self.checkpoints])
            state = None if method.state is None else Path(method.state)
            save_at = None if state is None else largest_size(self.checkpoints)
            watch = stack.enter_context(closing(Watch(opened, method.tell, state, save_at)))
            with method.progress() as progress:
                conclusion = watch.catch_up(progress)
            if method.follow is not None:
                with method.follow() as stopped:
                    conclusion = watch.follow(conclusion, stopped)
            yield watch.audit, conclusion

    def _page(self, html: StrPath | None, method: Method) -> "ReportFile | None":
        if html is None:
            return None
        from pfc.report.file import ReportFile

        if method.remembers:
            raise InputError("--html describes one whole replay, so it does not go with --state or --follow.")
        others = [("Trust file", self.trust), *(("Checkpoints", each) for each in self.checkpoints)]
        others += [("Payloads", self.payloads), ("Artifacts", self.artifacts), ("Keys", self.keys)]
        files = [(role, Path(file)) for role, file in others if not isinstance(file, Trust | None)]
        return ReportFile(Path(html), Path(self.path), files, self.pinned)


def _refuse_pipes(paths: Sequence[StrPath | None]) -> None:
    for path in map(Path, filter(None, paths)):
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{path} is not a regular file, and --state and --follow read it more than once."
            )
