"""Scenarios of one delegation chain: an agent researches a lead, records it and drafts a mail."""

import time
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from pfc.audit.files import verify_ledger, verify_receipt
from pfc.demo.forgery import jsonl, read_jsonl, rechained, with_unchecked_call
from pfc.demo.stage import ALLOWED, Scenario, Stage, decision
from pfc.demo.stubs import StubFirecrawl, StubGmail, StubHubSpot
from pfc.format.canonical import JsonObject
from pfc.format.keys import GOVERNANCE
from pfc.gateway.calls import Call
from pfc.gateway.gateway import ConnectorGateway
from pfc.grants.issuing import issue_root, issue_token
from pfc.home import GATEWAY, ORCHESTRATOR
from pfc.ledger.ledger import Ledger
from pfc.signing.governance import revoke

SCRAPE = Call("firecrawl", "firecrawl_scrape", arguments={"url": "https://example.com/about"})
RECORD = Call("hubspot", "manage_crm_objects", "create", {"objectType": "company", "name": "Example"})
DRAFT = Call("gmail", "create_draft", arguments={"to": "sales@example.com", "subject": "Hello"})
TOOLS = SCRAPING, RECORDING, DRAFTING = (
    "firecrawl:firecrawl_scrape",
    "hubspot:manage_crm_objects#create",
    "gmail:create_draft",
)


def happy_path(stage: Stage) -> None:
    """Happy path.

    A human grants three tools, the orchestrator delegates them, and the agent uses each in turn.
    """
    home, token = stage.home, stage.grant(*TOOLS).token_id
    stubs = StubFirecrawl(), StubHubSpot(), StubGmail()
    with home.gateway(stubs) as gateway:
        for number, call in enumerate((SCRAPE, RECORD, DRAFT), 1):
            receipt_id = gateway.call(token, call).receipt_id
            verdict = verify_receipt(home.ledger_path, receipt_id, trust=home.trust())
            stage.expect(f"The receipt of step {number}, {call.tool}, is valid", verdict.valid, True)
    stage.expect("Calls that reached a connector", sum(len(stub.calls) for stub in stubs), 3)


def revocation(stage: Stage) -> None:
    """Revocation between steps 2 and 3.

    The token is revoked through another handle on the ledger while the gateway runs.
    """
    home, token, gmail = stage.home, stage.grant(*TOOLS).token_id, StubGmail()
    with home.gateway([StubFirecrawl(), StubHubSpot(), gmail]) as gateway:
        stage.expect("Step 1", decision(gateway.call, token, SCRAPE), ALLOWED)
        second = gateway.call(token, RECORD).receipt_id
        with home.ledger() as ledger:
            revoke(ledger, home.key(GOVERNANCE), token, reason="the lead opted out")
        stage.expect("Step 3", decision(gateway.call, token, DRAFT), "TOKEN_REVOKED")
    stage.expect("Drafts made", len(gmail.calls), 0)
    verdict = verify_receipt(home.ledger_path, second)
    stage.expect("Step 2 had authority when it ran", verdict.authorized_at_execution, True)
    stage.expect("Step 2 is valid now", verdict.valid, False)


def out_of_scope(stage: Stage) -> None:
    """Out-of-scope operation.

    The token allows creating CRM objects, and the agent tries to delete one.
    """
    token, hubspot = stage.grant(RECORDING).token_id, StubHubSpot()
    with stage.home.gateway([hubspot]) as gateway:
        deleting = decision(gateway.call, token, replace(RECORD, operation="delete"))
    stage.expect("The deletion", deleting, "ACTION_NOT_PERMITTED")
    stage.expect("Calls that reached the connector", len(hubspot.calls), 0)


def scope_widening(stage: Stage) -> None:
    """Scope widening refused.

    The human grants scraping only, and the orchestrator tries to delegate mail as well.
    """
    home = stage.home
    with home.ledger() as ledger:
        root = issue_root(
            ledger,
            home.key(GOVERNANCE),
            agent=ORCHESTRATOR,
            tools=[SCRAPING],
            ttl=timedelta(hours=8),
            granted_by="human:demo",
        )
        size = home.ledger_path.stat().st_size
        wider = decision(
            issue_token,
            ledger,
            home.key(ORCHESTRATOR),
            root.receipt_id,
            delegatee=GATEWAY,
            tools=[SCRAPING, DRAFTING],
        )
    stage.expect("The wider token", wider, "SCOPE_EXCEEDS_PARENT")
    stage.expect("Bytes added to the ledger", home.ledger_path.stat().st_size - size, 0)


