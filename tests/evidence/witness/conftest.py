import itertools

import pytest

from pfc.evidence.witness.server import WitnessServer
from pfc.evidence.witness.state import Witness
from tests.evidence.witness.support import LOG


@pytest.fixture
def state_file(tmp_path):
    return tmp_path / "a witness?#.db"


@pytest.fixture
def witness(state_file):
    """Follows LOG. Its clock starts at 1000 and gains a second at each reading."""
    witness = Witness.create(state_file, "example.org/witness", itertools.count(1000).__next__)
    witness.add_log(LOG.as_log)
    return witness


@pytest.fixture
def server(witness):
    with WitnessServer(witness).running() as running:
        yield running
