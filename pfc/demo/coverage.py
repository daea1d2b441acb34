"""For each of the 34 codes, a conformance case whose audit gives it."""

from pathlib import Path
from typing import NamedTuple

from pfc.audit.files import verify_ledger
from pfc.demo.cases import calls, grants, results
from pfc.demo.cases.base import Case
from pfc.format.codes import PROTOCOL_CODES


class Coverage(NamedTuple):
    """`rule` is None if the case's audit did not give the code."""

    code: str
    case: Case
    rule: str | None


def cover(scratch: Path) -> list[Coverage]:
    cases = [case for case in (*grants.CASES, *calls.CASES, *results.CASES) if not case.audit_ok]
    rows = []
    for code in PROTOCOL_CODES:
        case = next(case for case in cases if any(failure.split()[1] == code for failure in case.failures))
        folder = scratch / code
        case.write(folder)
        options = dict(zip(case.args[::2], case.args[1::2], strict=True))
        report = verify_ledger(
            folder / "ledger.jsonl",
            payloads=folder / options["--payloads"] if "--payloads" in options else None,
            known_versions=[options["--known-version"]] if "--known-version" in options else (),
        )
        rows.append(Coverage(code, case, next((v.rule for v in report.violations if v.code == code), None)))
    return rows
