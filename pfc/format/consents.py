"""A consent: a statement that a person's credential signs away from the ledger, and that someone else records.

The statement names its subjects by hash. A subject is the root or act that will carry the consent, less what only
its recorder can add. So one consent can cover several, and the recorder can change nothing in any of them.
"""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from pfc.format.canonical import JsonObject, canonical, hash_of, without
from pfc.format.credentials import PASSKEY, SECURITY_KEY, SSH_KEY
from pfc.format.wire import ClosedModel, Hash, Many, Omittable, Time
from pfc.limits import MAX_NAME_LENGTH, MAX_TERMS
from pfc.tlog.encoding import FormatError, decode_base64

CONSENT_FORMAT = "pfc-consent/1"
SSH_NAMESPACE = "pfc"
SELF_ASSERTED = "self-asserted"

# No entry takes "sign-in", which only opens a session on the approvers' page.
Purpose = Literal["grant", "approve", "deny", "govern", "sign-in"]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Base64 = Annotated[str, Field(max_length=8192)]

_THE_RECORDERS = ("consent", "ledgerHead", "signerKeyId", "signature")


class Statement(ClosedModel):
    """`ledger` is the hash of the ledger's GENESIS entry."""

    format: Literal["pfc-consent/1"]
    ledger: Hash
    purpose: Purpose
    subjects: Annotated[Many[Hash], Field(min_length=1, max_length=MAX_TERMS)]
    person: Name
    nonce: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    expires_at: Time

    @property
    def message(self) -> bytes:
        """What is signed. A passkey's challenge is its SHA-256."""
        return canonical(self.model_dump(mode="json", by_alias=True))


class Consent(ClosedModel):
    """`signature` is an SSHSIG blob, or a WebAuthn signature. Only the latter comes with the last two."""

    statement: Statement
    credential_id: Name
    signature: Base64
    authenticator_data: Omittable[Base64] = None
    client_data: Omittable[Base64] = None

    @property
    def label(self) -> str:
        """The `label` of the only kind of credential that such a signature can hold under."""
        if self.client_data is not None:
            return PASSKEY
        try:  # The key's type comes after the preamble, the version and two lengths.
            is_security_key = decode_base64(self.signature, "it")[18:].startswith(b"sk-")
        except FormatError:
            is_security_key = False
        return SECURITY_KEY if is_security_key else SSH_KEY

    def to_json(self) -> JsonObject:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Signatory(NamedTuple):
    """Who a root or an answer says signed it, as every view shows that. Whether they did is for the rules."""

    name: str
    # The label of a credential, or SELF_ASSERTED where only a key stands behind the name.
    signed_with: str
    id: str

    @property
    def brief(self) -> str:
        return f"{self.name} ({self.signed_with})"

    def __str__(self) -> str:
        return f"{self.name} ({self.signed_with}, {self.id})"

    def to_json(self) -> JsonObject:
        return {"name": self.name, "signedWith": self.signed_with, "id": self.id}


class Consented(NamedTuple):
    """The consent that a root or an act carries, and the subject that it must name to be of that one."""

    consent: Consent
    subject: str

    @property
    def person(self) -> str:
        return self.consent.statement.person

    @property
    def signatory(self) -> Signatory:
        return Signatory(self.person, self.consent.label, self.consent.credential_id)


def root_subject(root: JsonObject) -> str:
    return hash_of(without(root, "signature") | {"extensions": without(root["extensions"], "consent")})


def act_subject(act: JsonObject) -> str:
    return hash_of({name: value for name, value in act.items() if name not in _THE_RECORDERS})


def granted_by(person: str) -> str:
    """A root's `authority.grantedBy`."""
    return f"human:{person}"
