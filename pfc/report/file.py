"""The page that `pfc verify --html` writes."""

import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pfc.errors import InputError
from pfc.format.keys import public_key_from_pem, public_key_to_pem
from pfc.format.trust import Trust
from pfc.report.advice import after_a_breach, what_to_do
from pfc.report.explanation import explanation
from pfc.report.render import render
from pfc.report.survey import Survey
from pfc.report.verdicts import Account
from pfc.verify.bundle import BundleVerdict
from pfc.verify.report import AuditReport
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import ChainVerificationResult

_PAGE_START = b"<!doctype html"


class ReportFile:
    """Made before the audit starts, so that a path that will not do costs no wait."""

    def __init__(
        self, path: Path, subject: Path, others: Sequence[tuple[str, Path]], pinned: Trust | None
    ) -> None:
        """`subject` is the ledger or bundle. `others` are the files that came with it, each with its role."""
        self.survey = Survey()
        self._path, self._subject, self._evidence, self._pinned = path, subject, others, pinned
        self._check_path()

    def write_ledger(self, state: LedgerState, report: AuditReport) -> None:
        """For an audit that `survey` observed."""
        self.survey.finish(state)
        advice = after_a_breach([each.code for each in report.violations])
        self._write("ledger.html", "Ledger", report=report, survey=self.survey, advice=advice)

    def write_receipt(
        self, state: LedgerState, artifact_id: str, verdict: ChainVerificationResult, account: Account
    ) -> None:
        stored = state.artifacts.get(artifact_id)
        chain = [] if stored is None else explanation(state, stored, verdict)["chain"]
        values = {"verdict": verdict, "account": account, "advice": what_to_do(state, verdict)}
        self._write("receipt.html", "Ledger", artifact_id=artifact_id, chain=chain, notes=(), **values)

    def write_bundle(self, state: LedgerState | None, verdict: BundleVerdict, account: Account) -> None:
        values = {"verdict": verdict, "account": account, "advice": what_to_do(state, verdict)}
        values |= {"chain": verdict.to_json()["chain"], "notes": verdict.notes}
        self._write("receipt.html", "Bundle", artifact_id=verdict.receipt_id, **values)

    def _write(self, template: str, role: str, **values: object) -> None:
        # Names only: the page is handed on, and folders say who and where its maker is.
        evidence = [(each, file.name) for each, file in [(role, self._subject), *self._evidence]]
        values["pinned"] = self._pinned and _identity(self._pinned)
        page = render(template, evidence=evidence, made_at=time.time_ns(), version=version("pfc"), **values)
        self._path.write_bytes(page.encode())

    def _check_path(self) -> None:
        path = self._path
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give --html a file's name, such as report.html.")
        if not path.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not path.is_file():
            return
        inputs = [self._subject, *(file for _, file in self._evidence)]
        if any(file.exists() and path.samefile(file) for file in inputs):
            raise InputError(f"{path} is one of the files to verify. Give --html another name.")
        if path.resolve().suffix.lower() not in (".html", ".htm"):
            with path.open("rb") as file:
                if file.read(len(_PAGE_START)).lower() not in (b"", _PAGE_START):
                    raise InputError(f"{path} exists and is not an HTML page. Give --html another name.")


def _identity(trust: Trust) -> dict[str, str]:
    """Anyone can name a file trust.json, and choose a key's id. The key is as pfc writes it in that file."""
    _, key, _ = public_key_to_pem(public_key_from_pem(trust.governance_key.public_key_pem)).splitlines()
    return {"origin": trust.origin, "key": key}
