"""How a call becomes the few values that a private policy judges and a proof commits to."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from pfc.core.envelopes import unwrap, wrap
from pfc.core.models.base import ClosedModel
from pfc.core.rules.base import Disclosed
from pfc.core.terms.fields import EACH_ITEM, FieldError, values_at
from pfc.errors import InputError
from pfc.limits import MAX_NAME_LENGTH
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
