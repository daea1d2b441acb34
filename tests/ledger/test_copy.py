"""`pfc ledger copy` between files, and URLs that never get as far as a server."""

import shutil
import sys
from pathlib import Path

import pytest

import pfc
from pfc.cli.ledger import split_url
from pfc.format.entries import read_line
from pfc.ledger.shared import remembered_database
from pfc.ledger.urls import DatabaseUrl, pointer_path
from tests.ledger.support import entries, grant_read

URL = "postgresql://pfc:s3cr3t@db.invalid/pfc"
FORMATS = Path(__file__).parents[2] / "fixtures" / "formats"


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.jsonl"


@pytest.mark.parametrize("cut", [0, 1, 30])
def test_a_second_copy_adds_what_is_missing(home, cli, backup, cut):
    assert cli("ledger", "copy", home.ledger_path, backup, "--json").json["added"] == 4
    backup.write_bytes(backup.read_bytes()[: -cut or None])
    grant_read(home)
    assert cli("ledger", "copy", home.ledger_path, backup, "--json").json == {
        "entries": 6,
        "added": 3 if cut == 30 else 2,
        "headHash": entries(home.ledger_path)[-1]["entryHash"],
    }
    assert backup.read_bytes() == home.ledger_path.read_bytes()


def test_a_later_copy_reads_only_the_ends_and_checks_what_is_new(home, cli, backup, monkeypatch):
    for _ in range(8):
        grant_read(home)
    cli("ledger", "copy", home.ledger_path, backup)
    read, before = set(), backup.read_bytes()
    monkeypatch.setattr("pfc.ledger.copying.read_line", lambda line: read.add(line) or read_line(line))
    assert cli("ledger", "copy", home.ledger_path, backup, "--json").json["added"] == 0
    assert len(read) == 3
    grant_read(home)
    new = home.ledger_path.read_bytes().removeprefix(before)
    home.ledger_path.write_bytes(before + new.replace(b"human:owner", b"human:other"))
    assert "damaged at entry 20" in cli("ledger", "copy", home.ledger_path, backup).err
    assert backup.read_bytes() == before


def test_a_file_as_an_editor_saves_it_copies_clean(home, cli, backup, tmp_path):
    clean = home.ledger_path.read_bytes()
    (tmp_path / "saved").write_bytes(b"\xef\xbb\xbf" + clean.replace(b"\n", b" \r\n\r\n") + b'{"seq')
    assert cli("ledger", "copy", tmp_path / "saved", backup).status == 0
    assert backup.read_bytes() == clean


def test_a_copy_overwrites_nothing(home, cli, backup, tmp_path):
    shutil.copy(home.ledger_path, backup)
    grant_read(home)
    other = pfc.Home(tmp_path / "other").initialize()
    for source, destination, said in [
        (backup, home.ledger_path, "more entries than the source"),
        (home.ledger_path, other.ledger_path, "another chain"),
        (home.ledger_path, home.trust_path, "is not a pfc-ledger/1"),
    ]:
        before = destination.read_bytes()
        assert said in cli("ledger", "copy", source, destination).err
        assert destination.read_bytes() == before


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (lambda lines: lines[:1] + lines[2:], "damaged at entry 1"),
        (lambda lines: [*lines[:3], lines[3].replace(b"approver", b"attacker")], "damaged at entry 3"),
        (lambda lines: [], "is empty"),
    ],
)
def test_a_damaged_source_leaves_no_copy(home, cli, backup, harm, said):
    home.ledger_path.write_bytes(b"".join(harm(home.ledger_path.read_bytes().splitlines(keepends=True))))
    ran = cli("ledger", "copy", home.ledger_path, backup)
    assert (ran.status, said in ran.err, backup.exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (URL, "postgresql://pfc@db.invalid/pfc"),
        (" postgres://pfc:s3:cr3t@db:5432/pfc\r\n", "postgres://pfc@db:5432/pfc"),
        ("postgresql://db/pfc?password=s3cr3t&sslmode=require", "postgresql://db/pfc?sslmode=require"),
        ("postgresql:///pfc?host=/run/db&%70assword=s3cr3t&sslpassword=x", "postgresql:///pfc?host=/run/db"),
    ],
)
def test_a_url_is_shown_without_its_password(given, shown):
    assert f"{DatabaseUrl(given)}" == repr(DatabaseUrl(given)) == shown


@pytest.mark.parametrize(
    "arguments",
    [
        ("log", "--ledger", "postgresql://pfc:a@s3cr3t@db.invalid/pfc"),
        ("log", "--ledger", "postgresql://pfc:s3cr3t/a@db.invalid/pfc"),
        ("log", "--ledger", "postgresql://db.invalid?password=s3cr3t@a"),
        ("log", "--ledger", "postgresql+psycopg://pfc:s3cr3t@db.invalid/pfc"),
        ("--ledger", "host=db.invalid password=s3cr3t", "log"),
        ("log", "--ledger", URL, "--nonsense"),
        ("log", "--ledger", "host=db.invalid password=s3cr3t"),
        ("ledger", "status", URL),
        ("init", "--home", URL),
        ("verify", URL),
        ("verify", "--ledger", URL),
    ],
)
def test_a_mistake_with_a_url_does_not_show_its_password(home, cli, arguments):
    ran = cli(*arguments)
    assert ran.status == 2
    assert "s3cr3t" not in ran.out + ran.err


def test_the_option_is_taken_only_from_pfcs_own_arguments():
    assert split_url(["log", "--ledger", "a.jsonl"]) == (["log", "--ledger", "a.jsonl"], None)
    assert split_url([f"--ledger={URL}", "x", "--", "--ledger", URL]) == (["x", "--", "--ledger", URL], URL)


def test_a_local_copy_takes_no_entry_without_its_database(home, cli, monkeypatch):
    shutil.copy(FORMATS / "shared-v1.json", home.path / "ledger.jsonl.shared")
    assert str(remembered_database(home.ledger_path)) == "postgresql://pfc@db.example.com/pfc"
    monkeypatch.setitem(sys.modules, "psycopg", None)
    for name in ("pfc.ledger.postgres", "pfc.ledger.connection"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    assert "pip install 'pfc[postgres]'" in cli("grant", "--tool", "files:read").err
    assert len(entries(home.ledger_path)) == 4
    assert cli("ledger", "unshare", "--offline", "--yes").status == 0
    assert cli("grant", "--tool", "files:read").status == 0


@pytest.mark.parametrize("command", [["verify"], ["ledger", "copy"]])
def test_a_local_copy_is_not_taken_for_the_whole_ledger(home, cli, tmp_path, command):
    arguments = [*command, home.ledger_path, *([tmp_path / "backup"] if "copy" in command else [])]
    assert cli(*arguments).err == ""
    pointer_path(home.ledger_path).touch()
    ran = cli(*arguments)
    assert (ran.status, "may lack other hosts' calls and revocations" in ran.err) == (0, True)
