"""The Merkle tree of RFC 6962: roots, inclusion proofs and consistency proofs.

Storage is one callable, `subtree(level, index)`, which gives the root of the `index`-th aligned
run of `2**level` leaves. A root or a proof asks it for a logarithmic number of hashes.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256

Subtree = Callable[[int, int], bytes]

HASH_BYTES = 32
EMPTY_ROOT = sha256().digest()


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\x00" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def tree_root(size: int, subtree: Subtree) -> bytes:
    """The root over the first `size` leaves."""
    return _range_root(0, size, subtree) if size else EMPTY_ROOT


def prove_inclusion(indexes: Iterable[int], size: int, subtree: Subtree) -> list[bytes]:
    """One proof for all the leaves at `indexes`.

    For a single leaf this is RFC 6962's audit path. For several, it leaves out each hash that
    repeats or that the leaves themselves yield.
    """
    wanted = sorted(set(indexes))
    if not wanted or wanted[0] < 0 or wanted[-1] >= size:
        raise ValueError(f"an inclusion proof needs leaves of a tree of {size}")

    def path(start: int, end: int) -> Iterator[bytes]:
        if end - start == 1:
            return
        middle = _split(start, end)
        halves = [(start, middle), (middle, end)]
        for half in halves:
            if _holds_any(wanted, *half):
                yield from path(*half)
        for half in halves:
            if not _holds_any(wanted, *half):
                yield _range_root(*half, subtree)

    return list(path(0, size))


def check_inclusion(leaves: Mapping[int, bytes], size: int, proof: Sequence[bytes], root: bytes) -> bool:
    """Whether the tree of `size` leaves with `root` has each of these leaf hashes at its index."""
    wanted = sorted(leaves)
    if not wanted or wanted[0] < 0 or wanted[-1] >= size or not _all_hashes([*leaves.values(), *proof]):
        return False
    hashes = iter(proof)

    def rebuild(start: int, end: int) -> bytes:
        if end - start == 1:
            return leaves[start]
        middle = _split(start, end)
        left = rebuild(start, middle) if _holds_any(wanted, start, middle) else None
        right = rebuild(middle, end) if _holds_any(wanted, middle, end) else None
        return node_hash(left or next(hashes), right or next(hashes))

    try:
        return rebuild(0, size) == root and next(hashes, None) is None
    except StopIteration:
        return False


def prove_consistency(old_size: int, size: int, subtree: Subtree) -> list[bytes]:
    """The proof that the tree of `size` leaves begins with the tree of `old_size` leaves."""
    if not 0 < old_size <= size:
        raise ValueError(f"no consistency proof leads from {old_size} leaves to {size}")

    def path(start: int, end: int) -> list[bytes]:
        if end == old_size:
            return [_range_root(start, end, subtree)] if start else []
        middle = _split(start, end)
        if old_size <= middle:
            return [*path(start, middle), _range_root(middle, end, subtree)]
        return [*path(middle, end), _range_root(start, middle, subtree)]

    return path(0, size)


def check_consistency(old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]) -> bool:
    """Whether the tree with `root` only added leaves to the non-empty tree with `old_root`."""
    if not 0 < old_size <= size or not _all_hashes(proof):
        return False
    hashes = iter(proof)

    def rebuild(start: int, end: int) -> tuple[bytes, bytes]:
        """This range's root in the old tree and in the new."""
        if end == old_size:
            shared = next(hashes) if start else old_root
            return shared, shared
        middle = _split(start, end)
        if old_size <= middle:
            old, new = rebuild(start, middle)
            return old, node_hash(new, next(hashes))
        old, new = rebuild(middle, end)
        left = next(hashes)
        return node_hash(left, old), node_hash(left, new)

    try:
        return rebuild(0, size) == (old_root, root) and next(hashes, None) is None
    except StopIteration:
        return False


class RootBuilder:
    """The root of a growing tree, in logarithmic memory."""

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []  # a full subtree for each set bit of size, tallest first

    @classmethod
    def resume(cls, size: int, subtree: Subtree) -> "RootBuilder":
        """A builder that goes on after the first `size` stored leaves."""
        builder = cls()
        builder.size = size
        levels = [level for level in reversed(range(size.bit_length())) if size >> level & 1]
        builder._peaks = [subtree(level, (size >> level) - 1) for level in levels]
        return builder

    def append(self, leaf: bytes) -> list[bytes]:
        """Add a leaf hash, and return the subtree roots that it completes.

        Item `level` of the result is `subtree(level, position >> level)`, for the new leaf's position.
        """
        completed = [leaf]
        carry = self.size
        while carry & 1:
            completed.append(node_hash(self._peaks.pop(), completed[-1]))
            carry >>= 1
        self._peaks.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        if not self._peaks:
            return EMPTY_ROOT
        root = self._peaks[-1]
        for peak in reversed(self._peaks[:-1]):
            root = node_hash(peak, root)
        return root


def _split(start: int, end: int) -> int:
    """Where a range divides: after the largest power of two below its length."""
    return start + (1 << (end - start - 1).bit_length() - 1)


def _range_root(start: int, end: int, subtree: Subtree) -> bytes:
    length = end - start
    if length.bit_count() == 1:
        return subtree(length.bit_length() - 1, start // length)
    middle = _split(start, end)
    return node_hash(_range_root(start, middle, subtree), _range_root(middle, end, subtree))


def _holds_any(ascending: Sequence[int], start: int, end: int) -> bool:
    return bisect_left(ascending, start) < bisect_left(ascending, end)


def _all_hashes(values: Iterable[bytes]) -> bool:
    return all(len(value) == HASH_BYTES for value in values)
