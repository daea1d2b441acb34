"""A proof's bytes, and the Fiat-Shamir transcript that its challenge hashes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from pfc.zk.group import WORD, Point, ProofError, decode_point, decode_scalar, encode_scalar, hash_to_scalar
from pfc.zk.relations import secret_names
from pfc.zk.statement import FIELDS, Statement

Transcript = dict[str, str | bytes]

_FIXED_WORDS = 5  # R, B, E, the challenge and the cross response


@dataclass(frozen=True)
class Proof:
    signature_point: Point  # R
    bits: Point  # B
    cross: Point  # E
    challenge: int  # c
    cross_response: int  # z_E
    responses: Mapping[str, int]  # z for each secret, in the order of secret_names

    def encode(self) -> bytes:
        scalars = (self.challenge, self.cross_response, *self.responses.values())
        return b"".join((self.signature_point, self.bits, self.cross, *map(encode_scalar, scalars)))

    @classmethod
    def decode(cls, data: bytes, policy_size: int) -> Self:
        names = secret_names(policy_size)
        if len(data) != WORD * (_FIXED_WORDS + len(names)):
            raise ProofError("the proof has the wrong length for this policy")
        words = [data[start : start + WORD] for start in range(0, len(data), WORD)]
        signature_point, bits, cross = map(decode_point, words[:3])
        c, cross_response, *responses = map(decode_scalar, words[3:])
        return cls(signature_point, bits, cross, c, cross_response, dict(zip(names, responses, strict=True)))


def public_inputs(statement: Statement, signature_point: Point, bits: Point) -> Transcript:
    """Everything that the relations mention."""
    context = statement.context
    return {
        "policy": statement.policy.commitment,
        "origin": context.origin,
        "receiptId": context.receipt_id,
        "tokenHash": context.token_hash,
        "nonce": context.nonce,
        "payloadHash": context.payload_hash,
        "notAfter": str(context.not_after),
        **{f"C.{field}": statement.commitments[field] for field in FIELDS},
        "N": statement.nullifier,
        "R": signature_point,
        "B": bits,
    }


def first_round(cross: Point, square: Point, announcements: Mapping[str, Point]) -> Transcript:
    """What the prover fixes before it learns the challenge: E, D and one point per relation."""
    return {"E": cross, "D": square, **{f"T.{name}": point for name, point in announcements.items()}}


def challenge(transcript: Transcript) -> int:
    return hash_to_scalar("challenge", *(part for item in transcript.items() for part in item))
