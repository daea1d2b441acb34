"""Who the console answers, and what it does with bad input."""

import re
import sys

import pytest
from jsonschema import Draft202012Validator

import pfc
from pfc.cli.ui import ui
from pfc.console.exchange import MAX_BODY_BYTES
from tests.console.support import running


def test_nothing_is_answered_before_the_link_is_used_and_it_works_once(stranger):
    paths = stranger.send("GET", "/openapi.json").json["paths"]
    guarded = [(method.upper(), path) for path in paths.keys() - {"/api/login"} for method in paths[path]]
    assert len(guarded) > 10

    def statuses(credential):
        return {stranger.send(*each, Authorization=f"Bearer {credential}").status for each in guarded}

    assert statuses("None") == statuses(stranger.secret) == {401}
    for wrong in ("", stranger.secret[:-1], "é"):
        stranger.post("login", 401, secret=wrong)
    assert stranger.log_in().get("status")["entries"] == 4
    stranger.post("login", 401, secret=stranger.secret)
    assert statuses("") == statuses(stranger.secret) == statuses("é") == {401}


def test_another_site_cannot_act_even_with_the_session(console, grant):
    name, _, port = console.host.partition(":")
    assert name == "127.0.0.1"
    revocation = {"id": grant("bank:pay"), "signer": "governance-layer"}

    def status(**headers):
        return console.send("POST", "/api/revoke", revocation, **headers).status

    for host in (f"rebound.example:{port}", f"localhost.example:{port}", name, ""):
        assert status(Host=host) == status(Host=host, Origin=f"http://{host}") == 403
        assert console.send("GET", "/", Host=host).status == 403
    for origin in ("https://other.example", "null", f"http://{name}", f"https://{console.host}"):
        assert status(Origin=origin) == 403
    for of_a_form in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data"):
        assert status(Content_Type=of_a_form) == 415
    assert console.send("GET", "/api/revoke").status == 405
    assert len(console.get("grants")["rows"]) == 1
    assert status(Host=f"localhost:{port}", Origin=f"http://localhost:{port}") == 200
    assert console.get("grants")["rows"] == []


def test_the_page_may_load_only_its_own_files(stranger):
    page = stranger.send("GET", "/")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert stranger.secret.encode() not in page.body
    files = re.findall(r'(?:src|href)="([^#"]+)"', page.body.decode())
    assert {stranger.send("GET", path).status for path in files} == {200}
    assert stranger.send("GET", "/../app.py").status == 404


def test_bad_input_gets_a_message_that_holds_no_passphrase(console, home):
    signing = {"id": "dtk_x", "signer": "governance-layer", "passphrase": "open sesame"}
    bodies = [b"", b"[]", b"\xff", b"[" * 10_000, {}, signing, {**signing, "id": 1}, {**signing, "more": 1}]
    bodies += [{**signing, "id": odd} for odd in ("\0", "\ud800", "../trust", "x" * 100_000)]
    for path in ("/api/revoke", "/api/approve", "/api/deny"):
        for body in bodies:
            answer = console.send("POST", path, body)
            assert answer.status == 400, answer
            assert "sesame" not in answer.json["error"]
            assert len(answer.body) < 1000
    assert console.send("POST", "/api/revoke", b" " * (MAX_BODY_BYTES + 1)).status == 413
    for query in ({"before": -1}, {"before": "x"}, {"outcome": "odd"}, {"other": 1}):
        console.get("decisions", 400, **query)
    assert "no artifact" in console.get("receipt", 400, id="bnd_x")["error"]
    home.ledger_path.write_bytes(home.ledger_path.read_bytes() + b"damage\n")
    assert "ledger.jsonl" in console.get("status", 503)["error"]


def test_the_openapi_document_describes_the_real_answers(console, grant, agent):
    token = grant("bank:pay", terms=pfc.parse_terms(approve_when=["always"], budgets=["calls <= 5"]))
    agent.send(token, "pay", amount=1)
    document = console.send("GET", "/openapi.json").json
    references = re.findall(r"#/components/schemas/(\w+)", str(document))
    assert set(references) == set(document["components"]["schemas"])
    for path, methods in document["paths"].items():
        if operation := methods.get("get"):
            query = {each["name"]: token for each in operation["parameters"] if each["required"]}
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
            validator = Draft202012Validator({**schema, "components": document["components"]})
            validator.validate(console.get(path.removeprefix("/api/"), **query))
            assert not validator.is_valid({})


def test_what_stops_it_from_starting_is_named(stranger, home, tmp_path, monkeypatch):
    with pytest.raises(pfc.InputError, match="Choose another with --port"):
        ui(port=int(stranger.host.partition(":")[2]))
    with pytest.raises(pfc.PfcError, match="pfc init"), running(pfc.Home(tmp_path / "nothing")):
        pass
    with pytest.raises(pfc.PfcError, match="no private key at"):
        ui(key=[tmp_path / "nothing.pem"])
    monkeypatch.delitem(sys.modules, "pfc.console.server")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(pfc.PfcError, match=r"pip install 'pfc\[http\]'"):
        ui()
