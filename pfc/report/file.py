"""The page that `pfc verify --html` writes."""

import time
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from pfc.errors import InputError
from pfc.format.jsontext import dumps_readable
from pfc.format.keys import public_key_from_pem, public_key_to_pem
from pfc.format.receipts import Boundary
from pfc.format.trust import Trust
from pfc.report.advice import what_to_do
from pfc.report.authority import Authority, chain_cards
from pfc.report.explanation import explanation
from pfc.report.render import render
from pfc.report.rows import erasures_at, rows_at, rows_of
from pfc.report.survey import Survey
from pfc.report.verdicts import Account
from pfc.verify.bundle import BundleVerdict
from pfc.verify.report import AuditReport
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import ChainVerificationResult, lineage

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
        self.survey.finish(state, report)
        self._write(
            "ledger.html",
            "Ledger",
            report=report,
            survey=self.survey,
            authority=Authority(state, self.survey.calls.tokens),
            erasures=erasures_at(state, self.survey.erasures),
            rows=partial(rows_of, state),
            rows_at=partial(rows_at, state),
        )

    def write_receipt(
        self, state: LedgerState, artifact_id: str, verdict: ChainVerificationResult, account: Account
    ) -> None:
        stored = state.artifacts.get(artifact_id)
        chain = [] if stored is None else explanation(state, stored, verdict)["chain"]
        values = _about(state, artifact_id, verdict, account) | {"chain": chain, "notes": (), "disclosed": {}}
        self._write("receipt.html", "Ledger", **values)

    def write_bundle(self, state: LedgerState | None, verdict: BundleVerdict, account: Account) -> None:
        disclosed = {part: _by_field(value) for part, value in verdict.disclosed.items()}
        values = _about(state, verdict.receipt_id, verdict, account)
        values |= {"chain": verdict.to_json()["chain"], "notes": verdict.notes, "disclosed": disclosed}
        self._write("receipt.html", "Bundle", **values)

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


def _about(
    state: LedgerState | None, artifact_id: str, verdict: ChainVerificationResult, account: Account
) -> dict[str, object]:
    advice = what_to_do(state, verdict, account)
    values = {"artifact_id": artifact_id, "verdict": verdict, "account": account, "advice": advice}
    if state is None or (stored := state.artifacts.get(artifact_id)) is None:
        return values | {"call": None, "cards": [], "erasures": []}
    links = lineage(state, stored)
    call = next((link.artifact for link in links if isinstance(link.artifact, Boundary)), None)
    cards = chain_cards(state, links, call and (call.action, call.target))
    erased_at = None if call is None else state.erasures.position(call.id)
    erasures = erasures_at(state, [] if erased_at is None else [erased_at])
    return values | {"call": call, "cards": cards, "erasures": erasures}


def _by_field(value: object) -> list[tuple[str, str]]:
    """Each stays JSON, so that text cannot pass for a number or for another field."""
    fields = value if isinstance(value, dict) and value else {"": value}
    return [(name, dumps_readable(each)) for name, each in fields.items()]


def _identity(trust: Trust) -> dict[str, str]:
    """Anyone can name a file trust.json, and choose a key's id. The key is as pfc writes it in that file."""
    _, key, _ = public_key_to_pem(public_key_from_pem(trust.governance_key.public_key_pem)).splitlines()
    return {"origin": trust.origin, "key": key}
