import pytest

from tests.gateway.support import Files


@pytest.fixture
def token(grant):
    return grant("files:read")


@pytest.fixture
def files():
    return Files()


@pytest.fixture
def gateway(home, files):
    with home.gateway([files]) as gateway:
        yield gateway
