"""The few lines in which a bundle's verdict says what each link of its chain states."""

from pfc.home import APPROVER, GATEWAY
from pfc.verify.verdicts import summary
from tests.conformance.builder import READ, Story
from tests.conformance.cases import consent, terms
from tests.conformance.cases.private import Private
from tests.verify.replayed import Replayed

SUBJECT = {"issuer": "https://id.example.com", "id": "analyst"}
DIGEST = "0123456789abcdef" * 4


def lines_of(story, artifact):
    return summary(Replayed(story).state, story.facts_of(artifact))


def test_a_root_states_each_of_its_terms():
    stated = {
        **terms.limited(max_calls=1),
        "pins": [{"target": READ, "definitionHash": DIGEST}],
        "group": "desk",
        "replaces": {"receiptId": "har_old", "keepsTotals": True},
        "recipient": {"agentId": GATEWAY, "bearerHash": DIGEST, "callerName": "intern"},
        "holderKeyId": "key_holder",
    }
    (story := Story()).revoke(root := story.root([READ], extensions=stated))
    assert lines_of(story, root) == [
        f"{story.facts_of(root).grantor} authorizes orchestrator",
        "tools: files:read",
        f"until {story.time(3_600_000)}",
        str(story.facts_of(root).extensions.budgets[0]),
        "files:read is pinned to 0123456789abcdef",
        "in the group 'desk'",
        "in place of har_old, keeping what was spent",
        "for gateway, with the secret whose hash is 0123456789abcdef, as the caller intern",
        "key_holder signs each request",
        f"REVOKED at entry 5, {story.time()}",
    ]


def test_a_private_root_names_its_policy():
    root = Private(story := Story()).root
    commitment = root["extensions"]["privatePolicy"]["commitment"]
    assert lines_of(story, root)[3:] == [f"under the private policy {commitment}"]


def test_a_subject_is_named_from_the_root_down_to_the_call():
    stated = {
        "recipient": {"agentId": GATEWAY, "subject": SUBJECT},
        "replaces": {"receiptId": "har_old", "keepsTotals": False},
    }
    root = (story := Story()).root(extensions=stated)
    token = story.token(root, extensions={"subject": SUBJECT})
    call = story.call(token, extensions={"subject": SUBJECT})
    subject = story.facts_of(token).extensions.subject
    assert lines_of(story, root)[3:] == [
        "in place of har_old, with fresh totals",
        f"for gateway, only when {subject} signs in",
    ]
    assert lines_of(story, token)[::3] == [
        "orchestrator delegates to gateway",
        f"only for {subject}, who signs in",
    ]
    assert lines_of(story, call)[1:] == [f"at {story.time()}, caller: {subject}, by the gateway's word"]


def test_a_call_states_its_decision_its_caller_and_what_it_rests_on():
    token, approval = consent.approved(story := Story())
    call = story.call(token, idempotency_key="k", extensions={"approvals": [approval], "caller": "local"})
    retry, refusal = story.retry(call), story.call(token, refused=["APPROVAL_REQUIRED"])
    decision, caller, approved = lines_of(story, call)
    assert (decision, caller) == (
        "gateway allowed read.call on files:read",
        f"at {story.time()}, caller: local",
    )
    assert approved.startswith(f"with the approval of {APPROVER}")
    assert lines_of(story, retry)[2:] == [f"a retry of {call['receiptId']}, not run again"]
    assert lines_of(story, refusal) == [
        "gateway refused read.call on files:read",
        f"at {story.time()}, caller: not stated",
    ]
