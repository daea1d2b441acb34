"""With a synchronous standby, no call runs on a receipt that only the primary has."""

import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pfc
from tests.interop.postgres_support import running_cluster, sql
from tests.ledger.support import READ, Files, audited, grant_read, quiet_gateway

CANCEL = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


def test_a_call_does_not_run_while_the_standby_is_down(tmp_path):
    with running_cluster() as cluster, cluster.standby() as standby:
        url, tool = cluster.new_database(), Files()
        home = pfc.Home(tmp_path / "home", ledger=url).initialize()
        token = grant_read(home)
        settings = ("synchronous_commit = on", "synchronous_commit = local", "client_min_messages = error")
        for effects, setting in enumerate(settings):
            sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
            with quiet_gateway(home, tool) as gateway, ThreadPoolExecutor(1) as pool:
                standby.stop()
                call = pool.submit(gateway.call, token, READ)
                while not (call.done() or sql(url, CANCEL)):
                    time.sleep(0.01)
                assert "synchronous standby" in str(call.exception()), setting
                assert len(tool.effects) == effects
                standby.start()
                gateway.call(token, READ)
        audited(home)


def test_a_url_that_lists_the_standby_first_finds_the_primary(tmp_path):
    with running_cluster() as cluster, cluster.standby():
        standby = f"{quote(str(cluster.folder / 'standby'), safe='')}:{cluster.port}"
        url = cluster.url("postgres").replace("@", f"@{standby},")
        assert sql(url, "SELECT pg_is_in_recovery()") == [(True,)]
        home = pfc.Home(tmp_path / "home", ledger=url).initialize()
        with quiet_gateway(home, Files()) as gateway:
            assert gateway.call(grant_read(home), READ).value == {"effect": 1}
