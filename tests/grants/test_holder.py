from dataclasses import replace

import pytest

import pfc

STRANGER = "CALLER_NOT_AUTHENTICATED"
CALL = pfc.Call("t", "a", arguments={"n": 1.5, "big": 10**30})


@pytest.fixture
def held(bench, limited):
    key = bench.register("agent")

    def make(**terms):
        token = limited(holder_key_id=key.key_id, **terms)
        return token, pfc.Holder(key, bench.home.trust().origin, token)

    return make


def test_only_the_signed_request_passes_and_the_receipt_says_who_called(bench, held):
    token, holder = held()
    origin, key = bench.home.trust().origin, bench.home.key("agent")
    forgeries = [
        CALL,
        replace(holder.sign(CALL), arguments={"n": 2}),
        replace(holder.sign(CALL), tool="b"),
        pfc.Holder(bench.home.key("approver"), origin, token).sign(CALL),
        pfc.Holder(key, "example.com/other", token).sign(CALL),
        held()[1].sign(CALL),
    ]
    for forgery in forgeries:
        assert bench.send(token, forgery) == STRANGER
        assert bench.last.receipt["extensions"]["caller"] == "local"
    admission = bench.gateway.admit(token, replace(CALL, meta=holder.meta("t:a", CALL.arguments)))
    assert (admission.allowed, admission.receipt["extensions"]["caller"]) == (True, "holder")


@pytest.mark.parametrize(
    "proof", [None, "x", {}, {"salt": "0" * 32, "nonce": "n" * 999, "signature": "0" * 128}]
)
def test_a_malformed_proof_is_refused(bench, held, proof):
    assert bench.send(held()[0], meta={"pfc/holder-proof": proof}) == f"INVALID_REQUEST {STRANGER}"


def test_a_request_with_no_arguments_is_signed_as_the_gateway_reads_it(bench, held):
    token, holder = held()
    assert bench.send(token, {}, meta=holder.meta("t:a", None)) == "ran"


def test_a_signature_is_good_for_one_effect(bench, held):
    token, holder = held()
    call = replace(CALL, idempotency_key="k")
    signed = holder.sign(call)
    assert [bench.send(token, each) for each in (signed, signed, holder.sign(call))] == [
        "ran",
        "replayed",
        "replayed",
    ]
    assert STRANGER in bench.send(token, replace(signed, idempotency_key="other"))


def test_a_holder_sends_an_approved_call_again(bench, held, desk):
    token, holder = held(approve_when=["always"])
    assert (bench.send(token, CALL), desk.pending()) == (f"APPROVAL_REQUIRED {STRANGER}", [])
    assert bench.send(token, holder.sign(CALL)) == "APPROVAL_REQUIRED"
    desk.approve(bench.last.receipt_id, bench.home.key("approver"))
    assert bench.send(token, holder.sign(CALL)) == "ran"


def test_later_legs_rest_on_the_first_and_use_up_nothing(bench, held):
    token, holder = held(max_calls=1)
    signed = holder.sign(CALL)
    first = bench.gateway.admit(token, signed)
    bench.gateway.complete(first, True, {}, unfinished=True)
    second = bench.gateway.admit(token, replace(signed, leg_input={"answer": 1}), continues=first.receipt_id)
    assert (second.allowed, second.receipt["extensions"]["caller"]) == (True, "local")
    assert any("later leg" in gap for gap in bench.audit().not_established)


def test_revoking_the_holders_key_stops_its_calls(bench, held):
    token, holder = held()
    signed = holder.sign(CALL)
    first = bench.gateway.admit(token, signed)
    bench.gateway.complete(first, True, {}, unfinished=True)
    pfc.revoke_key(bench.gateway.ledger, bench.home.key("agent"), bench.home.key("agent").key_id)
    assert bench.send(token, holder.sign(CALL)) == STRANGER
    later = bench.gateway.admit(token, replace(signed, leg_input={}), continues=first.receipt_id)
    assert [failure.code for failure in later.failures] == [STRANGER]


def test_a_child_keeps_the_holder(bench, held):
    token, _ = held(depth=1)
    assert bench.send(bench.delegate(token), CALL) == STRANGER
    with pytest.raises(pfc.RefusedError, match="SCOPE_EXCEEDS_PARENT"):
        bench.delegate(token, holder_key_id=bench.home.key("approver").key_id)
