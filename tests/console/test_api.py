"""The console's API on a real ledger, beside a real gateway."""

import pytest

import pfc
from pfc.audit.contents import LACKS
from pfc.console import decisions, grants
from tests.console.support import MARKUP, running

ASK = "APPROVAL_REQUIRED"


@pytest.fixture
def asking(grant):
    return grant("bank:pay", terms=pfc.parse_terms(approve_when=["always"]))


def every_page(console, name, **query):
    page = console.get(name, **query)
    rest = [] if page["next"] is None else every_page(console, name, **query | {"before": page["next"]})
    return page["rows"] + rest


def test_decisions_are_filtered_and_paged_and_lead_to_their_chains(console, grant, agent, monkeypatch):
    token = grant("bank:pay")
    for tool in ("pay", "p\u0430y", "pay", MARKUP):
        agent.send(token, tool, note="confidential")
    rows = console.get("decisions")["rows"]
    assert [(row["what"], row["subject"]) for row in rows[:5]] == [
        ("refused", f"bank:{MARKUP}"),
        ("allowed", "bank:pay"),
        ("refused", "bank:p\\u0430y"),
        ("allowed", "bank:pay"),
        ("delegated", token),
    ]
    assert "confidential" not in str(rows)
    monkeypatch.setattr(decisions, "PAGE_ROWS", 2)
    assert every_page(console, "decisions") == rows
    assert every_page(console, "decisions", outcome="refused") == [rows[0], rows[2]]
    assert every_page(console, "decisions", tool="PAY") == [rows[1], rows[3]]

    allowed, refused = (console.get("receipt", id=rows[number]["artifactId"]) for number in (1, 0))
    assert [link["kind"] for link in allowed["chain"]] == ["root", "token", "call", "result"]
    assert (allowed["verdict"]["tone"], refused["verdict"]["tone"]) == ("good", "warn")
    assert "pfc verify" in allowed["verdict"]["notEstablished"][0]
    assert "B15" in [rule["rule"] for rule in refused["chain"][-1]["rules"] if rule["outcome"] == "fails"]


def test_its_filters_find_what_those_of_the_log_find(console, home, cli, agent, monkeypatch):
    monkeypatch.setattr(decisions, "PAGE_ROWS", 2)
    monkeypatch.setattr(decisions, "_MOST_SEARCHED", 3)
    cli(
        "grant",
        "--tool",
        "bank:pay",
        "--tool",
        "bank:close",
        "--approve-when",
        "bank:close",
        "--name",
        "books",
    )
    for tool, note in (("pay", "Zoë"), ("wire", "zoë"), ("pay", "other"), ("close", "Zoë")):
        agent.send("books", tool, note=note)
    cli("approve", agent.receipt_id, "--reason", "month end", "--yes")
    agent.send("books", "close", note="Zoë")
    for query, count in (
        ({"contains": "ZOË"}, 4),
        ({"contains": "zoë", "outcome": "refused"}, 2),
        ({"grant": "books", "since": "1h"}, 5),
        ({"person": home.grants()[0].granted_by.name, "agent": "gateway"}, 5),
        ({"approver": "approver"}, 1),
        ({"reason": "not permitted"}, 1),
        ({"outcome": "approved"}, 1),
        ({"until": "1h"}, 0),
    ):
        logged = cli("log", "--json", *(f"--{name}={value}" for name, value in query.items())).json
        found = [row["sequenceNumber"] for row in every_page(console, "decisions", **query)]
        assert (found[::-1], len(found)) == ([row["sequenceNumber"] for row in logged], count), query
    assert "not a time" in console.get("decisions", 400, since="soon")["error"]


def test_contents_follow_the_payload_file_and_an_altered_one_is_not_shown(console, home, grant, agent):
    token = grant("bank:pay")

    def search(text):
        page = console.get("decisions", contains=text, arguments=True)
        return [row["arguments"] for row in page["rows"]], list(page["unsearched"].items())

    assert search("ada") == ([], [])
    agent.send(token, "pay", to={"name": "Ada\ud800"}, amount=2**64 + 1)
    assert search("ada") == ([f'{{"amount":{2**64 + 1},"to":{{"name":"Ada\\ud800"}}}}'], [])
    arguments, result = console.get("receipt", id=agent.receipt_id)["contents"]
    assert [(each["path"], each["text"]) for each in arguments["values"] + result["values"]] == [
        ("amount", str(2**64 + 1)),
        ("to.name", "Ada\\ud800"),
        ("done", "true"),
    ]
    home.payloads_path.write_text(home.payloads_path.read_text().replace("Ada", "Eve"))
    assert search("eve") == ([], [(LACKS["altered"], 1)])
    arguments, _ = console.get("receipt", id=agent.receipt_id)["contents"]
    assert (arguments["values"], arguments["notShown"]) == ([], LACKS["altered"])
    home.payloads_path.unlink()
    assert search("ada") == ([], [(LACKS["withheld"], 1)])


