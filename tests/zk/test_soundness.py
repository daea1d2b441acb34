"""Each check is needed: its forgery fails, and passes once that check alone is taken out."""

from dataclasses import replace

import pytest

from pfc.zk import proof as wire
from pfc.zk import prover, verifier
from pfc.zk.group import DOMAIN, ORDER, G, H, U, add, hash_to_scalar, multiply
from pfc.zk.relations import relations
from pfc.zk.statement import FIELDS, NAMES
from tests.zk import cheats
from tests.zk.support import CONTEXT, EMAIL, PAD, PAY, Attempt, accepts, approve, prove, request

pytestmark = pytest.mark.usefixtures("remembered_products")


def replace_in_both(monkeypatch, name, function):
    monkeypatch.setattr(prover, name, function)
    monkeypatch.setattr(verifier, name, function)


def drop_relation(monkeypatch, name):
    replace_in_both(monkeypatch, "relations", lambda *given: [r for r in relations(*given) if r.name != name])


def drop_from_transcript(monkeypatch, label):
    def challenge(transcript):
        assert label in transcript
        return wire.challenge({key: value for key, value in transcript.items() if key != label})

    replace_in_both(monkeypatch, "challenge", challenge)


@pytest.mark.parametrize("name", cheats.BY_RELATION)
def test_each_relation_and_its_first_round_point_stop_a_false_witness(name, monkeypatch):
    attempt = cheats.BY_RELATION[name]()
    assert not accepts(attempt.statement, attempt.prove())
    with monkeypatch.context() as patch:
        drop_relation(patch, name)
        assert accepts(attempt.statement, attempt.prove())
    drop_from_transcript(monkeypatch, f"T.{name}")
    assert accepts(attempt.statement, attempt.prove())


def test_only_the_bit_check_stops_a_bit_that_is_neither_0_nor_1(monkeypatch):
    attempt = cheats.negative_slack()
    assert not accepts(attempt.statement, attempt.prove())
    drop_from_transcript(monkeypatch, "D")
    assert accepts(attempt.statement, attempt.prove())


# Each forgery below changes one transcript field after the challenge is known, and mends the responses.


def movable():
    """An unapproved proof whose zero masks cut the fields loose from relations 3 and 8."""
    attempt = Attempt.of(PAY, request(1, tool="pay"))
    return attempt.statement, attempt.prove(**{"approved": 0, "select.0": 0})


def shifted(proof, **by):
    return replace(proof, responses={n: (z + by.get(n, 0)) % ORDER for n, z in proof.responses.items()})


def in_context(**changes):
    def forge():
        statement, proof = movable()
        return replace(statement, context=replace(CONTEXT, **changes)), proof

    return forge


def reblinded(field):
    def forge():
        statement, proof = movable()
        z, by = proof.responses, {f"blinding.{field}": proof.challenge}
        if field in NAMES:
            by[f"t.{field}"] = z[f"scoped.{field}"]
        if field == "approved":
            by["t.limit"] = z["limit1"] - z["limit0"]
        moved = {**statement.commitments, field: add(statement.commitments[field], H)}
        return replace(statement, commitments=moved), shifted(proof, **by)

    return forge


def under_another_policy():
    statement, proof = movable()
    other = replace(statement.policy, rows=(G, *statement.policy.rows[1:]))
    return replace(statement, policy=other), proof


def nullifier_chosen_last():
    attempt = cheats.invented_nullifier()
    proof = attempt.prove(key=1, nonce=0)  # so relation 7's first-round point is the invented N itself
    z = proof.responses["key"] + proof.responses["nonce"]
    solved = multiply(pow(z, -1, ORDER), add(attempt.statement.nullifier, multiply(proof.challenge, U)))
    return replace(attempt.statement, nullifier=solved), proof


def another_signature_point():
    statement, proof = movable()
    return statement, replace(proof, signature_point=U)


def another_bit_commitment():
    statement, proof = movable()
    return statement, shifted(replace(proof, bits=add(proof.bits, H)), **{"blinding.bits": proof.challenge})


def cross_term_chosen_last():
    """A free E absorbs the c^2 term that a false bit leaves, so 8000 passes a limit of 4000."""
    attempt = cheats.negative_slack()
    proof, bit = attempt.prove(), attempt.witness["slack.0"]
    excess = multiply(proof.challenge * bit * (1 - bit), prover.bit_generators(8)["slack.0"])
    return attempt.statement, replace(proof, cross=add(proof.cross, excess))


