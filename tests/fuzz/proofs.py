"""Merkle proofs and zero-knowledge proofs. Only the honest proof of a true statement may pass."""

import json
from dataclasses import replace
from functools import cache

from pfc.tlog import merkle
from pfc.zk.group import WORD
from pfc.zk.statement import FIELDS
from tests.tlog.support import Tree
from tests.zk.support import PAY, accepts, prove, request

TREE = Tree.of(40)
# A proof names its hashes by their place here, since no fuzzer would guess a real one.
HASHES = sorted(
    {
        b"",
        *(node for size in range(1, 41) for old in range(1, size + 1) for node in TREE.prover(size)(old)),
        *TREE.leaves,
        *map(TREE.root, range(41)),
    }
)


def merkle_proofs():
    """Each seed is a tree's size, an older size or the leaves' indexes, and the proof."""
    proofs = [(size, old, TREE.prover(size)(old)) for size, old in ((1, 1), (7, 3), (8, 4), (40, 17))]
    for size, leaves in ((1, [0]), (7, [6]), (40, [0, 3, 21, 39])):
        proofs.append((size, leaves, merkle.prove_inclusion(leaves, size, TREE.subtree)))
    return [
        json.dumps([size, claim, list(map(HASHES.index, proof))]).encode() for size, claim, proof in proofs
    ]


def check_merkle(data):
    try:
        size, claim, places = json.loads(data)
        proof = [HASHES[place] for place in places]
    except (ValueError, TypeError, IndexError, RecursionError):
        return False
    numbers = [size, *claim] if isinstance(claim, list) else [size, claim]
    if not all(type(number) is int and abs(number) < 1 << 64 for number in numbers):
        return False
    real, root = 0 < size <= TREE.size, TREE.root(size % (TREE.size + 1))
    if isinstance(claim, list):
        leaves = {index: TREE.leaves[index % TREE.size] for index in claim}
        accepted = merkle.check_inclusion(leaves, size, proof, root)
        true = real and bool(claim) and all(0 <= index < size for index in claim)
        honest = true and proof == merkle.prove_inclusion(claim, size, TREE.subtree)
    else:
        accepted = merkle.check_consistency(claim, TREE.root(claim % (TREE.size + 1)), size, root, proof)
        honest = real and 0 < claim <= size and proof == TREE.prover(size)(claim)
    # A proof does not bind the size to the root, which is the checkpoint's job. So other sizes must only not crash.
    assert accepted == honest or not real
    return accepted


@cache
def _honest():
    statement, proof = prove(PAY, request(100, tool="pay"))
    points = (*(statement.commitments[field] for field in FIELDS), statement.nullifier)
    return statement, b"".join(points) + proof


def zk_proofs():
    """The points that a receipt gives for the statement, and then the proof."""
    return [_honest()[1]]


def check_zk(data):
    statement, honest = _honest()
    end = (len(FIELDS) + 1) * WORD
    *commitments, nullifier = (data[start : start + WORD] for start in range(0, end, WORD))
    claimed = replace(statement, commitments=dict(zip(FIELDS, commitments, strict=True)), nullifier=nullifier)
    accepted = accepts(claimed, data[end:])
    assert accepted == (data == honest)
    return accepted
