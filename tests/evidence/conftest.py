import pytest

from pfc import limits
from pfc.evidence import keeper
from pfc.evidence.witness.server import WitnessServer
from pfc.evidence.witness.state import Witness
from tests.conformance.builder import Story


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def witness(home, cli, tmp_path, monkeypatch):
    """A running witness that follows the home's ledger, and that its trust file demands."""
    # It always answers, so on a loaded machine waiting longer is all that it takes.
    monkeypatch.setattr(keeper, "_WAIT_ON_STOP_SECONDS", 60)
    monkeypatch.setattr(limits, "WITNESS_WAIT_SECONDS", 60)
    folder = tmp_path / "witness"
    key = cli("witness", "init", "example.org/witness", "--home", folder).out
    assert cli("witness", "add-log", cli("witness", "log-key").out, "--home", folder).status == 0
    with WitnessServer(Witness(folder / "witness.db")).running() as server:
        assert cli("witness", "trust", key, "--url", server.url).status == 0
        yield server
