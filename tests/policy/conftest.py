import time

import pytest

import pfc
from pfc.demo.private import grant_privately
from tests.policy.support import Office


class Clock:
    ahead = 0

    def __call__(self):
        return time.time_ns() + self.ahead * 10**9


@pytest.fixture
def home(tmp_path):
    """`home.clock.ahead` moves its time on by that many seconds."""
    return pfc.Home(tmp_path / "home", clock=Clock()).initialize()


@pytest.fixture
def token(home):
    return grant_privately(home)


@pytest.fixture
def office():
    return Office()


@pytest.fixture
def gateway(home, office):
    with home.gateway([office]) as made:
        yield made
