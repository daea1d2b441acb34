"""The linear relations between the secrets, numbered as in docs/private-proof.md.

The prover evaluates each at its masks and the verifier at the responses, so both read this one list.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pfc.zk.group import IDENTITY, G, H, Point, Terms, U, add, combine, generator, multiply
from pfc.zk.statement import (
    AMOUNT_BITS,
    COLUMNS,
    FIELDS,
    NAMES,
    SPARE_BITS,
    Statement,
    approval_message,
    column_generator,
)

Form = Mapping[str, int]  # a weighted sum of secrets: the weight of each, by name


@dataclass(frozen=True)
class Relation:
    """The sum of form * base over the terms equals the target."""

    name: str
    terms: Sequence[tuple[Form, Point]]
    target: Point

    def evaluate(self, values: Mapping[str, int]) -> Point:
        return combine(self.terms_at(values))

    def terms_at(self, values: Mapping[str, int]) -> Terms:
        return [
            (sum(weight * values[secret] for secret, weight in form.items()), base)
            for form, base in self.terms
        ]


def binary(name: str, width: int) -> dict[str, int]:
    """A number, as the weighted sum of its bits."""
    return {f"{name}.{place}": 1 << place for place in range(width)}


AMOUNT = binary("amount", AMOUNT_BITS)
SLACK = binary("slack", AMOUNT_BITS)
SPARE = binary("spare", SPARE_BITS)


def selectors(size: int) -> list[str]:
    return [f"select.{index}" for index in range(size)]


def bit_generators(size: int) -> dict[str, Point]:
    """Every secret that must be 0 or 1, and its generator."""
    return {bit: generator(f"bit.{bit}") for bit in (*selectors(size), *AMOUNT, *SLACK, *SPARE, "approved")}


def secret_names(size: int) -> list[str]:
    """Every secret, in the order of the responses in a proof."""
    return [
        *bit_generators(size),
        *COLUMNS,
        *NAMES,
        "nonce",
        "key",
        "signature",
        *(f"blinding.{of}" for of in (*FIELDS, "bits", "row", "key")),
        *(f"t.{of}" for of in (*NAMES, "limit")),
    ]


def relations(statement: Statement, signature_point: Point, bits: Point) -> list[Relation]:
    """Relations 1 to 9, given the proof's points R (`signature_point`) and B (`bits`)."""
    policy, committed = statement.policy, statement.commitments
    select = selectors(len(policy.rows))

    def opens(name: str, value: Form, blinding: str, commitment: Point) -> Relation:
        return Relation(name, [(value, G), ({f"blinding.{blinding}": 1}, H)], commitment)

    return [
        # 1. B commits to the bits. The prover and verifier add the check that each is 0 or 1.
        Relation(
            "1",
            [
                *(({bit: 1}, base) for bit, base in bit_generators(len(select)).items()),
                ({"blinding.bits": 1}, H),
            ],
            bits,
        ),
        # 2. Exactly one row is selected.
        Relation("2", [(dict.fromkeys(select, 1), G)], G),
        # 3. The selected row holds the column values used below.
        Relation(
            "3",
            [
                *(({selector: 1}, row) for selector, row in zip(select, policy.rows, strict=True)),
                *(({column: -1}, column_generator(column)) for column in COLUMNS),
                ({"blinding.row": -1}, H),
            ],
            IDENTITY,
        ),
        # 4. The request's commitments open, the amount to the sum of its bits.
        *(opens(f"4.{f}", {f: 1}, f, committed[f]) for f in (*NAMES, "nonce", "approved")),
        opens("4.amount", AMOUNT, "amount", committed["amount"]),
        # 5. scoped * name = want: the row wants this name, or does not care.
        *(
            Relation(
                f"5.{name}",
                [({f"scoped.{name}": 1}, committed[name]), ({f"want.{name}": -1}, G), ({f"t.{name}": -1}, H)],
                IDENTITY,
            )
            for name in NAMES
        ),
        # 6. amount + slack is limit1 if approved, and limit0 if not.
        Relation(
            "6",
            [
                ({"limit0": 1} | {bit: -weight for bit, weight in (AMOUNT | SLACK).items()}, G),
                ({"limit1": 1, "limit0": -1}, committed["approved"]),
                ({"t.limit": -1}, H),
            ],
            IDENTITY,
        ),
        # 7. The nullifier is the only one for this policy's key and this nonce.
        opens("7.key", {"key": 1}, "key", policy.nullifier_key),
        Relation("7.nullifier", [({"key": 1, "nonce": 1}, statement.nullifier)], U),
        # 8. If approved, (R, S) is the approver's signature on this request.
        Relation(
            "8",
            [({"approved": 1}, _signature_target(statement, signature_point)), ({"signature": -1}, G)],
            IDENTITY,
        ),
        # 9. The signed deadline is not_after plus some spare seconds.
        opens("9", SPARE, "deadline", add(committed["deadline"], multiply(-statement.context.not_after, G))),
    ]


def _signature_target(statement: Statement, signature_point: Point) -> Point:
    """R + h*A, which is S*G for a valid signature (RFC 8032, section 5.1.7)."""
    policy, context = statement.policy, statement.context
    message = approval_message(
        policy.commitment, context.origin, context.token_hash, context.payload_hash, statement.commitments
    )
    h = int.from_bytes(hashlib.sha512(signature_point + policy.approver + message).digest(), "little")
    return add(signature_point, multiply(h, policy.approver))
