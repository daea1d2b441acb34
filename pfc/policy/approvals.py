"""Approvals that stay inside the proof.

A denied call that an approval would allow reserves the receipt id of its next attempt. The payload's salt and
the commitments follow from that id, so the approver can sign them before the call is sent again.
"""

import re

from pfc.errors import InputError
from pfc.format.times import SECOND
from pfc.format.wire import ClosedModel, Count, Hash, Signature
from pfc.policy.grants import PrivateGrant
from pfc.signing.keys import SigningKey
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
    grant: PrivateGrant, call: PrivateCall, attempt: Attempt, key: SigningKey, now: int, lifetime: int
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
