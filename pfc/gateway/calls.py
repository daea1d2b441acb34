"""What callers and adapters see of a gateway: a call, the decision on it, and what comes of it.

Arguments, results and keys stay out of every repr and message here, so that they never reach a log.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

from pfc.errors import LedgerError, PfcError
from pfc.format.canonical import JsonObject
from pfc.format.codes import Code, Failure, RefusedError, codes_of, reasons
from pfc.format.keys import Signer
from pfc.format.receipts import Boundary
from pfc.format.scope import DEFAULT_OPERATION
from pfc.ledger.transaction import Transaction


@dataclass(frozen=True)
class Call:
    """One tool call. `arguments` is any JSON value, and is left out of the repr to keep it out of logs."""

    connector: str
    tool: str
    operation: str = DEFAULT_OPERATION
    arguments: Any = field(default_factory=dict, repr=False)
    idempotency_key: str | None = None
    nonce: str | None = None
    # What travels beside the arguments, such as a holder's signature: the `_meta` of an MCP request.
    meta: Mapping[str, Any] = field(default_factory=dict, repr=False)
    # What a later leg of a multi-round call adds.
    leg_input: Any = field(default=None, repr=False)
    # The agent's client is to run it, so whoever completes it has only that client's report.
    run_by_client: bool = field(default=False, kw_only=True)
    # The hash of the tool's definition, as its server now lists it. Only a pinned tool needs one.
    definition_hash: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class FirstOutcome:
    """What came of the call that a safe retry repeats. `value` means something only if it was `kept`."""

    receipt_id: str
    outcome: Literal["SUCCESS", "FAILURE", "UNKNOWN"]
    kept: bool = False
    value: Any = field(default=None, repr=False)

    @property
    def message(self) -> str:
        state = {
            "SUCCESS": "It succeeded, but its result was not kept.",
            "FAILURE": "It failed. To try again, use a new idempotency key.",
            "UNKNOWN": "Its outcome is not known: it may still be running, or it may have been cut short.",
        }[self.outcome]
        return f"This repeats the call {self.receipt_id}, so it was not run again. {state}"


# For the agent that was refused. It is never told how to grant itself more.
_ADVICE: dict[str, str] = {
    Code.FRESHNESS_VIOLATION: "Try once more. If it is refused again, stop and tell the user.",
    Code.IDEMPOTENCY_CONFLICT: "Use a new idempotency key for a different request.",
    Code.NONCE_ALREADY_SEEN: "Send it again with a new nonce.",
    Code.INVALID_REQUEST: "Correct the request.",
    Code.CONSTRAINT_VIOLATED: "Stay within the constraint. If the call is needed as it is, ask the user for authority.",
    Code.TOOL_CHANGED: "Do not retry or work around this. Tell the user that `pfc doctor` shows what changed.",
    # One text for every denial under a private policy, whether or not an approval would help.
    Code.AUTHORIZATION_DENIED: (
        "Do not work around this. Tell the user, and send exactly the same call again only if they have approved it."
    ),
    Code.PROOF_MISSING: "Try once more. If it is refused again, stop and tell the user.",
    Code.APPROVAL_REQUIRED: (
        "It now waits for a person's approval. Tell the user, and once it is approved send exactly the same call again."
    ),
}
_NO_WAY_AROUND = "Do not retry or work around this. If the call is needed, ask the user for authority."


@dataclass(frozen=True)
class Question:
    """The request for approval that a refusal opened (`is_new`) or joined.

    Of one that `is_private`, the caller must be told nothing. `approved_instead` is a request for the same tool,
    with other arguments, that someone has signed.
    """

    request_id: str
    is_new: bool
    is_answered: Callable[[Transaction], bool] = field(repr=False, compare=False)
    approved_instead: str | None = None
    is_private: bool = False


@dataclass(frozen=True)
class Admission:
    """A signed decision. Run `call`, the copy that was checked, only if `should_run`, and then `complete` it.

    A safe retry is `allowed` but must not run: `first_outcome` says what came of the call that it repeats.
    """

    call: Call
    receipt: JsonObject
    boundary: Boundary
    failures: tuple[Failure, ...]
    # None for a refusal that could not be recorded, because the ledger was rolled back.
    sequence_number: int | None
    _signer: Signer = field(repr=False)
    first_outcome: FirstOutcome | None = None
    # For the `_meta` of an MCP answer.
    meta: JsonObject = field(default_factory=dict, repr=False)
    # What to add to that if the server gives no answer.
    failure_meta: JsonObject = field(default_factory=dict, repr=False)
    question: Question | None = field(default=None, repr=False)

    @property
    def receipt_id(self) -> str:
        return self.boundary.id

    @property
    def request_id(self) -> str | None:
        """What an approver is to answer, if an approval is all that the call lacks and its caller may know so."""
        return None if self.question is None or self.question.is_private else self.question.request_id

    @property
    def call_again(self) -> Call:
        """The copy that was checked, to be decided afresh. Its nonce went to this decision."""
        return replace(self.call, nonce=None)

    @property
    def allowed(self) -> bool:
        return self.boundary.allowed

    @property
    def should_run(self) -> bool:
        return self.allowed and self.first_outcome is None

    @property
    def codes(self) -> tuple[str, ...]:
        return codes_of(self.failures)

    @property
    def message(self) -> str:
        """Why it was refused, in words that a model can act on."""
        # With anything else wrong, the call is not put to an approver.
        codes = [code for code in self.codes if code != Code.APPROVAL_REQUIRED] or self.codes
        advice = [_ADVICE.get(code, _NO_WAY_AROUND) for code in codes]
        what_next = _NO_WAY_AROUND if _NO_WAY_AROUND in advice else " ".join(advice)
        if self.request_id is not None:
            what_next += f" The request's id is {self.request_id}."
        if self.question is not None and (other := self.question.approved_instead):
            what_next += (
                f" An earlier request for this tool, {other}, has been signed, but for other arguments. "
                "If that is the call you meant, send its arguments again, word for word."
            )
        return f"pfc refused this call, and nothing was run: {reasons(self.failures)}. {what_next}"


@dataclass(frozen=True)
class CallResult:
    """`replayed` means that this was a safe retry, and `value` is the first call's result."""

    value: Any = field(repr=False)
    receipt_id: str
    replayed: bool = False
    meta: JsonObject = field(default_factory=dict, repr=False)


