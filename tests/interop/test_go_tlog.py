"""Go's golang.org/x/mod/sumdb packages judge our checkpoints and proofs."""

import json
import subprocess
from pathlib import Path

import pytest

from pfc.tlog import merkle
from pfc.tlog.encoding import encode_base64
from pfc.tlog.note import cosign
from tests.tlog.support import Key, Tree

LOG, WITNESS = Key("example.org/log"), Key("example.org/witness")
TREE = Tree.of(40)
MODULE = Path(__file__).parent / "go"


def run(*command):
    return subprocess.run(command, cwd=MODULE, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.fixture(scope="module")
def go_accepts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    run("go", "build", "-buildvcs=false", "-o", folder / "judge")

    def ask(questions):
        lines = "".join(json.dumps(question, default=encode_base64) + "\n" for question in questions)
        done = subprocess.run([folder / "judge"], input=lines, capture_output=True, text=True, check=True)
        return [answer == "ok" for answer in done.stdout.splitlines()]

    return ask


def about(size, **more):
    return {"Key": str(LOG.as_log), "Checkpoint": str(TREE.checkpoint(size, LOG)), **more}


def inclusion(index, size):
    proof = merkle.prove_inclusion([index], size, TREE.subtree)
    return about(size, Index=index, Record=TREE.entries[index], Proof=proof)


def consistency(old, size):
    return about(size, Old=str(TREE.checkpoint(old, LOG)), Proof=TREE.prover(size)(old))


def test_our_go_code_is_formatted_and_passes_vet():
    gofmt = Path(run("go", "env", "GOROOT").strip(), "bin/gofmt")
    assert run(gofmt, "-d", ".") == ""
    run("go", "vet", "./...")


def test_go_accepts_every_root_and_proof_of_small_trees(go_accepts):
    questions = []
    for size in range(1, TREE.size + 1):
        questions.append(about(size, Records=TREE.entries[:size]))
        questions += [inclusion(index, size) for index in range(size)]
        questions += [consistency(old, size) for old in range(1, size + 1)]
    assert go_accepts(questions) == [True] * len(questions)


def test_go_opens_a_cosigned_checkpoint(go_accepts):
    checkpoint = TREE.checkpoint(9, LOG)
    cosigned = checkpoint.with_signatures([cosign(checkpoint.note.text, WITNESS.name, WITNESS, 1000)])
    assert go_accepts([inclusion(3, 9) | {"Checkpoint": str(cosigned)}]) == [True]


def test_go_refuses_what_is_wrong(go_accepts):
    wrong = [
        inclusion(3, 9) | {"Index": 4},
        inclusion(3, 9) | {"Key": str(Key(LOG.name, seed="another").as_log)},
        consistency(3, 9) | {"Proof": consistency(5, 9)["Proof"]},
        about(9, Records=TREE.entries[1:10]),
    ]
    assert go_accepts(wrong) == [False] * len(wrong)
