"""Approvals that stay inside the proof, and the calls that wait for one. None of this is in the ledger.

A denied call that an approval would allow reserves the receipt id of its next attempt. The payload's salt and
the commitments follow from that id, so the approver can sign them before the call is sent again. A receipt id
is recorded once, so an approval is good once.
"""

import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from filelock import FileLock

from pfc.disk import write_durably
from pfc.errors import InputError
from pfc.format.keys import Signer
from pfc.format.times import SECOND
from pfc.format.wire import ClosedModel, Count, Hash, Signature
from pfc.limits import LOCK_TIMEOUT_SECONDS
from pfc.policy.grants import PrivateGrant
from pfc.policy.store import dump_document, load_document
from pfc.tlog.ed25519 import verify
from pfc.verify.openings import Ask, Fields, PrivateCall
from pfc.zk.statement import SPARE_BITS, Request, approval_message

APPROVAL_KEY = "io.zkmcp/approval-token"
_TOKEN = re.compile(r"pfc-approval-1\.(bnd_[0-9a-f-]{36})\.([0-9]{1,15})\.([0-9a-f]{128})")

# How long the gateway gives itself to prove and record a call. An approval must outlast that.
PROOF_SECONDS = 30
SHORTEST_SECONDS, LONGEST_SECONDS = 2 * PROOF_SECONDS, 18 * 3600
assert LONGEST_SECONDS < 1 << SPARE_BITS


def proof_deadline(now: int) -> int:
    """A proof's `notAfter`. It follows from the clock alone, so it says nothing of an approval."""
    return now // SECOND + PROOF_SECONDS


class Attempt(ClosedModel):
    """The secrets of one attempt at a call. With the call itself, they give all of its commitments."""

    receipt_id: str
    salt: str
    seed: Hash
    fields: Fields

    def request(self, ask: Ask, deadline: int, signature: bytes | None = None) -> Request:
        return Request(ask.scalars, ask.amount, deadline, bytes.fromhex(self.seed), signature)

    def message(self, grant: PrivateGrant, call: PrivateCall, deadline: int) -> bytes:
        """What the approver signs, worked out from the call as it is shown and from the ledger."""
        commitments = self.request(self.fields.read(grant.agent, call), deadline).commitments()
        policy, payload_hash = bytes.fromhex(grant.committed.commitment), str(call.payload(self.salt).hash)
        return approval_message(policy, grant.origin, grant.token.hash, payload_hash, commitments)


class Approval(ClosedModel):
    """`deadline` is in Unix seconds."""

    receipt_id: str
    deadline: Count
    signature: Signature

    @property
    def token(self) -> str:
        """The form in which a caller can bring it."""
        return f"pfc-approval-1.{self.receipt_id}.{self.deadline}.{self.signature}"

    @staticmethod
    def of_token(token: object) -> "Approval | None":
        if not isinstance(token, str) or (parts := _TOKEN.fullmatch(token.strip())) is None:
            return None
        return Approval.model_validate(
            {"receiptId": parts[1], "deadline": int(parts[2]), "signature": parts[3]}
        )

    def covers(self, grant: PrivateGrant, call: PrivateCall, attempt: Attempt) -> bool:
        message = attempt.message(grant, call, self.deadline)
        return verify(bytes.fromhex(grant.committed.approver_key), message, bytes.fromhex(self.signature))

    def outlasts(self, not_after: int) -> bool:
        return 0 <= self.deadline - not_after < 1 << SPARE_BITS


def sign_approval(
    grant: PrivateGrant, call: PrivateCall, attempt: Attempt, key: Signer, now: int, lifetime: int
) -> Approval:
    """`now` and `lifetime` are in nanoseconds."""
    if key.public_key.hex() != grant.committed.approver_key:
        raise InputError(
            f"Only the key {grant.committed.approver_key_id} can approve calls under this grant."
        )
    if not SHORTEST_SECONDS <= lifetime // SECOND <= LONGEST_SECONDS:
        raise InputError("An approval under a private policy lasts from 1m to 18h.")
    deadline = (now + lifetime) // SECOND
    signature = key.sign(attempt.message(grant, call, deadline)).hex()
    return Approval.model_validate(
        {
            "receiptId": attempt.receipt_id,
            "deadline": deadline,
            "signature": signature,
        }
    )


log = logging.getLogger("pfc")

WAITING_CALL_FORMAT = "pfc-private-request/1"


class WaitingCall(ClosedModel):
    """About one exact call under one token. The arguments stay in the payload file, so that erasing it is enough."""

    format: Literal["pfc-private-request/1"]
    # The first refusal, the salt of its payload, and the latest refusal.
    request_id: str
    request_salt: str
    last_id: str
    attempt: Attempt
    approval: Approval | None = None
    # In Unix seconds. It stays set, since a denial voids for good the approval tokens given out before it.
    denied_until: Count = 0
    is_closed: bool = False


class WaitingCalls:
    """One file for each, named by a keyed hash of the call."""

    def __init__(self, policies: Path) -> None:
        self._folder = policies / "requests"

    def __iter__(self) -> Iterator[tuple[str, WaitingCall]]:
        for path in self._folder.glob("*.json"):
            if (waiting := self.get(path.stem)) is not None:
                yield path.stem, waiting

    def get(self, name: str) -> WaitingCall | None:
        """A damaged file counts as none: an error would tell the caller that this call needs approval."""
        path = self._path(name)
        try:
            return load_document(path, WaitingCall, WAITING_CALL_FORMAT) if path.exists() else None
        except InputError as error:
            log.warning("%s", error)
            return None

    def update(self, name: str, change: Callable[[WaitingCall | None], WaitingCall | None]) -> None:
        """Gateways and approvers both write, so each change is made under a lock. None removes the file."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._folder / "lock", LOCK_TIMEOUT_SECONDS):
            if (changed := change(self.get(name))) is None:
                self._path(name).unlink(missing_ok=True)
            else:
                write_durably(self._path(name), dump_document(changed), owner_only=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"
