import json
from dataclasses import replace

import pytest

import pfc
from pfc.demo.forgery import read_jsonl


class Office:
    def __init__(self, name="office"):
        self.name, self.calls = name, []

    def execute(self, call):
        self.calls.append(call)
        return {"done": True}


def pay(amount, **more):
    call = pfc.Call("office", "payments.transfer", arguments={"recipient": "registry", "amount": amount})
    return replace(call, **more)


def refusal(gateway, token, call):
    with pytest.raises(pfc.CallRefusedError) as refused:
        gateway.call(token, call)
    return refused.value


def error_of(gateway, token, call):
    return pfc.AuthorizationCode.of(refusal(gateway, token, call).meta)


def boundaries(home):
    payloads = (entry["payload"] for entry in read_jsonl(home.ledger_path))
    return [each for each in payloads if each.get("artifactType") == "BoundaryReceipt"]


def waiting(home):
    with pfc.ApprovalDesk(home) as desk:
        return desk.pending()


def audit(home):
    payloads = home.payloads_path if home.payloads_path.exists() else None
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=payloads)
    assert report.ok, report.violations
    return report


def rewrite(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))
