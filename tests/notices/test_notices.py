"""Notices, through the real Apprise to a webhook on loopback."""

import http.server
import json
import queue
import shutil
import threading
from contextlib import closing
from pathlib import Path

import pytest

import pfc
from pfc.notices.notifier import LOG_NAME, Notifier
from pfc.notices.settings import load_settings
from tests.approvals.support import eventually
from tests.console.support import Agent

FIXTURES = Path(__file__).parents[2] / "fixtures" / "formats"


class Webhook(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.notices.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.server.may_answer.wait()
        self.send_response(500 if self.path == "/broken" else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.notices, server.may_answer = queue.Queue(), threading.Event()
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.fixture
def token(grant):
    return grant("bank:pay", terms=pfc.parse_terms(approve_when=["always"]))


def set_up(home, *urls, more=""):
    text = f'page = "https://pfc.example.com"\n[notices]\nurls = {json.dumps(urls)}\n{more}'
    (home.path / "approvals.toml").write_text(text)


def send(home, token, **arguments):
    """Through a gateway of its own. Returns once any notice has been handed over."""
    with closing(Agent(home)) as agent:
        assert agent.send(token, "pay", **arguments) == "APPROVAL_REQUIRED"
    for thread in threading.enumerate():
        if thread.name == "pfc-notice":
            thread.join()
    return agent.receipt_id


def test_gateways_share_one_limit_and_announce_a_request_once(home, token, monkeypatch):
    bodies = []
    monkeypatch.setattr(Notifier, "_hand_over", lambda _, urls, body: bodies.append(body))
    monkeypatch.setattr("pfc.notices.notifier.time", type("Stopped", (), {"time": lambda: 1000}))
    home.name_token("payments", token)
    set_up(home, "json://localhost", more="per_minute = 2")
    first = send(home, token, to="secret")
    send(home, token, to="secret")
    assert bodies == [f"Tool: bank:pay\nGrant: payments\nAnswer at https://pfc.example.com/#request={first}"]
    set_up(home, "json://localhost", more="per_minute = 2\narguments = true")
    for n in range(2):
        send(home, token, n=n)
    [_, last] = bodies
    assert 'Arguments: {"n":0}' in last
    assert "last notice for a minute" in last


def test_settings_that_are_wrong_stop_no_gateway(home, token, caplog):
    set_up(home, "json://user:secret@localhost", more="per_minut = 2")
    send(home, token)
    assert "per_minut" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" HTTPS://Pfc.Example.com:443 ", "https://pfc.example.com/"),
        ("https://pfc.example.com:8443/approvals", "https://pfc.example.com:8443/approvals/"),
        ("http://localhost:8000/", "http://localhost:8000/"),
        ("http://pfc.example.com", "must start with https://"),
        ("https://10.0.0.1", "an IP address will not do"),
        ("pfc.example.com", "an address such as"),
    ],
)
def test_the_address_of_the_page(tmp_path, written, meant):
    (tmp_path / "approvals.toml").write_bytes(f'\ufeff\r\npage = "{written}"\r\n'.encode())
    if meant.startswith("http"):
        assert load_settings(tmp_path).page == meant
    else:
        with pytest.raises(pfc.InputError, match=meant):
            load_settings(tmp_path)


def test_the_frozen_settings_open(tmp_path):
    shutil.copy(FIXTURES / "approvals-v1.toml", tmp_path / "approvals.toml")
    settings = load_settings(tmp_path)
    assert (settings.page, settings.notices.per_minute) == ("https://pfc.example.com:8443/", 10)


@pytest.mark.slow
def test_a_service_that_hangs_and_fails_holds_nothing_up(home, token, webhook):
    set_up(home, f"{webhook.url}/broken?rto=600")
    request_id = send(home, token)
    assert request_id in webhook.notices.get(timeout=100)["message"]
    webhook.may_answer.set()
    eventually(lambda: "URL 1 (JSON)" in (home.path / LOG_NAME).read_text())


@pytest.mark.slow
def test_the_command_tries_each_service(home, webhook, cli):
    assert "No notices are set up" in cli("notify", "test").err
    webhook.may_answer.set()
    set_up(home, webhook.url)
    assert (cli("notify", "test").status, webhook.notices.get_nowait()["title"]) == (0, "pfc: a test")
    set_up(home, f"{webhook.url}/broken", "nosuch://secret", webhook.url)
    ran = cli("notify", "test", "--json")
    assert (ran.status, [each["fault"] is None for each in ran.json]) == (2, [False, False, True])
    assert "secret" not in ran.out + ran.err
