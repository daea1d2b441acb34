import pytest

from tests.service.support import ServiceRig


@pytest.fixture
def rig(tmp_path):
    with ServiceRig(tmp_path) as made:
        yield made
