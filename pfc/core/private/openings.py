"""Openings of a call's commitments, and their check against the receipt and the payload."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from pfc.core.canonical import JsonObject
from pfc.core.models.base import ClosedModel, describe
from pfc.core.private.asks import MAX_AMOUNT, Ask, Fields, PrivateCall, scalar_of
from pfc.core.private.models import Commitments, ScalarHex
from pfc.core.private.proofs import opens
from pfc.errors import PfcError

OPENING_FORMAT = "pfc-opening/1"
CALL_FIELDS = ("connector", "tool", "resource", "amount")
_NUMBERS = ("amount", "approved")

OpenableField = Literal["connector", "tool", "resource", "amount", "approved"]


class OpeningError(PfcError, ValueError):
    """An opening is false. The message holds no value."""


class Opened(ClosedModel):
    """Numbers are decimal text, since JSON readers round large ones. Only a tool has `fields`."""

    value: str | None = None
    blinding: ScalarHex
    fields: Fields = Fields()

    def scalar(self, field: str) -> int:
        if field != "tool" and self.fields != Fields():
            raise OpeningError(f"the opened {field} has a field mapping")
        if field not in _NUMBERS:
            return scalar_of(field, self.value, self.fields)
        # Without the bound, a value plus the group's order would open the same commitment.
        if not re.fullmatch("0|[1-9][0-9]{0,19}", self.value or "") or int(self.value or 0) > MAX_AMOUNT:
            raise OpeningError(f"the opened {field} is not a number below 2^64")
        return int(self.value or 0)


class Opening(ClosedModel):
    format: Literal["pfc-opening/1"]
    opened: Annotated[dict[OpenableField, Opened], Field(min_length=1)]


def values_of(ask: Ask) -> dict[str, str | None]:
    return {"connector": ask.connector, "tool": ask.tool, "resource": ask.resource, "amount": str(ask.amount)}


def opening_document(values: dict[str, str | None], fields: Fields, blindings: dict[str, str]) -> JsonObject:
    opened: JsonObject = {
        field: {**({} if value is None else {"value": value}), "blinding": blindings[field]}
        for field, value in values.items()
    }
    opened["tool"]["fields"] = fields.model_dump(exclude_none=True)
    return {"format": OPENING_FORMAT, "opened": opened}


def checked_openings(documents: Iterable[Any], commitments: Commitments) -> dict[str, Opened]:
    """Every field that the documents open. Raises OpeningError if any is not what was committed."""
    found: dict[str, Opened] = {}
    for document in documents:
        try:
            opening = Opening.model_validate(document)
        except ValidationError as error:
            raise OpeningError(f"the opening is malformed: {describe(error)}") from None
        for field, opened in opening.opened.items():
            if not opens(getattr(commitments, field), opened.scalar(field), opened.blinding):
                raise OpeningError(f"the opened {field} is not the one that was committed")
            found[field] = opened
    return found


def check_against_payload(opened: dict[str, Opened], envelope: Any) -> None:
    """Raises OpeningError if the payload says otherwise. The resource and amount need the tool's opening."""
    fields = opened["tool"].fields if "tool" in opened else Fields()
    try:
        actual = values_of(fields.read("", PrivateCall.of_payload(envelope)))
    except ValueError:
        raise OpeningError("the payload is not a private call with the opened tool's fields") from None
    for field in CALL_FIELDS if "tool" in opened else ("connector",):
        if field in opened and opened[field].value != actual[field]:
            raise OpeningError(f"the committed {field} is not the one in the payload")
