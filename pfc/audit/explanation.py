"""An artifact's chain, with the outcome of each rule on each link."""

from collections.abc import Sequence
from typing import Any

from pfc.audit.advice import what_to_do
from pfc.format.canonical import JsonObject
from pfc.format.entries import Malformed
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.verify.rules.base import Rule
from pfc.verify.rules.calls import BOUNDARY_RULES
from pfc.verify.rules.entries import MALFORMED_RULES
from pfc.verify.rules.results import RESULT_RULES
from pfc.verify.rules.roots import ROOT_RULES
from pfc.verify.rules.tokens import TOKEN_RULES
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import ChainVerificationResult, lineage, summary

RULES_BY_KIND: dict[type, tuple[str, Sequence[Rule[Any]]]] = {
    Root: ("root", ROOT_RULES),
    Token: ("token", TOKEN_RULES),
    Boundary: ("call", BOUNDARY_RULES),
    Result: ("result", RESULT_RULES),
    Malformed: ("unreadable artifact", MALFORMED_RULES),
}


def explanation(state: LedgerState, stored: Stored, verdict: ChainVerificationResult) -> JsonObject:
    chain = lineage(state, stored)
    if result := state.artifacts.result_of(stored.artifact.id):
        chain.append(result)
    return {
        "id": stored.artifact.id,
        "verdict": verdict.to_json(),
        "chain": [_link(state, link) for link in chain],
        "whatToDo": what_to_do(verdict.errors, verdict.violation),
    }


def _link(state: LedgerState, stored: Stored) -> JsonObject:
    kind, rules = RULES_BY_KIND[type(stored.artifact)]
    return {
        "kind": kind,
        "id": stored.artifact.id,
        "sequenceNumber": stored.position,
        "summary": summary(state, stored.artifact),
        "rules": _outcomes(rules, stored),
    }


def _outcomes(rules: Sequence[Rule[Any]], stored: Stored) -> list[JsonObject]:
    own = [failure for failure in stored.failures if failure.artifact_id == stored.artifact.id]
    outcomes = []
    ended = False
    for rule in rules:
        failures = [failure for failure in own if failure.rule == rule.id and failure.code in rule.codes]
        if failures:
            outcome = "fails"
        elif ended and not rule.always:
            outcome = "not run"
        else:
            outcome = "needs the payload" if rule.needs_disclosure else "holds"
        ended = ended or (rule.ends and bool(failures))
        found = [{"code": str(failure.code), "message": failure.message} for failure in failures]
        outcomes.append({"rule": rule.id, "statement": rule.statement, "outcome": outcome, "failures": found})
    return outcomes
