"""Proofs already in ledgers must verify for ever: fixtures/zk is never regenerated."""

import base64
import json
from pathlib import Path

import pytest

from pfc.zk.group import decode_point, generator
from pfc.zk.relations import bit_generators
from pfc.zk.statement import COLUMNS, Context, PublicPolicy, Statement, execution_commitment
from tests.zk import reference
from tests.zk.support import PAY, accepts, approve, prove, request

VECTORS = json.loads((Path(__file__).parents[2] / "fixtures/zk/proofs-v1.json").read_text())


def statement_of(vector):
    policy = VECTORS["policies"][vector["policy"]]
    rows = tuple(map(bytes.fromhex, policy["rows"]))
    return Statement(
        PublicPolicy(rows, bytes.fromhex(policy["nullifierKey"]), bytes.fromhex(policy["approver"])),
        Context(**vector["context"]),
        {field: bytes.fromhex(point) for field, point in vector["commitments"].items()},
        bytes.fromhex(vector["nullifier"]),
    )


@pytest.mark.parametrize("vector", VECTORS["proofs"], ids=lambda vector: vector["name"])
def test_both_verifiers_give_the_frozen_verdict(vector):
    statement, proof = statement_of(vector), base64.b64decode(vector["proof"])
    assert accepts(statement, proof) is vector["valid"]
    assert reference.holds(statement, proof) is vector["valid"]
    assert statement.policy.commitment.hex() == vector["policy"]
    executed = execution_commitment(statement.policy.commitment, statement.commitments)
    assert executed.hex() == vector["executionCommitment"]


def test_the_prover_reproduces_a_frozen_proof():
    vector = next(vector for vector in VECTORS["proofs"] if vector["name"] == "4500 approved")
    expected = statement_of(vector), base64.b64decode(vector["proof"])
    assert prove(PAY, approve(request(4500, tool="pay"))) == expected


def test_generators_are_frozen_distinct_and_in_the_group():
    assert {label: generator(label).hex() for label in VECTORS["generators"]} == VECTORS["generators"]
    labels = ["H", "U", *(f"column.{column}" for column in COLUMNS)]
    points = [*map(generator, labels), *bit_generators(256).values()]
    assert len(set(map(decode_point, points))) == len(points)


@pytest.mark.parametrize(("size", "length"), [(8, 6112), (64, 7904), (256, 14048)])
def test_a_proof_holds_at_every_policy_size(size, length):
    statement, proof = prove(PAY, approve(request(5000, tool="pay"), size=size), size=size)
    assert accepts(statement, proof)
    assert len(proof) == length
