"""A small policy, honest proofs under it, and a raw prover that will try to prove anything."""

from dataclasses import dataclass, replace
from functools import cache

from nacl.signing import SigningKey

from pfc.zk import prover
from pfc.zk.group import G, H, ProofError, combine, multiply
from pfc.zk.proof import public_inputs
from pfc.zk.relations import bit_generators
from pfc.zk.statement import (
    NAMES,
    PADDING,
    Context,
    Request,
    SecretPolicy,
    Statement,
    approval_message,
    make_row,
    name_scalar,
)
from pfc.zk.verifier import verify

APPROVER = SigningKey(b"a" * 32)
CONTEXT = Context("example.org/ledger", "bnd_1", "11" * 32, "nonce-1", "22" * 32, 1_800_000_000)
TOP = 2**64 - 1


def names(**given):
    return {field: name_scalar(field, name) for field, name in given.items()}


READER = {"agent": "legal", "connector": "office", "tool": "read", "resource": "thompson"}
READ, EMAIL, PAY, PAD = range(4)
ROWS = (
    make_row(names(**READER), TOP, TOP),
    make_row(names(tool="email"), -1, TOP),
    make_row(names(tool="pay"), 4000, 5000),
)


@cache
def policy(size=8):
    secret = SecretPolicy((*ROWS, *[PADDING] * (size - len(ROWS))), b"s" * 32)
    return secret, secret.publish(bytes(APPROVER.verify_key))


def request(amount=0, seed=b"r" * 32, **given):
    return Request(names(**dict.fromkeys(NAMES, "other") | given), amount, CONTEXT.not_after, seed)


def approve(unapproved, spare=600, signer=APPROVER, context=CONTEXT, size=8):
    dated = replace(unapproved, deadline=context.not_after + spare)
    message = approval_message(
        policy(size)[1].commitment,
        context.origin,
        context.token_hash,
        context.payload_hash,
        dated.commitments(),
    )
    return replace(dated, signature=signer.sign(message).signature)


def prove(row, asked, size=8, context=CONTEXT, entropy=b"e" * 32):
    return prover.prove(*policy(size), row, asked, context, entropy)


def accepts(statement, proof):
    try:
        verify(statement, proof if isinstance(proof, bytes) else proof.encode())
    except ProofError:
        return False
    return True


@dataclass
class Attempt:
    """A statement and a witness, either of which a test may falsify before asking for the proof."""

    statement: Statement
    witness: dict
    signature_point: bytes
    committed_bits: dict | None = None

    @classmethod
    def of(cls, row, asked):
        secret, public = policy()
        statement = Statement(public, CONTEXT, asked.commitments(), secret.nullifier(asked.values["nonce"]))
        witness = prover.make_witness(secret, row, asked, CONTEXT.not_after, bits_blinding=7)
        return cls(statement, witness, (asked.signature or multiply(9, G))[:32])

    def set_number(self, form, number):
        self.witness |= {bit: number >> place & 1 for place, bit in enumerate(form)}

    def prove(self, **chosen_masks):
        values = self.committed_bits or self.witness
        each_bit = ((values[bit], base) for bit, base in bit_generators(8).items())
        bits = combine([*each_bit, (values["blinding.bits"], H)])
        inputs = public_inputs(self.statement, self.signature_point, bits)
        masks = prover.make_masks(inputs, self.witness, b"noise") | chosen_masks
        return prover.respond(self.statement, self.signature_point, bits, self.witness, masks)
