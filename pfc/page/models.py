"""What the page's JSON API takes and gives. Bytes are in base64, as in the ledger."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from pfc.approvals.requests import PendingRequest
from pfc.console.models import Done, Input, Model, RequestQuery, ShownRequest
from pfc.format.consents import Base64, Name, Statement
from pfc.signing.consents import Proposal
from pfc.tlog.encoding import encode_base64

MAX_WANTED = 2000


class Passkey(Model):
    credential_id: str
    handle: str


class ToSign(Model):
    """`challenge` is what a passkey signs for `statement`. If no `passkeys` are named, any will do."""

    statement: dict[str, Any]
    challenge: str
    passkeys: list[Passkey]

    @classmethod
    def of(cls, statement: Statement, passkeys: list[Passkey] | None = None) -> Self:
        return cls(
            statement=statement.model_dump(mode="json", by_alias=True),
            challenge=encode_base64(hashlib.sha256(statement.message).digest()),
            passkeys=passkeys or [],
        )

    @classmethod
    def for_proposal(cls, proposal: Proposal) -> Self:
        passkeys = [
            Passkey(credential_id=each.id, handle=each.handle) for each in proposal.credentials if each.handle
        ]
        return cls.of(proposal.statement, passkeys)


class Signed(Input):
    """A consent. A browser that was named no passkey knows only the `handle` of the one that signed."""

    statement: dict[str, Any]
    signature: Base64
    credential_id: Name | None = None
    handle: Base64 | None = None
    authenticator_data: Base64 | None = None
    client_data: Base64 | None = None


class Greeting(Input):
    credential_ids: list[Name] = Field(default=[], max_length=64)


class Challenge(Model):
    to_sign: ToSign
    known: list[str] = Field(description="Those of the greeting's credentials that may sign in.")


class Session(Model):
    token: str = Field(description="Send it as `Authorization: Bearer TOKEN`.")
    person: str


class Request(ShownRequest):
    may_approve: bool
    denial: str | None
    denial_id: str


class Requests(Model):
    person: str
    rows: list[Request] = Field(
        description="Oldest first. Those that are approved and have not run come last."
    )
    next: int | None


class PendingQuery(RequestQuery):
    id: str | None = None


class Pending(Model):
    """Each has its `payload`, from which a client works out the arguments for itself."""

    requests: list[PendingRequest]
    next: int | None


class Wanted(Input):
    ids: list[Name] = Field(max_length=MAX_WANTED)


class Payloads(Model):
    """By request id: those that this host keeps, and that the person may see."""

    payloads: dict[str, Any]


class Intent(Input):
    id: str
    approves: bool
    reason: str = Field(default="", max_length=1000)
    seconds: Annotated[int, Field(ge=1, le=10**9)] | None = None
    denial_seen: str = Field(
        default="", description="The id of the denial that the person was shown, if any."
    )


class Proposed(Model):
    document: dict[str, Any]
    to_sign: ToSign


class Answer(Input):
    document: dict[str, Any]
    signed: Signed


class Answered(Done):
    request: PendingRequest
    checkpoint: str | None = Field(description="It covers a denial. Null if none could be made.")


class NewPasskey(Model):
    user: str
    challenge: str
    existing: list[str] = Field(description="The handles of the passkeys that this person has already.")


class Ceremony(Model):
    """One thing that a command waits for: a signature, or a new passkey."""

    format: Literal["pfc-ceremony/1"] = "pfc-ceremony/1"
    title: str
    lines: list[str]
    expires: float = Field(description="In Unix seconds.")
    to_sign: ToSign | None = None
    to_create: NewPasskey | None = None


class Link(Input):
    secret: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$", repr=False)]


class Created(Input):
    public_key: Base64
    handle: Base64


class Outcome(Link):
    """With neither, the person declined."""

    signed: Signed | None = None
    created: Created | None = None
