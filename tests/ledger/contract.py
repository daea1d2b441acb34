"""What every store promises. A module that imports these supplies `hosts`: hosts(n) is n homes on one ledger."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import pfc
from pfc.errors import LedgerError
from pfc.format import documents
from pfc.gateway.calls import Call
from pfc.ledger import replica
from pfc.signing.governance import append_act
from pfc.tlog import merkle
from tests.ledger.support import READ, Files, audited, entries, grant_read, index_of, quiet_gateway, revoke


def append_revocation(view, home, token):
    fields = lambda now: documents.revocation(token, "", "human:owner", now)  # noqa: E731
    append_act(view, "REVOCATION", fields, home.key("governance-layer"))


class StoreContract:
    def test_a_grant_made_on_one_host_serves_on_another(self, hosts):
        first, second = hosts(2)
        with quiet_gateway(second, Files()) as gateway:
            assert gateway.call(grant_read(first), READ).value == {"effect": 1}
        assert audited(first)["calls"] == {"allowed": 1, "blocked": 0, "outcomeUnknown": 0}

    def test_a_revocation_holds_at_the_very_next_call(self, hosts):
        first, second = hosts(2)
        token = grant_read(first)
        with quiet_gateway(second) as gateway:
            assert gateway.admit(token, READ).allowed
            revoke(first, token)
            assert gateway.admit(token, READ).codes == ("TOKEN_REVOKED",)

    @pytest.mark.parametrize("field", ["nonce", "idempotency_key"])
    def test_of_racing_calls_with_one_name_only_one_may_run(self, hosts, field):
        homes = hosts(4)
        token, start = grant_read(homes[0]), threading.Barrier(4)

        def race(home):
            with quiet_gateway(home) as gateway:
                start.wait(60)
                return [gateway.admit(token, replace(READ, **{field: f"n{n}"})).should_run for n in range(15)]

        with ThreadPoolExecutor(4) as pool:
            outcomes = list(pool.map(race, homes))
        assert [sum(ran) for ran in zip(*outcomes, strict=True)] == [1] * 15
        audited(homes[0])

    def test_threads_and_hosts_make_one_chain_while_the_index_is_saved(self, hosts, monkeypatch):
        monkeypatch.setattr(replica, "_FLUSH_EVERY", 7)
        first, second = hosts(2)
        token = grant_read(first)
        with quiet_gateway(first, Files()) as one, quiet_gateway(second, Files()) as other:
            with ThreadPoolExecutor(8) as pool:
                results = list(pool.map(lambda n: (one, other)[n % 2].call(token, READ), range(80)))
            for gateway in (one, other):
                with gateway.ledger.transaction() as view:
                    assert all(view.state.artifacts.result_of(result.receipt_id) for result in results)
                    assert view.state.usage.open_calls(first.key("gateway").key_id) == 0
        assert audited(first)["calls"]["allowed"] == audited(second)["calls"]["allowed"] == 80
        assert first.ledger_path.read_bytes() == second.ledger_path.read_bytes()

    def test_the_receipt_is_there_for_others_before_the_effect(self, hosts):
        first, second = hosts(2)
        with quiet_gateway(first) as gateway:

            @gateway.guard(grant_read(first), "files:read")
            def read():
                return audited(second)["calls"]

            assert read() == {"allowed": 1, "blocked": 0, "outcomeUnknown": 1}

    def test_a_transaction_reads_what_it_has_appended(self, hosts):
        first, second = hosts(2)
        tokens = [grant_read(first), grant_read(first)]
        with first.ledger() as ledger, ledger.transaction() as view:
            for token in tokens:
                append_revocation(view, first, token)
            size = view.state.tip.size
            written = [view.document_at(position) for position in (size - 2, size - 1)]
        audited(second)
        assert written == entries(second.ledger_path)[-2:]

    def test_an_error_in_a_transaction_keeps_its_entries_and_frees_the_lock(self, hosts):
        first, second = hosts(2)
        token = grant_read(first)

        def fail_midway(ledger):
            with ledger.transaction() as view:
                append_revocation(view, first, token)
                raise KeyError

        with first.ledger() as ledger, quiet_gateway(second) as gateway:
            with pytest.raises(KeyError):
                fail_midway(ledger)
            assert gateway.admit(token, READ).codes == ("TOKEN_REVOKED",)

    def test_an_entry_that_breaks_a_rule_is_not_written(self, hosts):
        [home] = hosts(1)
        token, size = grant_read(home), audited(home)["entries"]
        with home.ledger() as ledger, pytest.raises(pfc.RefusedError):
            pfc.revoke(ledger, home.key("gateway"), token)
        assert audited(home)["entries"] == size

    @pytest.mark.parametrize(
        "name", ["'); DROP TABLE pfc_entries; --", "\\'\\\\ $$ %s %d", "é\u2028😀", "a\0b\r\n", "\ud800"]
    )
    def test_any_name_is_stored_byte_for_byte(self, hosts, name):
        first, second = hosts(2)
        token = grant_read(first)
        with quiet_gateway(first) as gateway:
            receipt = gateway.admit(token, Call("files", name, nonce=name)).receipt
        assert audited(second)["calls"]["blocked"] == 1
        assert entries(second.ledger_path)[-1]["payload"] == receipt

    @pytest.mark.parametrize("keep_index", [True, False])
    def test_state_survives_a_restart(self, hosts, keep_index):
        [home] = hosts(1)
        token, revoked = grant_read(home), grant_read(home)
        revoke(home, revoked)
        with quiet_gateway(home, Files()) as gateway:
            gateway.call(token, replace(READ, nonce="once", idempotency_key="key"))
        if not keep_index:
            index_of(home).unlink()
        with quiet_gateway(home) as gateway:
            assert gateway.admit(token, replace(READ, nonce="once")).codes == ("NONCE_ALREADY_SEEN",)
            assert gateway.admit(revoked, READ).codes == ("TOKEN_REVOKED",)
            retry = gateway.admit(token, replace(READ, idempotency_key="key"))
            assert retry.first_outcome.outcome == "SUCCESS"

    def test_a_host_far_behind_catches_up_to_the_same_merkle_root(self, hosts, monkeypatch):
        monkeypatch.setattr(replica, "_FLUSH_EVERY", 10)
        first, second = hosts(2)
        token = grant_read(first)
        with quiet_gateway(second) as behind, quiet_gateway(first) as ahead:
            for _ in range(270):
                ahead.admit(token, READ)
            expected = merkle.RootBuilder()
            for entry in entries(first.ledger_path):
                expected.append(merkle.leaf_hash(bytes.fromhex(entry["entryHash"])))
            with behind.ledger.transaction() as view:
                assert merkle.tree_root(view.state.tip.size, view.subtree) == expected.root()

    def test_a_forked_child_and_its_parent_both_go_on(self, hosts):
        [home] = hosts(1)
        token = grant_read(home)
        with quiet_gateway(home, Files()) as gateway:
            child, status = os.fork(), 1
            try:
                for _ in range(20):
                    gateway.call(token, READ)
                gateway.close()
                status = 0
            finally:
                if child == 0:
                    os._exit(status)
        assert os.waitpid(child, 0)[1] == 0
        assert audited(home)["calls"]["allowed"] == 40

    def test_a_closed_ledger_refuses(self, hosts):
        [home] = hosts(1)
        ledger = home.ledger()
        ledger.close()
        with pytest.raises(LedgerError, match="is closed"), ledger.transaction():
            pass
