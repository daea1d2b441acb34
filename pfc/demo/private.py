"""The eight reference scenarios of a private policy, through a real `pfc gateway` and a real MCP server."""

import itertools
import json
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from pfc.approvals.desk import ApprovalDesk
from pfc.demo import office_server
from pfc.demo.forgery import read_jsonl
from pfc.demo.stage import ALLOWED, Scenario, Stage
from pfc.errors import PfcError
from pfc.format.canonical import JsonObject
from pfc.format.keys import GOVERNANCE
from pfc.grants.issuing import issue_token
from pfc.grants.private import issue_private_root
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR, Home
from pfc.policy.client import AuthorizationCode, check_own_call
from pfc.policy.rules import policy_of
from pfc.verify.openings import OpeningError

CONNECTOR = "office"
DENIED = AuthorizationCode.AUTHORIZATION_DENIED.value

_HANDSHAKE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "pfc-demo", "version": "1"},
}


class Reference(NamedTuple):
    """If `approved`, the approver signs whatever the call's first attempt leaves waiting."""

    what: str
    tool: str
    arguments: JsonObject
    approved: bool
    expected: str


def _payment(amount: int, *, approved: bool, expected: str) -> Reference:
    what = f"Pay {amount}{', approved' if approved else ''}"
    arguments = {"recipient": "court-registry", "amount": amount}
    return Reference(what, "payments.transfer", arguments, approved, expected)


def _reading(matter: str, expected: str) -> Reference:
    return Reference(f"Read {matter}", "documents.read", {"matterId": matter}, False, expected)


_EMAIL = {"to": "client@example.com", "subject": "Settlement offer"}
REFERENCES = (
    _reading("matter:thompson", ALLOWED),
    _reading("matter:unrelated-client", DENIED),
    Reference("Send an email", "email.send", _EMAIL, False, DENIED),
    Reference("Send an email, approved", "email.send", _EMAIL, True, ALLOWED),
    _payment(2750, approved=False, expected=ALLOWED),
    _payment(4500, approved=False, expected=DENIED),
    _payment(4500, approved=True, expected=ALLOWED),
    _payment(8000, approved=True, expected=DENIED),
)


def grant_privately(home: Home, policy: str = office_server.POLICY, **root_options: Any) -> str:
    """Sign that policy, with LegalAgent as the caller. Returns the token's id."""
    with home.ledger() as ledger:
        root = issue_private_root(
            ledger,
            home.key(GOVERNANCE),
            policy_of(tomllib.loads(policy)),
            home.policies_path,
            agent=ORCHESTRATOR,
            ttl=timedelta(hours=8),
            granted_by="human:demo",
            **root_options,
        )
        caller = {"callerName": "LegalAgent"}
        key = home.key(ORCHESTRATOR)
        return issue_token(ledger, key, root.receipt_id, delegatee=GATEWAY, extensions=caller).token_id


def approve_waiting(home: Home, token_id: str) -> None:
    with ApprovalDesk(home) as desk:
        for request in desk.pending():
            if request.token_id == token_id:
                desk.approve(request.request_id, home.key(APPROVER))


@contextmanager
def _office(home: Home, token_id: str, record: Path) -> Iterator[Callable[[Reference], JsonObject]]:
    """Gives a function that sends a call over stdio, and returns its result's `_meta`."""
    gateway = [sys.executable, "-P", "-m", "pfc", "gateway", "--home", str(home.path)]
    server = [sys.executable, "-I", office_server.__file__, str(record)]
    command = [*gateway, "--token", token_id, "--connector", CONNECTOR, "--", *server]
    log_path, ids = record.with_name("gateway.log"), itertools.count(1)
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as process,
    ):

        def send(message: JsonObject) -> None:
            assert process.stdin is not None
            process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            process.stdin.flush()

        def ask(method: str, params: JsonObject) -> Any:
            assert process.stdout is not None
            send({"id": (request_id := next(ids)), "method": method, "params": params})
            messages = map(json.loads, process.stdout)
            answer: JsonObject = next((each for each in messages if each.get("id") == request_id), {})
            if "result" not in answer:
                cause = answer.get("error") or log_path.read_text("utf-8", "replace")
                raise PfcError(f"The demo's gateway gave no result for {method}: {cause}")
            return answer["result"]

        ask("initialize", _HANDSHAKE)
        send({"method": "notifications/initialized"})
        yield lambda call: ask("tools/call", {"name": call.tool, "arguments": call.arguments})["_meta"]


def _outcome(call: Reference, meta: JsonObject) -> str:
    """A call counts as allowed only if its receipt's commitments open to that very call."""
    if code := AuthorizationCode.of(meta):
        return code.value
    try:
        check_own_call(meta, CONNECTOR, call.tool, call.arguments)
    except OpeningError as error:
        return str(error)
    return ALLOWED


def private_policy(stage: Stage) -> None:
    """A private policy, over real MCP.

    `pfc gateway` stands before an example server of documents, email and payments. The policy allows one
    matter, email with approval, and payments up to 5000, with approval above 4000. Each allowed call carries
    a zero-knowledge proof, which the audit below checks. For 8000, nothing is put to the approver.
    """
    home, record = stage.home, stage.scratch / "received.jsonl"
    token, start = grant_privately(home), home.ledger_path.stat().st_size
    record.touch()
    with _office(home, token, record) as send:
        for call in REFERENCES:
            if call.approved:
                send(call)
                approve_waiting(home, token)
            stage.expect(call.what, _outcome(call, send(call)), call.expected)

    def label(received: JsonObject) -> str:
        return f"{received['name']} {json.dumps(received['arguments'])}"

    allowed = [{"name": c.tool, "arguments": c.arguments} for c in REFERENCES if c.expected == ALLOWED]
    arrived = "; ".join(map(label, read_jsonl(record)))
    stage.expect("The server's own record", arrived, "; ".join(map(label, allowed)))
    written = home.ledger_path.read_bytes()[start:].decode()
    names = {name for c in REFERENCES for name in (c.tool, *c.arguments.values()) if isinstance(name, str)}
    stage.expect("Tools, matters and recipients named in the ledger", sum(n in written for n in names), 0)
    stage.expect("Proofs in the ledger", written.count('"policyProof"'), len(allowed))


SCENARIOS: tuple[Scenario, ...] = (private_policy,)
