"""Files as the first release wrote them. They are never made again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import pfc
from pfc.audit.checkpoints import read_checkpoints
from pfc.errors import RollbackError
from pfc.evidence.kept import KeptCheckpoints
from pfc.evidence.witness.protocol import AddCheckpoint
from pfc.evidence.witness.state import Refusal, Witness
from tests.evidence.support import cut_last_entry, mentions

SAMPLES = Path(__file__).parents[2] / "fixtures/formats/evidence-v1"


def test_a_frozen_bundle_verifies(cli):
    ran = cli("verify", SAMPLES / "bundle.json", "--trust", SAMPLES / "trust.json", "--json")
    assert (ran.status, mentions(ran.json["notes"], "1 witness had cosigned")) == (0, True)


@pytest.mark.parametrize("name", ["ledger.checkpoint", "ledger.witnessed"])
def test_frozen_checkpoints_establish_their_whole_ledger(name):
    trust = pfc.load_trust(SAMPLES / "trust.json")
    report = pfc.verify_ledger(SAMPLES / "ledger.jsonl", trust=trust, checkpoints=[SAMPLES / name])
    assert (report.ok, report.not_established) == (True, [])


def test_a_writer_reads_the_frozen_checkpoints_beside_its_ledger(tmp_path):
    home = pfc.Home(shutil.copytree(SAMPLES, tmp_path / "home"))
    witnessed = KeptCheckpoints(home.ledger_path).witnessed_from(home.trust().origin, 1)
    assert [checkpoint.size for checkpoint in witnessed] == [6, 10]
    cut_last_entry(home.ledger_path)
    with home.ledger() as ledger, pytest.raises(RollbackError, match="covers 10"), ledger.transaction():
        pass


def test_a_frozen_witness_keeps_its_key_and_what_it_cosigned(tmp_path):
    with closing(sqlite3.connect(tmp_path / "witness.db")) as db:
        db.executescript((SAMPLES / "witness.sql").read_text("utf-8"))
    witness = Witness(tmp_path / "witness.db")
    assert str(witness.key) == pfc.load_trust(SAMPLES / "trust.json").witnesses[0].key
    earlier, _ = read_checkpoints(SAMPLES / "ledger.witnessed")
    with pytest.raises(Refusal, match=r"^10$"):
        witness.add_checkpoint(AddCheckpoint(0, [], earlier))
