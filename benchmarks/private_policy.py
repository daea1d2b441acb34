"""What a private policy's proof costs, beside one scalar multiplication in the same run.

    python benchmarks/private_policy.py [--rounds N]

Times are CPU time. Each proof is timed between two batches of the baseline and divided by their mean, so
that a change in the machine's speed cancels. The table gives medians, in pure Python and with the
accelerator if it is installed.
"""

import argparse
import os
import time
from collections.abc import Callable
from itertools import product
from statistics import median
from typing import TypeVar

from nacl.bindings import crypto_scalarmult_ed25519_noclamp
from nacl.signing import SigningKey

from pfc import accelerator
from pfc.policy.rules import policy_of
from pfc.verify.openings import PrivateCall
from pfc.zk.group import WORD, H, decode_point, encode_scalar, hash_to_scalar
from pfc.zk.prover import prove
from pfc.zk.statement import POLICY_SIZES, Context, Request, SecretPolicy
from pfc.zk.verifier import verify

T = TypeVar("T")
BATCH = 150
WAYS = {"Python": "0", "Accelerator": "1"}


def seconds_per_multiplication() -> float:
    scalars = [encode_scalar(hash_to_scalar(os.urandom(8))) for _ in range(BATCH)]
    start = time.process_time()
    for scalar in scalars:
        crypto_scalarmult_ed25519_noclamp(scalar, H)
    return (time.process_time() - start) / BATCH


def timed(samples: list[tuple[float, float]], work: Callable[..., T], *arguments: object) -> T:
    """Run the work, and note its time in milliseconds and in multiplications."""
    before = seconds_per_multiplication()
    start = time.process_time()
    result = work(*arguments)
    elapsed = time.process_time() - start
    samples.append((elapsed * 1000, elapsed / ((before + seconds_per_multiplication()) / 2)))
    return result


def measure(size: int, way: str, rounds: int) -> str:
    os.environ["PFC_NATIVE"] = WAYS[way]
    rules = [{"agent": f"agent-{n}", "tool": "pay", "max": 5000} for n in range(size)]
    policy = policy_of({"rule": rules, "fields": {"pay": {"amount": "amount"}}})
    call = PrivateCall(connector="bank", tool="pay", arguments={"amount": 2750})
    secret = SecretPolicy(policy.rows, os.urandom(32))
    public = secret.publish(decode_point(bytes(SigningKey.generate().verify_key)))
    proving: list[tuple[float, float]] = []
    verifying: list[tuple[float, float]] = []
    for number in range(rounds + 1):
        ask = policy.read(f"agent-{number % size}", call)
        context = Context(
            "example.org/ledger", f"bnd_{number}", "0" * 64, str(number), "0" * 64, 1_800_000_000
        )
        request = Request(ask.scalars, ask.amount, context.not_after, os.urandom(32))
        statement, proof = timed(
            proving, prove, secret, public, number % size, request, context, os.urandom(32)
        )
        timed(verifying, verify, statement, proof)
    # The first round also derives the generators, once per process.
    cells = [
        f"{median(column):,.0f}"
        for samples in (proving, verifying)
        for column in zip(*samples[1:], strict=True)
    ]
    raw = len(proof) + WORD * (len(statement.commitments) + 1)
    return f"| {size} | {way} | {' | '.join(cells)} | {raw:,} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    print("| Rules | Way | Prove, ms | in multiplications | Verify, ms | in multiplications | Raw bytes |")
    print("|---:|---|---:|---:|---:|---:|---:|")
    ways = list(WAYS) if accelerator.native() else ["Python"]
    for size, way in product(POLICY_SIZES, ways):
        print(measure(size, way, rounds), flush=True)
    print("| 64 | Target for the accelerator | | 200 | | 100 | |")
    if len(ways) == 1:
        print("\nThe accelerator is not in use. To add its rows: pip install ./native")
    baseline = median(seconds_per_multiplication() for _ in range(rounds))
    print(f"\nOne libsodium variable-base multiplication: {baseline * 1e6:.0f} microseconds.")
    print("Raw bytes count the proof, the request's commitments and the nullifier.")


if __name__ == "__main__":
    main()
