"""The frozen samples of the two folders of hints beside a ledger."""

import shutil

import pytest

import pfc
from pfc.ledger.given_up import GivenUpCalls
from pfc.ledger.open_tasks import OpenTasks
from tests.generate import ROOT


@pytest.fixture
def ledger(tmp_path):
    """It has two calls with no result. One started the task `task-1`, and the other was given up."""
    with pfc.Home(
        shutil.copytree(ROOT / "fixtures/formats/hints-v1", tmp_path / "frozen")
    ).ledger() as opened:
        yield opened


def test_a_frozen_task_leads_to_its_call(ledger):
    receipt_id = OpenTasks(ledger.path, "files").receipt_id("task-1")
    with ledger.transaction() as view:
        assert view.state.artifacts.get(receipt_id).artifact.idempotency_key == "task"
    assert OpenTasks(ledger.path, "other").receipt_id("task-1") is None


def test_a_frozen_call_counts_as_given_up(ledger):
    with ledger.transaction() as view:
        (key,) = view.state.keys.owned_by("gateway")
        assert (view.state.usage.open_calls(key.id), GivenUpCalls(ledger.path).count(view.state, key.id)) == (
            2,
            1,
        )
