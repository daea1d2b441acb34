"""Openings: the files with which an owner shows an auditor a policy, a call or one field of a call.

An opening holds only what it is meant to show. A policy's opens no call, and a field's opens no other field.
`verdict` is the auditor's check of one.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pfc.disk import write_durably
from pfc.errors import InputError
from pfc.format.envelopes import OPENING_PART, PAYLOADS_FORMAT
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
    dump_document,
    load_document,
)
from pfc.verify.openings import (
    OPENING_FORMAT,
    OpeningError,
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


def open_call(
    ledger: Ledger, payloads: PayloadFile, receipt_id: str, fields: Sequence[str] = ()
) -> CallOpening | None:
    """Those fields and nothing else, or with none named the whole call and its payload. None if it is no call."""
    with ledger.transaction() as view:
        call = view.state.artifacts.find(receipt_id, Boundary)
    if call is None:
        if fields:
            raise InputError("--field opens part of a call, so name a call's receipt. `pfc log` lists them.")
        return None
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


def save_opening(opening: PolicyOpening | CallOpening, path: Path) -> None:
    """To a new file that only its owner can read."""
    text = dump_document(opening, indent=None if isinstance(opening, CallOpening) else 2)
    try:
        write_durably(path, text, owner_only=True, replace=False)
    except FileExistsError:
        raise InputError(f"{path} already exists. Name a new file.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def read_opening(path: Path) -> PolicyOpening | CallOpening:
    document = read_json(path, MAX_PAYLOAD_LINE_BYTES)
    if isinstance(document, dict) and str(document.get("format")).startswith("pfc-payloads/"):
        return checked_document(document, path, CallOpening, PAYLOADS_FORMAT)
    return load_document(path, PolicyOpening, POLICY_OPENING_FORMAT)
