"""A scratch ledger's entries, each with what its owner knows beside what anyone can read in it."""

import json

from pfc.audit.explanation import summary
from pfc.console.models import Exhibit, Fact
from pfc.core.envelopes import unwrap
from pfc.core.exact import dumps_exact
from pfc.core.facts import Boundary, Entry, Grant, Result, Revocation
from pfc.core.state import LedgerState
from pfc.home import Home
from pfc.ledger.payloads import PayloadFile
from pfc.report.events import event_of


def exhibits(home: Home) -> list[Exhibit]:
    with home.ledger() as ledger, ledger.transaction() as view:
        entries = map(view.state.entries.load, range(view.state.tip.size))
        return [
            Exhibit(
                sequence_number=entry.sequence,
                what=event_of(entry).what,
                owner_knows=_facts(_owner_knows(home, view.state, entry)),
                public_sees=_facts(_public_sees(view.state, entry)),
                document=json.dumps(view.document_at(entry.sequence)["payload"], indent=2),
            )
            for entry in entries
            if isinstance(entry.fact, Grant | Boundary | Revocation)
        ]


def _public_sees(state: LedgerState, entry: Entry) -> dict[str, str]:
    fact, event = entry.fact, event_of(entry)
    if isinstance(fact, Boundary):
        result = _result_of(state, fact)
        return {
            "tool": event.subject,
            "refused for": "" if fact.allowed else event.detail,
            "arguments' hash": fact.payload_hash,
            "result's hash": "" if result is None else result.result_hash,
        }
    if isinstance(fact, Grant):
        who, *terms = summary(state, fact)
        return {"grant": who, "terms": "\n".join(terms)}
    return {"grant": event.subject, "by": event.detail}


def _owner_knows(home: Home, state: LedgerState, entry: Entry) -> dict[str, str]:
    call = entry.fact
    if not isinstance(call, Boundary):
        return {}
    result, payloads = _result_of(state, call), PayloadFile(home.payloads_path)

    def kept(part: str, digest: str) -> str:
        found = payloads.find(call.id, part, digest)
        return "" if found is None else dumps_exact(unwrap(part, found.value)).decode()

    return {
        "tool": event_of(entry).subject,
        "arguments": kept("payload", call.payload_hash),
        "result": "" if result is None else kept("result", result.result_hash),
    }


def _result_of(state: LedgerState, call: Boundary) -> Result | None:
    stored = state.artifacts.result_of(call.id)
    return stored.artifact if stored is not None and isinstance(stored.artifact, Result) else None


def _facts(named: dict[str, str]) -> list[Fact]:
    return [Fact(name=name, value=value) for name, value in named.items() if value]
