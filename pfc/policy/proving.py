"""From a call to the proof that a private policy allows it, and to the openings of its commitments.

A salt and a seed follow from the policy's secret and the receipt id, so every gateway that has the policy works out
the same commitments. Proving is slow, so it never runs under the ledger's lock.
"""

import secrets
from dataclasses import dataclass

from pfc.format.canonical import JsonObject
from pfc.format.commitments import PolicyProof
from pfc.format.envelopes import Disclosed
from pfc.format.receipts import Boundary
from pfc.policy.approvals import Approval, Attempt
from pfc.policy.client import OPENING_KEY, RECEIPT_KEY
from pfc.policy.grants import PrivateGrant
from pfc.policy.store import HeldPolicy
from pfc.tlog.encoding import encode_base64
from pfc.verify.openings import CALL_FIELDS, PrivateCall, opening_document, values_of
from pfc.verify.proofs import execution_commitment_of
from pfc.verify.state import LedgerState
from pfc.zk.group import encode_scalar
from pfc.zk.prover import prove
from pfc.zk.statement import Context, field_blinding


@dataclass(frozen=True, repr=False)
class Draft:
    """One attempt at a call. All of it follows from the policy's secret and the receipt id."""

    grant: PrivateGrant
    held: HeldPolicy
    call: PrivateCall
    attempt: Attempt
    payload: Disclosed

    @staticmethod
    def of(grant: PrivateGrant, held: HeldPolicy, call: PrivateCall, receipt_id: str) -> "Draft":
        salt = held.derive("salt", grant.token.hash, receipt_id)[:16].hex()
        payload = call.payload(salt)
        # The payload's hash covers every committed value, so no seed ever blinds two different calls.
        seed = held.derive("seed", grant.token.hash, str(payload.hash)).hex()
        secrets_of = {"receiptId": receipt_id, "salt": salt, "seed": seed}
        attempt = Attempt.model_validate({**secrets_of, "fields": held.policy.fields_of(call.tool)})
        return Draft(grant, held, call, attempt, payload)

    @property
    def file_name(self) -> str:
        """Where the call waits for approval. It is the same for every attempt at this call under this token."""
        return self.held.derive("docket", self.grant.token.hash, str(self.call.payload("").hash)).hex()

    def context(self, nonce: str, not_after: int) -> Context:
        grant, receipt_id = self.grant, self.attempt.receipt_id
        return Context(grant.origin, receipt_id, grant.token.hash, nonce, str(self.payload.hash), not_after)

    def prove(
        self, row: int, context: Context, approval: Approval | None, entropy: bytes | None = None
    ) -> PolicyProof:
        ask = self.attempt.fields.read(self.grant.agent, self.call)
        if approval is None:
            request = self.attempt.request(ask, context.not_after)
        else:
            request = self.attempt.request(ask, approval.deadline, bytes.fromhex(approval.signature))
        statement, proof = prove(
            self.held.secret, self.held.public, row, request, context, entropy or secrets.token_bytes(32)
        )
        return PolicyProof.model_validate(
            {
                "notAfter": context.not_after,
                "commitments": {field: point.hex() for field, point in statement.commitments.items()},
                "agentBlinding": self._blinding("agent"),
                "nullifier": statement.nullifier.hex(),
                "proof": encode_base64(proof),
            }
        )

    def opening(self, *, approved: bool) -> JsonObject:
        """For the owner's payload file."""
        fields = self.attempt.fields
        values = values_of(fields.read(self.grant.agent, self.call)) | {"approved": str(int(approved))}
        return opening_document(values, fields, {field: self._blinding(field) for field in values})

    def receipt_meta(self, state: LedgerState, duration_ms: int) -> JsonObject:
        """For the caller, once the attempt is recorded: zkMCP's receipt, and what opens the call."""
        stored = state.artifacts.get(self.attempt.receipt_id)
        assert stored is not None
        assert isinstance(stored.artifact, Boundary)
        proof, policy = stored.artifact.extensions.policy_proof, self.grant.committed.commitment
        assert proof is not None
        receipt = {
            "policyCommitment": policy,
            "executionCommitment": execution_commitment_of(policy, proof.commitments),
            "nullifier": proof.nullifier,
            "transactionId": state.entries.hash_at(stored.position),
            "blockHeight": stored.position,
            "contractAddress": self.grant.genesis_hash,
            "network": "pfc-ledger",
            "proofDurationMs": duration_ms,
        }
        opening = {
            "receiptId": self.attempt.receipt_id,
            "salt": self.attempt.salt,
            "fields": self.attempt.fields.model_dump(exclude_none=True),
            "commitments": dict(proof.commitments),
            "blindings": {field: self._blinding(field) for field in CALL_FIELDS},
        }
        return {RECEIPT_KEY: receipt, OPENING_KEY: opening}

    def _blinding(self, field: str) -> str:
        return encode_scalar(field_blinding(bytes.fromhex(self.attempt.seed), field)).hex()
