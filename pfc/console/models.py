"""What the JSON API takes and gives. The OpenAPI document is made from these."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, frozen=True)


class Input(Model):
    model_config = ConfigDict(extra="forbid")


class Problem(Model):
    error: str


class Login(Input):
    secret: str = Field(description="What follows `#login=` in the link that `pfc ui` printed.")


class Session(Model):
    token: str = Field(description="Send it as `Authorization: Bearer TOKEN`. It ends when `pfc ui` does.")


class Status(Model):
    origin: str
    entries: int
    pending: int


class Page(Input):
    before: Annotated[int, Field(ge=0)] | None = Field(None, description="The `next` of the previous page.")


class DecisionQuery(Page):
    """The filters of `pfc log`. With any of them, only calls are listed, or only approvals and denials."""

    outcome: Literal[
        "all",
        "allowed",
        "refused",
        "success",
        "failure",
        "not-run",
        "unknown",
        "replayed",
        "approved",
        "denied",
    ] = "all"
    tool: str = Field("", description="Text that the tool's name contains.")
    contains: str = Field("", description="Text that the arguments or the result hold.")
    grant: str = ""
    person: str = ""
    subject: str = ""
    agent: str = ""
    approver: str = ""
    reason: str = ""
    since: str = ""
    until: str = ""
    approvals: bool = Field(False, description="List approvals and denials in place of calls.")
    arguments: bool = Field(False, description="Give the start of each call's arguments.")
    lowest: Annotated[int, Field(ge=0)] = Field(0, description="Look no further back than this entry.")


class Decision(Model):
    sequence_number: int
    time: str
    what: str
    subject: str = Field(description="A tool or an id. A character that could mislead is escaped.")
    grant: str | None = Field(description="The name that the token has, or had until it was renewed.")
    detail: str
    artifact_id: str | None
    breaks_a_rule: bool
    signed_in: str | None = Field(description="Whose agent called, by the gateway's word.")
    arguments: str | None = Field(description="Their start, or why they are not shown. Only on request.")


class Decisions(Model):
    rows: list[Decision] = Field(description="Newest first. One request looks through a bounded stretch.")
    next: int | None
    unsearched: dict[str, int] = Field(description="By cause, the calls that `contains` could not read.")
    edition: str = Field(
        description="When this changes, arguments from earlier answers may have been erased."
    )


class ById(Input):
    id: str


class Fault(Model):
    code: str
    message: str


class RuleOutcome(Model):
    rule: str
    statement: str
    outcome: str
    failures: list[Fault]


class Link(Model):
    kind: str
    id: str
    sequence_number: int
    summary: list[str]
    rules: list[RuleOutcome]
    is_in_force: bool = Field(description="Whether it is a root or token that could still be used.")


class BrokenRule(Fault):
    rule: str


class Verdict(Model):
    headline: str
    tone: Literal["good", "warn", "bad"]
    sentences: list[str]
    errors: list[BrokenRule]
    reasons: list[BrokenRule] = Field(
        description="The errors, less the later revocations that `since` tells."
    )
    since: list[str]
    not_established: list[str]


class Fact(Model):
    name: str
    value: str


class Value(Model):
    path: str
    text: str = Field(description="A string as it reads. Anything else as JSON, with every digit.")
    is_string: bool


class Content(Model):
    """A call's arguments, input or result. It has values only if it has the hash in the receipt."""

    name: str
    values: list[Value]
    not_shown: str | None
    is_cut: bool


class Receipt(Model):
    id: str
    verdict: Verdict
    facts: list[Fact]
    contents: list[Content]
    chain: list[Link]
    what_to_do: list[str]


class Signer(Model):
    name: str
    needs_passphrase: bool


class GrantQuery(Page):
    ended: bool = Field(False, description="Also list expired, revoked and invalid tokens.")


class Budget(Model):
    budget: str
    limit: str
    left: str


class Signatory(Model):
    name: str
    signed_with: str = Field(description='The kind of credential, or "self-asserted" if no person consented.')
    id: str = Field(description="The credential's id, or else the key's.")


class Subject(Model):
    issuer: str
    id: str


