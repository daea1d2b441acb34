"""Rules for people: when a consent holds, what needs one, and what it is then good for.

Once a person is required, the keys only record. No root, key, credential, approval or step back of the clock
counts without a consent, and what came before counts only if an admin listed it. Stopping never needs a person.
"""

from pfc.format.acts import (
    Act,
    Answer,
    ClockReset,
    CredentialRemoval,
    Enrolment,
    Erasure,
    KeyRegistration,
    Requirement,
    SeenEntry,
)
from pfc.format.codes import Code
from pfc.format.consents import Consented, Purpose, granted_by
from pfc.format.grants import Recipient, Token, TokenExtensions
from pfc.format.text import quoted
from pfc.format.times import format_time, parse_time
from pfc.verify import gaps
from pfc.verify.people import DEFAULT_APPROVER
from pfc.verify.rules.base import HOLDS, SETTLED, Findings, Rule, fails
from pfc.verify.rules.cases import ActCase, BoundaryCase, EntryCase, RootCase, TokenCase
from pfc.verify.state import LedgerState


def consent_fault(state: LedgerState, consented: Consented, purpose: Purpose, now: int) -> str | None:
    """Why this consent does not count for its subject and that purpose, at the state's position and that time."""
    from pfc.format.consent_signatures import signature_fault  # Loads ECDSA.

    consent, statement = consented.consent, consented.consent.statement
    enrolment = state.people.get(consent.credential_id)
    if enrolment is None or enrolment.person != statement.person:
        fault = "is by a credential that is not theirs"
    elif (removed := state.people.removals.position(consent.credential_id)) is not None:
        fault = f"is by a credential that ended at entry {removed}"
    elif (cause := signature_fault(consent, enrolment.credential)) is not None:
        fault = f"has a bad signature: {cause}"
    elif statement.ledger != state.entries.hash_at(0):
        fault = "is for another ledger"
    elif statement.purpose != purpose:
        fault = f"is to {statement.purpose}, not to {purpose}"
    elif consented.subject not in statement.subjects:
        fault = "is to something else"
    elif now >= (expiry := parse_time(statement.expires_at)):
        fault = f"expired at {format_time(expiry)}"
    elif (used := state.people.used_at(consented)) is not None:
        fault = f"was used at entry {used}"
    else:
        return None
    return f"the consent of {quoted(statement.person)} {fault}"


def _invalid(fault: str | None) -> Findings:
    return HOLDS if fault is None else fails(Code.INVALID_CONSENT, fault)


def _required(state: LedgerState, what: str) -> Findings:
    if (position := state.people.required_at) is None:
        return HOLDS
    return fails(Code.CONSENT_REQUIRED, f"since entry {position}, {what}")


def root_consent_holds(case: RootCase) -> Findings:
    """Its consent, if any, is by an active credential, for this ledger and this root, unexpired and unused."""
    consented = case.root.consented
    return _invalid(consented and consent_fault(case.state, consented, "grant", case.recorded_at))


def root_has_consent(case: RootCase) -> Findings:
    """It has a consent, once a person is required or if the auditor demands one."""
    if case.root.consented is not None:
        return HOLDS
    if case.state.settings.demands_person:
        return fails(
            Code.CONSENT_REQUIRED, f"nobody consented: {quoted(case.root.granted_by)} is self-asserted"
        )
    return _required(case.state, "a root needs a person's consent")


def person_may_grant(case: RootCase) -> Findings:
    """A root with a consent names that person and its recipient, and only connectors that they may grant."""
    root, consented = case.root, case.root.consented
    if consented is None:
        return HOLDS
    if root.granted_by != granted_by(consented.person) or root.extensions.recipient is None:
        return _invalid("the root must name the person who consented, and who gets its first token")
    enrolment = case.state.people.get(consented.consent.credential_id)
    if enrolment is None or enrolment.connectors is None:
        return HOLDS
    if beyond := {target.partition(":")[0] for target in root.targets} - set(enrolment.connectors):
        return _invalid(f"{quoted(consented.person)} may not grant the connector {quoted(min(beyond))}")
    return HOLDS


