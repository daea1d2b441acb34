"""What a grant is to say, from a TOML file, options or both.

An unknown key or an empty value is an error, since ignoring it could drop a limit.
"""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pfc.errors import InputError
from pfc.format.grants import Depth, RiskClass
from pfc.format.terms.models import Terms
from pfc.format.text import quoted
from pfc.format.wire import describe, refuse_newer
from pfc.grants.terms_text import ALWAYS, parse_terms
from pfc.inputs import read_toml
from pfc.limits import MAX_NAME_LENGTH
from pfc.signing.keyring import GATEWAY, FilePath

GRANT_FORMAT = "pfc-grant/1"


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


class GrantSpec(BaseModel):
    """The keys of a grant file are the flags of `pfc grant`, in the plural where they repeat."""

    model_config = ConfigDict(
        frozen=True, strict=True, extra="forbid", alias_generator=lambda name: name.replace("_", "-")
    )

    format: Literal["pfc-grant/1"] = "pfc-grant/1"
    tools: list[str] = []
    pin: bool = False
    ttl: str | None = None
    to: str | None = None
    depth: Depth = 0
    risk: Annotated[RiskClass | None, BeforeValidator(_upper)] = None
    args: list[str] = []
    max_calls: Annotated[int, Field(ge=0)] | None = None
    budgets: list[str] = []
    require_approval: bool = False
    approve_when: list[str] = []
    approve_unless: list[str] = []
    approvers: list[str] = []
    quorum: Annotated[int, Field(ge=1)] | None = None
    holder: str | None = None
    group: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None

    @classmethod
    def of(cls, file: FilePath | None, options: dict[str, Any]) -> Self:
        """An option adds to a list of the file's, and replaces any other key. None undoes nothing.

        Nor does False undo the file's `require-approval` or `pin`, since that is how a flag that was left out arrives.
        """
        path = None if file is None else Path(file)
        document = {} if path is None else read_toml(path)
        refuse_newer(document, GRANT_FORMAT, path)
        cls._checked(document, str(path))
        for name, value in options.items():
            key = name.replace("_", "-")
            if isinstance(value, list | tuple):
                earlier = document.get(key)
                document[key] = [*earlier, *value] if isinstance(earlier, list) else list(value)
            elif isinstance(value, timedelta):
                document[key] = f"{value // timedelta(seconds=1)}s"
            elif value is not None and not (value is False and name in ("require_approval", "pin")):
                document[key] = value
        return cls._checked(document, "the options")

    @classmethod
    def _checked(cls, document: dict[str, Any], source: str) -> Self:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        if unknown := [key for key in document if key not in keys]:
            raise InputError(
                f"Cannot use {source}, because of the unknown key {quoted(unknown[0])}. The keys are {', '.join(keys)}."
            )
        # Often an unset shell variable. Taken as left out, it would drop a limit.
        if empty := [key for key, value in document.items() if value == ""]:
            raise InputError(f"Cannot use {source}: {empty[0]} is empty. Give it a value, or leave it out.")
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise InputError(f"Cannot use {source}: {describe(error)}.") from None

    @property
    def delegatee(self) -> str:
        return self.to or GATEWAY

    def terms(self, holder_key_id: str | None) -> Terms:
        return parse_terms(
            args=self.args,
            max_calls=self.max_calls,
            budgets=self.budgets,
            approve_when=[ALWAYS] * self.require_approval + self.approve_when,
            approve_unless=self.approve_unless,
            approvers=self.approvers or None,
            quorum=self.quorum,
            holder_key_id=holder_key_id,
        )
