"""docs/private-proof.md written out a second time, sharing no code with pfc.zk."""

import hashlib
from functools import cache, reduce
from itertools import count

from nacl import bindings as sodium

L = 2**252 + 27742317777372353535851937790883648493
P = 2**255 - 19
NAMES = ["agent", "connector", "tool", "resource"]
FIELDS = [*NAMES, "amount", "nonce", "deadline", "approved"]
COLUMNS = [f"{part}.{name}" for name in NAMES for part in ("scoped", "want")] + ["limit0", "limit1"]
G = sodium.crypto_scalarmult_ed25519_base_noclamp((1).to_bytes(32, "little"))


def frame(*fields):
    parts = [f.encode() if isinstance(f, str) else f for f in ("pfc-private-policy/1", *fields)]
    return b"".join(len(part).to_bytes(8, "little") + part for part in parts)


def number(data):
    return int.from_bytes(data, "little")


def total(*terms):
    multiply = sodium.crypto_scalarmult_ed25519_noclamp
    products = [multiply((k % L).to_bytes(32, "little"), point) for k, point in terms]
    return reduce(sodium.crypto_core_ed25519_add, products)


@cache
def gen(label):
    for attempt in count():
        point = hashlib.sha256(frame("generator", label, str(attempt))).digest()
        y = number(point) % 2**255
        if pow((y * y - 1) * (121666 - 121665 * y * y) * 121666, (P - 1) // 2, P) == 1:  # x^2 is a square
            return reduce(sodium.crypto_core_ed25519_add, [point] * 8)


def run(name, width):
    return [f"{name}.{index}" for index in range(width)]


def bit_names(size):
    return [*run("select", size), *run("amount", 64), *run("slack", 64), *run("spare", 16), "approved"]


def secret_names(size):
    blindings = [f"blinding.{of}" for of in (*FIELDS, "bits", "row", "key")]
    products = [f"t.{of}" for of in (*NAMES, "limit")]
    return [*bit_names(size), *COLUMNS, *NAMES, "nonce", "key", "signature", *blindings, *products]


def transcript(statement, proof):
    """The fields that the challenge hashes, with the first round solved from the responses."""
    rows, K, A = statement.policy.rows, statement.policy.nullifier_key, statement.policy.approver
    C, N, context = statement.commitments, statement.nullifier, statement.context
    R, B, E, *scalars = (proof[start : start + 32] for start in range(0, len(proof), 32))
    c, z_e, *responses = map(number, scalars)
    z = dict(zip(secret_names(len(rows)), responses, strict=True))
    H, U = gen("H"), gen("U")
    bits, select = bit_names(len(rows)), [z[name] for name in run("select", len(rows))]
    amount, slack, spare = (
        sum(z[bit] << place for place, bit in enumerate(run(name, width)))
        for name, width in (("amount", 64), ("slack", 64), ("spare", 16))
    )
    policy = hashlib.sha256(frame("policy", K, A, *rows)).digest()
    signed = [policy, context.origin, context.token_hash, context.payload_hash, *(C[f] for f in FIELDS[:-1])]
    h = number(hashlib.sha512(R + A + frame("approval", *signed)).digest())

    fields = {"policy": policy, "origin": context.origin, "receiptId": context.receipt_id}
    fields |= {"tokenHash": context.token_hash, "nonce": context.nonce, "payloadHash": context.payload_hash}
    fields |= {"notAfter": str(context.not_after), **{f"C.{f}": C[f] for f in FIELDS}}
    fields |= {"N": N, "R": R, "B": B, "E": E}
    fields["D"] = total(*((z[b] * (c - z[b]), gen(f"bit.{b}")) for b in bits), (z_e, H), (-c, E))
    fields["T.1"] = total(*((z[b], gen(f"bit.{b}")) for b in bits), (z["blinding.bits"], H), (-c, B))
    fields["T.2"] = total((sum(select) - c, G))
    columns = ((-z[column], gen(f"column.{column}")) for column in COLUMNS)
    fields["T.3"] = total(*zip(select, rows, strict=True), *columns, (-z["blinding.row"], H))
    for f in (*NAMES, "nonce", "approved", "amount"):
        fields[f"T.4.{f}"] = total(
            (amount if f == "amount" else z[f], G), (z[f"blinding.{f}"], H), (-c, C[f])
        )
    for f in NAMES:
        fields[f"T.5.{f}"] = total((z[f"scoped.{f}"], C[f]), (-z[f"want.{f}"], G), (-z[f"t.{f}"], H))
    raised = (z["limit1"] - z["limit0"], C["approved"])
    fields["T.6"] = total((z["limit0"] - amount - slack, G), raised, (-z["t.limit"], H))
    fields["T.7.key"] = total((z["key"], G), (z["blinding.key"], H), (-c, K))
    fields["T.7.nullifier"] = total((z["key"] + z["nonce"], N), (-c, U))
    fields["T.8"] = total((z["approved"], R), (z["approved"] * h, A), (-z["signature"], G))
    fields["T.9"] = total(
        (spare + c * context.not_after, G), (z["blinding.deadline"], H), (-c, C["deadline"])
    )
    return fields


def holds(statement, proof):
    parts = [part for field in transcript(statement, proof).items() for part in field]
    return number(hashlib.sha512(frame("challenge", *parts)).digest()) % L == number(proof[96:128])
