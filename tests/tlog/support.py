"""A key and an in-memory tree for tests of the log formats."""

from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from pfc.tlog import merkle
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.note import KeyType, VerifierKey


class Key:
    """Signs with OpenSSL, so that the product's libsodium verifier meets another implementation."""

    def __init__(self, name, seed=""):
        private = Ed25519PrivateKey.from_private_bytes(sha256((name + seed).encode()).digest())
        self.name = name
        self.sign = private.sign
        self.public_key = private.public_key().public_bytes_raw()
        self.as_log = VerifierKey(name, KeyType.LOG, self.public_key)
        self.as_witness = VerifierKey(name, KeyType.WITNESS, self.public_key)


class Tree:
    def __init__(self, entries):
        self.entries = list(entries)
        self.size = len(self.entries)
        self.leaves = [merkle.leaf_hash(entry) for entry in self.entries]
        self._nodes = {}
        builder = merkle.RootBuilder()
        for position, leaf in enumerate(self.leaves):
            for level, node in enumerate(builder.append(leaf)):
                self._nodes[level, position >> level] = node

    @classmethod
    def of(cls, size):
        return cls(b"entry %d" % index for index in range(size))

    def subtree(self, level, index):
        return self._nodes[level, index]

    def root(self, size):
        return merkle.tree_root(size, self.subtree)

    def checkpoint(self, size, key):
        return Checkpoint.sign(key.name, size, self.root(size), key)

    def prover(self, size):
        return lambda old_size: merkle.prove_consistency(old_size, size, self.subtree)
