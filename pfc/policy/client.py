"""For callers: check that the gateway committed to the call that was sent, and not to a milder one."""

from collections.abc import Mapping
from typing import Any

from pfc.format.canonical import JsonObject
from pfc.format.commitments import Commitments, ScalarHex
from pfc.format.envelopes import PAYLOADS_FORMAT
from pfc.format.scope import DEFAULT_OPERATION
from pfc.format.wire import ClosedModel
from pfc.policy.names import tool_name
from pfc.verify.openings import (
    Fields,
    OpeningError,
    PrivateCall,
    checked_openings,
    opening_document,
    values_of,
)
from pfc.verify.proofs import execution_commitment_of

RECEIPT_KEY = "io.zkmcp/authorization-receipt"
OPENING_KEY = "pfc/opening"


class CallerOpening(ClosedModel):
    """What a caller needs, beside its own call, to open that call. It repeats none of the call's values."""

    receipt_id: str
    salt: str
    fields: Fields
    commitments: Commitments
    blindings: dict[str, ScalarHex]


def check_own_call(
    meta: Mapping[str, Any], connector: str, tool: str, arguments: Any, operation: str = DEFAULT_OPERATION
) -> JsonObject:
    """Raises OpeningError unless the receipt in a result's `meta` commits to this very call.

    Returns a line for a payload file, with which `pfc verify --payloads` checks the same against the ledger.
    """
    call = PrivateCall(connector=connector, tool=tool_name(tool, operation), arguments=arguments)
    try:
        given, receipt = CallerOpening.model_validate(meta[OPENING_KEY]), meta[RECEIPT_KEY]
        opening = opening_document(values_of(given.fields.read("", call)), given.fields, given.blindings)
        executed = execution_commitment_of(receipt["policyCommitment"], given.commitments)
        stated = receipt["executionCommitment"]
    except (KeyError, TypeError, ValueError):
        raise OpeningError("the result has no opening for this call") from None
    if executed != stated:
        raise OpeningError("the commitments are not those of the receipt")
    checked_openings([opening], given.commitments)
    payload = call.payload(given.salt).value
    return {"receiptId": given.receipt_id, "payload": payload, "opening": opening, "format": PAYLOADS_FORMAT}