BY_FIELD = {
    "policy": under_another_policy,
    "origin": in_context(origin="example.org/other"),
    "receiptId": in_context(receipt_id="bnd_2"),
    "tokenHash": in_context(token_hash="33" * 32),
    "nonce": in_context(nonce="nonce-2"),
    "payloadHash": in_context(payload_hash="33" * 32),
    "notAfter": in_context(not_after=CONTEXT.not_after + 1),
    **{f"C.{field}": reblinded(field) for field in FIELDS},
    "N": nullifier_chosen_last,
    "R": another_signature_point,
    "B": another_bit_commitment,
    "E": cross_term_chosen_last,
}


@pytest.mark.parametrize("label", BY_FIELD)
def test_each_transcript_field_stops_a_forgery(label, monkeypatch):
    if label == "notAfter":
        drop_relation(monkeypatch, "9")  # which binds it a second time
    assert not accepts(*BY_FIELD[label]())
    drop_from_transcript(monkeypatch, label)
    assert accepts(*BY_FIELD[label]())


def test_the_version_label_stops_a_proof_made_for_another_version(monkeypatch):
    def challenge_of_version_2(transcript):
        with monkeypatch.context() as patch:
            patch.setattr("pfc.zk.group.DOMAIN", DOMAIN.replace("/1", "/2"))
            return wire.challenge(transcript)

    monkeypatch.setattr(prover, "challenge", challenge_of_version_2)
    statement, proof = prove(PAY, request(1, tool="pay"))
    assert not accepts(statement, proof)
    monkeypatch.setattr(verifier, "challenge", challenge_of_version_2)
    assert accepts(statement, proof)


def test_no_relation_or_transcript_field_is_without_its_forgery(monkeypatch):
    seen = {}
    monkeypatch.setattr(prover, "challenge", lambda transcript: seen.update(transcript) or 1)
    prove(PAY, request(1, tool="pay"))
    assert set(seen) == {*BY_FIELD, "D", *(f"T.{name}" for name in cheats.BY_RELATION)}


@pytest.mark.parametrize("changed", ["origin", "token_hash", "payload_hash"])
def test_an_approval_does_not_carry_over_to_another_ledger_token_or_payload(changed):
    approved = approve(request(tool="email"))
    assert not accepts(*prove(EMAIL, approved, context=replace(CONTEXT, **{changed: "44" * 32})))


@pytest.mark.parametrize("change", [{"amount": 4600}, {"seed": b"z" * 32}, {"deadline": 1_800_000_601}])
def test_an_approval_does_not_carry_over_to_another_request(change):
    assert not accepts(*prove(PAY, replace(approve(request(4500, tool="pay")), **change)))


def test_one_approval_gives_one_nullifier_whatever_the_receipt():
    approved = approve(request(tool="email"))
    first = prove(EMAIL, approved)
    second = prove(EMAIL, approved, context=replace(CONTEXT, receipt_id="bnd_2"), entropy=b"f" * 32)
    assert accepts(*first)
    assert accepts(*second)
    assert first[0].nullifier == second[0].nullifier


@pytest.mark.parametrize("approved", [False, True])
def test_a_padding_row_allows_nothing(approved):
    assert not accepts(*prove(PAD, approve(request()) if approved else request()))


@pytest.mark.parametrize("amount", [-1, 2**64 + 1, ORDER - 1])
def test_an_amount_cannot_wrap_around(amount):
    assert not accepts(*prove(PAY, request(amount, tool="pay")))


def test_rewinding_the_prover_yields_the_witness(monkeypatch):
    attempt = Attempt.of(PAY, approve(request(4500, tool="pay")))
    answers = []
    for c in (hash_to_scalar("one"), hash_to_scalar("two")):
        monkeypatch.setattr(prover, "challenge", lambda _, c=c: c)
        answers.append(attempt.prove())
    first, second = answers
    scale = pow(first.challenge - second.challenge, -1, ORDER)
    extracted = {n: (z - second.responses[n]) * scale % ORDER for n, z in first.responses.items()}
    assert extracted == {name: value % ORDER for name, value in attempt.witness.items()}
