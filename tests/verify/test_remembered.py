"""What the replay works out once is what it would have found afresh, and its short cuts change no answer."""

import random
from decimal import Decimal
from functools import cache
from itertools import product
from types import SimpleNamespace
from unittest import mock

import pytest

from pfc.format.entries import read_entry, read_line
from pfc.format.receipts import Boundary, BoundaryExtensions
from pfc.format.terms import misreadings
from pfc.format.terms.fields import DoubtError
from pfc.format.terms.models import Budget
from pfc.format.times import MILLISECOND
from pfc.verify.budgets import Account, Spending
from pfc.verify.replay import judge, record
from pfc.verify.state import LedgerState
from tests.conformance.builder import Story
from tests.generate import ROOT
from tests.verify.improvising import Improviser

# Between them they have each extension, and each way in which authority ends.
CASES = (
    "a2-*",
    "b[1-4]-*",
    "b9-*",
    "b11-*",
    "k4-*",
    "n11-*",
    "p3-*",
    "u2-*",
    "x1-*",
    "x5-*",
    "x6-*",
    "x7-*",
    "x9-*",
    "z[25]-*",
)


@cache
def conformance_ledgers():
    folders = (each for pattern in CASES for each in sorted((ROOT / "fixtures/conformance").glob(pattern)))
    files = (path for folder in folders for path in folder.glob("ledger.jsonl"))
    return [list(map(read_line, path.read_bytes().splitlines())) for path in files]


@cache
def known_values():
    calls = [e.fact for entries in conformance_ledgers() for e in entries if isinstance(e.fact, Boundary)]

    def distinct(holders, names):
        return {name: list(dict.fromkeys(getattr(each, name) for each in holders)) for name in names}

    stated = [call.extensions for call in calls]
    return distinct(calls, Boundary._fields), distinct(stated, BoundaryExtensions.model_fields)


def variants(call, dice):
    """The call, and for each field a call that differs from it in that alone."""

    def other(holder, name, values):
        now = getattr(holder, name)
        return {name: dice.choice([value for value in values if value != now] or [now])}

    own, stated = known_values()
    yield call
    yield call._replace(agent="other")
    for name, values in own.items():
        yield call._replace(**other(call, name, values))
    for name, values in stated.items():
        yield call._replace(
            extensions=call.extensions.model_copy(update=other(call.extensions, name, values))
        )


def judged_both_ways(state, entry):
    judgement = judge(state, entry, check_proof=None)
    kept, state.remembered = state.remembered, {}
    assert judgement == judge(state, entry, check_proof=None)
    state.remembered = kept
    return judgement


def replay_both_ways(entries, dice):
    """Each call is judged again after each later entry, and the last one with each of its fields changed."""
    passed, calls = [], []
    state = LedgerState(SimpleNamespace(load=passed.__getitem__, hash_at=lambda at: passed[at].hash))
    for entry in entries:
        judgement = judged_both_ways(state, entry)
        passed.append(entry)
        record(state, entry, judgement)
        calls += [entry] if isinstance(entry.fact, Boundary) else []
        for call in calls[-2:]:
            judged_both_ways(state, call)
    for call in calls[-1:]:
        for variant in variants(call.fact, dice):
            judged_both_ways(state, call._replace(fact=variant))
    return state


@pytest.mark.slow
def test_remembered_findings_are_fresh_ones_on_conformance_cases():
    dice = random.Random(0)
    assert sum(bool(replay_both_ways(entries, dice).remembered) for entries in conformance_ledgers()) > 20


@pytest.mark.parametrize("seed", range(3))
def test_remembered_findings_are_fresh_ones_on_random_histories(seed):
    replay_both_ways(list(map(read_entry, Improviser(seed).perform().story.entries)), random.Random(seed))


def test_a_revocation_unsettles_what_a_call_has_settled():
    story = Story()
    story.call(token := story.token())
    story.revoke(token)
    story.call(token)
    state = replay_both_ways(list(map(read_entry, story.entries)), random.Random(0))
    assert [failure.rule for failure in state.artifacts.at(state.tip.size - 1).failures] == ["B9"]


def test_what_is_settled_for_one_token_is_not_for_its_sibling():
    story = Story()
    root = story.root()
    token, sibling = story.token(root), story.token(root)
    story.call(token)
    story.call(token, edits={"delegation.tokenId": sibling["tokenId"]})
    state = replay_both_ways(list(map(read_entry, story.entries)), random.Random(0))
    assert [failure.rule for failure in state.artifacts.at(state.tip.size - 1).failures] == ["B3"]


def test_what_is_spent_in_a_period_does_not_depend_on_earlier_questions():
    dice, spending, times = random.Random(0), Spending(lambda _name: {}), []
    account = Account("grant", "key", Budget.model_validate({"limit": "1", "periodMs": 20}))
    for _ in range(300):
        times.append((times or [0])[-1] + dice.choice([0, 0, 1, 1, 2, 30]))
        spending.charge([account], {(): Decimal(1)}, times[-1] * MILLISECOND)
        now = dice.choice([times[-1], times[-1], dice.randrange(times[-1] + 40)])
        assert spending.spent(account, now * MILLISECOND) == Decimal(sum(time > now - 20 for time in times))


@pytest.mark.parametrize("period", [{}, {"periodMs": 3}])
def test_a_budget_covers_exactly_what_is_left_of_it(period):
    spending = Spending(lambda _name: {})
    account = Account("grant", "key", Budget.model_validate({"limit": "4"} | period))
    for now in range(0, 8 * MILLISECOND, MILLISECOND):
        left = spending.left(account, now)
        assert spending.covers(account, left, now)
        assert not spending.covers(account, left + Decimal("1e-18"), now)
        spending.charge([account], {(): Decimal(1)}, now)


def test_an_ordinary_path_is_read_as_the_checks_would_read_it():
    ordinary = filter(misreadings._ORDINARY_PATH.fullmatch, map("".join, product("/.-_a0", repeat=5)))
    quick = {text: misreadings.one_path(text) for text in ordinary}
    with mock.patch.object(misreadings, "_ORDINARY_PATH", SimpleNamespace(fullmatch=lambda _text: None)):
        assert quick == {text: misreadings.one_path(text) for text in quick}
    assert len(quick) > 1000
    with pytest.raises(DoubtError):
        misreadings.one_path("/srv/../etc")
