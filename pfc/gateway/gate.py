"""The first half of a call: admitting it before the effect. The second is in `completing.py`.

`admit` returns only once its decision is durable, so no effect comes before its receipt. Once the gate is closing,
it admits nothing.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from pfc.errors import GatewayClosedError, LedgerError, RollbackError
from pfc.format.codes import Code, Failure
from pfc.format.grants import Root, Token, bearer_hash
from pfc.format.keys import Signer
from pfc.format.pins import by_target
from pfc.format.receipts import Boundary, Caller
from pfc.format.scope import Scope, text_fault
from pfc.gateway import decisions
from pfc.gateway.admitter import Admitters
from pfc.gateway.calls import Admission, Call
from pfc.gateway.completing import Completer, again_if_index_damaged
from pfc.gateway.request import Request, recorded_form
from pfc.gateway.results import Outcome
from pfc.gateway.telemetry import observed
from pfc.gateway.waiting import Wait, WaitingRoom
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.limits import MAX_CALL_LEGS
from pfc.signing.governance import owner_of
from pfc.signing.keys import secret_for_salts
from pfc.verify.rules.calls import leg_number
from pfc.verify.verdicts import is_usable

# A key, or a function that gives the current one, so that a rotation needs no restart.
KeySource = Signer | Callable[[], Signer]

# For how long a look at the ledger vouches for a grant. A call that starts later is checked again first.
FRESH_SECONDS = 0.1


class Gate(Completer):
    """Blocking and thread-safe. Every method raises LedgerError if the ledger cannot be used."""

    def __init__(
        self,
        ledger: Ledger,
        key: KeySource,
        payloads: PayloadFile | None = None,
        salt_secret: bytes | None = None,
        policies: Path | None = None,
    ) -> None:
        super().__init__(ledger, payloads)
        self.current_key: Callable[[], Signer] = key if callable(key) else lambda: key
        self._admitters = Admitters(ledger, payloads, policies)
        self._salt_secret = salt_secret or secret_for_salts(self.current_key(), "salts")
        # What to release once the last call has ended.
        self.on_close = ExitStack()
        self.waiting = WaitingRoom(ledger)
        # Told of each refusal that opens a request for approval. It must return at once.
        self.on_new_request: Callable[[Admission], None] = lambda _: None
        self._idle = threading.Condition()
        self._in_flight = 0
        self._closing = False
        self._agent = ""
        with suppress(RollbackError):  # It is reported on each call.
            self._agent = again_if_index_damaged(self._own_name)
            self.backlog.resume()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def admit(
        self,
        token_id: str,
        call: Call,
        *,
        caller: Caller = "local",
        continues: str | None = None,
        refuse: str | None = None,
    ) -> Admission:
        """Check a call and make the signed decision durable. A refusal is returned, and not raised.

        `continues` is the receipt id of the call's last leg. `refuse` is a reason of the caller's own.
        """
        with self._counted():
            return self._admit(token_id, call, caller, continues, refuse)

    def admit_waiting(
        self,
        token_id: str,
        call: Call,
        *,
        caller: Caller = "local",
        patience: timedelta | None = None,
        gone: threading.Event | None = None,
    ) -> Admission:
        """As `admit`, but a call that lacks only an approval waits for the answer, and is then decided afresh.

        `patience` replaces the gateway's own. Setting `gone` ends the wait, and the refusal stands.
        """
        with self._counted():
            return self._admit_waiting(token_id, call, caller, None, self.waiting.begin(patience, gone))

    def reopen(self, receipt_id: str, call: Call) -> Admission | None:
        """A call that this gateway's key admitted earlier, if it still awaits its outcome. It must not run again."""
        signer = self.current_key()
        with self.ledger.transaction() as view:
            stored = view.state.artifacts.get(receipt_id)
            if not (stored and isinstance(boundary := stored.artifact, Boundary) and boundary.allowed):
                return None
            if boundary.seal.key_id != signer.key_id or view.state.artifacts.result_of(receipt_id):
                return None
            receipt = view.document_at(stored.position)["payload"]
        return Admission(call, receipt, boundary, (), stored.position, signer)

    def still_allows(self, call: Boundary) -> bool:
        """Whether the grant and the key under which a call was admitted are in force now."""
        with self.ledger.transaction() as view:
            stored, now = view.state.artifacts.get(call.token_id), view.now()
            in_force = stored is not None and is_usable(view.state, stored, now)
            return in_force and view.state.keys.is_active_at(call.seal.key_id, now)

    def close(self) -> None:
        """Take no more calls, and wait for those in flight. In a coroutine, use `aclose`."""
        with self._idle:
            self._closing = True
            self.waiting.close()
            self._idle.wait_for(lambda: self._in_flight == 0)
        self.backlog.close()
        with suppress(LedgerError):  # The last results may still be waiting for a sync to share.
            self.ledger.sync_writes()
        self.on_close.close()

    async def aclose(self) -> None:
        self._closing = True
        await asyncio.to_thread(self.close)

    def scope(self, token_id: str, *, even_expired: bool = False) -> Scope | None:
        """What the token allows here now, which is nothing if it is dead or another agent's. None if secret."""
        with self.ledger.transaction() as view:
            stored = view.state.artifacts.get(token_id)
            if not (stored and isinstance(token := stored.artifact, Token)):
                return Scope()
            if not is_usable(view.state, stored, token.issued_at if even_expired else view.now()):
                return Scope()
            if token.grantee != owner_of(view.state, self.current_key()):
                return Scope()
        return None if self._is_private(token_id) else Scope(token.actions, token.targets)

    def pins(self, token_id: str) -> dict[str, str] | None:
        """The hash that each of the token's pinned targets must have. None if there is no such token yet."""
        with self.ledger.transaction() as view:
            token = view.state.artifacts.find(token_id, Token)
            root = view.state.artifacts.find(token.root_id, Root) if token else None
        return None if root is None else by_target(root.extensions.pins)

    def serves(self, token_id: str, connector: str) -> bool:
        """Whether the token allows anything on this connector now."""
        if (scope := self.scope(token_id)) is not None and not scope.targets:
            return False
        token, admitter = self._admitters.for_token(token_id)
        return token is not None and admitter.may_serve(token, connector)

    def objections(self, token_id: str, call: Call, caller: Caller) -> tuple[Failure, ...]:
        """Why `admit` would refuse the call under a token with no private policy. Nothing is signed."""
        request = self._request(token_id, self._admitters.for_token(token_id)[0], call, caller, None, None)
        with self.ledger.transaction() as view:
            return decisions.objections(view, request, decisions.registered(view.state, self.current_key()))

    def token_for_bearer(self, secret: str) -> str | None:
        """The id of the token that carries this secret's hash, whether or not it is still in force."""
        with self.ledger.transaction() as view:
            position = view.state.bearers.position(bearer_hash(secret))
            return None if position is None else view.state.artifacts.at(position).artifact.id

    def is_private(self, token_id: str) -> bool:
        """Whether the token is under a private policy. `admit` then makes a proof, too slow for an event loop."""
        with suppress(RollbackError):  # `admit` reports it.
            return self._is_private(token_id)
        return False

    def is_known_to_be_plain(self, token_id: object) -> bool:
        """The opposite of `is_private`, as far as it can be told without waiting for the ledger."""
        return self._admitters.is_known_to_be_plain(token_id)

    def _is_private(self, token_id: str) -> bool:
        token, admitter = self._admitters.for_token(token_id)
        return token is not None and admitter is not self._admitters.plain

    def _own_name(self) -> str:
        with self.ledger.transaction() as view:
            return owner_of(view.state, self.current_key())

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._idle:
            if self._closing:
                raise GatewayClosedError("The gateway is closed.")
            self._in_flight += 1
        try:
            yield
        finally:
            with self._idle:
                self._in_flight -= 1
                if self._closing:
                    self._idle.notify_all()

    def _admit_waiting(
        self, token_id: str, call: Call, caller: Caller, refuse: str | None, wait: Wait
    ) -> Admission:
        admission = self._admit(token_id, call, caller, None, refuse)
        while wait.answered(admission):
            admission = self._admit(token_id, admission.call_again, caller, None, refuse)
        return admission

    def _admit(
        self, token_id: str, call: Call, caller: Caller, continues: str | None, refuse: str | None
    ) -> Admission:
        """A decision that took long to become durable may have outlived its grant."""
        started = time.monotonic()
        admission = self._decide(token_id, call, caller, continues, refuse)
        if not admission.should_run or time.monotonic() - started < FRESH_SECONDS:
            return admission
        try:
            if self.still_allows(admission.boundary):
                return admission
        except BaseException:
            self._set_aside(Outcome.not_run(admission))
            raise
        self.withdraw(admission)
        return self._decide(token_id, call, caller, None, "its authority ended while it waited to start")

    @observed
    def _decide(
        self, token_id: str, call: Call, caller: Caller, continues: str | None, refuse: str | None
    ) -> Admission:
        token_id = "" if text_fault(token_id, "token id") else token_id
        request: Request | None = None
        admission: Admission | None = None

        def decide() -> Admission:
            nonlocal request, admission
            request = admitter.recordable(self._request(token_id, token, call, caller, continues, refuse))
            admission = admitter.admit(request, self.current_key)
            return admission

        try:
            token, admitter = self._admitters.for_token(token_id)
            admission = admitter.in_turn(decide)
        except RollbackError as error:
            if request is None:
                request = self._request(token_id, None, call, caller, None, refuse)
                request = self._admitters.for_unknown_token().recordable(request)
            return decisions.refuse_unrecorded(
                self.ledger, request, self._agent, self.current_key(), str(error)
            )
        except BaseException:  # Its receipt may be in the ledger, though the commit or the sync failed.
            if admission and admission.allowed and admission.boundary.extensions.retry_of is None:
                self._set_aside(Outcome.not_run(admission))
            raise
        if admission.question is not None and admission.question.is_new:
            self.on_new_request(admission)
        if admission.allowed and (retry_of := admission.boundary.extensions.retry_of) is not None:
            return replace(admission, first_outcome=self._first_outcome(retry_of))
        return admission

    def _request(
        self,
        token_id: str,
        token: Token | None,
        call: Call,
        caller: Caller,
        continues: str | None,
        refuse: str | None,
    ) -> Request:
        legs = [] if continues is None else self._legs_until(continues)
        request = recorded_form(token_id, token, call, self._salt_secret, legs[-1].nonce if legs else None)
        request.state_caller(caller)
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
