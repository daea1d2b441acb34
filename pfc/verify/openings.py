"""Openings: the values behind a private call's commitments, and their check against the receipt and the payload.

A policy sees only a few values of a call (`Ask`), and a proof commits to those. No message here holds a value.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from pfc.errors import InputError, PfcError
from pfc.format.canonical import JsonObject
from pfc.format.commitments import Commitments, ScalarHex
from pfc.format.envelopes import Disclosed, unwrap, wrap
from pfc.format.terms.fields import EACH_ITEM, FieldError, values_at
from pfc.format.wire import ClosedModel, describe
from pfc.limits import MAX_NAME_LENGTH
from pfc.verify.proofs import opens
from pfc.zk.statement import AMOUNT_BITS, NAMES, name_scalar

MAX_AMOUNT = (1 << AMOUNT_BITS) - 1

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


def _one_argument(name: str) -> str:
    if name == EACH_ITEM:
        raise ValueError("it must name one argument")
    return name


ArgumentName = Annotated[Name, AfterValidator(_one_argument)]


class UnreadableCallError(InputError, ValueError):
    """A call lacks the resource or amount that its tool should have. The message holds no value."""


class PrivateCall(ClosedModel):
    """What a private payload holds. The receipt names no tool, so the hash has to cover it."""

    connector: str
    tool: str
    arguments: Any

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []

    def payload(self, salt: str) -> Disclosed:
        return wrap("payload", salt, dict(self))

    @staticmethod
    def of_payload(envelope: Any) -> "PrivateCall":
        """Raises ValueError if the envelope holds anything else."""
        return PrivateCall.model_validate(unwrap("payload", envelope))


class Fields(ClosedModel):
    """Which of a tool's arguments is its resource, and which its amount."""

    resource: ArgumentName | None = None
    amount: ArgumentName | None = None

    def read(self, agent: str, call: PrivateCall) -> "Ask":
        resource, amount = None, 0
        if self.resource is not None:
            resource = _argument(call.arguments, self.resource)
            if not isinstance(resource, str) or resource.encode(errors="replace").decode() != resource:
                raise UnreadableCallError("the resource is not a Unicode string")
        if self.amount is not None:
            amount = _argument(call.arguments, self.amount)
            if type(amount) is not int or not 0 <= amount <= MAX_AMOUNT:
                raise UnreadableCallError("the amount is not an integer from 0 to 2^64 - 1")
        return Ask(agent, call.connector, call.tool, resource, amount, self)


def _argument(arguments: Any, name: str) -> Any:
    try:
        return values_at(arguments, (name,))[0]
    except FieldError as error:
        raise UnreadableCallError(f"the argument that holds the resource or amount {error}") from None


def scalar_of(field: str, name: str | None, fields: Fields) -> int:
    """A tool's scalar covers its field mapping, so a gateway that reads other arguments matches no rule."""
    mapping = (fields.resource or "", fields.amount or "") if field == "tool" else ()
    return name_scalar(field) if name is None else name_scalar(field, name, *mapping)


@dataclass(frozen=True, repr=False)
class Ask:
    """All that a policy sees of a call."""

    agent: str
    connector: str
    tool: str
    resource: str | None
    amount: int
    fields: Fields

    @property
    def scalars(self) -> dict[str, int]:
        return {field: scalar_of(field, getattr(self, field), self.fields) for field in NAMES}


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