def stale_head(stage: Stage) -> None:
    """Stale head.

    The gateway stalls between reading the ledger's head and deciding, for longer than a HIGH risk token allows.
    """
    token, gmail = stage.grant(DRAFTING, risk="HIGH"), StubGmail()
    stalls: list[float] = []

    def stalling_clock() -> int:
        reading = time.time_ns()
        if stalls:
            time.sleep(stalls.pop())
        return reading

    with Ledger(stage.home.ledger_path, clock=stalling_clock) as ledger:
        gateway = ConnectorGateway(ledger, stage.home.key(GATEWAY), [gmail])
        stalls.append(token.freshness_bound.max_age_ms / 1000 + 0.05)
        stage.expect("The stalled call", decision(gateway.call, token.token_id, DRAFT), "FRESHNESS_VIOLATION")
        stage.expect("The next call", decision(gateway.call, token.token_id, DRAFT), ALLOWED)
    stage.expect("Drafts made", len(gmail.calls), 1)


def rollback(stage: Stage) -> None:
    """Rollback.

    On a copy, someone undoes a revocation by restoring an older ledger under a running gateway.
    """
    token, gmail = stage.grant(DRAFTING).token_id, StubGmail()
    home = stage.copy_of_home()
    backup = home.ledger_path.read_bytes()
    with home.gateway([gmail]) as gateway:
        revoke(gateway.ledger, home.key(GOVERNANCE), token)
        stage.expect("A call after the revocation", decision(gateway.call, token, DRAFT), "TOKEN_REVOKED")
        home.ledger_path.write_bytes(backup)
        stage.expect("A call after the rollback", decision(gateway.call, token, DRAFT), "FRESHNESS_VIOLATION")
    stage.expect("Drafts made", len(gmail.calls), 0)


def nonce_replay(stage: Stage) -> None:
    """Nonce replay.

    A captured request is sent again, to a gateway that has restarted since.
    """
    token, gmail = stage.grant(DRAFTING).token_id, StubGmail()
    captured = replace(DRAFT, nonce="demo-nonce")
    for what, expected in (("The request", ALLOWED), ("Its replay", "NONCE_ALREADY_SEEN")):
        with stage.home.gateway([gmail]) as gateway:
            stage.expect(what, decision(gateway.call, token, captured), expected)
    stage.expect("Drafts made", len(gmail.calls), 1)


def key_rotation(stage: Stage) -> None:
    """Key rotation.

    The gateway's key is replaced while it runs. Someone then tries the old key.
    """
    home, token = stage.home, stage.grant(DRAFTING).token_id
    old = home.key(GATEWAY)
    with home.gateway([StubGmail()]) as gateway:
        earlier = gateway.call(token, DRAFT).receipt_id
        home.rotate_key(GATEWAY)
        stage.expect("A call after the rotation", decision(gateway.call, token, DRAFT), ALLOWED)
        gateway.current_key = lambda: old
        stage.expect(
            "A call under the old key", decision(gateway.call, token, DRAFT), "EXECUTING_AGENT_KEY_REVOKED"
        )
    stage.expect("The earlier receipt is still valid", verify_receipt(home.ledger_path, earlier).valid, True)


def tampered_ledger(stage: Stage) -> None:
    """Tampered ledger.

    On a copy, exhibits/tampered.jsonl, someone changes which tool a call used, and then repairs every hash.
    """
    token = stage.grant(DRAFTING).token_id
    with stage.home.gateway([StubGmail()]) as gateway:
        gateway.call(token, DRAFT)
    *earlier, call, result = read_jsonl(stage.home.ledger_path)
    call["payload"]["requestedTarget"] = "gmail:list_drafts"
    changed = [*earlier, call, result]
    stage.expect("The audit of the edit", _first_violation(stage, changed), "A7 CHAIN_INTEGRITY_VIOLATION")
    stage.expect(
        "The audit after re-hashing", _first_violation(stage, rechained(changed)), "B5 INVALID_SIGNATURE"
    )


def lying_gateway(stage: Stage) -> None:
    """Lying gateway.

    On a copy, exhibits/lying-gateway.jsonl, the gateway signs a PASS with its real key for a mail that the token
    does not allow. Every hash and signature holds.
    """
    stage.grant(SCRAPING)
    forged = with_unchecked_call(read_jsonl(stage.home.ledger_path), stage.home.key(GATEWAY), DRAFTING)
    found = _violations(stage, "lying-gateway.jsonl", forged)
    stage.expect("The audit", ", ".join(found), "B14 ACTION_NOT_PERMITTED, B15 TARGET_NOT_PERMITTED")


def _first_violation(stage: Stage, entries: Iterable[JsonObject]) -> str:
    return next(iter(_violations(stage, "tampered.jsonl", entries)), "no violation")


def _violations(stage: Stage, name: str, entries: Iterable[JsonObject]) -> list[str]:
    path = stage.exhibit(name)
    path.write_bytes(jsonl(entries))
    return [
        f"{found.rule} {found.code}" for found in verify_ledger(path, trust=stage.home.trust()).violations
    ]


SCENARIOS: tuple[Scenario, ...] = (
    happy_path,
    revocation,
    out_of_scope,
    scope_widening,
    stale_head,
    rollback,
    nonce_replay,
    key_rotation,
    tampered_ledger,
    lying_gateway,
)
