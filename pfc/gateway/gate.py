"""The two halves of a call: admit it before the effect, and complete it after."""

import secrets
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pfc.errors import LedgerError, RollbackError
from pfc.format.canonical import JsonObject, sha256_hex
from pfc.format.codes import Code
from pfc.format.envelopes import snapshot, unwrap, wrap
from pfc.format.grants import Token
from pfc.format.receipts import Boundary, CallerKind, Result
from pfc.format.scope import Scope, text_fault
from pfc.gateway import decisions, telemetry
from pfc.gateway.calls import Admission, Call, FirstOutcome, ResultNotRecordedError
from pfc.gateway.request import Request, concealed, recorded_form
from pfc.gateway.telemetry import observed
from pfc.ledger.index import IndexDamagedError
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.transaction import read_clock
from pfc.limits import MAX_CALL_LEGS
from pfc.signing.governance import owner_of
from pfc.signing.keys import SigningKey
from pfc.verify.approvals import awaits_approval
from pfc.verify.rules.calls import leg_number
from pfc.verify.rules.policies import private_policy_of
from pfc.verify.verdicts import is_usable

if TYPE_CHECKING:
    from pfc.gateway.private import PrivateGate

# A key, or a function that gives the current one, so that a rotation needs no restart.
KeySource = SigningKey | Callable[[], SigningKey]

T = TypeVar("T")

_TOKENS_KEPT = 1024


