"""The honest stories that the liar tells again. Each uses what it signs, so that a lie has something to contradict."""

from functools import cache

from pfc.format import documents, receipts
from pfc.format.canonical import canonical
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.consents import root_subject
from pfc.format.keys import GOVERNANCE, signed
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import HOUR, READ, WRITE, Story
from tests.conformance.case import LedgerCase
from tests.conformance.cases import all_cases, people
from tests.conformance.cases.private import Private

_ARGUMENTS = {"amount": 10}
_ON_THE_AMOUNT = {"target": READ, "field": ["amount"]}


def a_plain_call(story):
    story.wait(HOUR // 1_000_000)
    story.result(story.call(story.token(story.root([READ], max_uses=1))))


def a_delegated_call(story):
    root = story.root(max_uses=2, extensions={"origin": story.settings.origin, "maxDepth": 1})
    parent = story.token(root, to=APPROVER, extensions={"maxDepth": 1})
    token = story.token(parent, issuer=APPROVER, extensions={"bearerHash": "ab" * 32})
    story.call(token, extensions={"caller": "bearer"})


def legs_and_a_retry(story):
    first = story.call(idempotency_key="once")
    story.result(story.next_leg(first))
    story.retry(first)


def _answer(story, token, kind, asked):
    fields = documents.answer(f"ans_{kind}", story.facts_of(asked), story.now + HOUR // 60, "as asked")
    return story.act(kind, fields["answerId"], fields | {"tokenId": token["tokenId"]}, APPROVER)


def a_call_under_every_term(story):
    holder = story.keys[ORCHESTRATOR]
    terms = {
        "constraints": [
            {**_ON_THE_AMOUNT, "test": "atMost", "values": ["10"], "optional": True, "version": 2}
        ],
        "budgets": [{**_ON_THE_AMOUNT, "limit": "10", "periodMs": 60_000}],
        "approvals": [{**_ON_THE_AMOUNT, "above": "5", "approvers": [APPROVER, "legal"], "quorum": 1}],
        "holderKeyId": holder.key_id,
    }
    token = story.token(story.root(extensions=terms), extensions=terms)
    asked = Story.going_on_from(story.entries, story.keys).call(token, READ, _ARGUMENTS)
    approval = _answer(story, token, "APPROVAL", asked)
    request = receipts.holder_request(
        story.settings.origin, token["tokenId"], story.request(READ, _ARGUMENTS)[0], story.next_call()[1]
    )
    stated = {
        "spent": [{"field": ["amount"], "amount": "10"}],
        "approvals": [approval["answerId"]],
        "holderSignature": holder.sign(canonical(request)).hex(),
    }
    story.result(story.call(token, READ, _ARGUMENTS, extensions=stated))
    _answer(story, token, "DENIAL", asked)


def each_way_to_stop(story):
    story.revoke(story.token(), by=ORCHESTRATOR)
    story.revoke_key(APPROVER)
    story.act("CLOCK_RESET", "clock", {"reason": "a wrong clock"})


def keys_with_a_date_of_revocation(story):
    genesis, key = story.entries[0]["payload"], story.entries[1]["payload"]["key"]
    ends = {"revokedAt": story.time(60_000)}
    story.entries.clear()
    genesis = signed(genesis | {"governanceKey": genesis["governanceKey"] | ends}, story.keys[GOVERNANCE])
    story.append("GENESIS", "genesis", genesis)
    story.act("KEY_REGISTERED", key["keyId"], {"key": key | ends})
    story.register(GATEWAY)
    story.token()


def calls_that_need_no_approval(story):
    exempt = {"field": ["amount"], "test": "atMost", "values": ["10"], "optional": True, "version": 2}
    conditions = [{"unless": exempt}, {"after": {"target": WRITE, "withinMs": 60_000}}]
    terms = {"approvals": [{**each, "approvers": [APPROVER], "quorum": 1} for each in conditions]}
    story.call(story.token(story.root(extensions=terms), extensions=terms), READ, _ARGUMENTS)


def a_person_with_limits(story):
    people._people_required(story, connectors=["files"])
    recipient = {"agentId": GATEWAY, "bearerHash": "ab" * 32, "callerName": "intern"}
    draft = people._draft(story, people.COLLEAGUE, recipient=recipient)
    people._put(story, draft, people._consent(story, people.COLLEAGUE, "grant", [root_subject(draft)]))
    people._remove(story, people.COLLEAGUE, people.OWNER)


def a_private_call(story):
    private = Private(story)
    token = story.token(private.root, [PRIVATE_TARGET], extensions={"callerName": GATEWAY})
    story.result(private.call(token, 2750, private.proof(token, 2750)))


@cache
def honest_scripts():
    """These, and then each conformance case that passes, so that a new field needs no story of its own."""
    cases = (case for case in all_cases() if type(case) is LedgerCase and case.audit_ok)
    return [
        a_plain_call,
        a_delegated_call,
        legs_and_a_retry,
        a_call_under_every_term,
        calls_that_need_no_approval,
        each_way_to_stop,
        keys_with_a_date_of_revocation,
        a_person_with_limits,
        a_private_call,
        *(case.script for case in cases),
    ]
