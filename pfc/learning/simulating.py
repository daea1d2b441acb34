"""What a grant file would have done to past calls: `Home.simulate`.

No rule is restated here. The grant is signed onto a scratch ledger with throwaway keys, and the gateway's own code
decides each call there, at the time when it was made. A call that needs approval gets it, so that it counts against
budgets as it would have. When the grant expires, it is renewed.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

from pfc.format import documents
from pfc.format.canonical import JsonObject
from pfc.format.codes import Failure, codes_of
from pfc.format.grants import Token
from pfc.format.keys import GOVERNANCE
from pfc.format.terms.models import Terms
from pfc.format.times import SECOND, format_time, parse_duration
from pfc.gateway import decisions
from pfc.gateway.calls import Admission, Call
from pfc.gateway.request import recorded_form
from pfc.grants.granting import DEFAULT_TTL
from pfc.grants.issuing import issue_root, issue_token
from pfc.grants.offers import Offers
from pfc.grants.patterns import expanded
from pfc.grants.spec import GrantSpec
from pfc.learning.past import PastCall, past_calls
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Transaction
from pfc.signing.governance import append_act, create_ledger, new_id, register_key
from pfc.signing.keyring import GATEWAY, ORCHESTRATOR, FilePath
from pfc.signing.keys import SigningKey
from pfc.verify.approvals import approvers_of, awaits_approval
from pfc.verify.rules.cases import UNDISCLOSED

if TYPE_CHECKING:
    from pfc.home import Home

Answer = Literal["allowed", "refused", "needApproval", "unknown"]
ANSWERS: tuple[Answer, ...] = ("allowed", "refused", "needApproval", "unknown")

_KEY_LIFETIME = timedelta(days=36_500)


@dataclass(frozen=True)
class Simulated:
    """`answer` is unknown if a term reads arguments that were not kept."""

    call: PastCall
    answer: Answer
    failures: tuple[Failure, ...] = ()

    @property
    def summary(self) -> str:
        if self.answer == "allowed" and not self.call.receipt.allowed:
            return f"{self.call.tool}, which was refused at the time"
        return ": ".join([self.call.tool, *(failure.message for failure in self.failures[-1:])])

    def to_json(self) -> JsonObject:
        return {
            "receiptId": self.call.receipt.id,
            "time": format_time(self.call.receipt.issued_at),
            "tool": self.call.tool,
            "wasAllowed": self.call.receipt.allowed,
            "answer": self.answer,
            "codes": list(codes_of(self.failures)),
            "reasons": [failure.message for failure in self.failures],
        }


@dataclass(frozen=True)
class Simulation:
    calls: tuple[Simulated, ...]

    @property
    def counts(self) -> dict[str, int]:
        return {answer: sum(each.answer == answer for each in self.calls) for answer in ANSWERS}

    def to_json(self) -> JsonObject:
        return {**self.counts, "calls": [each.to_json() for each in self.calls]}


def simulate(home: "Home", name: str, file: FilePath) -> Simulation:
    """Put the past calls of a name or token to a grant file. The holder's signature is taken as given."""
    spec, calls = GrantSpec.of(file, {}), past_calls(home, name)
    tools = list(expanded(spec.tools, Offers(home.path)))
    with TemporaryDirectory() as folder:
        rehearsal = _Rehearsal(spec, tools, calls[0].receipt.issued_at if calls else home.clock())
        return Simulation(rehearsal.run(Path(folder) / "ledger.jsonl", calls))


class _Rehearsal:
    def __init__(self, spec: GrantSpec, tools: Sequence[str], start: int) -> None:
        self._spec, self._tools, self._terms, self._now = spec, tools, spec.terms(None), start
        approvers = (name for rule in self._terms.approvals for name in rule.approvers)
        self._keys = {
            owner: SigningKey.generate() for owner in (GOVERNANCE, ORCHESTRATOR, GATEWAY, *approvers)
        }
        self._salt_secret = secrets.token_bytes(32)

    def run(self, path: Path, calls: Sequence[PastCall]) -> tuple[Simulated, ...]:
        governance, answers = self._keys[GOVERNANCE], []
        create_ledger(path, governance, clock=lambda: self._now)
        with Ledger(path, clock=lambda: self._now) as ledger, ledger.transaction(sync=False) as view:
            for owner in self._keys.keys() - {GOVERNANCE}:
                register_key(ledger, governance, owner, self._keys[owner].public_key, ttl=_KEY_LIFETIME)
            token = self._grant(ledger, view, None)
            for call in calls:
                self._now = max(self._now, call.receipt.issued_at)
                if self._now >= token.expires_at:
                    token = self._grant(ledger, view, token)
                answers.append(self._answer(view, token, call))
        return tuple(answers)

    def _grant(self, ledger: Ledger, view: Transaction, expired: Token | None) -> Token:
        root = issue_root(
            ledger,
            self._keys[GOVERNANCE],
            agent=ORCHESTRATOR,
            tools=self._tools,
            ttl=parse_duration(self._spec.ttl or DEFAULT_TTL),
            granted_by="simulation",
            terms=self._terms,
            group=self._spec.group,
            extensions={"replaces": {"receiptId": expired.root_id, "keepsTotals": False}}
            if expired
            else None,
        )
        issued = issue_token(ledger, self._keys[ORCHESTRATOR], root.receipt_id, delegatee=GATEWAY)
        token = view.state.artifacts.find(issued.token_id, Token)
        assert token is not None
        return token

    def _answer(self, view: Transaction, token: Token, past: PastCall) -> Simulated:
        is_unkept, target = past.arguments is UNDISCLOSED, past.receipt.target
        if is_unkept and target in token.targets and _reads_arguments(self._terms, target):
            return Simulated(past, "unknown")
        call = Call(*past.names, arguments={} if is_unkept else past.arguments)
        first = self._decide(view, token, call)
        if not awaits_approval(first.boundary):
            return Simulated(past, "refused" if first.failures else "allowed", first.failures)
        for approver in approvers_of([token], target):
            self._approve(view, first, approver)
        self._decide(view, token, call)
        return Simulated(past, "needApproval", first.failures)

    def _approve(self, view: Transaction, refusal: Admission, approver: str) -> None:
        answer = documents.answer(new_id("ans"), refusal.boundary, self._now + SECOND, "")
        append_act(view, "APPROVAL", lambda _now: answer, self._keys[approver])

    def _decide(self, view: Transaction, token: Token, call: Call) -> Admission:
        request = recorded_form(token.id, token, call, self._salt_secret, None)
        return decisions.decide(view, request, self._keys[GATEWAY])


def _reads_arguments(terms: Terms, target: str) -> bool:
    readers = [*terms.constraints, *(each for each in terms.approvals if each.unless)]
    return any(term.applies_to(target) and (term.field or term in readers) for term in terms.listed())
