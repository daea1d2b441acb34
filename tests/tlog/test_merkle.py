from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pfc.tlog import merkle
from tests.tlog.support import Tree

TREE = Tree.of(70)
OTHER = sha256(b"other").digest()


def root_by_definition(entries):
    if not entries:
        return sha256(b"").digest()
    if len(entries) == 1:
        return sha256(b"\0" + entries[0]).digest()
    k = max(2**power for power in range(64) if 2**power < len(entries))
    return sha256(b"\1" + root_by_definition(entries[:k]) + root_by_definition(entries[k:])).digest()


def damaged(proof):
    yield [*proof, OTHER]
    for at in range(len(proof)):
        yield proof[:at] + proof[at + 1 :]
        yield [*proof[:at], OTHER, *proof[at + 1 :]]
        yield [*proof[:at], proof[at] + b"\0", *proof[at + 1 :]]


def test_stored_and_incremental_roots_match_the_definition():
    builder = merkle.RootBuilder()
    for size, leaf in enumerate(TREE.leaves):
        assert builder.root() == TREE.root(size) == root_by_definition(TREE.entries[:size])
        resumed = merkle.RootBuilder.resume(size, TREE.subtree)
        assert resumed.append(leaf) == builder.append(leaf)
        assert resumed.root() == builder.root()


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data())
def test_an_inclusion_proof_holds_for_its_leaves_and_nothing_else(data):
    size = data.draw(st.integers(1, TREE.size))
    indexes = data.draw(st.sets(st.integers(0, size - 1), min_size=1, max_size=6))
    leaves = {index: TREE.leaves[index] for index in indexes}
    proof, root = merkle.prove_inclusion(indexes, size, TREE.subtree), TREE.root(size)

    assert merkle.check_inclusion(leaves, size, proof, root)
    assert not merkle.check_inclusion(leaves, size, proof, OTHER)
    assert not any(merkle.check_inclusion(leaves, size, bad, root) for bad in damaged(proof))
    for index in indexes:
        assert not merkle.check_inclusion({**leaves, index: OTHER}, size, proof, root)
    for extra in (-1, size):
        assert not merkle.check_inclusion({**leaves, extra: OTHER}, size, proof, root)
    assert not merkle.check_inclusion({i + 1: leaf for i, leaf in leaves.items()}, size, proof, root)


def test_a_proof_of_no_leaves_proves_nothing():
    assert not merkle.check_inclusion({}, 4, [TREE.root(4)], TREE.root(4))


def test_a_consistency_proof_holds_for_its_two_trees_and_nothing_else():
    for size in range(1, 34):
        for old in range(1, size + 1):
            proof = merkle.prove_consistency(old, size, TREE.subtree)
            before, after = TREE.root(old), TREE.root(size)
            assert merkle.check_consistency(old, before, size, after, proof)
            assert not merkle.check_consistency(old, OTHER, size, after, proof)
            assert not merkle.check_consistency(old, before, size, OTHER, proof)
            assert not any(merkle.check_consistency(old, before, size, after, bad) for bad in damaged(proof))


def test_proofs_read_a_logarithmic_number_of_hashes():
    reads = []

    def subtree(level, index):
        reads.append((level, index))
        return OTHER

    merkle.prove_inclusion([123_456_789], 10**9, subtree)
    merkle.prove_consistency(123_456_789, 10**9, subtree)
    assert len(reads) <= 4 * 30


@pytest.mark.parametrize("indexes", [[], [-1], [5]])
def test_only_leaves_of_the_tree_are_proved(indexes):
    with pytest.raises(ValueError, match="tree of 5"):
        merkle.prove_inclusion(indexes, 5, TREE.subtree)


@pytest.mark.parametrize("old_size", [0, 6])
def test_consistency_runs_forward_from_a_tree_with_leaves(old_size):
    with pytest.raises(ValueError, match="no consistency proof"):
        merkle.prove_consistency(old_size, 5, TREE.subtree)
    assert not merkle.check_consistency(old_size, TREE.root(old_size), 5, TREE.root(5), [])
