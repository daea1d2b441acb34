"""What writers and commands ask of the replay's state, beside what the rules do."""

import pytest

from pfc.format.times import MILLISECOND, SECOND
from pfc.home import APPROVER, GATEWAY
from pfc.verify.budgets import accounts, costs_of
from pfc.verify.rules.demands import demand
from pfc.verify.rules.policies import private_policy_of
from pfc.verify.state import LedgerState
from tests.conformance.builder import READ, START, WRITE, Story
from tests.conformance.cases import conditions, consent, people, terms
from tests.conformance.cases.private import Private
from tests.verify.replayed import Replayed

# A home's index and a shared ledger store rows under these. If one changes, so must INDEX_VERSION.
TABLES = """
    answers approval-dockets approval-requests approval-uses artifacts bearers budget-charges
    budget-clock budget-totals consent-uses continued credential-removals credentials denied-requests
    enrolments erased-calls erasure-marks erasures failures grants highest-heads idempotency
    key-registrations key-revocations keys keys-by-owner last-results misplaced next-results nonces
    nullifiers open-calls open-requests people-marks precedents public-keys results revocations
    successors tokens-issued unchecked-proofs
"""


def test_each_table_has_its_own_lasting_name():
    names = []

    def table(name):
        names.append(name)
        return {}

    LedgerState(None, table)
    assert sorted(names) == TABLES.split()


def test_an_owners_keys_come_newest_first():
    story = Story()
    added = [story.register(GATEWAY, name=name).key_id for name in ("second", "third")]
    keys = Replayed(story).state.keys
    assert [key.id for key in keys.owned_by(GATEWAY)] == [*added[::-1], story.keys[GATEWAY].key_id]
    given = list(keys)
    assert list(LedgerState(None, reference_keys=given).keys.owned_by(GATEWAY)) == list(
        keys.owned_by(GATEWAY)
    )


def test_a_key_was_active_from_its_registration_until_its_revocation():
    (story := Story()).wait(1000)
    story.revoke_key(APPROVER)
    keys, revoked = Replayed(story).state.keys, story.keys[APPROVER].key_id
    instants = [START - 1, START, START + SECOND - 1, START + SECOND]
    assert [keys.is_active_at(revoked, each) for each in instants] == [False, True, True, False]
    assert keys.is_active_at(story.keys[GATEWAY].key_id, START + SECOND)
    assert not keys.is_active_at("key_unknown", START)


def test_a_bearers_secret_leads_to_its_token():
    (story := Story()).token(extensions={"bearerHash": "a" * 64})
    story.token()
    bearers = Replayed(story).state.bearers
    assert (bearers.position("a" * 64), None in bearers) == (5, False)


def test_a_sweep_is_due_at_an_erasure_and_at_a_late_result_of_an_erased_call():
    erased, kept = (story := Story()).call(), story.call()
    assert Replayed(story).state.erasures.latest is None
    story.act("ERASURE", "payloads", {"calls": [erased["receiptId"]], "reason": ""})
    story.result(kept)
    erasures = Replayed(story).state.erasures
    assert (erasures.latest, list(erasures)) == (10, [erased["receiptId"]])
    story.result(erased)
    assert Replayed(story).state.erasures.latest == 12


class Asking:
    """A token whose every call needs approval. The story's next entry is number 6."""

    def __init__(self):
        self.story = Story()
        self.token = terms.token_with(self.story, approve_when=["always"])

    def ask(self, arguments=None):
        return self.story.call(self.token, READ, arguments, refused=["APPROVAL_REQUIRED"])["receiptId"]

    def approve(self):
        self.approval = consent._answer(self.story, self.token)

    def deny(self):
        consent._answer(self.story, self.token, "DENIAL")

    def run(self):
        consent._call(self.story, self.token, self.approval)

    def open_requests(self, wanted=lambda _token_id: True, **options):
        return [call.id for call in Replayed(self.story).state.approvals.open_requests(wanted, **options)]


