"""Verdicts as text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pfc.cli.common import NOT_VALID, VIOLATION, say
from pfc.format.text import counted

if TYPE_CHECKING:
    from pfc.report.verdicts import Account
    from pfc.verify.bundle import BundleVerdict
    from pfc.verify.report import AuditReport, Violation
    from pfc.verify.verdicts import ChainVerificationResult

_SHOWN_VIOLATIONS = 50
_SHOWN_NOTES = 20
_COLOURS = {"good": "green", "warn": "yellow", "bad": "red"}


def show_report(report: "AuditReport") -> None:
    if report.ok:
        say(f"OK: no violation in {counted(report.entries, 'entry', 'entries')}.", "green")
    else:
        found = counted(report.violation_count, "violation")
        say(f"FAILED: {found} in {counted(report.entries, 'entry', 'entries')}.", "red")
    unknown = f"{report.outcome_unknown:,} with outcome unknown"
    say(f"Calls: {report.allowed:,} allowed, {report.blocked:,} refused, {unknown}.")
    if report.violations:
        say()
        for violation in report.violations[:_SHOWN_VIOLATIONS]:
            show_violation(violation)
        _say_more(report.violation_count - _SHOWN_VIOLATIONS)
    if report.ok:
        for title, signers in (("Granted by:", report.granted_by), ("Approved by:", report.approved_by)):
            _show_list(title, [str(each) for each in signers[:_SHOWN_NOTES]])
            _say_more(len(signers) - _SHOWN_NOTES)
    _show_list("Notes:", report.notes[:_SHOWN_NOTES])
    _say_more(report.note_count - _SHOWN_NOTES)
    _show_list("Not established:", report.not_established)


def show_violation(violation: "Violation") -> None:
    place = [f"line {violation.line}"] if violation.line is not None else []
    place += [f"entry {violation.sequence_number}"] if violation.sequence_number is not None else []
    place += [f"rule {violation.rule}"]
    say(f"{', '.join(place)}: {violation.code} {violation.artifact_id[:120]}".rstrip(), "red")
    say(f"    {violation.message}")


def report_status(report: "AuditReport", *, strict: bool) -> int:
    if not report.ok:
        return VIOLATION
    return NOT_VALID if strict and (report.gaps or report.outcome_unknown) else 0


def show_account(account: "Account") -> None:
    say(f"{account.finding.upper()}: {account.subject}", _COLOURS[account.tone])
    for sentence in (*account.sentences, *account.since):
        say(sentence)


def show_verdict(artifact_id: str, verdict: "ChainVerificationResult", account: "Account") -> None:
    show_account(account)
    say()
    say(f"{'Valid' if verdict.valid else 'Not valid'}: {artifact_id}")
    flags = {
        "Chain intact": verdict.chain_intact,
        "Freshness satisfied": verdict.freshness_satisfied,
        "Authorized at execution": verdict.authorized_at_execution,
    }
    say(" ".join(f"{name}: {'yes' if holds else 'no'}." for name, holds in flags.items()))
    if verdict.granted_by is not None:
        say(f"Granted by {verdict.granted_by}.")
    for approver in verdict.approved_by:
        say(f"Approved by {approver}.")
    if account.reasons:
        say()
    for error in account.reasons[:_SHOWN_VIOLATIONS]:
        say(f"rule {error.rule}: {error.code} {error.artifact_id[:120]}", _COLOURS[account.tone])
        say(f"    {error.message}")
    _say_more(len(account.reasons) - _SHOWN_VIOLATIONS)
    _show_list("Not established:", verdict.not_established)


def show_bundle(verdict: "BundleVerdict", account: "Account") -> None:
    from pfc.format.jsontext import dumps_readable

    show_verdict(verdict.receipt_id, verdict, account)
    _show_list(
        "Disclosed:", [f"{part}: {dumps_readable(value)}" for part, value in verdict.disclosed.items()]
    )
    _show_list("The chain:", [f"{link.kind}: {'; '.join(link.summary)}" for link in verdict.chain])
    _show_list("Notes:", verdict.notes)


def verdict_status(verdict: "ChainVerificationResult", *, strict: bool) -> int:
    if verdict.violation:
        return VIOLATION
    return NOT_VALID if not verdict.valid or (strict and verdict.gaps) else 0


def _show_list(title: str, items: Sequence[str]) -> None:
    if items:
        say()
        say(title)
        for item in items:
            say(f"  - {item}")


def _say_more(hidden: int) -> None:
    if hidden > 0:
        say(f"... and {hidden:,} more. --json lists up to a thousand.")
