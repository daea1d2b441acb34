"""The form in which a call is recorded. It is worked out before the ledger is locked.

A request holds its own copy of the arguments, so that what is checked, hashed and forwarded is one value. Any call
becomes a request: what a receipt cannot hold gets a stand-in and a fault, so that its refusal can still be signed.
"""

import re
import secrets
from dataclasses import dataclass, field, replace

from pydantic import ValidationError

from pfc.format.canonical import JsonObject, sha256_hex
from pfc.format.codes import Code, Failure
from pfc.format.envelopes import Disclosed, derived_salt, snapshot, wrap
from pfc.format.grants import Token
from pfc.format.receipts import Caller
from pfc.format.scope import action_of, name_fault, target_of, text_fault
from pfc.gateway.calls import Call
from pfc.gateway.holder import HOLDER_PROOF_KEY, HolderProof
from pfc.signing.governance import new_id

_KEPT_PREFIX = 48


@dataclass
class Request:
    """`faults` are reasons to refuse that no rule can see, because the receipt cannot hold their cause."""

    call: Call
    token_id: str
    # None if the ledger had no such token when the request was made.
    token: Token | None
    receipt_id: str
    action: str
    target: str
    nonce: str
    idempotency_key: str | None
    payload: Disclosed
    leg_input: Disclosed | None = None
    first_leg_id: str | None = None
    extensions: JsonObject = field(default_factory=dict)
    faults: list[Failure] = field(default_factory=list)

    @property
    def wire(self) -> tuple[str, str, str]:
        assert self.payload.hash is not None
        return self.action, self.target, self.payload.hash

    @property
    def parts(self) -> list[Disclosed]:
        return [self.payload] if self.leg_input is None else [self.payload, self.leg_input]

    @property
    def of_the_caller(self) -> JsonObject:
        return {key: value for key, value in self.extensions.items() if key in ("caller", "subject")}

    def state_caller(self, caller: Caller) -> None:
        self.extensions |= {"caller": caller} if isinstance(caller, str) else {"subject": caller.to_json()}

    def refuse(self, message: str, code: Code = Code.INVALID_REQUEST) -> None:
        self.faults.append(Failure(code, "gateway", self.receipt_id, message))


def stand_in(name: object) -> str:
    """What is recorded for a name that a receipt cannot hold: an escaped prefix and a hash."""
    text = name if isinstance(name, str) else f"<{type(name).__name__}>"
    digest = sha256_hex(text.encode(errors="surrogatepass"))
    return f"{text[:_KEPT_PREFIX].encode('unicode_escape').decode()}#sha256={digest}"


def recorded_form(
    token_id: str, token: Token | None, call: Call, secret: bytes, first_nonce: str | None
) -> Request:
    """`first_nonce` is that of the call's first leg, if this is a later one."""
    faults: list[str] = []

    def recordable(text: str, noun: str) -> str:
        if fault := text_fault(text, noun):
            faults.append(fault)
            return stand_in(text)
        return text

    action, target = action_of(call.tool, call.operation), target_of(call.connector, call.tool)
    if fault := name_fault(call.connector, call.tool, call.operation):
        faults.append(fault)
        action, target = stand_in(action), stand_in(target)
    nonce = secrets.token_hex(16) if call.nonce is None else recordable(call.nonce, "nonce")
    key = None if call.idempotency_key is None else recordable(call.idempotency_key, "idempotency key")
    try:
        arguments = snapshot(call.arguments)
        leg_input = None if call.leg_input is None else snapshot(call.leg_input)
    except ValueError:
        faults.append("the arguments are not JSON within the limits")
        arguments = leg_input = None
    call = replace(call, arguments=arguments, leg_input=leg_input)

    # Retries and later legs must hash as the first call did, and so must a call sent again with an approval.
    proof = _holder_proof(token, call, faults)
    if proof is not None:
        salt, nonce = proof.salt, proof.nonce if first_nonce is None else nonce
    elif token is not None and any(rule.applies_to(target) for rule in token.extensions.approvals):
        salt = derived_salt(secret, token_id, "request", action, target, call.arguments)
    else:
        salt = derived_salt(
            secret, token_id, *(("nonce", first_nonce or nonce) if key is None else ("key", key))
        )
    payload = wrap("payload", salt, call.arguments)
    request = Request(call, token_id, token, new_id("bnd"), action, target, nonce, key, payload)
    if call.run_by_client:
        request.extensions["runBy"] = "client"
    if call.definition_hash is not None:
        if re.fullmatch("[0-9a-f]{64}", call.definition_hash):
            request.extensions["definitionHash"] = call.definition_hash
        else:
            faults.append("the definition's hash is not 64 hex digits")
    if proof is not None and first_nonce is None:
        request.extensions["holderSignature"] = proof.signature
    if first_nonce is not None:
        request.leg_input = wrap("input", secrets.token_hex(16), call.leg_input)
    for fault in faults:
        request.refuse(fault)
    return request


def _holder_proof(token: Token | None, call: Call, faults: list[str]) -> HolderProof | None:
    if token is None or token.extensions.holder_key_id is None or HOLDER_PROOF_KEY not in call.meta:
        return None
    try:
        return HolderProof.model_validate(call.meta[HOLDER_PROOF_KEY])
    except ValidationError:
        faults.append(f"{HOLDER_PROOF_KEY} is not an object with a salt, a nonce and a signature")
        return None
