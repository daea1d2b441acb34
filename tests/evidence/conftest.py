import pytest

from pfc.scenarios.builder import Story
from pfc.witness.server import WitnessServer
from pfc.witness.state import Witness


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def witness(home, cli, tmp_path):
    """A running witness that follows the home's ledger, and that its trust file demands."""
    folder = tmp_path / "witness"
    key = cli("witness", "init", "example.org/witness", "--home", folder).out
    assert cli("witness", "add-log", cli("witness", "log-key").out, "--home", folder).status == 0
    with WitnessServer(Witness(folder / "witness.db")).running() as server:
        assert cli("witness", "trust", key, "--url", server.url).status == 0
        yield server
