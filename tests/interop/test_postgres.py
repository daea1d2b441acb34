"""The PostgreSQL store, on a real server."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import pfc
from pfc.errors import LedgerError, NewerFormatError
from pfc.gateway.calls import ResultNotRecordedError
from pfc.ledger import connection, postgres
from pfc.ledger.urls import DatabaseUrl
from tests.interop.postgres_support import Relay, running_cluster, sql
from tests.ledger.contract import StoreContract
from tests.ledger.kills import WRITERS, survive_kills
from tests.ledger.support import (
    READ,
    Files,
    ask_the_time,
    audited,
    entries,
    grant_read,
    joining_home,
    quiet_gateway,
    revoke,
)

FORMATS = Path(__file__).parents[2] / "fixtures" / "formats"
SECRET = "s3cr3t"


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture
def url(cluster):
    return cluster.new_database()


@pytest.fixture
def shared(url, tmp_path):
    return pfc.Home(tmp_path / "home", ledger=url).initialize()


@pytest.fixture
def hosts(shared, url, tmp_path):
    return lambda count: [
        shared,
        *(joining_home(shared, tmp_path / f"host{n}", url) for n in range(1, count)),
    ]


@pytest.fixture
def cli(cli, caplog, tmp_path):
    """Nothing that any command here prints, logs or stores may hold the password."""
    caplog.set_level(logging.DEBUG)

    def run(*arguments):
        ran = cli(*arguments)
        assert SECRET not in ran.out + ran.err + caplog.text
        assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()]
        return ran

    return run


# First, since recovery syncs every database that the cluster has by then.
def test_a_crashed_server_fails_closed_and_loses_nothing(cluster, shared, url):
    token, tool = grant_read(shared), Files()
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    with quiet_gateway(shared, tool) as gateway:
        gateway.call(token, READ)
        in_flight = gateway.admit(token, READ)
        cluster.crash()
        try:
            for _ in range(2):
                with pytest.raises(LedgerError, match="Cannot use the ledger postgresql://pfc@127"):
                    gateway.call(token, READ)
            with pytest.raises(ResultNotRecordedError):
                gateway.complete(in_flight, True, None)
        finally:
            cluster.start()
        assert len(tool.effects) == 1
        gateway.call(token, READ)
    assert audited(shared)["calls"] == {"allowed": 3, "blocked": 0, "outcomeUnknown": 0}


class TestPostgresStore(StoreContract):
    pass


def test_writers_on_four_hosts_killed_at_random(hosts, tmp_path):
    survive_kills(hosts(WRITERS), tmp_path / "journal", kills=200)


def test_a_budget_holds_across_racing_hosts(hosts, url, cli):
    homes = hosts(3)
    granted = cli("grant", "--ledger", url, "--tool", "files:read", "--max-calls", "20", "--json")

    def spend(home):
        with quiet_gateway(home) as gateway:
            return sum(gateway.admit(granted.json["tokenId"], READ).allowed for _ in range(15))

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(spend, homes)) == 20
    assert audited(homes[1])["calls"]["blocked"] == 25


def test_each_host_can_have_and_rotate_a_gateway_key_of_its_own(hosts, url, cli):
    first, second = hosts(2)
    token = grant_read(first)
    second.key_path("gateway").unlink()
    for action in ("register", "rotate"):
        assert cli("key", action, "gateway", "--home", second.path, "--ledger", url).status == 0
        for home in (first, second):
            with home.gateway([Files()]) as gateway:
                gateway.call(token, READ)
    assert audited(first)["calls"]["allowed"] == 4


def test_a_connection_lost_between_calls_costs_no_call(shared, url):
    token = grant_read(shared)
    with quiet_gateway(shared, Files()) as gateway:
        ours = "application_name = 'pfc' AND datname = current_database()"
        assert sql(url, f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE {ours}")
        assert gateway.call(token, READ).value == {"effect": 1}


@pytest.mark.parametrize(("fault", "recorded"), [("request lost", 0), ("answer lost", 1), ("silence", 1)])
def test_an_unconfirmed_commit_has_no_effect(cluster, shared, url, monkeypatch, fault, recorded):
    token, tool = grant_read(shared), Files()
    with closing(Relay(cluster.port)) as relay:
        home = pfc.Home(shared.path, ledger=url.replace(f":{cluster.port}/", f":{relay.port}/"))
        with quiet_gateway(home, tool) as gateway:
            relay.fault = fault
            with monkeypatch.context() as impatient:
                if fault == "silence":
                    impatient.setattr(connection, "SILENCE_SECONDS", 3)
                with pytest.raises(LedgerError, match="may or may not be recorded"):
                    gateway.call(token, READ)
            assert tool.effects == []
            gateway.call(token, READ)
    assert audited(shared)["calls"] == {"allowed": 1 + recorded, "blocked": 0, "outcomeUnknown": 0}


def test_a_frozen_writer_loses_the_lock_and_its_stale_decision(hosts, monkeypatch):
    first, second = hosts(2)
    token, tool = grant_read(first), Files()
    with monkeypatch.context() as impatient:
        impatient.setattr(postgres, "STALL_SECONDS", 2)
        gateway = quiet_gateway(first, tool)

    def key_after_a_freeze():
        revoke(second, token)  # Waits until the server has given up on the caller.
        return first.key("gateway")

    with gateway:
        gateway.current_key = key_after_a_freeze
        with pytest.raises(LedgerError):
            gateway.call(token, READ)
        gateway.current_key = lambda: first.key("gateway")
        assert gateway.admit(token, READ).codes == ("TOKEN_REVOKED",)
    assert (tool.effects, audited(second)["calls"]["allowed"]) == ([], 0)


def test_a_rolled_back_database_is_refused_until_a_host_restores_it(hosts, url, cli):
    first, second = hosts(2)
    token, tool = grant_read(first), Files()
    revoke(first, token)
    with quiet_gateway(second, tool) as running:
        sql(url, "DELETE FROM pfc_entries WHERE position = (SELECT max(position) FROM pfc_entries)")
        with quiet_gateway(first, tool) as restarted:
            for gateway in (running, restarted):
                with pytest.raises(pfc.CallRefusedError, match="lacks the entry 6"):
                    gateway.call(token, READ)
        assert cli("ledger", "copy", first.ledger_path, url, "--json").json["added"] == 1
        assert running.admit(token, READ).codes == ("TOKEN_REVOKED",)
    assert tool.effects == []


@pytest.mark.parametrize(
    "line", ["replace(line, 'reason\":\"', 'reason\":\"x')", "'rubbish'", "replace(line, ',', E',\\n')"]
)
def test_an_altered_row_is_refused_and_kept_out_of_the_copy(hosts, url, line):
    first, second = hosts(2)
    token = grant_read(first)
    with quiet_gateway(second) as gateway:
        revoke(first, token)
        sql(url, f"UPDATE pfc_entries SET line = {line} WHERE position = 6")
        with pytest.raises(LedgerError, match=r"damaged at entry 6|position 6 is not one ledger line"):
            gateway.admit(token, READ)
    assert len(entries(second.ledger_path)) == 6


def test_a_deleted_or_shortened_copy_is_fetched_again(shared):
    token = grant_read(shared)
    older = shared.ledger_path.read_bytes()
    revoke(shared, token)
    with quiet_gateway(shared) as gateway:
        for harm in (shared.ledger_path.unlink, lambda: shared.ledger_path.write_bytes(older[:-9])):
            harm()
            assert gateway.admit(token, READ).codes == ("TOKEN_REVOKED",)
    assert audited(shared)["calls"]["blocked"] == 2


def test_a_newer_schema_stops_even_a_running_gateway(shared, url):
    with quiet_gateway(shared) as gateway:
        sql(url, "UPDATE pfc_schema SET version = 2")
        with pytest.raises(NewerFormatError, match="Upgrade pfc"):
            gateway.admit("", READ)


def test_a_gateway_needs_only_select_and_insert(cluster, shared, url, tmp_path):
    sql(url, "CREATE ROLE host LOGIN PASSWORD 's3cr3t@/pass'; GRANT SELECT ON pfc_schema TO host")
    sql(url, "GRANT SELECT, INSERT ON pfc_entries TO host")
    home = joining_home(shared, tmp_path / "host", url.replace("//pfc:", "//host:"))
    with quiet_gateway(home, Files()) as gateway:
        gateway.call(grant_read(shared), READ)
    assert audited(shared)["calls"]["allowed"] == 1


def test_schemas_hold_separate_ledgers(url, tmp_path):
    homes = []
    for name in ("one", "two"):
        sql(url, f"CREATE SCHEMA {name}")
        homes.append(pfc.Home(tmp_path / name, ledger=f"{url}?options=-csearch_path%3D{name}").initialize())
    grant_read(homes[0])
    assert [audited(home)["entries"] for home in homes] == [6, 4]


def test_a_wrong_database_leaves_the_home_as_it_was(cluster, shared, url, cli, tmp_path):
    other = pfc.Home(tmp_path / "other").initialize()
    joiner = joining_home(other, tmp_path / "joiner", None)
    latin = cluster.new_database("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    for arguments, said in [
        (("log", "--home", other.path, "--ledger", url), "or is another ledger"),
        (("log", "--home", other.path, "--ledger", latin), "pfc ledger share URL"),
        (("log", "--home", joiner.path, "--ledger", url), "does not hold the ledger that"),
        (("log", "--home", tmp_path / "none", "--ledger", url), "pfc ledger copy URL"),
        (("init", "--home", tmp_path / "none", "--ledger", url), "already has a ledger"),
        (("ledger", "share", url, "--home", other.path), "holds another chain"),
        (("ledger", "share", latin, "--home", other.path), "needs UTF8"),
        (("ledger", "copy", other.ledger_path, url), "holds another chain"),
    ]:
        ran = cli(*arguments)
        assert (ran.status, said in ran.err) == (2, True), ran
    assert list(tmp_path.glob("*/*.shared")) == [shared.path / "ledger.jsonl.shared"]
    assert not joiner.ledger_path.exists()
    assert audited(other)["entries"] == audited(shared)["entries"] == 4


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://pfc:s3cr3t@{}/postgres",
        "postgresql://pfc:s3cr3t%zz@{}/postgres",
        "postgresql://pfc:s3cr3t%ff@{}/postgres",
        "postgresql://pfc:s3cr3t@{}/postgres?nonsense=1",
        "postgresql://pfc:s3cr3t@{}/postgres?connect_timeout=soon",
        "postgresql://pfc@{}/postgres?password=s3cr3t",
        "postgresql://pfc@{}/postgres?password=a&s3cr3t",
        "postgresql://pfc:s3cr3t@[{}/postgres",
    ],
)
def test_a_url_that_fails_does_not_show_its_password(cluster, home, cli, template):
    assert cli("log", "--ledger", template.format(f"127.0.0.1:{cluster.port}")).status == 2


def test_every_command_works_on_a_shared_ledger(url, cli, tmp_path, monkeypatch):
    assert cli("init", "--ledger", url).status == 0
    first = pfc.Home(tmp_path / "home")
    second = joining_home(first, tmp_path / "second", url)
    token = cli(f"--ledger={url}", "grant", "--tool", "files:read", "--json").json["tokenId"]
    with second.gateway([Files()]) as gateway:
        receipt = gateway.call(token, READ).receipt_id

    assert (
        "Give it in PFC_LEDGER" in cli("revoke", token).err
    )  # The URL is remembered, and its password is not.
    monkeypatch.setenv("PGPASSWORD", "s3cr3t@/pass")
    assert [row["receiptId"] for row in cli("log", "--json").json] == [receipt]
    assert cli("explain", receipt, "--ledger", url).status == 0
    assert cli("export", receipt, "-o", tmp_path / "bundle").status == 0
    assert cli("verify", tmp_path / "bundle", "--trust", first.trust_path).status == 0
    assert cli("revoke", token).status == 0
    assert cli("checkpoint", "--home", second.path, "-o", tmp_path / "checkpoint").status == 0
    assert cli("ledger", "status", "--json").json["database"] == str(DatabaseUrl(url))

    assert "pfc ledger copy URL" in cli("verify", url).err
    assert cli("ledger", "copy", url, tmp_path / "copy.jsonl").status == 0
    pinned = ("--trust", first.trust_path, "--checkpoint", tmp_path / "checkpoint")
    assert cli("verify", tmp_path / "copy.jsonl", *pinned, "--json").json["entries"] == 9


def test_an_mcp_gateway_uses_the_database(shared, url, cli, cli_process, tmp_path):
    token = cli("grant", "--ledger", url, "--tool", "time:get_current_time", "--json").json["tokenId"]
    host = joining_home(shared, tmp_path / "host", None)
    ran = ask_the_time(cli_process, token, "--home", host.path, "--ledger", url)
    assert SECRET not in ran.out + ran.err
    assert audited(shared)["calls"]["allowed"] == 1


def test_copying_either_way_keeps_every_byte(home, url, cli, tmp_path):
    token = grant_read(home)
    for added in (306, 300):
        with quiet_gateway(home) as gateway:
            for _ in range(300):
                gateway.admit(token, READ)
        assert cli("ledger", "copy", home.ledger_path, url, "--json").json["added"] == added
        assert cli("ledger", "copy", url, tmp_path / "back.jsonl", "--json").json["added"] == added
        assert (tmp_path / "back.jsonl").read_bytes() == home.ledger_path.read_bytes()


def test_a_copy_that_fails_leaves_no_part_of_a_ledger(home, url, cli):
    with quiet_gateway(home) as gateway:
        for _ in range(300):
            gateway.admit("", READ)
    home.ledger_path.write_bytes(home.ledger_path.read_bytes() + b"rubbish\n")
    assert "damaged at entry 304" in cli("ledger", "copy", home.ledger_path, url).err
    assert sql(url, "SELECT to_regclass('pfc_entries')") == [(None,)]


def test_a_busy_gateway_follows_its_ledger_into_the_database_and_out(home, url, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "s3cr3t@/pass")
    token = grant_read(home)
    with quiet_gateway(home, Files()) as gateway, ThreadPoolExecutor(1) as pool:
        calls = [pool.submit(gateway.call, token, READ) for _ in range(200)]
        calls[3].result()
        home.share_ledger(url)
        assert len({call.result().receipt_id for call in calls}) == 200
        other = joining_home(home, tmp_path / "other", url)
        assert audited(other)["calls"] == {"allowed": 200, "blocked": 0, "outcomeUnknown": 0}
        revoke(other, token)
        assert cli("ledger", "unshare", "--yes").status == 0
        assert gateway.admit(token, READ).codes == ("TOKEN_REVOKED",)
    assert len(entries(home.ledger_path)) == audited(other)["entries"] + 1


def test_a_database_of_schema_version_1_still_opens(url, cli, tmp_path):
    sql(url, (FORMATS / "postgres-v1.sql").read_text())
    assert cli("ledger", "copy", url, tmp_path / "ledger.jsonl").status == 0
    assert cli("verify", tmp_path / "ledger.jsonl", "--json").json["ok"]
