"""The approvers' page over HTTP on loopback, with people who sign in this process. tests/interop has the browser."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from itertools import pairwise
from queue import Queue

import pytest

import pfc
from pfc.format.consents import Statement, act_subject
from pfc.format.times import SECOND, format_time
from pfc.ledger.ledger import Ledger
from pfc.page import models, remote
from pfc.page.answering import Answering
from pfc.page.app import ceremonies_app
from pfc.page.ceremonies import Ceremonies
from pfc.page.remote import RemoteDesk
from pfc.page.server import open_page
from tests.conformance.credentials import FixedPerson
from tests.console.support import Agent, Client

TTL = timedelta(minutes=5)


class Approver(FixedPerson):
    def own_credentials(self):
        return [self.credential]


ADMIN, FINANCE, LEGAL, OTHER = map(Approver, ("admin", "finance", "legal", "other"))


@pytest.fixture
def address(home):
    for person in (ADMIN, FINANCE, LEGAL, OTHER):
        home.add_person(person.name, person.credential, admin=person is ADMIN)
    with open_page(home, "0") as page, page.in_background():
        yield page.address


@pytest.fixture
def pay(home, address):
    """Sends a call that both finance and legal must approve."""
    terms = {"require_approval": True, "approvers": ["finance", "legal"], "quorum": 2, "max_calls": 3}
    token = home.grant(["bank:pay"], **terms).token_id
    with closing(Agent(home)) as agent:
        yield lambda amount=10**30: agent.send(token, "pay", amount=amount)
    assert pfc.verify_ledger(home.ledger_path, jobs=1).violations == []


def approve(desk, request):
    return desk.answer(request, approves=True, ttl=TTL, reason="")


@pytest.mark.slow
def test_a_quorum_answers_from_elsewhere_and_nobody_else_sees_the_call(address, pay):
    pay()
    with RemoteDesk(address, FINANCE) as finance, RemoteDesk(address, LEGAL) as legal:
        [request] = finance.pending()
        assert (request.arguments, list(request.budgets.values())) == ({"amount": 10**30}, ["3"])
        assert "1 more signature needed, from legal" in approve(finance, request).message
        assert pay() == "APPROVAL_REQUIRED"
        assert legal.request(request.request_id[:12]).approved_by == ("finance",)
        with RemoteDesk(address, OTHER) as other:
            assert other.pending() == []
            with pytest.raises(pfc.InputError, match="cannot answer"):
                approve(other, request)
        with RemoteDesk(address, ADMIN) as admin, pytest.raises(pfc.InputError, match="approvers"):
            approve(admin, request)
        approve(legal, request)
    assert [pay(), pay()] == ["ran", "APPROVAL_REQUIRED"]


def test_a_denial_comes_with_a_checkpoint_and_is_not_overruled_unseen(home, address, pay):
    pay()
    with RemoteDesk(address, FINANCE) as finance, RemoteDesk(address, LEGAL) as legal:
        [request] = finance.pending()
        checkpoint = legal.answer(request, approves=False, ttl=TTL, reason="No").checkpoint
        assert int(checkpoint.split("\n")[1]) == home.ledger_path.read_bytes().count(b"\n")
        with pytest.raises(pfc.InputError, match="denied by legal"):
            approve(finance, request)
        assert pay() == "APPROVAL_DENIED"
        assert approve(finance, finance.request(request.request_id)).request.approved_by == ("finance",)
        assert [each.denial.by for each in legal.pending()] == ["legal"]


@pytest.mark.parametrize(
    "lie",
    [
        {"payloadHash": "0" * 64},
        {"target": "bank:close"},
        {"tokenId": "x"},
        {"lastDenial": {"sequenceNumber": 9, "entryHash": "0" * 64}},
        {"expiresAt": "2999-01-01T00:00:00.000Z"},
    ],
)
def test_the_client_signs_only_what_it_showed(home, lie):
    token = home.grant(["bank:pay"], require_approval=True).token_id
    home.add_person("admin", ADMIN.credential, admin=True)
    with closing(Agent(home)) as agent, pfc.ApprovalDesk(home) as desk:
        agent.send(token, "pay", amount=1)
        [request] = desk.pending()
        honest = desk.propose(request.request_id, "admin", approves=True, ttl=TTL)
    intent, document = models.Intent(id=request.request_id, approves=True), honest.documents[0]
    renamed = honest.statement.model_copy(update={"subjects": [act_subject(document | lie)]})
    assert remote._is_as_asked(honest.statement, document, request, intent, TTL)
    assert not remote._is_as_asked(renamed, document | lie, request, intent, TTL)
    assert not remote._is_as_asked(renamed, document, request, intent, TTL)


def test_a_session_needs_a_current_signature_for_this_page_by_someone_enrolled(home, address):
    client = Client(address)
    for name in ("requests", "request", "pending"):
        client.get(name, 401)
    for name in ("proposal", "answer"):
        client.post(name, 401)
    statement = client.post("challenge")["toSign"]["statement"]

    def sign_in(person, status, **changes):
        return client.post(
            "session", status, **person.signed(Statement.model_validate(statement | changes)).to_json()
        )

    sign_in(Approver("stranger"), 401)
    sign_in(FINANCE, 401, purpose="approve")
    sign_in(FINANCE, 401, subjects=["0" * 64])
    sign_in(FINANCE, 401, ledger="0" * 64)
    for seconds in (-1, 86400):
        sign_in(FINANCE, 401, expiresAt=format_time(time.time_ns() + seconds * SECOND))
    forged = OTHER.signed(Statement.model_validate(statement)).to_json() | {
        "credentialId": FINANCE.credential.id
    }
    client.post("session", 401, **forged)
    client.headers["Authorization"] = f"Bearer {sign_in(FINANCE, 200)['token']}"
    assert client.get("requests")["person"] == "finance"
    assert client.send("GET", "/api/requests", Host="example.com").status == 403
    assert client.send("GET", "/api/requests", Origin="http://localhost:1").status == 403
    home.remove_credential(FINANCE.credential.id, person=ADMIN)
    client.get("requests", 401)


def test_strangers_take_the_ledgers_lock_at_a_bounded_rate(home, monkeypatch):
    taken = []
    with closing(Answering(home, "http://localhost/")) as desk, ThreadPoolExecutor(20) as threads:
        transaction = Ledger.transaction
        monkeypatch.setattr(
            Ledger, "transaction", lambda self: taken.append(time.monotonic()) or transaction(self)
        )
        greetings = [threads.submit(desk.challenge, models.Greeting()) for _ in range(20)]
        guesses = [threads.submit(desk.visitor, "guessed") for _ in range(20)]
        assert len({each.result().model_dump_json() for each in greetings}) == 20
        assert {str(each.exception()) for each in guesses} == {"Sign in first."}
    assert min(later - earlier for earlier, later in pairwise(taken)) >= 0.049


@pytest.mark.parametrize(
    ("scheme", "client", "status"),
    [("http", "192.0.2.2", 403), ("https", "192.0.2.2", 200), ("http", "::1", 200)],
)
def test_wherever_it_is_mounted_another_host_needs_tls(home, scheme, client, status):
    scope = {"type": "http", "method": "GET", "path": "/a/", "root_path": "/a", "query_string": b""}
    scope |= {"scheme": scheme, "client": (client, 1), "headers": [(b"host", b"pfc.example.com")]}
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(ceremonies_app(home, "https://pfc.example.com/a/")(scope, None, send))
    assert sent[0]["status"] == status


def test_a_certificate_needs_an_address_and_must_be_one(home, cli, tmp_path):
    (certificate := tmp_path / "cert.pem").write_text("not one")
    command = ("page", "--listen", "0", "--tls-cert", certificate)
    assert "Say where approvers reach the page" in cli(*command).err
    (home.path / "approvals.toml").write_text('page = "https://pfc.example.com"')
    assert "Cannot use the certificate" in cli(*command).err
    assert "https://" in cli("pending", "--server", "http://pfc.example.com", "--as", "x").err


def test_a_link_works_once_and_only_while_its_command_waits(home):
    ceremonies, secrets = Ceremonies(home.path), Queue()
    ceremony = models.Ceremony(title="Sign", lines=[], expires=time.time() + 100)
    with ThreadPoolExecutor(1) as threads:
        held = threads.submit(ceremonies.hold, ceremony, secrets.put)
        declined = models.Outcome(secret=secrets.get())
        with pytest.raises(pfc.InputError):
            ceremonies.read(models.Link(secret="guessed"))
        ceremonies.end(declined)
        with pytest.raises(pfc.InputError, match="has been used"):
            ceremonies.end(declined)
        assert "declined" in str(held.exception())
    with pytest.raises(pfc.PfcError, match="in time"):
        ceremonies.hold(ceremony.model_copy(update={"expires": 0}), secrets.put)
    assert list((home.path / "ceremonies").iterdir()) == []
