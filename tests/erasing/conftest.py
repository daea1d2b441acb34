import pytest

from tests.erasing.support import Echo
from tests.policy.conftest import home

__all__ = ["home"]


@pytest.fixture
def token(home):
    return home.grant(["files:read"]).token_id


@pytest.fixture
def gateway(home):
    with home.gateway([Echo()]) as made:
        yield made
