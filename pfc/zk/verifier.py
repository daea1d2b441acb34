"""Checks proofs, from public data alone."""

from functools import lru_cache

from pfc.zk.group import H, ProofError, combine, decode_point
from pfc.zk.proof import Proof, challenge, first_round, public_inputs
from pfc.zk.relations import bit_generators, relations
from pfc.zk.statement import FIELDS, POLICY_SIZES, PublicPolicy, Statement


@lru_cache(maxsize=64)
def check_policy(policy: PublicPolicy) -> None:
    """Raise ProofError unless the policy has a standard size and consists of valid points."""
    if len(policy.rows) not in POLICY_SIZES:
        raise ProofError(f"a policy cannot have {len(policy.rows)} rows")
    for point in (*policy.rows, policy.nullifier_key, policy.approver):
        decode_point(point)


def verify(statement: Statement, encoded: bytes) -> None:
    """Raise ProofError unless the proof shows that some row of the policy allows the committed request."""
    check_policy(statement.policy)
    if set(statement.commitments) != set(FIELDS):
        raise ProofError("the request does not have exactly one commitment for each field")
    # Relation 9 works modulo the group's order, where a far later date would pass for an early one.
    if not 0 <= statement.context.not_after < 1 << 64:
        raise ProofError("notAfter is out of range")
    for point in (*statement.commitments.values(), statement.nullifier):
        decode_point(point)
    size = len(statement.policy.rows)
    proof = Proof.decode(encoded, size)
    c, z = proof.challenge, proof.responses

    # The first round is not sent. Solve each check for it, then see whether it hashes to the challenge.
    announcements = {
        relation.name: combine([*relation.terms_at(z), (-c, relation.target)], public=True)
        for relation in relations(statement, proof.signature_point, proof.bits)
    }
    # c*E + D commits to each z(c - z). That has no term in c^2 only if each bit is 0 or 1.
    products = ((z[bit] * (c - z[bit]), base) for bit, base in bit_generators(size).items())
    square = combine([*products, (proof.cross_response, H), (-c, proof.cross)], public=True)

    inputs = public_inputs(statement, proof.signature_point, proof.bits)
    if challenge(inputs | first_round(proof.cross, square, announcements)) != c:
        raise ProofError("the proof does not hold")
