"""What a call would get.

It is judged as the gateway would judge it. Nothing is recorded, spent or signed, so no private key is needed.
No server is asked, so a pinned tool is taken to be unchanged. A token's subject is taken to have signed in.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from pfc.format.canonical import JsonObject
from pfc.format.codes import Code, Failure, codes_of, failure_json
from pfc.format.grants import Root
from pfc.format.pins import by_target
from pfc.format.scope import target_of
from pfc.format.text import quoted
from pfc.gateway.admitter import Admitters
from pfc.gateway.calls import Call
from pfc.gateway.request import recorded_form
from pfc.ledger.ledger import Ledger
from pfc.signing.governance import newest_key_id
from pfc.verify.rules.calls import TOKEN_RESOLVES


@dataclass(frozen=True)
class Preview:
    failures: tuple[Failure, ...]

    @property
    def allowed(self) -> bool:
        return not self.failures

    @property
    def codes(self) -> tuple[str, ...]:
        return codes_of(self.failures)

    def to_json(self) -> JsonObject:
        # The receipt that the failures name was never made.
        errors = [failure_json(failure) for failure in self.failures]
        return {
            "allowed": self.allowed,
            "codes": list(self.codes),
            "errors": [{key: error[key] for key in ("code", "rule", "message")} for error in errors],
        }


def preview(
    ledger: Ledger, token_id: str, call: Call, salt_secret: bytes, policies: Path | None = None
) -> Preview:
    """Approvals that were given count only if `salt_secret` is the gateway's."""
    token, admitter = Admitters(ledger, None, policies).for_token(token_id)
    if token is None:
        return Preview(
            (TOKEN_RESOLVES.failure(Code.TOKEN_NOT_FOUND, "", f"there is no token {quoted(token_id)}"),)
        )
    with ledger.transaction() as view:
        key = view.state.keys.get(newest_key_id(view.state, token.grantee, view.now()))
        root = view.state.artifacts.find(token.root_id, Root)
    assert key is not None
    if root is not None and call.definition_hash is None:
        pinned = by_target(root.extensions.pins).get(target_of(call.connector, call.tool))
        call = replace(call, definition_hash=pinned)
    request = recorded_form(token_id, token, call, salt_secret, None)
    if token.extensions.subject is not None:
        request.state_caller(token.extensions.subject)
    return Preview(admitter.preview(admitter.recordable(request), key))
