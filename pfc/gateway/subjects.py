"""The grants that a subject holds on one connector, and the one under which a call of theirs is decided.

This only chooses. Whatever it chooses, the rules decide the call, and refuse a token that is another subject's.
"""

from collections import defaultdict
from collections.abc import Sequence

from pfc.format.codes import Code
from pfc.format.grants import Root, Token
from pfc.format.scope import Scope, target_of
from pfc.format.subjects import OAuthSubject
from pfc.gateway.calls import Call
from pfc.gateway.gate import Gate

_FOR_AN_APPROVER = {Code.APPROVAL_REQUIRED, Code.APPROVAL_DENIED}


class SubjectGrants:
    """Blocking and thread-safe. Every list of tokens is newest first."""

    def __init__(self, gate: Gate, connector: str) -> None:
        self._gate, self._connector = gate, connector
        # Whom a token names never changes, so each grant of the ledger is read once.
        self._named: defaultdict[OAuthSubject, list[Token]] = defaultdict(list)
        self._grants_read = 0

    def in_force(self, subject: OAuthSubject) -> list[Token]:
        with self._gate.ledger.transaction() as view:
            now = view.now()
            unexpired = (token for token in self.ever(subject) if now < token.expires_at)
            return [token for token in unexpired if self._gate.serves(token.id, self._connector)]

    def ever(self, subject: OAuthSubject) -> list[Token]:
        """Also those that have ended, and those under a private policy that may be for another connector."""
        with self._gate.ledger.transaction() as view:
            for stored in view.state.artifacts.grants(self._grants_read):
                token = stored.artifact
                if isinstance(token, Token) and token.extensions.subject and self._may_be_here(token):
                    self._named[token.extensions.subject].append(token)
                self._grants_read += 1
            return self._named.get(subject, [])[::-1]

    def choose(self, subject: OAuthSubject, held: Sequence[Token], calls: Sequence[Call]) -> Token | None:
        """Of the tokens that name the calls' tool, the one that comes nearest to allowing them."""
        naming = [token for token in held if all(_names(token, call) for call in calls)]
        if len(naming) > 1:
            naming.sort(key=lambda token: not self._is_watched(token, calls))
            return min(naming, key=lambda token: self._distance(subject, token, calls))
        return naming[0] if naming else None

    def _is_watched(self, token: Token, calls: Sequence[Call]) -> bool:
        """Whether an `after` rule may wait for these calls. It would not see them under another root or group."""
        awaited = {rule.after.target for rule in token.extensions.approvals if rule.after}
        with self._gate.ledger.transaction() as view:
            root = view.state.artifacts.find(token.root_id, Root)
        is_in_a_group = root is not None and root.extensions.group is not None
        return is_in_a_group or any(target_of(call.connector, call.tool) in awaited for call in calls)

    def _distance(self, subject: OAuthSubject, token: Token, calls: Sequence[Call]) -> int:
        with self._gate.ledger.transaction() as view:
            # A key belongs to its token, so under another one a retry would run again.
            keys = (call.idempotency_key for call in calls if isinstance(call.idempotency_key, str))
            if any(view.state.idempotency.first_call(token.id, key) for key in keys):
                return 0
            codes = {each.code for call in calls for each in self._gate.objections(token.id, call, subject)}
        return 1 if not codes else 2 if codes <= _FOR_AN_APPROVER else 3

    def _may_be_here(self, token: Token) -> bool:
        prefix = target_of(self._connector, "")
        return any(target.startswith(prefix) for target in token.targets) or self._gate.is_private(token.id)


def _names(token: Token, call: Call) -> bool:
    return Scope(token.actions, token.targets).allows(call.connector, call.tool, call.operation)
