"""Admitters, which take a request to a recorded decision, and the choice of one for each token.

This is the one place where private policies meet the gateway. Their admitter is loaded only when a call needs it,
so that a gateway without them never loads the proof system.
"""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from pfc.format.codes import Failure
from pfc.format.grants import Token
from pfc.format.keys import Key, Signer
from pfc.format.scope import target_of
from pfc.gateway import decisions
from pfc.gateway.calls import Admission
from pfc.gateway.questions import with_question
from pfc.gateway.request import Request
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.verify.approvals import awaits_approval
from pfc.verify.rules.policies import private_policy_of

_TOKENS_KEPT = 1024


class Admitter:
    """Decides calls by the rules alone. `admit` and `preview` take a request as `recordable` gave it."""

    def __init__(self, ledger: Ledger, payloads: PayloadFile | None) -> None:
        self._ledger, self._payloads = ledger, payloads

    def in_turn(self, work: Callable[[], Admission]) -> Admission:
        """Runs the work that calls `admit`. Once it has returned, the decision is durable."""
        return self._ledger.in_turn(work)

    def recordable(self, request: Request) -> Request:
        """The request as the ledger may show it."""
        return request

    def admit(self, request: Request, current_key: Callable[[], Signer]) -> Admission:
        with self._ledger.transaction(sync=False) as view:
            admission = with_question(view, request, decisions.decide(view, request, current_key()))
        boundary, payloads = admission.boundary, self._payloads
        # Callers with no token cannot fill the disk.
        if payloads and boundary.token_id and (payloads.keep_all or awaits_approval(boundary)):
            for part in request.parts:
                payloads.keep(boundary.id, part, refused=not (boundary.allowed or awaits_approval(boundary)))
        return admission

    def may_serve(self, token: Token, connector: str) -> bool:
        """Whether any call on this connector could be allowed under the token, were it in force."""
        return any(target.startswith(target_of(connector, "")) for target in token.targets)

    def preview(self, request: Request, key: Key) -> tuple[Failure, ...]:
        """What stands in the call's way at the gateway that has `key`. Nothing is signed or written."""
        with self._ledger.transaction() as view:
            return decisions.objections(view, request, key)


class Admitters:
    """`policies` is the folder of private policies."""

    def __init__(self, ledger: Ledger, payloads: PayloadFile | None, policies: Path | None) -> None:
        self._ledger, self._payloads, self._policies = ledger, payloads, policies
        self.plain = Admitter(ledger, payloads)
        # A token and its admitter never change. Whether it is in force is asked afresh for each call.
        self._known: dict[str, tuple[Token, Admitter]] = {}

    def for_token(self, token_id: str) -> tuple[Token | None, Admitter]:
        if (known := self._known.get(token_id)) is None:
            with self._ledger.transaction() as view:
                token = view.state.artifacts.find(token_id, Token)
                is_private = token is not None and private_policy_of(view.state, token) is not None
            if token is None:
                return None, self.for_unknown_token()
            if len(self._known) >= _TOKENS_KEPT:
                self._known.clear()
            known = self._known[token_id] = token, self._private if is_private else self.plain
        return known

    def for_unknown_token(self) -> Admitter:
        """Where there are private policies, a call with a mistyped token or a stale secret may be meant for one."""
        return self._private if self._policies is not None and self._policies.exists() else self.plain

    def is_known_to_be_plain(self, token_id: object) -> bool:
        """This never waits for the ledger."""
        known = self._known.get(token_id) if isinstance(token_id, str) else None
        return known is not None and known[1] is self.plain

    @cached_property
    def _private(self) -> Admitter:
        from pfc.policy.admitter import PrivateAdmitter

        return PrivateAdmitter(self._ledger, self._payloads, self._policies)
