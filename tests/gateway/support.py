"""An adapter that a test can script, and what a ledger says afterwards."""

import pfc
from pfc.audit.decision_log import decisions

READ = pfc.Call("files", "read", arguments={"path": "a.txt"})
# For waits that end at once unless something is wrong.
PATIENCE = 60


class Files:
    name = "files"

    def __init__(self, act=lambda call: {"text": "hello"}):
        self.act, self.calls = act, []

    def execute(self, call):
        self.calls.append(call)
        return self.act(call)


class AsyncFiles(Files):
    async def execute(self, call):
        self.calls.append(call)
        return await self.act(call)


def outcomes(home):
    """How each call ended, in a ledger that must pass its audit."""
    payloads = home.payloads_path if home.payloads_path.exists() else None
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=payloads)
    assert report.ok, report.violations
    return [row.outcome for row in decisions(home.ledger_path)]
