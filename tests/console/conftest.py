from contextlib import closing

import pytest

import pfc
from tests.console.support import Agent, running


@pytest.fixture
def stranger(home):
    """A client that has the link and has not used it."""
    with running(home) as client:
        yield client


@pytest.fixture
def console(stranger):
    return stranger.log_in()


@pytest.fixture
def agent(home):
    with closing(Agent(home)) as agent:
        yield agent
    assert pfc.verify_ledger(home.ledger_path, jobs=1).violations == []
