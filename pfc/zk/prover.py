"""Makes proofs. It does not check the policy: a request that breaks it gets a proof that fails."""

import hashlib
from collections.abc import Mapping

from pfc.zk.group import (
    ORDER,
    WORD,
    G,
    H,
    Point,
    add,
    combine,
    combine_bits,
    decode_point,
    decode_scalar,
    encode_scalar,
    frame,
    hash_to_scalar,
    multiply,
)
from pfc.zk.proof import Proof, Transcript, challenge, first_round, public_inputs
from pfc.zk.relations import AMOUNT, SLACK, SPARE, Form, bit_generators, relations, secret_names, selectors
from pfc.zk.statement import (
    FIELDS,
    NAMES,
    Context,
    PublicPolicy,
    Request,
    SecretPolicy,
    Statement,
    field_blinding,
    row_blinding,
)

Witness = dict[str, int]  # a value for each of secret_names


def prove(
    secret: SecretPolicy, public: PublicPolicy, row: int, request: Request, context: Context, entropy: bytes
) -> tuple[Statement, bytes]:
    """Prove that row number `row` allows the request. `entropy` is 32 fresh random bytes."""
    statement = Statement(public, context, request.commitments(), secret.nullifier(request.values["nonce"]))
    noise = hashlib.sha512(frame("noise", entropy, secret.secret, request.seed, context.receipt_id)).digest()
    witness = make_witness(secret, row, request, context.not_after, hash_to_scalar("bits blinding", noise))

    # With no approval, R is as random as a real signature's. Both cases do the same group operations.
    decoy = multiply(hash_to_scalar("decoy", noise), G)
    signature_point = decode_point((request.signature or decoy)[:WORD])

    chosen = combine_bits([(witness[bit], base) for bit, base in bit_generators(len(public.rows)).items()])
    bits = add(chosen, multiply(witness["blinding.bits"], H))

    masks = make_masks(public_inputs(statement, signature_point, bits), witness, noise)
    return statement, respond(statement, signature_point, bits, witness, masks).encode()


def make_witness(
    secret: SecretPolicy, index: int, request: Request, not_after: int, bits_blinding: int
) -> Witness:
    row, values = secret.rows[index], request.values
    blinding = {field: field_blinding(request.seed, field) for field in FIELDS}
    raised_by_approval = row["limit1"] - row["limit0"]
    limit = row["limit0"] + raised_by_approval * values["approved"]
    return {
        **{selector: int(j == index) for j, selector in enumerate(selectors(len(secret.rows)))},
        **_bits(AMOUNT, request.amount),
        **_bits(SLACK, limit - request.amount),
        **_bits(SPARE, request.deadline - not_after),
        **row,
        **{field: values[field] for field in (*NAMES, "nonce", "approved")},
        "key": secret.key,
        "signature": decode_scalar((request.signature or bytes(WORD))[-WORD:]),
        **{f"blinding.{field}": blinding[field] for field in FIELDS},
        "blinding.bits": bits_blinding,
        "blinding.row": row_blinding(secret.row_seed, index),
        "blinding.key": secret.key_blinding,
        **{f"t.{name}": row[f"scoped.{name}"] * blinding[name] for name in NAMES},
        "t.limit": raised_by_approval * blinding["approved"],
    }


def _bits(form: Form, number: int) -> Witness:
    return {bit: number >> place & 1 for place, bit in enumerate(form)}


def make_masks(inputs: Transcript, witness: Witness, noise: bytes) -> dict[str, int]:
    """One mask per secret, and the blindings of E and D.

    A mask used under two challenges gives its secret away. These depend on all that the challenge
    does, so that cannot happen even if the system's random generator repeats itself.
    """
    secrets = map(encode_scalar, witness.values())
    seed = hashlib.sha512(frame("mask seed", noise, *inputs.values(), *secrets)).digest()
    return {name: hash_to_scalar("mask", seed, name) for name in (*witness, "E", "D")}


def respond(
    statement: Statement, signature_point: Point, bits: Point, witness: Witness, masks: Mapping[str, int]
) -> Proof:
    """The three moves of the protocol, with the verifier's move replaced by a hash."""
    size = len(statement.policy.rows)
    announcements = {r.name: r.evaluate(masks) for r in relations(statement, signature_point, bits)}

    # For z = a + c*b, z(c - z) = c^2 * b(1 - b) + c * a(1 - 2b) - a^2. E and D fix the last two terms.
    each_bit = [(masks[bit], witness[bit], base) for bit, base in bit_generators(size).items()]
    cross = combine([*((a * (1 - 2 * b), base) for a, b, base in each_bit), (masks["E"], H)])
    square = combine([*((-a * a, base) for a, _, base in each_bit), (masks["D"], H)])

    c = challenge(public_inputs(statement, signature_point, bits) | first_round(cross, square, announcements))
    responses = {name: (masks[name] + c * witness[name]) % ORDER for name in secret_names(size)}
    return Proof(signature_point, bits, cross, c, (masks["D"] + c * masks["E"]) % ORDER, responses)
