"""The console's API on a real ledger, beside a real gateway."""

import pytest

import pfc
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
    assert console.get("receipt", id=call)["verdict"]["headline"].startswith("Revoked since")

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