class Grant(Model):
    token_id: str
    receipt_id: str = Field(description="The root's id.")
    parent_id: str
    names: list[str]
    former_name: str | None = Field(description="The name that it had until a newer token took that.")
    issuer: str
    delegatee: str
    granted_by: Signatory | None
    status: str
    expires_at: str
    tools: list[str]
    private_policy: str | None = Field(description="The commitment to the policy that decides its tools.")
    constraints: list[str]
    budgets: list[Budget]
    approvals: list[str]
    holder_key_id: str | None
    subject: Subject | None = Field(None, description="Who must sign in to use it.")
    depth: int
    obstacles: list[str] = Field(description="Why every call under it is refused, and what mends that.")
    warnings: list[str]


class Grants(Model):
    rows: list[Grant] = Field(description="Newest first.")
    next: int | None


class Revokers(Model):
    signers: list[Signer]
    ending: list[Grant] = Field(description="The first of the tokens in force that revoking it would end.")
    ending_count: int
    staying: list[Grant] = Field(
        description="Tokens that have or had the name of one of those, and would go on."
    )


class Signing(ById):
    signer: str = Field(description="The name of one of the signers that the console offered.")
    passphrase: str = Field("", repr=False, description="Used once, and not kept.")
    reason: str = Field("", max_length=1000, description="It is recorded in the ledger.")


class Done(Model):
    message: str


class Approved(Done):
    approval_token: str | None = Field(
        description="Under a private policy, what a caller can bring elsewhere."
    )


class Revoked(Done):
    checkpoint: str | None = Field(description="It covers the revocation. Null if none could be made.")


class Argument(Model):
    name: str | None = Field(description="As ASCII JSON. Null if the arguments are not an object.")
    exact: str = Field(description="The value as ASCII JSON, in which numbers keep every digit.")
    reading: str | None = Field(description="A string as it reads, where its JSON has escapes.")


class ShownRequest(Model):
    request_id: str
    token_id: str
    names: list[str] = Field(description="The names that point to the token.")
    tool: str = Field(description="A character that could mislead is escaped.")
    requested_at: str
    arguments: list[Argument] | None = Field(description="Null if they were not kept: it cannot be approved.")
    is_private: bool = Field(description="Under a private policy, no answer and no reason enters the ledger.")
    needs: list[str]
    approved_by: list[str]
    lacking: str | None = Field(description="How many signatures are missing, and who could give them.")
    budgets: list[str] = Field(description="Each budget that the call would draw on, with what is left.")
    warning: str | None = Field(description="Why the call would be refused even if it were approved.")
    called_for: str | None = Field(None, description="Whose agent asked, if they had signed in with OAuth.")


class Request(ShownRequest):
    signers: list[Signer]
    deniers: list[Signer] = Field(description="The signers, or else governance: stopping needs no person.")


class RequestQuery(Input):
    skip: Annotated[int, Field(ge=0)] = Field(0, description="The `next` of the previous page.")


class Requests(Model):
    rows: list[Request] = Field(description="Those that wait, oldest first.")
    waiting: int
    next: int | None
    approved: list[Request] = Field(
        description="The newest that are approved and have not run. Deny withdraws one."
    )


class Play(Input):
    scenario: Literal["revocation", "private"]


class Step(Model):
    what: str
    observed: str
    as_expected: bool


class Exhibit(Model):
    """One entry of the scratch ledger."""

    sequence_number: int
    what: str
    owner_knows: list[Fact]
    public_sees: list[Fact]
    document: str = Field(description="The signed part of the entry, as JSON text.")


class Violation(BrokenRule):
    sequence_number: int | None


class Audited(Model):
    ok: bool
    violations: list[Violation]
    not_established: list[str]


class Run(Model):
    run_id: str
    title: str
    description: str
    steps: list[Step]
    audit: Audited
    exhibits: list[Exhibit]


class Tampering(Input):
    run_id: str
    sequence_number: int
    document: str = Field(description="What to put in place of the exhibit's document.")
    rehash: bool = Field(False, description="Also recompute the hash chain, as anyone with the file could.")
