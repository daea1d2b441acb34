"""Between the ledger's form of a policy or proof, and that of pfc.zk."""

from functools import lru_cache

from pfc.format.commitments import Commitments, CommittedPolicy, PolicyProof
from pfc.format.grants import Root
from pfc.format.receipts import Boundary
from pfc.tlog.encoding import FormatError, decode_base64
from pfc.zk.group import Point, ProofError, commit, decode_scalar
from pfc.zk.statement import Context, PublicPolicy, Statement, execution_commitment, name_scalar
from pfc.zk.verifier import check_policy, verify


def _point(text: str) -> Point:
    return Point(bytes.fromhex(text))


def public_policy(policy: CommittedPolicy) -> PublicPolicy:
    rows = tuple(map(_point, policy.rows))
    return PublicPolicy(rows, _point(policy.nullifier_key), _point(policy.approver_key))


def _points(commitments: Commitments) -> dict[str, Point]:
    return {field: _point(text) for field, text in commitments}


def execution_commitment_of(policy_commitment: str, commitments: Commitments) -> str:
    return execution_commitment(bytes.fromhex(policy_commitment), _points(commitments)).hex()


def opens(commitment: str, value: int, blinding: str) -> bool:
    try:
        return commit(value, decode_scalar(bytes.fromhex(blinding))).hex() == commitment
    except ProofError:
        return False


def policy_fault(policy: CommittedPolicy) -> str | None:
    public = public_policy(policy)
    try:
        check_policy(public)
    except ProofError as error:
        return str(error)
    return None if public.commitment.hex() == policy.commitment else "the commitment is not that of the rows"


def agent_fault(proof: PolicyProof, agent: str) -> str | None:
    if opens(proof.commitments.agent, name_scalar("agent", agent), proof.agent_blinding):
        return None
    return "the proof is about another agent than the token's"


# A gateway asks once before it takes the ledger's lock, so that the rule finds the answer ready under it.
@lru_cache(maxsize=512)
def proof_fault(policy: CommittedPolicy, context: Context, proof: PolicyProof) -> str | None:
    statement = Statement(public_policy(policy), context, _points(proof.commitments), _point(proof.nullifier))
    try:
        verify(statement, decode_base64(proof.proof, "the proof"))
    except (ProofError, FormatError) as error:
        return str(error)
    return None


def receipt_fault(root: Root, call: Boundary) -> str | None:
    """Why the call's proof does not hold. It needs no state, so an audit's workers can ask ahead of the replay."""
    policy, proof = root.extensions.private_policy, call.extensions.policy_proof
    if policy is None or proof is None or call.root_hash != root.hash:
        return "it has no proof under this root"
    origin = root.extensions.origin or ""
    context = Context(origin, call.id, call.token_hash, call.nonce, call.payload_hash, proof.not_after)
    return proof_fault(policy, context, proof)
