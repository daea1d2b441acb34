"""Scenarios that are quick enough to play one by one."""

import time
from types import SimpleNamespace

import pytest

import pfc
from pfc.demo import chain, evidence
from pfc.demo.stage import Stage, play


@pytest.mark.parametrize("scenario", [*evidence.SCENARIOS, chain.tampered_ledger, chain.lying_gateway])
def test_a_scenario_ends_as_expected_and_leaves_the_home_sound(scenario, home, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    outcome = play(scenario, Stage(home, scratch))
    assert outcome.as_expected, outcome.steps
    assert pfc.verify_ledger(home.ledger_path, trust=home.trust()).ok


def test_a_gateway_that_stalls_after_reading_the_head_refuses(home, tmp_path, monkeypatch):
    slept = []
    clock = SimpleNamespace(sleep=slept.append, time_ns=lambda: time.time_ns() + int(sum(slept) * 1e9))
    monkeypatch.setattr(chain, "time", clock)
    outcome = play(chain.stale_head, Stage(home, tmp_path))
    assert outcome.as_expected, outcome.steps
