"""A private policy on a PostgreSQL ledger that two hosts share."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pfc
from pfc import AuthorizationCode as Error
from pfc.demo.private import grant_privately
from pfc.policy.proving import Draft
from pfc.verify.gaps import UNOPENED_CALL
from tests.evidence.support import mentions
from tests.interop.postgres_support import running_cluster, sql
from tests.ledger.support import joining_home
from tests.policy.support import Office, error_of, pay, refusal, waiting

AMOUNT, RECIPIENT = 4500, "narwhal-trust"
CALL = {"arguments": {"recipient": RECIPIENT, "amount": AMOUNT}}


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture
def url(cluster):
    return cluster.new_database()


@pytest.fixture
def home(url, tmp_path):
    return pfc.Home(tmp_path / "home", ledger=url).initialize()


def approved(home, request_id):
    with pfc.ApprovalDesk(home) as desk:
        desk.approve(request_id, home.key("approver"))
        return {"io.zkmcp/approval-token": desk.approval_token(request_id)}


def database_text(url):
    tables = sql(url, "SELECT schemaname, tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_)'")
    rows = (row for schema, table in tables for row in sql(url, f'SELECT * FROM "{schema}"."{table}"'))
    return "\n".join(map(str, rows))


def test_a_call_and_a_hidden_approval(home, url, cli, tmp_path, monkeypatch):
    token, office = grant_privately(home), Office()
    with home.gateway([office]) as gateway:
        plain = gateway.call(token, pay(2750))
        assert error_of(gateway, token, pay(8000)) == Error.AUTHORIZATION_DENIED
        request_id = refusal(gateway, token, pay(AMOUNT, **CALL)).receipt_id
        assert [request.arguments for request in waiting(home)] == [CALL["arguments"]]
        before = database_text(url)
        meta = approved(home, request_id)
        assert database_text(url) == before
        result = gateway.call(token, pay(AMOUNT, **CALL))
        assert error_of(gateway, token, pay(AMOUNT, **CALL)) == Error.AUTHORIZATION_DENIED
    assert [call.arguments["amount"] for call in office.calls] == [2750, AMOUNT]
    pfc.check_own_call(result.meta, "office", "payments.transfer", CALL["arguments"])

    stored = database_text(url)
    assert all(each.meta["io.zkmcp/authorization-receipt"]["nullifier"] in stored for each in (plain, result))
    secret_half = meta["io.zkmcp/approval-token"][-64:]
    assert [word for word in (RECIPIENT, "payments.transfer", secret_half) if word in stored] == []

    copy, bundle, opening = (tmp_path / name for name in ("copy.jsonl", "bundle.json", "opening"))
    assert cli("ledger", "copy", url, copy).status == 0
    audit = cli("verify", copy, "--trust", home.trust_path, "--payloads", home.payloads_path, "--json")
    assert (audit.status, audit.json["calls"]["allowed"]) == (0, 2), audit
    assert not mentions(audit.json["notEstablished"], UNOPENED_CALL.text)
    monkeypatch.setenv("PFC_LEDGER", url)
    own = "--home", home.path
    assert cli("export", result.receipt_id, "-o", bundle, *own).status == 0
    assert cli("policy", "open", result.receipt_id, "--field", "approved", "-o", opening, *own).status == 0
    shown = cli("policy", "verify", opening, bundle, "--trust", home.trust_path, "--json")
    assert (shown.status, shown.json["opened"]) == (0, {"approved": "1"})


def test_of_two_hosts_that_prove_with_one_approval_one_runs_the_call(home, url, tmp_path, monkeypatch):
    token, office = grant_privately(home), Office()
    other, both_proving, prove = (
        joining_home(home, tmp_path / "other", url),
        threading.Barrier(2),
        Draft.prove,
    )

    def together(*arguments):
        both_proving.wait(30)
        return prove(*arguments)

    monkeypatch.setattr(Draft, "prove", together)
    with home.gateway([office]) as here, other.gateway([office]) as there, ThreadPoolExecutor() as pool:
        call = pay(AMOUNT, meta=approved(home, refusal(here, token, pay(AMOUNT)).receipt_id))
        racing = [pool.submit(gateway.admit, token, call) for gateway in (here, there)]
        admissions = [each.result() for each in racing]
    assert {(each.should_run, Error.of(each.meta)) for each in admissions} == {
        (True, None),
        (False, Error.NULLIFIER_ALREADY_USED),
    }
