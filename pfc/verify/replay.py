"""The replay: judge each entry against the state before it, then record it.

1. `judge` runs the rules of the entry's kind, and changes no fact. An artifact inherits its parent's failures,
   and a retry or a later leg those of the call that it rests on.
2. `record` moves the state past the entry, whatever was found, so that one fault does not hide the next.

A writer takes these two steps under the ledger's lock, and writes nothing that an audit would call a violation.
`Replay` takes them for an auditor, over a whole ledger or over the entries of a bundle.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from pfc.format.acts import (
    Act,
    Answer,
    ClockReset,
    CredentialRemoval,
    Enrolment,
    Erasure,
    Genesis,
    KeyRegistration,
    KeyRevocation,
    Requirement,
    Revocation,
    UnsignedRevocation,
)
from pfc.format.codes import Failure
from pfc.format.entries import Artifact, Entry, Fact, Tip
from pfc.format.envelopes import Disclosed
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.verify.budgets import costs_of
from pfc.verify.gaps import UNCHECKED_PROOF, Gap
from pfc.verify.rules.base import Rule, run
from pfc.verify.rules.calls import BOUNDARY_RULES
from pfc.verify.rules.cases import (
    ActCase,
    BoundaryCase,
    EntryCase,
    ProofChecker,
    RootCase,
    TokenCase,
    likeness,
)
from pfc.verify.rules.entries import ACT_RULES, ENTRY_RULES, MALFORMED_RULES
from pfc.verify.rules.policies import check_proof
from pfc.verify.rules.results import RESULT_RULES, ResultCase
from pfc.verify.rules.roots import ROOT_RULES
from pfc.verify.rules.tokens import TOKEN_RULES
from pfc.verify.state import LedgerState, Stored


@dataclass(slots=True)
class Judgement:
    """`ledger_failures` put the whole ledger in doubt; `failures` are the artifact's, inherited ones included."""

    ledger_failures: list[Failure]
    failures: list[Failure]
    gaps: list[Gap]

    @property
    def voids_act(self) -> bool:
        """An authentic act counts even where the chain around it is broken, so that one fault is reported once."""
        return any(rule.gave(failure) for failure in self.ledger_failures for rule in _VOIDING)


class Replay(ABC):
    """A subclass says what was disclosed, and gathers what is found."""

    def __init__(self, state: LedgerState) -> None:
        self.state = state
        self.check_proof: ProofChecker = check_proof

    def step(self, entry: Entry) -> None:
        judgement = judge(self.state, entry, self.disclosed_about(entry.fact), self.check_proof)
        self.found(entry, judgement)
        record(self.state, entry, judgement)

    @abstractmethod
    def disclosed_about(self, fact: Fact) -> Sequence[Disclosed]: ...

    @abstractmethod
    def found(self, entry: Entry, judgement: Judgement) -> None:
        """Called for each line, readable or not, while the state is still that before it."""


def judge(
    state: LedgerState,
    entry: Entry,
    disclosed: Sequence[Disclosed] = (),
    check_proof: ProofChecker | None = check_proof,
) -> Judgement:
    """Only a writer that catches up under the lock may leave proofs unchecked, by giving no `check_proof`."""
    gaps: list[Gap] = []
    fact = entry.fact
    ledger_failures = run(ENTRY_RULES, EntryCase(state, entry), entry.ref_id, gaps)
    if isinstance(fact, Artifact):
        return Judgement(
            ledger_failures,
            _judge_artifact(state, fact, entry.recorded_at, disclosed, gaps, check_proof),
            gaps,
        )
    if isinstance(fact, Act):
        ledger_failures += run(ACT_RULES, ActCase(state, fact, entry.recorded_at), entry.ref_id, gaps)
    return Judgement(ledger_failures, [], gaps)


def _judge_artifact(
    state: LedgerState,
    artifact: Artifact,
    recorded_at: int,
    disclosed: Sequence[Disclosed],
    gaps: list[Gap],
    check_proof: ProofChecker | None,
) -> list[Failure]:
    parent = parent_of(state, artifact)
    if isinstance(artifact, Boundary):
        case = BoundaryCase(state, artifact, recorded_at, disclosed, check_proof)
        # Nothing ran under a refusal, so it leaves nothing open.
        own = _judge_call(case, gaps if artifact.allowed else [])
        parent = state.artifacts.rested_on(artifact) or parent  # That call has the token's failures too.
    elif isinstance(artifact, Result):
        own = run(
            RESULT_RULES, ResultCase(state, artifact, recorded_at, parent, disclosed), artifact.id, gaps
        )
    elif isinstance(artifact, Token):
        own = run(TOKEN_RULES, TokenCase(state, artifact, recorded_at), artifact.id, gaps)
    elif isinstance(artifact, Root):
        own = run(ROOT_RULES, RootCase(state, artifact, recorded_at), artifact.id, gaps)
    else:
        own = run(MALFORMED_RULES, artifact, artifact.id, gaps)
    return [*own, *parent.failures[:_MOST_INHERITED]] if parent and parent.failures else own


def _judge_call(case: BoundaryCase, gaps: list[Gap]) -> list[Failure]:
    """By every rule, less those that an earlier call has settled for the calls that are like it."""
    alike = likeness(case.boundary)
    rules = case.state.remembered.get(alike, BOUNDARY_RULES)
    settled: list[Rule[BoundaryCase]] = []
    failures = run(rules, case, case.boundary.id, gaps, settled)
    if settled:
        case.state.remember(alike, [rule for rule in rules if rule not in settled])
    return failures


# A hostile ledger could chain invalid tokens so that the lists grow without end.
_MOST_INHERITED = 64
_VOIDING = [rule for rule in ACT_RULES if rule.voids_act]


