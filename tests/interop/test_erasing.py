"""The commands of docs/erasing.md, and erasing on a ledger that several hosts share through PostgreSQL."""

import pfc
from tests.erasing.support import TEXT, Echo, erase, eventually, files_with, kept_ids, listed, read
from tests.interop.postgres_support import running_cluster, sql
from tests.ledger.support import audited, joining_home
from tests.manual import blocks, shell


def test_the_manuals_commands(home, grant, tmp_path):
    with home.gateway([Echo()]) as gateway:
        token = grant("files:read")
        erased, kept = (gateway.call(token, read(note)).receipt_id for note in ("jo@example.com", "another"))
        assert shell(*blocks("docs/erasing.md", "sh"), tmp_path).count(erased) == 2
        assert kept_ids(home) == {kept}
        home.payloads_path.unlink()
        later = gateway.call(token, read()).receipt_id
    assert kept_ids(home) == {later}


def test_every_host_loses_what_one_has_erased(tmp_path, cli, monkeypatch):
    with running_cluster() as cluster:
        monkeypatch.setenv("PFC_LEDGER", url := cluster.new_database())
        first = pfc.Home(tmp_path / "home", ledger=url).initialize()
        running, stopped, idle = (joining_home(first, tmp_path / name, url) for name in "abc")
        token, call = first.grant(["files:read"]).token_id, read(idempotency_key="job")
        ids = []
        for host in (first, stopped, idle):
            with host.gateway([Echo()]) as gateway:
                ids.append(gateway.admit(token, call).receipt_id)
        with running.gateway([Echo()]) as gateway:
            ids.append(gateway.admit(token, call).receipt_id)
            assert all(files_with(host) == ["payloads.jsonl"] for host in (first, running, stopped, idle))

            assert listed(erase(cli, "--contains", TEXT)) == ids

            other = gateway.call(token, read("another")).receipt_id
            eventually(lambda: files_with(running) == [])
            assert kept_ids(running) == {other}
        stopped.gateway().close()
        assert erase(cli, "--recorded", "--home", idle.path)["removedLines"] == 1
        assert [files_with(host) for host in (first, stopped, idle)] == [[], [], []]

        assert "run it on each" in cli("erase", "--contains", "another", "--yes").err
        assert listed(erase(cli, "--receipt", other)) == [other]
        running.gateway().close()
        assert (kept_ids(running), audited(first)["erasedCalls"]) == (set(), 5)
        assert TEXT not in str(sql(url, "SELECT line FROM pfc_entries"))
