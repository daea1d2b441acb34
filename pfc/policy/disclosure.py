"""Opening a policy, a call or one field of a call to an auditor, and the auditor's check of that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.entries import Artifact
from pfc.format.envelopes import OPENING_PART, PAYLOADS_FORMAT, disclose
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.format.text import quoted
from pfc.format.wire import ClosedModel
from pfc.inputs import read_json
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.limits import MAX_PAYLOAD_LINE_BYTES
from pfc.policy.store import (
    POLICY_OPENING_FORMAT,
    PolicyOpening,
    PolicyStore,
    checked_document,
    load_document,
)
from pfc.verify.openings import (
    OPENING_FORMAT,
    OpeningError,
    PrivateCall,
    check_against_payload,
    checked_openings,
)


class CallOpening(ClosedModel):
    """One line of a payload file, so that `pfc verify --payloads` takes it too."""

    format: Literal["pfc-payloads/1"]
    receipt_id: str
    opening: Any
    payload: Any = None


def open_policy(ledger: Ledger, policies: Path, grant_id: str) -> PolicyOpening:
    """`grant_id` is a root's or a token's."""
    with ledger.transaction() as view:
        token = view.state.artifacts.find(grant_id, Token)
        root = view.state.artifacts.find(grant_id if token is None else token.root_id, Root)
    if root is None or root.extensions.private_policy is None:
        raise InputError(f"{quoted(grant_id)} is neither a grant with a private policy nor a call under one.")
    return PolicyStore(policies).held(root.extensions.private_policy).opening(root.id)


def open_call(payloads: PayloadFile, call: Boundary, fields: Sequence[str] = ()) -> CallOpening:
    """Those fields and nothing else, or with none named the whole call and its payload."""
    if (proof := call.extensions.policy_proof) is None:
        raise InputError(
            f"{quoted(call.id)} has no commitments to open: only the first receipt of an allowed private call has."
        )
    opening = payloads.find(call.id, OPENING_PART, None)
    payload = None if fields else payloads.find(call.id, "payload", call.payload_hash)
    if opening is None or not (fields or payload):
        raise InputError(f"The call is not in {payloads.path}: it was not kept, or was erased.")
    try:
        opened = checked_openings([opening.value], proof.commitments)
    except OpeningError as error:
        raise InputError(f"{payloads.path} was changed: {error}.") from None
    if unknown := [field for field in fields if field not in opened]:
        raise InputError(
            f"There is no field {quoted(unknown[0])} to open. The fields are {', '.join(opened)}."
        )
    shown = {field: opening.value["opened"][field] for field in fields or opened}
    document = {
        "format": PAYLOADS_FORMAT,
        "receiptId": call.id,
        "opening": {"format": OPENING_FORMAT, "opened": shown},
    }
    return CallOpening.model_validate(document | ({"payload": payload.value} if payload else {}))


def read_opening(path: Path) -> PolicyOpening | CallOpening:
    document = read_json(path, MAX_PAYLOAD_LINE_BYTES)
    if isinstance(document, dict) and str(document.get("format")).startswith("pfc-payloads/"):
        return checked_document(document, path, CallOpening, PAYLOADS_FORMAT)
    return load_document(path, PolicyOpening, POLICY_OPENING_FORMAT)


def subject_of(opening: PolicyOpening | CallOpening) -> str:
    return opening.root_id if isinstance(opening, PolicyOpening) else opening.receipt_id


def check_opening(opening: PolicyOpening | CallOpening, subject: Artifact) -> JsonObject:
    """What the opening shows about its subject. Raises OpeningError if it is false."""
    if isinstance(opening, PolicyOpening):
        committed = subject.extensions.private_policy if isinstance(subject, Root) else None
        if committed is None or not opening.opens(committed):
            raise OpeningError("this is not the policy that the root commits to")
        return {"policy": opening.policy.as_document(), "approverKeyId": committed.approver_key_id}
    if not isinstance(subject, Boundary) or (proof := subject.extensions.policy_proof) is None:
        raise OpeningError("the receipt has no commitments to open")
    opened = checked_openings([opening.opening], proof.commitments)
    shown: JsonObject = {"opened": {field: each.value for field, each in opened.items()}}
    if "tool" in opened:
        shown["fields"] = opened["tool"].fields.model_dump(exclude_none=True)
        if shown["opened"].get("amount") == "0" and "amount" not in shown["fields"]:
            shown["opened"]["amount"] = None  # The policy read none, whatever the call paid.
    if opening.payload is None:
        return shown
    if disclose("payload", opening.payload).hash != subject.payload_hash:
        raise OpeningError("the payload is not the one that the receipt was signed over")
    check_against_payload(opened, opening.payload)
    return shown | {"arguments": PrivateCall.of_payload(opening.payload).arguments}