class _CallError(PfcError):
    """Survives pickling. Otherwise one refusal in a worker process would break its whole pool."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self.args), self.__dict__


def _restored(kind: type[_CallError], args: tuple[Any, ...]) -> _CallError:
    return kind.__new__(kind, *args)


class CallRefusedError(_CallError, RefusedError):
    """The call was refused and did not run. `receipt` is the signed refusal."""

    def __init__(self, admission: Admission) -> None:
        super().__init__(admission.message, admission.failures)
        self.receipt_id = admission.receipt_id
        self.request_id = admission.request_id
        self.receipt = admission.receipt
        self.meta = admission.meta


class RetryError(_CallError):
    """A safe retry has no result to give: the first call failed, is unfinished, or its result was not kept."""

    def __init__(self, first: FirstOutcome) -> None:
        super().__init__(first.message)
        self.first_receipt_id = first.receipt_id
        self.outcome = first.outcome


class ResultNotRecordedError(_CallError, LedgerError):
    """The call ran, but the ledger could not take its result. The gateway records it once the ledger can."""

    def __init__(self, receipt_id: str, value: Any, cause: Exception) -> None:
        super().__init__(f"The call {receipt_id} ran, but its result is not recorded yet. {cause}")
        self.receipt_id = receipt_id
        self.value = value


class ConnectorAdapter(Protocol):
    """Runs the calls of one connector, once the gateway has allowed them."""

    @property
    def name(self) -> str:
        """The connector's name: the part of a target before the colon."""

    def execute(self, call: Call) -> Any:
        """Do it and return a JSON value, or raise. This may be an `async def`."""


class ToolFailedError(Exception):
    """An adapter raises this to have `result` recorded as the outcome of a failed call."""

    def __init__(self, result: Any) -> None:
        super().__init__("the tool reported a failure")
        self.result = result
