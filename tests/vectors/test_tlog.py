"""Published vectors for RFC 6962 proofs, signed notes and checkpoints, from the folder PFC_VECTORS."""

import json
import os
from base64 import b64decode
from pathlib import Path

import pytest

from pfc.tlog import merkle
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.note import KeyType, Note, VerifierKey
from tests.tlog.support import Tree


@pytest.fixture
def vectors():
    return Path(os.environ["PFC_VECTORS"])


def rows(path):
    found = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert {row["wantErr"] for row in found} == {True, False}
    return [row | {"proof": [b64decode(node) for node in row["proof"] or []]} for row in found]


def read_key(path):
    return VerifierKey.parse(path.read_text("utf-8").strip(), KeyType.LOG)


def test_roots(vectors):
    expected = json.loads((vectors / "rfc6962/tree.json").read_bytes())
    tree = Tree(map(bytes.fromhex, expected["leaves_hex"]))
    assert [tree.root(size).hex() for size in range(tree.size + 1)] == expected["roots_hex_by_size"]


def test_inclusion(vectors):
    for row in rows(vectors / "rfc6962/inclusion.jsonl"):
        leaves = {row["leafIdx"]: b64decode(row["leafHash"])}
        holds = merkle.check_inclusion(leaves, row["treeSize"], row["proof"], b64decode(row["root"]))
        assert holds != row["wantErr"], row["name"]


def test_consistency(vectors):
    for row in rows(vectors / "rfc6962/consistency.jsonl"):
        old, new = b64decode(row["root1"]), b64decode(row["root2"])
        holds = merkle.check_consistency(row["size1"], old, row["size2"], new, row["proof"])
        assert holds != row["wantErr"], row["name"]


def test_the_example_note(vectors):
    text = (vectors / "note/example.note").read_text("utf-8")
    note = Note.parse(text)
    assert note.signed_by(read_key(vectors / "note/example.vkey"))
    assert str(note) == text


@pytest.mark.parametrize("size", [0, 1, 7, 8, 15])
def test_checkpoints_of_another_log_match_its_entries(vectors, size):
    folder = vectors / "checkpoints"
    packed, entries = (folder / "tile/entries/000.p/15").read_bytes(), []
    while packed:
        end = 2 + int.from_bytes(packed[:2])
        entries.append(packed[2:end])
        packed = packed[end:]

    checkpoint = Checkpoint.parse((folder / f"checkpoint.{size}").read_text("utf-8"))
    assert checkpoint.note.signed_by(read_key(folder / "log.vkey"))
    assert (checkpoint.size, checkpoint.root) == (size, Tree(entries).root(size))
