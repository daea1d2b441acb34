"""Finding the token that a sub-agent has already, so that its approvals, denials and budgets outlast one run.

A framework resumes a paused run by running the delegating tool again, and an approval holds only under its own token.
"""

from typing import TYPE_CHECKING

from pfc.format.grants import Root, Token
from pfc.format.scope import Scope
from pfc.format.terms.models import Terms
from pfc.grants.issuing import with_inherited
from pfc.grants.standing import Standing, standing
from pfc.ledger.ledger import Ledger
from pfc.verify.verdicts import is_usable

if TYPE_CHECKING:
    from pfc.grants.spec import GrantSpec


def kept_token(
    ledger: Ledger, parent: Root | Token, name: str, spec: "GrantSpec", terms: Terms
) -> Standing | None:
    """A token in force that says just what a new one would. One with a lifetime or risk of its own is always new."""
    if spec.ttl or spec.risk or not isinstance(parent, Token):
        return None
    scope = Scope.of(spec.tools) if spec.tools else Scope(parent.actions, parent.targets)
    limits = with_inherited(terms, parent.extensions, scope.targets)

    def is_the_same(token: Token) -> bool:
        own = token.extensions
        return (
            (own.subagent, own.parent and own.parent.token_id) == (name, parent.id)
            and (token.grantee, own.max_depth, own.bearer_hash) == (spec.delegatee, spec.depth, None)
            and own.subject == parent.extensions.subject
            and (token.expires_at, token.max_age_ms) == (parent.expires_at, parent.max_age_ms)
            and Scope(token.actions, token.targets) == scope
            and (own.listed(), own.holder_key_id) == (limits.listed(), limits.holder_key_id)
        )

    with ledger.transaction() as view:
        state, now = view.state, view.now()
        for stored in state.artifacts.grants():
            if (
                isinstance(token := stored.artifact, Token)
                and is_the_same(token)
                and is_usable(state, stored, now)
            ):
                return standing(state, stored, now, {})
    return None
