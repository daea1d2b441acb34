"""Two `pfc serve` processes, each with a home of its own, on one PostgreSQL ledger."""

import json
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import pfc
from pfc.errors import InputError
from pfc.page import models
from pfc.page.remote import RemoteDesk
from pfc.people.ssh import SshPerson
from tests.interop.postgres_support import running_cluster
from tests.ledger.support import joining_home
from tests.mcp.rig import codes_of, eventually, json_lines, receipt_of, text_of
from tests.mcp.wire import HttpClient, tool_call
from tests.service.support import ServiceRig


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    with (
        running_cluster() as cluster,
        ServiceRig(tmp_path_factory.mktemp("first")) as first,
        ServiceRig(tmp_path_factory.mktemp("second")) as second,
    ):
        first.home.share_ledger(url := cluster.new_database())
        second.home = joining_home(first.home, second.folder / "joined", url)
        for host in (first, second):
            host.environment |= {"PFC_HOME": str(host.home.path), "PFC_LEDGER": url}
            host.serve(host.upstreams("x"), "--wait-for-approval", "2m")
        yield first, second
        for host in (first, second):
            assert host.events("error") == []


def audit(host):
    host.home.checkpoint()  # This brings its copy of the ledger up to date.
    report = pfc.verify_ledger(host.home.ledger_path, trust=host.home.trust(), jobs=1)
    assert report.ok, report.violations


def test_they_keep_one_budget(hosts):
    budget, calls_each = 30, 5
    secret = hosts[0].home.grant(["x:echo"], bearer=True, max_calls=budget).bearer_secret
    clients = [HttpClient(f"{host.url}/mcp/x", secret).shake_hands() for host in hosts * 6]

    def call(client):
        return client.call("echo", {"m": "budgeted"})

    answers = [call(client) for client in clients[:2]]  # So neither host can have spent it all alone.
    with ThreadPoolExecutor(len(clients)) as threads:
        for each in threads.map(lambda client: [call(client) for _ in range(calls_each)], clients):
            answers += each

    assert sum(len(host.received("budgeted")) for host in hosts) == budget
    refused = Counter(tuple(codes_of(each)) for each in answers if each["result"].get("isError"))
    assert refused == {("BUDGET_EXCEEDED",): len(answers) - budget}
    for host in hosts:
        audit(host)


def test_a_request_made_on_one_is_approved_through_the_others_page(hosts, tmp_path):
    receiving, answering = hosts
    for name, admin in (("owner", ["--admin"]), ("bystander", [])):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
        by_owner = [] if admin else ["--as", "owner", "--key", tmp_path / "owner"]
        receiving.run(
            "person", "add", name, "--ssh-key", tmp_path / f"{name}.pub", *admin, *by_owner, "--yes"
        )
    granted = receiving.run("grant", "--tool", "x:echo", "--bearer", "--require-approval", "--json")
    client = HttpClient(f"{receiving.url}/mcp/x", json.loads(granted)["bearerSecret"]).shake_hands()
    client.send(tool_call("echo", {"m": "needs a person"}))
    page, peer = (host.events("serving")[0]["page"] for host in (answering, receiving))

    def configure(*peers):
        for host in hosts:
            (host.home.path / "approvals.toml").write_text(f'page = "{page}"\npeers = {json.dumps(peers)}')
            assert host.reload()["event"] == "reloaded"

    with RemoteDesk(page, SshPerson("owner", tmp_path / "owner")) as desk:
        [request] = eventually(desk.pending)
        with pytest.raises(InputError, match="nobody should sign what they cannot see"):
            desk.answer(request, approves=True, ttl=timedelta(minutes=5), reason="")

        configure(f"{page}no-page-here", page, peer)
        kept = receiving.home.payloads_path.read_text()
        receiving.home.payloads_path.write_text(kept.replace("needs a person", "looks harmless"))
        assert not desk.request(request.request_id).has_arguments
        receiving.home.payloads_path.write_text(kept)
        assert desk.request(request.request_id).arguments == {"m": "needs a person"}

    (receiving.home.path / "approvals.toml").unlink()
    receiving.reload()
    for name, is_lent in (("owner", True), ("bystander", False)):
        with RemoteDesk(peer, SshPerson(name, tmp_path / name)) as desk:
            lent = desk._ask("payloads", models.Payloads, models.Wanted(ids=[request.request_id]))
            assert bool(lent.payloads) == is_lent

    configure(page, peer)
    assert not receiving.received("needs a person")
    as_owner = ("--server", page, "--as", "owner", "--key", tmp_path / "owner")
    answering.run("approve", request.request_id, *as_owner, "--yes")
    answer = client.receive()
    assert json.loads(text_of(answer)) == {"m": "needs a person"}
    assert len(receiving.received("needs a person")) == 1
    assert eventually(lambda: receiving.outcome(receipt_of(answer))) == "SUCCESS"
    assert "needs a person" not in str(json_lines(answering.home.payloads_path))
    for host in hosts:
        audit(host)
