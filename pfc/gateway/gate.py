"""The two halves of a call: admit it before the effect, and complete it after.

`admit` returns only once its decision is durable, so no effect comes before its receipt. `complete` signs one
result for a call that was to run, and none for any other. Once the gate is closing, it admits nothing.
"""

import asyncio
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from pfc.errors import GatewayClosedError, InputError, KeyFileError, LedgerError, RollbackError
from pfc.format.canonical import JsonObject, sha256_hex
from pfc.format.codes import Code
from pfc.format.envelopes import Disclosed, snapshot, unwrap, wrap
from pfc.format.grants import Token
from pfc.format.keys import Signer
from pfc.format.receipts import Boundary, CallerKind, Result
from pfc.format.scope import Scope, text_fault
from pfc.gateway import decisions, telemetry
from pfc.gateway.admitter import Admitters
from pfc.gateway.calls import Admission, Call, FirstOutcome, ResultNotRecordedError
from pfc.gateway.request import Request, recorded_form
from pfc.gateway.telemetry import observed
from pfc.gateway.waiting import Wait, WaitingRoom
from pfc.ledger.index import IndexDamagedError
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.limits import MAX_CALL_LEGS
from pfc.signing.governance import owner_of
from pfc.signing.keys import secret_for_salts
from pfc.verify.rules.calls import leg_number
from pfc.verify.verdicts import is_usable

# A key, or a function that gives the current one, so that a rotation needs no restart.
KeySource = Signer | Callable[[], Signer]

T = TypeVar("T")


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
        self.current_key: Callable[[], Signer] = key if callable(key) else lambda: key
        self._payloads = payloads
        self._admitters = Admitters(ledger, payloads, policies)
        self._salt_secret = salt_secret or secret_for_salts(self.current_key(), "salts")
        self.telemetry = telemetry.recorder()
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
            self._agent = _again_if_index_damaged(self._own_name)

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
        caller: CallerKind = "local",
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
        caller: CallerKind = "local",
        patience: timedelta | None = None,
        gone: threading.Event | None = None,
    ) -> Admission:
        """As `admit`, but a call that lacks only an approval waits for the answer, and is then decided afresh.

        `patience` replaces the gateway's own. Setting `gone` ends the wait, and the refusal stands.
        """
        with self._counted():
            return self._admit_waiting(token_id, call, caller, None, self.waiting.begin(patience, gone))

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
        receipt_id = admission.receipt_id
        if not admission.should_run:
            what = "repeats an earlier call" if admission.allowed else "was refused"
            raise InputError(f"The call {receipt_id} {what}, so it must not run and cannot be completed.")

        def record(part: Disclosed, is_json: bool) -> JsonObject:
            with self.ledger.transaction(sync=False) as view:
                if view.state.artifacts.result_of(receipt_id) is not None:
                    raise InputError(f"The call {receipt_id} has been completed already.")
                receipt = decisions.sign_result(
                    view, admission, str(part.hash), succeeded=succeeded, unfinished=unfinished
                )
                # Before its receipt is written, so that a retry that sees one finds the result.
                if is_json and self._payloads is not None and self._payloads.keep_all:
                    self._payloads.keep(receipt_id, part)
                view.append(receipt)
                return receipt.payload

        try:
            with self.ledger.turn(sync=sync):
                return _again_if_index_damaged(partial(record, *_result_part(result)))
        except (LedgerError, KeyFileError) as error:
            raise ResultNotRecordedError(receipt_id, result, error) from error

    def close(self) -> None:
        """Take no more calls, and wait for those in flight. In a coroutine, use `aclose`."""
        with self._idle:
            self._closing = True
            self.waiting.close()
            self._idle.wait_for(lambda: self._in_flight == 0)
        self.on_close.close()

    async def aclose(self) -> None:
        self._closing = True
        await asyncio.to_thread(self.close)

    def scope(self, token_id: str) -> Scope | None:
        """What the token allows here now, which is nothing if it is dead or another agent's. None if secret."""
        with self.ledger.transaction() as view:
            stored = view.state.artifacts.get(token_id)
            if not (stored and isinstance(token := stored.artifact, Token)):
                return Scope()
            if not is_usable(view.state, stored, view.now()):
                return Scope()
            if token.grantee != owner_of(view.state, self.current_key()):
                return Scope()
        return None if self._is_private(token_id) else Scope(token.actions, token.targets)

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
        self, token_id: str, call: Call, caller: CallerKind, refuse: str | None, wait: Wait
    ) -> Admission:
        admission = self._admit(token_id, call, caller, None, refuse)
        while wait.answered(admission):
            admission = self._admit(token_id, admission.call_again, caller, None, refuse)
        return admission

    @observed
    def _admit(
        self, token_id: str, call: Call, caller: CallerKind, continues: str | None, refuse: str | None
    ) -> Admission:
        token_id = "" if text_fault(token_id, "token id") else token_id
        request = None
        try:
            token, admitter = self._admitters.for_token(token_id)
            with admitter.turn():
                request = admitter.recordable(self._request(token_id, token, call, caller, continues, refuse))
                admission = admitter.admit(request, self.current_key)
        except RollbackError as error:
            if request is None:
                request = self._request(token_id, None, call, caller, None, refuse)
                request = self._admitters.for_unknown_token().recordable(request)
            return decisions.refuse_unrecorded(
                self.ledger, request, self._agent, self.current_key(), str(error)
            )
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


def _result_part(result: Any) -> tuple[Disclosed, bool]:
    """The salted result, and whether it is JSON. The effect has happened, so whatever came back gets a receipt."""
    salt = secrets.token_hex(16)
    try:
        return wrap("result", salt, snapshot(result)), True
    except ValueError:
        return wrap("result", salt, f"a {type(result).__name__} that is not JSON"), False


def _again_if_index_damaged(work: Callable[[], T]) -> T:
    try:
        return work()
    except IndexDamagedError:  # Nothing was written, and the index has been dropped.
        return work()


def bearer_hash(secret: str) -> str:
    return sha256_hex(secret.encode(errors="surrogatepass"))
