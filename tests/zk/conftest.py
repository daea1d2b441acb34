from functools import lru_cache

import pytest

from pfc.zk import group

_REMEMBERED = {name: lru_cache(8192)(getattr(group, name)) for name in ("_product", "add")}


@pytest.fixture
def remembered_products(monkeypatch):
    """Most of the arithmetic recurs from one forgery to the next."""
    for name, function in _REMEMBERED.items():
        monkeypatch.setattr(group, name, function)
