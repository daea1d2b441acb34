"""What came of an admitted call, and how that becomes its one result receipt.

Writing the same outcome twice adds nothing, so whoever is unsure whether it was written may try again.
"""

import secrets
from dataclasses import dataclass, replace
from typing import Any

from pfc.errors import InputError
from pfc.format import documents
from pfc.format.canonical import JsonObject, canonical
from pfc.format.envelopes import NOT_RUN, Disclosed, snapshot, wrap
from pfc.format.receipts import Result
from pfc.gateway.calls import Admission
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.transaction import Transaction, signature_by
from pfc.signing.governance import new_id


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """`part` is the salted result. One that is not JSON is hashed by the name of its type, and is not kept."""

    admission: Admission
    succeeded: bool
    part: Disclosed
    is_json: bool = True
    unfinished: bool = False
    # The hash of the arguments that ran, if those were not the ones that were checked.
    other_payload_hash: str | None = None

    @classmethod
    def of(cls, admission: Admission, succeeded: bool, result: Any, *, unfinished: bool = False) -> "Outcome":
        """The effect has happened, so whatever came back gets a receipt."""
        salt = secrets.token_hex(16)
        try:
            return cls(admission, succeeded, wrap("result", salt, snapshot(result)), True, unfinished)
        except ValueError:
            stand_in = wrap("result", salt, f"a {type(result).__name__} that is not JSON")
            return cls(admission, succeeded, stand_in, False, unfinished)

    @classmethod
    def not_run(cls, admission: Admission) -> "Outcome":
        return cls(admission, False, NOT_RUN)

    @classmethod
    def of_other(cls, admission: Admission, succeeded: bool, result: Any, arguments: Any) -> "Outcome":
        """Other `arguments` ran. Their envelope goes into the result, where whoever is shown that can read them."""
        payload = wrap("payload", secrets.token_hex(16), snapshot(arguments))
        outcome = cls.of(admission, succeeded, {"ranInstead": payload.value, "result": result})
        return replace(outcome, other_payload_hash=payload.hash)

    def write(self, view: Transaction, payloads: PayloadFile | None) -> JsonObject:
        """Append the result receipt, and return it."""
        receipt_id = self.admission.receipt_id
        if (stored := view.state.artifacts.result_of(receipt_id)) is not None:
            if not (isinstance(stored.artifact, Result) and stored.artifact.result_hash == self.part.hash):
                raise InputError(f"The call {receipt_id} has been completed already.")
            written: JsonObject = view.document_at(stored.position)["payload"]
            return written
        now = view.ledger_time()
        # The key that admitted the call, even if it has been rotated since.
        receipt = view.prepare("ARTIFACT_PUT", self._body(now), self.admission._signer, now)
        if not view.state.erasures.covers(receipt_id):
            self.keep(payloads)  # Before its receipt, so that a retry that sees one finds the result.
        view.append(receipt)
        return receipt.payload

    def signed(self, now: int) -> JsonObject:
        """The result receipt by itself. It names no place in the ledger, so any writer can append it later."""
        body = self._body(now)
        return {**body, "signature": signature_by(self.admission._signer, canonical(body)).hex()}

    def keep(self, payloads: PayloadFile | None) -> None:
        if self.is_json and payloads is not None and payloads.keep_all:
            payloads.keep(self.admission.receipt_id, self.part)

    def _body(self, now: int) -> JsonObject:
        call = self.admission.boundary
        return documents.result(
            receipt_id=new_id("exr"),
            call=call._replace(payload_hash=self.other_payload_hash) if self.other_payload_hash else call,
            succeeded=self.succeeded,
            result_hash=str(self.part.hash),
            started_at=call.issued_at,
            # Never before the call itself, even if the ledger's clock was reset meanwhile.
            completed_at=max(now, call.issued_at),
            unfinished=self.unfinished,
        )