@pytest.mark.parametrize(
    ("steps", "asked", "asked_last"),
    [
        ("ask ask", 6, 7),
        ("ask approve", 6, 6),
        ("ask approve run", -1, -1),
        ("ask approve run ask", 9, 9),
        ("ask deny", -1, -1),
        ("ask deny deny approve", 6, -1),
        ("ask deny ask approve", 8, 8),
        ("ask deny approve run approve", -1, -1),
        ("ask deny approve run deny approve", -1, -1),
        ("deny approve", -1, -1),
        ("approve", -1, -1),
    ],
)
def test_a_request_is_open_from_its_first_refusal_until_it_runs_or_is_denied(steps, asked, asked_last):
    asking = Asking()
    for step in steps.split():
        getattr(asking, step)()
    replayed = Replayed(asking.story)
    assert replayed.state.approvals.history(replayed.load(6).fact)[:2] == (asked, asked_last)
    assert asking.open_requests() == ([replayed.load(asked).ref_id] if asked > 0 else [])


def test_open_requests_can_be_limited_to_the_latest_and_to_some_tokens():
    asking = Asking()
    ids = [asking.ask({"number": number}) for number in range(3)]
    assert [asking.open_requests(among_last=last) for last in (2, 3, 9)] == [ids[1:], ids, ids]
    own = asking.token["tokenId"]
    assert (asking.open_requests(own.__eq__), asking.open_requests(own.__ne__)) == (ids, [])


def test_a_reader_that_has_seen_some_grants_gets_only_the_others():
    (story := Story()).token()
    artifacts = Replayed(story).state.artifacts
    assert [[each.position for each in artifacts.grants(*seen)] for seen in ((), (1,))] == [[4, 5], [5]]


def test_every_result_of_a_call_is_kept():
    call = (story := Story()).call()
    for _ in range(4):
        story.result(call)
    results = Replayed(story).state.artifacts.results_of(call["receiptId"])
    assert [each.position for each in results] == [7, 8, 9, 10]


def test_a_changed_credential_is_listed_once():
    people._enrol(story := Story(), people.OWNER, admin=True)
    people._enrol(story, people.OWNER, admin=True, connectors=["files"])
    assert [each.connectors for each in Replayed(story).state.people] == [("files",)]


def test_a_tokens_private_policy_is_its_roots():
    private = Private(story := Story())
    tokens = [private.token(), story.token(), story.token()]
    del story.entries[-2]
    state = Replayed(story).state
    policies = [private_policy_of(state, story.facts_of(token)) for token in tokens]
    assert policies == [story.facts_of(private.root).extensions.private_policy, None, None]


def test_walks_up_a_chain_stop_just_past_the_longest_valid_one(monkeypatch):
    monkeypatch.setattr("pfc.verify.state.MAX_DELEGATION_DEPTH", 1)
    monkeypatch.setattr("pfc.verify.state.MAX_CALL_LEGS", 1)
    token = (story := Story()).token(story.token(story.token()))
    leg = story.next_leg(story.next_leg(story.call(token)))
    artifacts = Replayed(story).state.artifacts
    assert len(artifacts.path(story.facts_of(token))) == 2
    assert len(artifacts.calls_behind(artifacts.get(leg["receiptId"]))) == 1


@pytest.mark.parametrize(("charged", "asked", "spent"), [(0.9, 60_000, 0), (1, 60_000.9, 1)])
def test_budgets_and_precedents_count_whole_milliseconds(charged, asked, spent):
    token = terms.token_with(story := Story(), budgets=["calls <= 1 per 1m"])
    [account], call = accounts([story.facts_of(token)]), story.facts_of(story.call(token))
    root = story.facts_of(story.entries[4]["payload"])
    state = LedgerState(None)
    then, now = (START + int(each * MILLISECOND) for each in (charged, asked))
    state.spending.charge([account], costs_of(call), then)
    state.precedents.note(root, READ, then)
    assert state.spending.spent(account, now) == spent
    assert state.precedents.age_ms(root, READ, now) == 60_000 - spent
    state.spending.clock_was_reset(START - 1)
    assert state.spending.spent(account, START + 59_999 * MILLISECOND) == 0


def test_a_refused_call_waits_for_no_rule_whose_interval_has_passed():
    token = conditions.watchful_token(story := Story())
    story.call(token, READ)
    story.wait(60_000)
    refusal = story.facts_of(story.call(token, WRITE, refused=["APPROVAL_REQUIRED"]))
    root, [rule] = story.facts_of(story.entries[4]["payload"]), story.facts_of(token).extensions.approvals
    assert demand(Replayed(story).state, root, rule, refusal, {}, story.now) is False
