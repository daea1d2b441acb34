"""Every conformance case gets one report, with workers, compact storage or a state file."""

from contextlib import closing

from pfc import verify_ledger
from pfc.audit.workers import LocalWorkers
from tests.audit.audit_support import CASES, check_resumed, options_of, report_on, shrink


def test_with_workers_and_small_shards(monkeypatch):
    expected = [verify_ledger(case / "ledger.jsonl", **options_of(case)) for case in CASES]
    assert {report.ok for report in expected} == {True, False}
    shrink(monkeypatch)
    with closing(LocalWorkers(3)) as workers:
        for case, report in zip(CASES, expected, strict=True):
            assert report_on(workers, case / "ledger.jsonl", **options_of(case)) == report, case.name


def test_when_the_last_entries_come_in_later_runs(tmp_path, monkeypatch):
    shrink(monkeypatch)
    for case in CASES:
        check_resumed(case, tmp_path, [3, 2, 1])