def parent_of(state: LedgerState, artifact: Artifact) -> Stored | None:
    if isinstance(artifact, Boundary):
        return state.artifacts.get(artifact.token_id)
    if isinstance(artifact, Result):
        return state.artifacts.get(artifact.boundary_id)
    if isinstance(artifact, Token):
        link = artifact.extensions.parent
        return state.artifacts.get(artifact.root_id if link is None else link.token_id)
    return None


def record(state: LedgerState, entry: Entry, judgement: Judgement) -> None:
    """Move the state past the entry, which the caller adds to `state.entries`."""
    tip, fact = state.tip, entry.fact
    position = tip.size
    if not entry.readable:
        state.tip = tip._replace(size=position + 1, sequence=tip.sequence + 1)
        return
    if isinstance(fact, Artifact):
        if not (judgement.ledger_failures and entry.ref_id in state.artifacts):
            state.artifacts.put(entry.ref_id, fact, position, judgement.failures)
            _record_use(state, fact, position, entry.recorded_at, valid=not judgement.failures)
            if UNCHECKED_PROOF in judgement.gaps:
                state.unchecked_proofs.add(entry.ref_id, position)
    elif isinstance(fact, Genesis):
        if position == 0:
            state.settings.adopt(fact)
            state.keys.register(fact.key, position)
    elif not judgement.voids_act:
        _record_act(state, fact, position, entry.recorded_at)
    if not isinstance(fact, (Boundary, Result, Answer)):
        state.remembered.clear()
    if entry.sequence != position:
        state.misplaced.add(f"{entry.sequence}:{entry.hash}", position)
    state.tip = Tip(position + 1, entry.sequence, entry.hash, entry.recorded_at)


def _record_use(
    state: LedgerState, artifact: Artifact, position: int, recorded_at: int, *, valid: bool
) -> None:
    if isinstance(artifact, Boundary):
        state.nonces.add(artifact.nonce, position)
        if artifact.allowed:
            _record_allowed_call(state, artifact, position, recorded_at)
        else:
            state.approvals.refused(artifact, position)
    elif isinstance(artifact, Result):
        state.usage.count_open_call(artifact.seal.key_id, -1)
        state.erasures.note_result(artifact.boundary_id, position)
    elif isinstance(artifact, Root) and valid:
        _record_root(state, artifact, position, recorded_at)
    elif isinstance(artifact, Token) and valid:
        if artifact.extensions.parent is None:
            state.usage.count_token(artifact.root_id)
        if artifact.extensions.bearer_hash is not None:
            state.bearers.add(artifact.extensions.bearer_hash, position)


def _record_root(state: LedgerState, root: Root, position: int, recorded_at: int) -> None:
    if root.consented is not None:
        state.people.use(root.consented, position)
    if (link := root.extensions.replaces) and (earlier := state.artifacts.find(link.receipt_id, Root)):
        state.successors.add(earlier.id, position)
        state.spending.carry_over(earlier, root, recorded_at, keeps_totals=link.keeps_totals)
        state.precedents.carry_over(earlier, root)


def _record_allowed_call(state: LedgerState, boundary: Boundary, position: int, recorded_at: int) -> None:
    key_id, stated = boundary.seal.key_id, boundary.extensions
    state.highest_heads[key_id] = max(boundary.head_sequence, state.highest_heads.get(key_id) or 0)
    if stated.retry_of is None:
        state.usage.count_open_call(key_id, 1)
    if boundary.idempotency_key is not None:
        state.idempotency.take(boundary.token_id, boundary.idempotency_key, position)
    if stated.continues is not None:
        state.continued.add(stated.continues.receipt_id, position)
    if stated.policy_proof is not None:
        state.nullifiers.add(stated.policy_proof.nullifier, position)
    if stated.approvals:
        state.approvals.use(boundary, position)
    token = state.artifacts.find(boundary.token_id, Token)
    if token is not None and (root := state.artifacts.find(token.root_id, Root)) is not None:
        state.precedents.note(root, boundary.target, recorded_at)
    if token is not None and token.has_terms and stated.starts_a_call:
        state.spending.charge(state.binding(token, boundary.target).accounts, costs_of(boundary), recorded_at)


def _record_act(state: LedgerState, fact: Fact, position: int, recorded_at: int) -> None:
    if isinstance(fact, Act) and fact.consented is not None:
        state.people.use(fact.consented, position)
    match fact:
        case Answer():
            state.approvals.answered(fact, position)
        case KeyRegistration():
            state.keys.register(fact.key, position)
        case KeyRevocation():
            state.keys.revoke(fact.key_id, position)
        case Revocation() | UnsignedRevocation():
            state.revocations.add(fact.artifact_id, position)
        case ClockReset():
            state.people.note_reset(position)
            state.spending.clock_was_reset(recorded_at)
        case Enrolment():
            state.people.enrol(fact, position)
        case CredentialRemoval():
            state.people.removals.add(fact.credential_id, position)
        case Erasure():
            state.erasures.note(fact, position)
        case Requirement():
            state.people.require(position)
            _end_all_but(state, fact.survivors, position)


def _end_all_but(state: LedgerState, survivors: frozenset[str], position: int) -> None:
    """Even what has expired is ended, since a reset of the clock would bring it back."""

    def is_listed(earlier: int | None) -> bool:
        return earlier is not None and state.entries.hash_at(earlier) in survivors

    for credential_id in (enrolment.credential.id for enrolment in state.people):
        if not is_listed(state.people.positions(credential_id)[-1]):
            state.people.removals.add(credential_id, position)
    for key in state.keys:
        if not is_listed(state.keys.registration_position(key.id)):
            state.keys.revoke(key.id, position)
    for stored in state.artifacts.grants():
        if not is_listed(stored.position):
            state.revocations.add(stored.artifact.id, position)
