"""What a proof is about: a committed policy, a committed request, and the receipt they belong to."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pfc.zk.group import (
    ORDER,
    H,
    Point,
    U,
    combine,
    commit,
    frame,
    generator,
    hash_to_scalar,
    multiply,
)

POLICY_SIZES = (8, 64, 256)
AMOUNT_BITS = 64
SPARE_BITS = 16  # of the seconds by which an approval outlasts the receipt's own deadline

NAMES = ("agent", "connector", "tool", "resource")
SIGNED_FIELDS = (*NAMES, "amount", "nonce", "deadline")
FIELDS = (*SIGNED_FIELDS, "approved")
COLUMNS = (*(f"{part}.{name}" for name in NAMES for part in ("scoped", "want")), "limit0", "limit1")

Row = Mapping[str, int]  # a value for each of COLUMNS


def name_scalar(field: str, *parts: str) -> int:
    return hash_to_scalar("name", field, *parts)


def make_row(wanted: Mapping[str, int], limit0: int, limit1: int) -> Row:
    """A rule: the names it insists on, and the most it allows without and with approval (-1 for nothing)."""
    row = {"limit0": limit0, "limit1": limit1}
    for name in NAMES:
        row[f"scoped.{name}"] = int(name in wanted)
        row[f"want.{name}"] = wanted.get(name, 0)
    return row


PADDING = make_row({}, -1, -1)


def column_generator(column: str) -> Point:
    return generator(f"column.{column}")


def row_blinding(row_seed: bytes, index: int) -> int:
    return hash_to_scalar("row blinding", row_seed, str(index))


def commit_rows(rows: Sequence[Row], row_seed: bytes) -> tuple[Point, ...]:
    return tuple(
        combine([*((row[c], column_generator(c)) for c in COLUMNS), (row_blinding(row_seed, index), H)])
        for index, row in enumerate(rows)
    )


@dataclass(frozen=True)
class PublicPolicy:
    rows: tuple[Point, ...]  # each P_j
    nullifier_key: Point  # K
    approver: Point  # A

    @cached_property
    def commitment(self) -> bytes:
        return hashlib.sha256(frame("policy", self.nullifier_key, self.approver, *self.rows)).digest()


@dataclass(frozen=True, repr=False)
class SecretPolicy:
    """The rows, padded, and the secret from which every blinding of the public policy derives."""

    rows: tuple[Row, ...]
    secret: bytes

    @property
    def row_seed(self) -> bytes:
        """Opens the rows, and tells nothing about the nullifier key."""
        return hashlib.sha256(frame("row seed", self.secret)).digest()

    @property
    def key(self) -> int:
        return hash_to_scalar("nullifier key", self.secret)

    @property
    def key_blinding(self) -> int:
        return hash_to_scalar("nullifier key blinding", self.secret)

    def publish(self, approver: Point) -> PublicPolicy:
        rows = commit_rows(self.rows, self.row_seed)
        return PublicPolicy(rows, commit(self.key, self.key_blinding), approver)

    def nullifier(self, nonce: int) -> Point:
        # Fermat's inverse: Euclid's would take a number of steps that depends on the key.
        return multiply(pow(self.key + nonce, ORDER - 2, ORDER), U)


def field_blinding(request_seed: bytes, field: str) -> int:
    return hash_to_scalar("field blinding", request_seed, field)


def request_nonce(request_seed: bytes) -> int:
    return hash_to_scalar("request nonce", request_seed)


@dataclass(frozen=True, repr=False)
class Request:
    """The secret side of a call. One seed must never blind two different published requests."""

    names: Mapping[str, int]  # a scalar for each of NAMES
    amount: int
    deadline: int  # the approval's end in Unix seconds; without an approval, the context's not_after
    seed: bytes
    signature: bytes | None = None  # the approver's, over approval_message

    @property
    def values(self) -> dict[str, int]:
        return {
            **self.names,
            "amount": self.amount,
            "nonce": request_nonce(self.seed),
            "deadline": self.deadline,
            "approved": int(self.signature is not None),
        }

    def commitments(self) -> dict[str, Point]:
        return {f: commit(value, field_blinding(self.seed, f)) for f, value in self.values.items()}


@dataclass(frozen=True)
class Context:
    """The public facts that tie a proof to one receipt."""

    origin: str
    receipt_id: str
    token_hash: str
    nonce: str
    payload_hash: str
    not_after: int  # Unix seconds


@dataclass(frozen=True)
class Statement:
    policy: PublicPolicy
    context: Context
    commitments: Mapping[str, Point]  # C_f for each of FIELDS
    nullifier: Point  # N


def execution_commitment(policy_commitment: bytes, commitments: Mapping[str, Point]) -> bytes:
    return hashlib.sha256(frame("execution", policy_commitment, *(commitments[f] for f in FIELDS))).digest()


def approval_message(
    policy_commitment: bytes,
    origin: str,
    token_hash: str,
    payload_hash: str,
    commitments: Mapping[str, Point],
) -> bytes:
    """What an approver signs. It starts with a length, so it is never a JSON document or a signed note."""
    signed = (commitments[field] for field in SIGNED_FIELDS)
    return frame("approval", policy_commitment, origin, token_hash, payload_hash, *signed)
