"""No signed field goes unchecked, unless the format page says so. And no two verdicts on one ledger disagree."""

import re
from functools import cache

import pytest

from pfc.format.entries import Artifact
from pfc.format.receipts import Boundary, Result
from pfc.verify.gaps import GAPS, ONCE_ERASED
from tests.conformance.builder import Story
from tests.conformance.case import LedgerCase
from tests.conformance.cases import all_cases
from tests.generate import ROOT
from tests.verify.liar import honestly, lies_about, place_of, signed_fields
from tests.verify.replayed import Replayed

FIELDS = list(signed_fields())
MEANS_NOTHING, IS_A_CHOICE = "Fields that no rule reads", "Fields that their signer chooses"
# The rules that may fail by an entry that a bundle lacks, as its gap `unseen-entries` says.
NEED_OTHER_ENTRIES = {"T13", "B12", "B13", "B16", "X6", "Q2", "P1", "P2", "P3", "Z4"}
# A bundle has that gap, `unseen-precedent` or the gaps of a call that is not disclosed, in the place of these.
GAPS_OF_OTHER_ENTRIES = {"own-interval", "reset-pace", *ONCE_ERASED.values()}


@cache
def listed_under(heading):
    """The fields in a table of the format page, whose rows have sorts of entry and then fields."""
    section = (
        (ROOT / "docs" / "verdict-format.md").read_text().partition(f"# {heading}\n")[2].partition("\n#")[0]
    )
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("|")]
    names = [[re.findall("`(.*?)`", cell) for cell in row] for row in rows]
    return {f"{sort} {path}" for sorts, paths in names for sort in sorts for path in paths}


def is_caught(replayed, truth):
    gaps, usual = ({gap.id for gap in each.report.gaps} for each in (replayed, truth))
    return not replayed.report.ok or not gaps <= usual


def each_field():
    costly = {"privatePolicy", "policyProof", "callerName"}  # Each lie takes a proof.
    for field in FIELDS:
        yield pytest.param(
            field, id=str(field), marks=[] if costly.isdisjoint(field.path) else pytest.mark.slow
        )


@pytest.mark.parametrize("field", list(each_field()))
def test_a_lie_gives_a_violation_or_a_gap(field):
    truth = honestly(place_of(field)[0])
    assert truth.report.ok, truth.report.violations
    lies = [(lie, is_caught(replayed, truth)) for lie, replayed in lies_about(field)]
    caught, passed = ([lie for lie, found in lies if found is wanted] for wanted in (True, False))
    assert lies or field.choices, (
        f"The liar knows no other value for {field}. Teach it one in `_ways_to_change`."
    )
    if str(field) in listed_under(MEANS_NOTHING):
        assert not caught, f"A rule reads {field}, so docs/verdict-format.md must not say that none does."
    elif str(field) in listed_under(IS_A_CHOICE):
        assert passed, f"No other value of {field} passes, so docs/verdict-format.md must not list it."
    else:
        assert not passed, (
            f"{field} can be signed as {passed}. Check it by a rule, or list it in docs/verdict-format.md."
        )


def test_the_format_page_lists_only_fields_that_exist():
    listed = [listed_under(MEANS_NOTHING), listed_under(IS_A_CHOICE)]
    assert all(listed)
    assert set.union(*listed) <= set(map(str, FIELDS))


def found(failures):
    return {(failure.rule, failure.code) for failure in failures}


def assert_verdicts_agree(replayed):
    report = replayed.report
    artifacts = {entry.ref_id: entry.fact for entry in replayed.entries if isinstance(entry.fact, Artifact)}
    receipts = {name: replayed.receipt(name) for name in artifacts}
    assert not receipts or report.ok is not any(verdict.violation for verdict in receipts.values())
    for violation in report.violations:
        fact = artifacts.get(violation.artifact_id)
        for name in {violation.artifact_id, isinstance(fact, Result) and fact.boundary_id} & receipts.keys():
            assert receipts[name].violation
            # An artifact with a used id has no verdict of its own.
            assert found([violation]) <= found(receipts[name].errors) or replayed.conclusion.ledger_failures
    if replayed.conclusion.ledger_failures:  # Every verdict fails, and no writer opens the ledger to export.
        return
    listed = {gap.id for verdict in receipts.values() for gap in verdict.gaps}
    assert {gap.id for gap in report.gaps if gap.calls} <= listed
    for name, fact in artifacts.items():
        if isinstance(fact, Boundary):
            assert_bundle_agrees(fact, receipts[name], replayed.bundle(name))


def assert_bundle_agrees(call, receipt, bundle):
    assert found(bundle.errors) <= found(receipt.errors) or not call.allowed
    unseen = found(receipt.errors) - found(bundle.errors) if call.allowed else set()
    assert {rule for rule, _ in unseen} <= NEED_OTHER_ENTRIES
    assert "unseen-entries" in {gap.id for gap in bundle.gaps}
    if not unseen:
        for flag in ("valid", "violation", "authorized_at_execution"):
            assert getattr(bundle, flag) is getattr(receipt, flag), flag
        assert {gap.id for gap in receipt.gaps if GAPS[gap.id].calls} - GAPS_OF_OTHER_ENTRIES <= {
            gap.id for gap in bundle.gaps
        }


@pytest.mark.slow
@pytest.mark.parametrize("field", FIELDS, ids=str)
def test_the_verdicts_on_a_lie_agree(field):
    for _, replayed in lies_about(field):
        assert_verdicts_agree(replayed)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [case for case in all_cases() if type(case) is LedgerCase and "unread-lines" not in case.gaps],
    ids=lambda case: case.name,
)
def test_the_verdicts_on_a_conformance_case_agree(case):
    case.script(story := Story())
    assert_verdicts_agree(Replayed(story))
