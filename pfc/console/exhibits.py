"""A scratch ledger's entries, each with what its owner knows beside what anyone can read in it."""

import json
from base64 import b64decode

from pfc.console.models import Exhibit, Fact
from pfc.format.acts import Revocation
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.entries import Entry
from pfc.format.envelopes import OPENING_PART, unwrap
from pfc.format.grants import Grant, Root
from pfc.format.jsontext import dumps_exact
from pfc.format.receipts import Boundary, Result
from pfc.home import Home
from pfc.ledger.payloads import PayloadFile
from pfc.policy.store import PolicyStore
from pfc.report.events import event_of
from pfc.verify.openings import Opening, PrivateCall
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import summary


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
        result, proof = _result_of(state, fact), fact.extensions.policy_proof
        return {
            "tool": "not shown" if fact.target == PRIVATE_TARGET else event.subject,
            "refused for": "" if fact.allowed else event.detail,
            "call's hash": fact.payload_hash,
            "result's hash": "" if result is None else result.result_hash,
            "proof": "" if proof is None else f"{len(b64decode(proof.proof)):,} bytes: some rule allows it",
        }
    if isinstance(fact, Grant):
        who, *terms = summary(state, fact)
        return {"grant": who, "terms": "\n".join(terms)}
    return {"grant": event.subject, "by": event.detail}


def _owner_knows(home: Home, state: LedgerState, entry: Entry) -> dict[str, str]:
    fact = entry.fact
    if isinstance(fact, Root) and (committed := fact.extensions.private_policy):
        return {"rules": "\n".join(PolicyStore(home.policies_path).held(committed).policy.describe())}
    if not isinstance(fact, Boundary):
        return {}
    payloads, result = PayloadFile(home.payloads_path), _result_of(state, fact)
    known = {"tool": event_of(entry).subject}
    # The scratch home's own gateway wrote the file a moment ago, so no hash needs checking.
    if payload := payloads.find(fact.id, "payload", None):
        arguments = unwrap("payload", payload.value)
        if fact.target == PRIVATE_TARGET:
            call = PrivateCall.of_payload(payload.value)
            known["tool"], arguments = f"{call.connector}:{call.tool}", call.arguments
        known["arguments"] = dumps_exact(arguments).decode()
    if opening := payloads.find(fact.id, OPENING_PART, None):
        approved = Opening.model_validate(opening.value).opened["approved"].value == "1"
        known["approved"] = "yes" if approved else "no"
    if result and (outcome := payloads.find(fact.id, "result", None)):
        known["result"] = dumps_exact(unwrap("result", outcome.value)).decode()
    return known


def _result_of(state: LedgerState, call: Boundary) -> Result | None:
    stored = state.artifacts.result_of(call.id)
    return stored.artifact if stored is not None and isinstance(stored.artifact, Result) else None


def _facts(named: dict[str, str]) -> list[Fact]:
    return [Fact(name=name, value=value) for name, value in named.items() if value]
