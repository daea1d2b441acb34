"""A subject: someone who signs in with OAuth, as a token names them and as a call states them.

A name means something only at its issuer, so the two are always compared together, code point by code point.
"""

from typing import Annotated

from pydantic import Field

from pfc.format.canonical import JsonObject
from pfc.format.text import quoted
from pfc.format.wire import ClosedModel
from pfc.limits import MAX_NAME_LENGTH


class OAuthSubject(ClosedModel):
    issuer: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
    id: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]

    def __str__(self) -> str:
        return f"{quoted(self.id, MAX_NAME_LENGTH)} of {quoted(self.issuer, MAX_NAME_LENGTH)}"

    def to_json(self) -> JsonObject:
        return {"issuer": self.issuer, "id": self.id}
