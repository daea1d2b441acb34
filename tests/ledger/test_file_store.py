import pytest

from tests.ledger.contract import StoreContract


@pytest.fixture
def hosts(home):
    return lambda count: [home] * count


class TestFileStore(StoreContract):
    pass
