"""A verdict on one call or grant in plain words, the same on every page and in a terminal."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from pfc.format.acts import Revocation, UnsignedRevocation
from pfc.format.codes import Code, Failure
from pfc.format.grants import Grant, Root
from pfc.format.receipts import Boundary, Result
from pfc.format.scope import tool_of
from pfc.format.text import quoted, spelled_out
from pfc.format.times import plain_time
from pfc.report.causes import causes, first_causes, may_be_an_edit
from pfc.report.events import Ending, ending_of, revoker_of
from pfc.verify.gaps import UNPINNED
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import RECORDED, ChainVerificationResult, lineage, outcome_of

Tone = Literal["good", "warn", "bad"]

REVOKED = "Revoked"
NOBODY_IS_SHOWN = (
    "Anyone who had the files could cause such a fault by editing them, so it does not show who did."
)
KEYS_ARE_UNCONFIRMED = (
    "No trust file was given, so anyone could have made this ledger, with keys of their own."
)

# How each ending heads an account, and how a sentence goes on after "The gateway allowed it".
_ENDINGS: dict[Ending, tuple[str, str]] = {
    "succeeded": ("Ran", "and recorded that it succeeded"),
    "asked for input": ("Ran", "and recorded that it stopped to ask for input"),
    "failed": ("Failed", "and recorded that it failed, which does not show that it had no effect"),
    "not run": ("Allowed, but not run", "and recorded that it was never started"),
    "outcome unknown": ("Allowed, outcome unknown", "and no valid result says whether it ran"),
}


class Account(NamedTuple):
    """What to tell a reader first. `reasons` are the verdict's errors, less the revocations that `since` tells."""

    finding: str
    tone: Tone
    subject: str
    sentences: Sequence[str] = ()
    reasons: Sequence[Failure] = ()
    since: Sequence[str] = ()

    @property
    def headline(self) -> str:
        return f"{self.finding}: {self.subject}"


def account_of(
    state: LedgerState | None, artifact_id: str, verdict: ChainVerificationResult, now: int | None = None
) -> Account:
    """A bundle that cannot be read has no `state`. Only a caller that gives `now` is told of a grant's expiry."""
    stored = None if state is None else state.artifacts.get(artifact_id)
    if state is None or stored is None:
        return _doubted(spelled_out(artifact_id) or "no record can be read", verdict.errors)
    links = lineage(state, stored)
    later = _later_revocations(state, links, verdict)
    reasons = [error for error in verdict.errors if error not in later]
    calls = [link.artifact for link in links if isinstance(link.artifact, Boundary)]
    if calls:
        account = _of_call(state, calls[0], stored, verdict, reasons)
    elif isinstance(stored.artifact, Grant):
        account = _of_grant(state, stored.artifact, verdict, reasons, now)
    else:
        account = _doubted(spelled_out(artifact_id), reasons)
    if verdict.violation and UNPINNED in verdict.gaps and not may_be_an_edit(state, reasons):
        account = account._replace(sentences=[*account.sentences, KEYS_ARE_UNCONFIRMED])
    since = [_revocation(state, position) for position in later.values()]
    if since and calls and verdict.authorized_at_execution:
        since.append("That came after the call, and does not count against it.")
    return account._replace(reasons=reasons, since=since)


def _doubted(subject: str, reasons: Sequence[Failure], *claims: str) -> Account:
    sentences = [*claims, _what_is_wrong(reasons), NOBODY_IS_SHOWN]
    return Account("Violation, cannot be relied on", "bad", subject, sentences, reasons)


def _what_is_wrong(reasons: Sequence[Failure]) -> str:
    return f"What is wrong: {first_causes([reason.code for reason in reasons])}."


def _of_call(
    state: LedgerState,
    call: Boundary,
    asked_about: Stored,
    verdict: ChainVerificationResult,
    reasons: Sequence[Failure],
) -> Account:
    subject = f"{spelled_out(tool_of(call.action, call.target))}, at {plain_time(call.issued_at)} UTC"
    outcome = asked_about if isinstance(asked_about.artifact, Result) else outcome_of(state, call)
    if verdict.violation:
        return _of_violating_call(state, call, subject, outcome, reasons)
    if verdict.granted_by is not None:
        subject += f", under a grant from {spelled_out(verdict.granted_by.name)}"
    if not call.allowed:
        return Account("Refused", "warn", subject, list(_why_refused(call, reasons)))
    ending = "outcome unknown" if outcome is None or outcome.failures else ending_of(outcome.artifact)
    finding, rest = _ENDINGS[ending]
    sentences = [f"The gateway allowed it, {rest}."]
    if call.extensions.retry_of is not None:
        finding = "Not run again"
        sentences = ["It is a retry of an earlier call.", f"The gateway allowed that call, {rest}."]
    if call.extensions.run_by == "client":
        sentences.append("The agent's own client was to run it, and any result is that client's word.")
    if reasons:
        finding += ", but not valid"
        sentences.append(_what_is_wrong(reasons))
    went_well = verdict.valid and ending in ("succeeded", "asked for input")
    return Account(finding, "good" if went_well else "warn", subject, sentences)


