"""Events as clients send them, and what a home has recorded of them."""

import json
import os
import time

import pfc
from pfc.hooks import courier

ALL_TOOLS = ["agent:shell", "agent:read", "agent:write", "agent:fetch", "agent:other"]


def event(name, tool, given, **more):
    fields = {"hook_event_name": name, "session_id": "s", "cwd": os.getcwd(), "tool_name": tool}
    return json.dumps({**fields, "tool_input": given, **more}).encode()


def artifacts(home, kind):
    entries = map(json.loads, home.ledger_path.read_text().splitlines())
    return [entry["payload"] for entry in entries if entry.get("payload", {}).get("artifactType") == kind]


def decisions(home):
    return [(each["requestedTarget"], each["status"]) for each in artifacts(home, "BoundaryReceipt")]


def outcomes(home):
    return [each["outcome"] for each in artifacts(home, "ExecutionResultReceipt")]


def arguments(home):
    lines = map(json.loads, home.payloads_path.read_text().splitlines())
    return [line["payload"]["arguments"] for line in lines if "payload" in line]


def audit(home):
    return pfc.verify_ledger(home.ledger_path, trust=home.trust_path, payloads=home.payloads_path)


def end_residents(home_path):
    """A resident process ends once its socket is gone."""
    (home_path / courier.FOLDER / courier.NAME).unlink(missing_ok=True)


def first_request(home, has_ended):
    """The id of a call that waits for approval, once there is one."""
    with pfc.ApprovalDesk(home) as desk:
        while not (waiting := desk.pending()):
            assert not has_ended(), "No call waited."
            time.sleep(0.02)
    return waiting[0].request_id