def first_token_is_the_recipients(case: TokenCase) -> Findings:
    """A first-level token goes to its root's recipient. Once a person is required, that root has a consent."""
    token, recipient = case.token, case.root.extensions.recipient
    if case.above:
        return HOLDS
    if recipient is not None and (
        token.grantee != recipient.agent_id or _of_the_caller(token.extensions) != _of_the_caller(recipient)
    ):
        return _invalid("the token goes to another recipient than its root names")
    if case.root.consented is None:
        return _required(case.state, "a root that has no consent issues no new token")
    return HOLDS


def _of_the_caller(stated: Recipient | TokenExtensions) -> tuple[object, ...]:
    return stated.bearer_hash, stated.caller_name, stated.subject


def act_consent_holds(case: ActCase) -> Findings:
    """Its consent, if any, is by an active credential, for this ledger and this act, unexpired and unused."""
    act = case.act
    purpose: Purpose = "govern" if not isinstance(act, Answer) else "approve" if act.approves else "deny"
    return _invalid(act.consented and consent_fault(case.state, act.consented, purpose, case.recorded_at))


def act_has_consent(case: ActCase) -> Findings:
    """Once a person is required, a new key or credential, a clock reset, an erasure and an approval have a consent."""
    act = case.act
    if act.consented is not None:
        return HOLDS
    if isinstance(act, Answer) and act.approves:
        return _required(case.state, "only a person's approval counts")
    if isinstance(act, KeyRegistration | Enrolment | ClockReset | Erasure):
        return _required(case.state, "this needs an admin's consent")
    return HOLDS


def person_is_entitled(case: ActCase) -> Findings:
    """Whoever consented is an admin, or removes a credential of their own, or answers as an approver of the grant."""
    act, people = case.act, case.state.people
    if act.consented is None:
        return HOLDS
    person, is_admin = act.consented.person, people.is_admins(act.consented)
    if isinstance(act, Answer):
        token = case.state.artifacts.find(act.token_id, Token)
        named = [] if token is None else case.state.binding(token, act.request[1]).approvers
        if person in named or (is_admin and (DEFAULT_APPROVER in named or not act.approves)):
            return HOLDS
        return _invalid(f"{quoted(person)} is not among the approvers that the grant names")
    removed = people.get(act.credential_id) if isinstance(act, CredentialRemoval) else None
    if is_admin or (removed is not None and removed.person == person):
        return HOLDS
    return _invalid(f"{quoted(person)} did not sign as an admin")


def change_of_people_fits(case: ActCase) -> Findings:
    """No credential is a registered key, changes hands or returns; an admin remains; a person is required once."""
    act, state, people = case.act, case.state, case.state.people
    if isinstance(act, Requirement):
        return _invalid(_requirement_fault(state, act))
    if not isinstance(act, Enrolment | CredentialRemoval):
        return HOLDS
    credential_id = act.credential.id if isinstance(act, Enrolment) else act.credential_id
    earlier = people.get(credential_id)
    if isinstance(act, Enrolment) and act.credential.key.point.hex() in state.keys.first_registered:
        # Otherwise one signer could count as two approvers, or the gateway's key approve as a person.
        fault: str | None = "is a key that the ledger registers"
    elif earlier is None:
        fault = None if isinstance(act, Enrolment) else "is not enrolled"
    elif credential_id in people.removals:
        fault = "has ended, and cannot be used again"
    elif isinstance(act, Enrolment) and (act.person, act.credential) != (earlier.person, earlier.credential):
        fault = f"is enrolled already, for {quoted(earlier.person)}"
    elif isinstance(act, Enrolment) and act.admin:
        fault = None
    else:
        is_last = earlier.admin and sum(each.admin for each in people.active()) == 1
        fault = "is the last that an admin has" if is_last else None
    return _invalid(fault and f"the credential {quoted(credential_id)} {fault}")


def _requirement_fault(state: LedgerState, act: Requirement) -> str | None:
    if state.people.required_at is not None:
        return f"a person has been required since entry {state.people.required_at}"
    enrolled = state.people.positions(act.consented.consent.credential_id) if act.consented else []
    if not enrolled or state.entries.hash_at(enrolled[-1]) not in act.survivors:
        return "the credential that consents is not listed to survive"
    return None