def _why_refused(call: Boundary, reasons: Sequence[Failure]) -> Iterator[str]:
    yield f"The gateway refused it, because {causes(call.recorded_codes)}."
    if any(reason.rule == RECORDED for reason in reasons):
        yield "The evidence does not confirm every reason that the gateway gave."


def _of_violating_call(
    state: LedgerState, call: Boundary, subject: str, outcome: Stored | None, reasons: Sequence[Failure]
) -> Account:
    ending = ending_of(outcome and outcome.artifact)
    finding, claim = decision_and_effect(call, ending)
    if may_be_an_edit(state, reasons):
        return _doubted(subject, reasons, f"The file says that {claim}.")
    sentences = [f"The signed record shows that {claim}.", _what_is_wrong(reasons)]
    return Account(f"{finding} in violation of the rules", "bad", subject, sentences)


def decision_and_effect(call: Boundary, ending: Ending) -> tuple[str, str]:
    """For a call that is part of a violation: a word or two, and a clause. Both say whether it ran."""
    has_run = ending not in ("not run", "outcome unknown")
    if not call.allowed:
        if has_run:
            return "Refused, but ran", "the gateway refused this call, and that it ran all the same"
        return "Refused", "the gateway refused this call"
    if call.extensions.retry_of is not None:
        return "Allowed", "the gateway allowed this call as a retry, which is not run again"
    if has_run:
        return "Ran", f"the gateway allowed this call, and that it ran and {ending}"
    if ending == "not run":
        return "Allowed", "the gateway allowed this call, and that it was never started"
    return "Allowed", "the gateway allowed this call. It has no result, so it may have run"


def _of_grant(
    state: LedgerState,
    grant: Grant,
    verdict: ChainVerificationResult,
    reasons: Sequence[Failure],
    now: int | None,
) -> Account:
    kind, giver = ("grant", grant.grantor.name) if isinstance(grant, Root) else ("delegation", grant.issuer)
    parties = f"from {spelled_out(giver)} to {spelled_out(grant.grantee)}"
    if verdict.violation:
        subject = f"a {kind} that claims to be {parties}"
        if may_be_an_edit(state, reasons):
            return _doubted(subject, reasons)
        return Account("Violation", "bad", subject, [_what_is_wrong(reasons)])
    subject = f"a {kind} {parties}"
    term = f"It was given at {plain_time(grant.issued_at)} UTC, until {plain_time(grant.expires_at)} UTC."
    if not verdict.valid:
        return Account(REVOKED, "warn", subject, [term])
    if now is not None and grant.expires_at <= now:
        return Account("Expired", "warn", subject, [term])
    return Account("Valid", "good", subject, [term])


def _later_revocations(
    state: LedgerState, links: Sequence[Stored], verdict: ChainVerificationResult
) -> dict[Failure, int]:
    """The errors that only say that a grant was revoked after the fact, each with the place of its revocation."""
    happened_at = [link.position for link in links if not isinstance(link.artifact, Result)] or [0]
    return {
        error: position
        for error in verdict.errors
        if error.code in (Code.ROOT_RECEIPT_REVOKED, Code.TOKEN_REVOKED)
        and error not in links[-1].failures
        and (position := state.revocations.position(error.artifact_id)) is not None
        and position > happened_at[-1]
    }


def _revocation(state: LedgerState, position: int) -> str:
    entry = state.entries.load(position)
    fact, when = entry.fact, f"Later, at {plain_time(entry.recorded_at)} UTC (entry {entry.sequence})"
    if not isinstance(fact, Revocation | UnsignedRevocation):
        return f"{when}, its authority ended, since the ledger began to require a person's signature."
    kind = "grant" if state.artifacts.find(fact.artifact_id, Root) else "delegation"
    by = f" by {spelled_out(revoker_of(fact))}" if fact.revoked_by else ""
    reason = f", with the reason {quoted(fact.reason)}" if fact.reason else ""
    return f"{when}, the {kind} {spelled_out(fact.artifact_id)} was revoked{by}{reason}."
