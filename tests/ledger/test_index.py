"""Whatever happens to the index, it never gives a wrong answer."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import pfc
from pfc.ledger.index import IndexDamagedError
from pfc.ledger.rows import Rows
from tests.ledger.support import READ, audited, grant_read, index_of, quiet_gateway, replace_file, revoke

ONCE = replace(READ, nonce="once")


def run_sql(statement):
    def damage(path, _older):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(statement)

    return damage


DAMAGES = {
    "deleted": lambda path, _older: path.unlink(),
    "emptied": lambda path, _older: path.write_bytes(b""),
    "stale": lambda path, older: replace_file(path, older),
    "stale in place": lambda path, older: path.write_bytes(older),
    "rubbish": lambda path, _older: path.write_bytes(b"rubbish" * 999),
    "cut short": lambda path, _older: path.write_bytes(path.read_bytes()[:1500]),
    "rows lost": run_sql("DELETE FROM state WHERE id BETWEEN 2 AND 99"),
    "table lost": run_sql("DROP TABLE state"),
    "another version": run_sql("PRAGMA user_version = 99"),
}


def codes(gateway, token, call):
    """Damage that is found in the middle of a decision stops that one call."""
    try:
        return gateway.admit(token, call).codes
    except IndexDamagedError:
        return gateway.admit(token, call).codes


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_index_forgets_nothing(home, damage, running):
    token, revoked = grant_read(home), grant_read(home)
    older = index_of(home).read_bytes()
    with quiet_gateway(home) as gateway:
        gateway.admit(token, ONCE)
    revoke(home, revoked)
    if not running:
        DAMAGES[damage](index_of(home), older)
    with quiet_gateway(home) as gateway:
        if running:
            DAMAGES[damage](index_of(home), older)
        assert codes(gateway, revoked, READ) == ("TOKEN_REVOKED",)
        assert codes(gateway, token, ONCE) == ("NONCE_ALREADY_SEEN",)
        assert codes(gateway, token, READ) == ()
    audited(home)


def test_a_gateway_starts_whichever_bucket_is_lost(home):
    token = grant_read(home)
    with quiet_gateway(home) as gateway:
        for _ in range(20):
            gateway.admit(token, READ)
    with closing(sqlite3.connect(index_of(home))) as database:
        buckets = database.execute("SELECT id FROM state WHERE id BETWEEN 1 AND 99").fetchall()
    sound = index_of(home).read_bytes()
    assert len(buckets) > 4
    for (bucket,) in buckets:
        index_of(home).write_bytes(sound)
        run_sql(f"DELETE FROM state WHERE id = {bucket}")(index_of(home), None)
        quiet_gateway(home).close()


def test_another_ledgers_index_is_rebuilt_with_a_warning(home, tmp_path, caplog):
    token = grant_read(home)
    replace_file(index_of(home), index_of(pfc.Home(tmp_path / "other").initialize()).read_bytes())
    with quiet_gateway(home) as gateway:
        assert gateway.admit(token, READ).allowed
    assert "index does not match the ledger" in caplog.text


def test_a_save_by_another_writer_is_noticed_even_if_file_times_hide_it(home, monkeypatch):
    token = grant_read(home)
    monkeypatch.setattr("pfc.ledger.index.fingerprint", lambda _path: None)
    with quiet_gateway(home) as gateway:
        with quiet_gateway(home) as other:
            nonces = [other.admit(token, READ).boundary.nonce for _ in range(40)]
        for nonce in nonces:
            assert gateway.admit(token, replace(READ, nonce=nonce)).codes == ("NONCE_ALREADY_SEEN",)


def test_rows_hold_what_a_dict_would(tmp_path):
    chance, expected = random.Random(1), {}
    for _ in range(12):
        with closing(Rows(tmp_path / "index")) as rows:
            changes = {str(chance.randrange(3000)): chance.random() for _ in range(chance.randrange(400))}
            rows.save([(rows.key(name), value) for name, value in changes.items()], [])
            expected |= changes
            assert all(rows.get(rows.key(str(n))) == expected.get(str(n)) for n in range(3000))


def test_no_flipped_bit_turns_a_value_into_none_or_another(tmp_path, monkeypatch):
    monkeypatch.setattr("secrets.token_hex", lambda size: "00" * size)
    path, chance, noticed = tmp_path / "index", random.Random(2), 0
    with closing(Rows(path)) as rows:
        rows.save([(rows.key(str(number)), number) for number in range(100)], [])
    sound = path.read_bytes()
    for place in [*range(100, 130), *range(1024, 1060), *chance.sample(range(len(sound)), 500)]:
        path.write_bytes(
            sound[:place] + bytes([sound[place] ^ 1 << chance.randrange(8)]) + sound[place + 1 :]
        )
        try:
            with closing(Rows(path)) as rows:
                assert [rows.get(rows.key(str(number))) for number in range(100)] == list(range(100))
        except IndexDamagedError:
            noticed += 1
    assert noticed > 100