def person_saw_the_latest(case: ActCase) -> Findings:
    """A person's approval names its request's latest denial and call, and their reset the last one and its time."""
    act, state = case.act, case.state
    if act.consented is None:
        return HOLDS
    if isinstance(act, Answer) and act.approves:
        history = state.approvals.history(act)
        return _unseen(state, "the request was denied", history.denied, act.last_denial) or _unseen(
            state, "the request ran", history.ran, act.last_call
        )
    if not isinstance(act, ClockReset):
        return HOLDS
    if act.not_before is None or case.recorded_at < act.not_before:
        return _invalid("it sets the clock further back than was consented to")
    return _unseen(state, "the clock was reset", state.people.last_reset, act.last_reset)


def _unseen(state: LedgerState, what: str, latest: int, named: SeenEntry | None) -> Findings:
    if named is not None and not state.has_entry(named.sequence_number, named.entry_hash):
        return _invalid("the consent names an entry that is not in this ledger")
    if latest > (-1 if named is None else named.sequence_number):
        return _invalid(f"{what} at entry {latest}, which the person had not seen")
    return HOLDS


def only_a_reset_sets_time_back(case: EntryCase) -> Findings:
    """Once a person is required, `recordedAt` falls only at a reset of the clock."""
    entry = case.entry
    if entry.recorded_at >= case.state.tip.recorded_at or not isinstance(entry.fact, Act):
        return HOLDS
    return (
        HOLDS if isinstance(entry.fact, ClockReset) else _required(case.state, "only a reset sets time back")
    )


def call_needed_a_person(case: BoundaryCase) -> Findings:
    """It comes after the entry that the trust file pins, and no key file can have approved it."""
    state = case.state
    pin = None if state.trust is None else state.trust.person_required
    if pin is not None and state.tip.size < pin.sequence_number:
        return (gaps.BEFORE_PERSON_REQUIRED,)
    if case.root.extensions.private_policy is not None and state.people.required_at is not None:
        return (gaps.KEY_APPROVES_POLICY,)
    return SETTLED  # The ledger only grows, so later calls are past the pin too.


def requirement_is_pinned(case: tuple[LedgerState, int | None]) -> Findings:
    """The ledger has the entry that the trust file pins as `personRequired`, as has a bundle that could hold it."""
    state, covered = case
    pin, position = None if state.trust is None else state.trust.person_required, state.people.required_at
    if pin is None or (position is None and covered is not None and covered <= pin.sequence_number):
        return HOLDS
    if position == pin.sequence_number and state.entries.hash_at(position) == pin.entry_hash:
        return HOLDS
    return fails(
        Code.TRUST_ROOT_MISMATCH,
        f"the trust file pins entry {pin.sequence_number}, which requires a person, and that entry is not here",
    )


def people_gaps(state: LedgerState) -> list[gaps.Gap]:
    """What is open about a whole ledger or bundle that has people."""
    is_pinned = state.trust is not None and state.trust.person_required is not None
    return [gaps.UNPINNED_PEOPLE] if state.people and not is_pinned else []


_INVALID, _REQUIRED = (Code.INVALID_CONSENT,), (Code.CONSENT_REQUIRED,)

ROOT_CONSENT_RULES: tuple[Rule[RootCase], ...] = (
    Rule("N1", root_consent_holds, _INVALID),
    Rule("N2", root_has_consent, _REQUIRED),
    Rule("N3", person_may_grant, _INVALID),
)
GOES_TO_RECIPIENT = Rule("N4", first_token_is_the_recipients, (*_INVALID, *_REQUIRED))
ACT_CONSENT_RULES: tuple[Rule[ActCase], ...] = (
    Rule("N5", act_consent_holds, _INVALID, voids_act=True),
    Rule("N6", act_has_consent, _REQUIRED, voids_act=True),
    Rule("N7", person_is_entitled, _INVALID, voids_act=True),
    Rule("N8", change_of_people_fits, _INVALID, voids_act=True),
    Rule("N9", person_saw_the_latest, _INVALID, voids_act=True),
)
ONLY_RESETS_GO_BACK = Rule("N10", only_a_reset_sets_time_back, _REQUIRED)
NEEDED_A_PERSON = Rule(
    "N11", call_needed_a_person, (), (gaps.BEFORE_PERSON_REQUIRED, gaps.KEY_APPROVES_POLICY)
)
# Its case is the final state, and for a bundle the size of its checkpoint.
REQUIREMENT_IS_PINNED = Rule("N12", requirement_is_pinned, (Code.TRUST_ROOT_MISMATCH,))
