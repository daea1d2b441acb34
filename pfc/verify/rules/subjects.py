"""Rules for a token that names a subject, who signs in with OAuth.

The ledger holds no access token. So these show that the gateway said the right subject called, and not that they did.
"""

from pfc.format.codes import Code
from pfc.verify.rules.base import HOLDS, SETTLED, Findings, Rule, fails
from pfc.verify.rules.cases import BoundaryCase, TokenCase


def subject_is_kept(case: TokenCase) -> Findings:
    """It names the subject of its parent token, if that has one. With a subject, it has no `bearerHash`."""
    own = case.token.extensions
    if case.above and case.above[0].extensions.subject not in (None, own.subject):
        return fails(Code.SCOPE_EXCEEDS_PARENT, "it does not name the parent's subject")
    if own.subject is not None and own.bearer_hash is not None:
        return fails(Code.SCOPE_EXCEEDS_PARENT, "a token that names a subject cannot also have a secret")
    return HOLDS


def subject_is_the_tokens(case: BoundaryCase) -> Findings:
    """It states the token's subject, or neither has one. Beside a subject, `caller` is absent or `holder`."""
    stated, named = case.boundary.extensions, case.token.extensions.subject
    if stated.subject is None and named is None:
        return SETTLED
    if named is None:
        return fails(Code.CALLER_NOT_AUTHENTICATED, "the caller signed in, and the token names no subject")
    if stated.subject != named or stated.caller not in (None, "holder"):
        return fails(Code.CALLER_NOT_AUTHENTICATED, f"the token is only for {named}, who must sign in")
    return SETTLED


SUBJECT_IS_KEPT = Rule("U1", subject_is_kept, (Code.SCOPE_EXCEEDS_PARENT,))
SUBJECT_IS_THE_TOKENS = Rule("U2", subject_is_the_tokens, (Code.CALLER_NOT_AUTHENTICATED,))