class Gate:
    """Blocking and thread-safe. Every method raises LedgerError if the ledger cannot be used."""

    def __init__(
        self,
        ledger: Ledger,
        key: KeySource,
        payloads: PayloadFile | None = None,
        salt_secret: bytes | None = None,
        policies: Path | None = None,
    ) -> None:
        self.ledger = ledger
        self.current_key: Callable[[], SigningKey] = key if callable(key) else lambda: key
        self._payloads = payloads
        self._policies = policies
        self._salt_secret = salt_secret or self.current_key().derive_secret("salts")
        self.telemetry = telemetry.recorder()
        self._agent = ""
        self._tokens: dict[str, tuple[Token, bool]] = {}
        with suppress(RollbackError):  # It is reported on each call.
            self._agent = _again_if_index_damaged(self._own_name)

    @observed
    def admit(
        self,
        token_id: str,
        call: Call,
        *,
        caller: CallerKind = "local",
        continues: str | None = None,
        refuse: str | None = None,
    ) -> Admission:
        """Check a call and make the signed decision durable.

        `continues` is the receipt id of the call's last leg. `refuse` is a reason of the caller's own.
        """
        token_id = "" if text_fault(token_id, "token id") else token_id
        request = None
        try:
            token, is_private = self._token(token_id)
            with nullcontext() if is_private else self.ledger.turn():  # A proof must hold up nobody.
                request = self._request(token_id, token, is_private, call, caller, continues, refuse)
                admit = self._private_gate.admit if is_private else self._admit_in_the_clear
                admission = admit(token_id, request)
        except RollbackError as error:
            request = request or self._request(token_id, None, False, call, caller, None, refuse)
            key, ledger = self.current_key(), self.ledger
            now = read_clock(ledger.clock)
            decision = decisions.refuse_unrecorded(
                request, None, ledger.settings, self._agent, key, ledger.seen, now, str(error)
            )
            return decisions.admission(request, decision, key, recorded=False)
        retry_of = admission.boundary.extensions.retry_of if admission.allowed else None
        return (
            admission if retry_of is None else replace(admission, first_outcome=self._first_outcome(retry_of))
        )

    @observed
    def complete(
        self,
        admission: Admission,
        succeeded: bool,
        result: Any,
        *,
        unfinished: bool = False,
        sync: bool = True,
    ) -> JsonObject:
        """Sign what came of an admitted call, and return that receipt.

        `unfinished` says that the tool stopped to ask for input, so that a further leg may follow.
        Without `sync` the receipt is written, and the caller must run the ledger's `sync_writes`.
        """
        try:
            with self.ledger.turn(sync=sync):
                result_hash = self._keep_result(admission.receipt_id, result)
                return _again_if_index_damaged(
                    lambda: self._record_result(admission, result_hash, succeeded, unfinished)
                )
        except LedgerError as error:
            raise ResultNotRecordedError(admission.receipt_id, result, error) from error

    def scope(self, token_id: str) -> Scope | None:
        """What the token allows here now, which is nothing if it is dead or another agent's. None if secret."""
        with self.ledger.transaction() as view:
            stored = view.state.artifacts.get(token_id)
            if stored and isinstance(stored.artifact, Token) and is_usable(view.state, stored, view.now()):
                token = stored.artifact
                if token.grantee != owner_of(view.state, self.current_key()):
                    return Scope()
                return None if private_policy_of(view.state, token) else Scope(token.actions, token.targets)
        return Scope()

    def token_for_bearer(self, secret: str) -> str | None:
        """The id of the token that carries this secret's hash, whether or not it is still in force."""
        with self.ledger.transaction() as view:
            position = view.state.bearers.position(bearer_hash(secret))
            return None if position is None else view.state.artifacts.at(position).artifact.id

    def is_private(self, token_id: str) -> bool:
        """Whether the token is under a private policy. `admit` then makes a proof, too slow for an event loop."""
        with suppress(RollbackError):  # `admit` reports it.
            return self._token(token_id)[1]
        return False

    def _own_name(self) -> str:
        with self.ledger.transaction() as view:
            return owner_of(view.state, self.current_key())

    def _is_known_to_be_quick(self, token_id: str) -> bool:
        """Unlike `is_private`, this never waits for the ledger."""
        known = self._tokens.get(token_id) if isinstance(token_id, str) else None
        return known is not None and not known[1]

    def _admit_in_the_clear(self, token_id: str, request: Request) -> Admission:
        with self.ledger.transaction(sync=False) as view:
            key = self.current_key()
            decision = decisions.decide(view, token_id, request, key)
            view.append(decision.prepared, decision.judgement)
        admission, payloads = decisions.admission(request, decision, key), self._payloads
        boundary = admission.boundary
        # Callers with no token cannot fill the disk.
        if payloads and boundary.token_id and (payloads.keep_all or awaits_approval(boundary)):
            for part in request.parts:
                payloads.keep(boundary.id, part)
        return admission

    @cached_property
    def _private_gate(self) -> "PrivateGate":
        from pfc.gateway.private import PrivateGate

        return PrivateGate(self.ledger, self.current_key, self._payloads, self._policies)

    def _token(self, token_id: str) -> tuple[Token | None, bool]:
        """The token, and whether it is under a private policy.

        Neither ever changes, so they are kept. Whether it is in force is asked afresh for each call.
        """
        if (known := self._tokens.get(token_id)) is None:
            with self.ledger.transaction() as view:
                token = view.state.artifacts.find(token_id, Token)
                if token is None:
                    return None, False
                known = token, private_policy_of(view.state, token) is not None
            if len(self._tokens) >= _TOKENS_KEPT:
                self._tokens.clear()
            self._tokens[token_id] = known
        return known

    def _request(
        self,
        token_id: str,
        token: Token | None,
        is_private: bool,
        call: Call,
        caller: CallerKind,
        continues: str | None,
        refuse: str | None,
    ) -> Request:
        legs = [] if continues is None else self._legs_until(continues)
        request = recorded_form(token_id, token, call, self._salt_secret, legs[-1].nonce if legs else None)
        request.extensions["caller"] = caller
        if legs and leg_number(legs[0]) < MAX_CALL_LEGS and request.leg_input is not None:
            leg, request.first_leg_id = leg_number(legs[0]) + 1, legs[-1].id
            request.extensions["continues"] = {
                "receiptId": legs[0].id,
                "leg": leg,
                "inputHash": request.leg_input.hash,
            }
        elif continues is not None:
            request.leg_input = None
            message = f"it continues no known call, or one that has had its {MAX_CALL_LEGS} legs"
            request.refuse(message, Code.INVALID_CONTINUATION)
        if refuse is not None:
            request.refuse(refuse)
        # Where there are private policies, a call with a mistyped token or a stale secret may be meant for one.
        if is_private or (token is None and self._policies is not None and self._policies.exists()):
            return concealed(request)
        return request

    def _legs_until(self, receipt_id: str) -> list[Boundary]:
        """That leg and those before it, newest first."""
        legs: list[Boundary] = []
        with self.ledger.transaction() as view:
            while len(legs) < MAX_CALL_LEGS and (leg := view.state.artifacts.find(receipt_id, Boundary)):
                legs.append(leg)
                if leg.extensions.continues is None:
                    break
                receipt_id = leg.extensions.continues.receipt_id
        return legs

    def _keep_result(self, receipt_id: str, result: Any) -> str:
        """Gives its hash. It is kept before its receipt is written, so that a retry that sees one finds it."""
        salt = secrets.token_hex(16)
        try:
            part, keep = wrap("result", salt, snapshot(result)), True
        except ValueError:  # The effect has happened, so it gets its receipt whatever came back.
            part, keep = wrap("result", salt, f"a {type(result).__name__} that is not JSON"), False
        if keep and self._payloads is not None and self._payloads.keep_all:
            self._payloads.keep(receipt_id, part)
        assert part.hash is not None
        return part.hash

    def _record_result(
        self, admission: Admission, result_hash: str, succeeded: bool, unfinished: bool
    ) -> JsonObject:
        with self.ledger.transaction(sync=False) as view:
            return decisions.append_result(
                view, admission, result_hash, succeeded=succeeded, unfinished=unfinished
            )

    def _first_outcome(self, receipt_id: str) -> FirstOutcome:
        with self.ledger.transaction() as view:
            while (later := view.state.continued.position(receipt_id)) is not None:
                receipt_id = view.state.artifacts.at(later).artifact.id
            stored = view.state.artifacts.result_of(receipt_id)
        if stored is None or stored.failures or not isinstance(result := stored.artifact, Result):
            return FirstOutcome(receipt_id, "UNKNOWN")
        self.ledger.sync_writes()  # Whoever wrote the result may not have synced it yet.
        kept = self._payloads and self._payloads.find(receipt_id, "result", result.result_hash)
        value = unwrap("result", kept.value) if kept else None
        return FirstOutcome(receipt_id, "SUCCESS" if result.succeeded else "FAILURE", bool(kept), value)


def _again_if_index_damaged(work: Callable[[], T]) -> T:
    try:
        return work()
    except IndexDamagedError:  # Nothing was written, and the index has been dropped.
        return work()


def bearer_hash(secret: str) -> str:
    return sha256_hex(secret.encode(errors="surrogatepass"))
