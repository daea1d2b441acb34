"""Cases for a token that names a subject, who signs in with OAuth."""

from typing import Any

from pfc.format.canonical import JsonObject
from pfc.home import APPROVER, GATEWAY
from tests.conformance.builder import Story
from tests.conformance.case import Cases
from tests.conformance.cases.renewals import successor

CASES = Cases()

_ANALYST = {"issuer": "https://id.example.com", "id": "analyst"}
_INTERN = _ANALYST | {"id": "intern"}
_NAMESAKE = _ANALYST | {"issuer": "https://id.example.org"}
_WIDER, _STRANGER = "U1 SCOPE_EXCEEDS_PARENT", "U2 CALLER_NOT_AUTHENTICATED"


def _token(story: Story, **more: Any) -> JsonObject:
    return story.token(extensions={"subject": _ANALYST, **more})


def _for_the_analyst(story: Story) -> JsonObject:
    return story.root(extensions={"recipient": {"agentId": GATEWAY, "subject": _ANALYST}})


def _delegated(story: Story, above: JsonObject, below: JsonObject) -> JsonObject:
    parent = story.token(to=APPROVER, extensions={"maxDepth": 1, **above})
    return story.token(parent, issuer=APPROVER, extensions=below)


@CASES.passes()
def u2_the_subject_calls(story: Story) -> JsonObject:
    """The root's recipient, the token and the call name one subject. That it is the gateway's word is no gap."""
    token = story.token(_for_the_analyst(story), extensions={"subject": _ANALYST})
    return story.call(token, extensions={"subject": _ANALYST})


@CASES.violates(_STRANGER)
def u2_another_subject_calls(story: Story) -> JsonObject:
    """Someone else signed in at the same issuer."""
    return story.call(_token(story), extensions={"subject": _INTERN})


@CASES.violates(_STRANGER)
def u2_a_namesake_calls(story: Story) -> JsonObject:
    """The caller has the same id at another issuer."""
    return story.call(_token(story), extensions={"subject": _NAMESAKE})


@CASES.violates(_STRANGER)
def u2_the_issuer_is_spelt_otherwise(story: Story) -> JsonObject:
    """An issuer is compared as text, so a slash at its end makes it another one."""
    return story.call(_token(story), extensions={"subject": _ANALYST | {"issuer": "https://id.example.com/"}})


@CASES.violates(_STRANGER)
def u2_nobody_signed_in(story: Story) -> JsonObject:
    """A local caller used a subject's token."""
    return story.call(_token(story), extensions={"caller": "local"})


@CASES.violates(_STRANGER)
def u2_the_subject_is_called_local(story: Story) -> JsonObject:
    """The call gives two accounts of how its caller was known."""
    return story.call(_token(story), extensions={"subject": _ANALYST, "caller": "local"})


@CASES.violates(_STRANGER)
def u2_a_retry_states_no_subject(story: Story) -> JsonObject:
    """A retry states its subject, as every call does."""
    return story.retry(story.call(_token(story), idempotency_key="once", extensions={"subject": _ANALYST}))


@CASES.violates(_STRANGER)
def u2_the_token_names_no_subject(story: Story) -> JsonObject:
    """Signing in gives no right to a token that is for nobody in particular."""
    return story.call(extensions={"subject": _ANALYST})


@CASES.invalid(_STRANGER)
def u2_another_subject_is_refused(story: Story) -> JsonObject:
    """The refusal says who tried."""
    return story.call(_token(story), refused=["CALLER_NOT_AUTHENTICATED"], extensions={"subject": _INTERN})


@CASES.passes()
def u1_the_subject_is_kept(story: Story) -> JsonObject:
    """A narrower token for the same subject."""
    return _delegated(story, {"subject": _ANALYST}, {"subject": _ANALYST})


@CASES.passes()
def u1_a_subject_is_added(story: Story) -> JsonObject:
    """The parent names nobody, and part of it is handed to a subject."""
    return _delegated(story, {}, {"subject": _ANALYST})


@CASES.violates(_WIDER)
def u1_the_subject_is_dropped(story: Story) -> JsonObject:
    """Any local caller could use the token below."""
    return _delegated(story, {"subject": _ANALYST}, {})


@CASES.violates(_WIDER)
def u1_the_subject_is_changed(story: Story) -> JsonObject:
    """The token below is for the same id at another issuer."""
    return _delegated(story, {"subject": _ANALYST}, {"subject": _NAMESAKE})


@CASES.violates(_WIDER)
def u1_a_secret_beside_the_subject(story: Story) -> JsonObject:
    """The token claims to be for whoever has a secret, too."""
    return _token(story, bearerHash="ab" * 32)


@CASES.violates("N4 INVALID_CONSENT")
def n4_token_for_another_subject(story: Story) -> JsonObject:
    """The root's recipient is one subject, and its token names another."""
    return story.token(_for_the_analyst(story), extensions={"subject": _INTERN})


@CASES.violates("N4 INVALID_CONSENT")
def n4_token_drops_the_subject(story: Story) -> JsonObject:
    """The root's recipient is a subject, and its token names none."""
    return story.token(_for_the_analyst(story))


@CASES.violates("N4 INVALID_CONSENT")
def n4_token_adds_a_subject(story: Story) -> JsonObject:
    """The root's recipient is the gateway's local caller, and its token goes to someone who signs in."""
    root = story.root(extensions={"recipient": {"agentId": GATEWAY}})
    return story.token(root, extensions={"subject": _ANALYST})


@CASES.violates(_STRANGER)
def u2_a_replacing_root_takes_over_no_subject(story: Story) -> JsonObject:
    """The new token names its own subject, and the one of the replaced root has no right to it."""
    story.revoke(earlier := _for_the_analyst(story))
    token = story.token(successor(story, earlier), extensions={"subject": _INTERN})
    return story.call(token, extensions={"subject": _ANALYST})
