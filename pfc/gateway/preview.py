"""What a call would get. Nothing is recorded, spent or signed."""

from dataclasses import dataclass
from pathlib import Path

from pfc.format.canonical import JsonObject
from pfc.format.codes import Code, Failure, codes_of, failure_json
from pfc.format.grants import Token
from pfc.format.text import quoted
from pfc.gateway import decisions
from pfc.gateway.calls import Call
from pfc.gateway.request import concealed, recorded_form
from pfc.grants.issuing import newest_key_id
from pfc.ledger.ledger import Ledger
from pfc.verify.rules.policies import private_policy_of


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


@dataclass(frozen=True)
class _StandIn:
    """The gateway's public key, so that a preview needs no private key and yields no receipt that holds."""

    key_id: str
    public_key: bytes

    def sign(self, message: bytes) -> bytes:
        return bytes(64)


def preview(
    ledger: Ledger, token_id: str, call: Call, salt_secret: bytes, policies: Path | None = None
) -> Preview:
    """Approvals that were given count only if `salt_secret` is the gateway's."""
    with ledger.transaction() as view:
        token = view.state.artifacts.find(token_id, Token)
        if token is None:
            return Preview(
                (Failure(Code.TOKEN_NOT_FOUND, "B1", "", f"there is no token {quoted(token_id)}"),)
            )
        key = view.state.keys.get(newest_key_id(view.state, token.grantee, view.now()))
        assert key is not None
        signer, request = (
            _StandIn(key.id, key.public),
            recorded_form(token_id, token, call, salt_secret, None),
        )
        if private_policy_of(view.state, token) is None:
            return Preview(decisions.decide(view, token_id, request, signer).failures)
    from pfc.gateway.private import PrivateGate

    return Preview(PrivateGate(ledger, lambda: signer, None, policies).preview(token_id, concealed(request)))
