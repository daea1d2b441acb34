"""These tests need the accelerator. `make test-native` builds it and runs them."""

import pytest

from pfc import accelerator


@pytest.fixture(autouse=True)
def _accelerated(_no_real_home):
    assert accelerator.native() is not None, "run `make test-native`"


@pytest.fixture
def both_ways(monkeypatch):
    """What a function gives in pure Python, and what it gives with the accelerator."""

    def run(work):
        with monkeypatch.context() as patch:
            patch.setenv("PFC_NATIVE", "0")
            assert accelerator.native() is None
            pure = work()
        return pure, work()

    return run
