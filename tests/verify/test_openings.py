"""The values of a private call, as a gateway reads them and as an opening states them."""

import pytest

from pfc.format.canonical import sha256_hex
from pfc.format.commitments import Commitments
from pfc.verify.openings import (
    MAX_AMOUNT,
    Fields,
    Opened,
    OpeningError,
    PrivateCall,
    UnreadableCallError,
    check_against_payload,
    checked_openings,
    opening_document,
    scalar_of,
    values_of,
)
from pfc.verify.proofs import execution_commitment_of, opens
from pfc.zk.group import frame
from pfc.zk.statement import FIELDS, name_scalar

BLINDING = "0" * 64
CALL = PrivateCall(connector="bank", tool="pay", arguments={"to": "shop", "sum": MAX_AMOUNT, "fee": 0})


def opened(**values):
    return {field: Opened(value=value, blinding=BLINDING) for field, value in values.items()}


@pytest.mark.parametrize(
    ("fields", "resource", "amount"),
    [({}, None, 0), ({"resource": "to", "amount": "sum"}, "shop", MAX_AMOUNT), ({"amount": "fee"}, None, 0)],
)
def test_a_policy_sees_only_the_arguments_that_it_names(fields, resource, amount):
    ask = Fields(**fields).read("agent", CALL)
    assert (ask.resource, ask.amount) == (resource, amount)


def test_an_opening_leaves_out_what_the_call_does_not_have():
    values = values_of((fields := Fields(amount="fee")).read("agent", CALL))
    stated = opening_document(values, fields, dict.fromkeys(values, BLINDING))["opened"]
    assert (stated["resource"], stated["tool"]["fields"]) == ({"blinding": BLINDING}, {"amount": "fee"})


def test_the_largest_amount_can_be_opened():
    assert opened(amount=str(MAX_AMOUNT))["amount"].scalar("amount") == MAX_AMOUNT


@pytest.mark.parametrize("text", [None, "01", "-1", str(MAX_AMOUNT + 1)])
def test_a_number_is_opened_in_one_spelling_and_below_its_bound(text):
    with pytest.raises(OpeningError, match="not a number"):
        opened(amount=text)["amount"].scalar("amount")


def test_only_a_tool_is_opened_with_a_field_mapping():
    with pytest.raises(OpeningError, match="field mapping"):
        Opened(value="bank", blinding=BLINDING, fields=Fields(amount="sum")).scalar("connector")


def test_without_the_tool_only_the_connector_is_held_to_the_payload():
    payload = CALL.payload("0" * 32).value
    check_against_payload(opened(connector="bank", amount="5"), payload)
    with pytest.raises(OpeningError, match="connector"):
        check_against_payload(opened(connector="mail"), payload)


def test_a_blinding_past_the_groups_order_opens_nothing():
    assert not opens(BLINDING, 0, "f" * 64)


def test_a_malformed_opening_names_its_fault():
    with pytest.raises(OpeningError, match=r"malformed: .*opened"):
        checked_openings([{"format": "pfc-opening/1"}], None)


def test_the_execution_commitment_covers_the_policy_and_each_field_in_order():
    points = {field: bytes([number]) * 32 for number, field in enumerate(FIELDS)}
    commitments = Commitments(**{field: point.hex() for field, point in points.items()})
    framed = frame("execution", b"\xaa" * 32, *points.values())
    assert execution_commitment_of("aa" * 32, commitments) == sha256_hex(framed)


def test_a_resource_with_an_unpaired_surrogate_cannot_be_read():
    call = PrivateCall(connector="bank", tool="pay", arguments={"to": "\ud800"})
    with pytest.raises(UnreadableCallError, match="not a Unicode string"):
        Fields(resource="to").read("agent", call)


def test_a_tool_with_no_mapping_is_committed_with_two_empty_names():
    assert scalar_of("tool", "pay", Fields()) == name_scalar("tool", "pay", "", "")