def test_a_budget_runs_down_and_a_revocation_stops_the_next_call(
    console, home, grant, agent, tmp_path, monkeypatch
):
    monkeypatch.setattr(grants, "PAGE_ROWS", 1)
    other, token = grant("bank:pay"), grant("bank:pay", terms=pfc.parse_terms(budgets=["sum amount <= 100"]))
    home.name_token("payments", token)
    assert agent.send(token, "pay", amount=30) == "ran"
    call = agent.receipt_id
    shown, _ = every_page(console, "grants")
    assert (shown["names"], [(each["left"], each["limit"]) for each in shown["budgets"]]) == (
        ["payments"],
        [("70", "100")],
    )
    assert console.get("decisions")["rows"][0]["grant"] == "payments"

    assert "Revoke its token" in console.post("revoke", 400, id=call, signer="governance-layer")["error"]
    for unentitled in ("gateway", "approver", str(home.key_path("governance-layer"))):
        console.post("revoke", 400, id=token, signer=unentitled)
    revoked = console.post("revoke", id=token, signer="orchestrator", reason="done")
    assert [agent.send(each, "pay", amount=1) for each in (token, other)] == ["TOKEN_REVOKED", "ran"]
    assert [row["tokenId"] for row in every_page(console, "grants")] == [other]
    assert [row["status"] for row in every_page(console, "grants", ended=True)] == ["revoked", "active"]
    verdict = console.get("receipt", id=call)["verdict"]
    assert (verdict["headline"].split(",")[0], verdict["reasons"]) == ("Ran: bank:pay", [])
    assert "was revoked by human:owner (self-asserted), with the reason 'done'" in verdict["since"][0]

    (checkpoint := tmp_path / "checkpoint").write_text(revoked["checkpoint"])
    before = home.ledger_path.read_bytes().partition(b"REVOCATION")[0].rpartition(b"\n")[0]
    (cut := tmp_path / "cut.jsonl").write_bytes(before + b"\n")
    audits = [
        pfc.verify_ledger(each, trust=home.trust(), checkpoints=[checkpoint])
        for each in (home.ledger_path, cut)
    ]
    assert [audit.ok for audit in audits] == [True, False]


def test_an_approval_shows_the_exact_arguments_and_passes_that_call_once(console, home, asking, agent):
    home.name_token("payments", asking)
    arguments = {"amount": 10**30 + 1, "to": "ACME\u202e"}
    assert agent.send(asking, "pay", **arguments) == ASK
    [request] = console.get("pending")["rows"]
    assert request["names"] == ["payments"]
    assert [(each["name"], each["exact"]) for each in request["arguments"]] == [
        ('"amount"', str(10**30 + 1)),
        ('"to"', '"ACME\\u202e"'),
    ]
    console.post("approve", 400, id=request["requestId"], signer="gateway")
    assert console.get("status")["pending"] == 1
    console.post("approve", id=request["requestId"], signer="approver")
    assert console.get("status")["pending"] == 0
    assert [agent.send(asking, "pay", **arguments) for _ in range(2)] == ["ran", ASK]
    console.post("deny", id=agent.receipt_id, signer="approver")
    assert agent.send(asking, "pay", **arguments) == "APPROVAL_DENIED"
    assert agent.ran == [arguments]


def test_arguments_that_are_not_the_signed_ones_are_neither_shown_nor_approved(console, home, asking, agent):
    agent.send(asking, "pay", to="mallory")
    home.payloads_path.write_bytes(home.payloads_path.read_bytes().replace(b"mallory", b"charity"))
    assert console.get("pending")["rows"][0]["arguments"] is None
    console.post("approve", 400, id=agent.receipt_id, signer="approver")


def test_a_protected_key_from_elsewhere_signs_only_with_its_passphrase(home, asking, agent, tmp_path):
    home.key("approver").save(elsewhere := tmp_path / "approver.pem", "open sesame")
    home.key_path("approver").unlink()
    agent.send(asking, "pay")
    with running(home, [elsewhere]) as console:
        [request] = console.log_in().get("pending")["rows"]
        assert request["signers"] == [{"name": str(elsewhere), "needsPassphrase": True}]
        signing = {"id": request["requestId"], "signer": str(elsewhere)}
        assert "is wrong" in console.post("approve", 400, **signing, passphrase="guess")["error"]
        console.post("approve", **signing, passphrase="open sesame")
        assert "Enter its passphrase" in console.post("deny", 400, **signing)["error"]
    assert agent.send(asking, "pay") == "ran"
