"""The two verifiers agree on which constraints are well formed, which hold, and which imply which.

The first verifier is asked through a ledger that holds one grant or call for each question.
"""

import hashlib
import json
import random

import pytest
import rfc8785
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

import pfc
from tests.interop import random_constraints as make
from tests.interop.verifier_support import ask

NOW, LATER = "2026-01-01T00:00:00.000Z", "2026-01-01T01:00:00.000Z"
VERSION = {"verifierVersion": "pfc-verifier/0.13.0", "clockSkewToleranceMs": 5000}
TOOL = {"permittedActions": ["read.call"], "permittedTargets": ["files:read"]}
FRESHNESS = {"freshnessBound": {"maxAgeMs": 10000, "riskClass": "LOW"}}
GOVERNANCE = "governance-layer"


def digest(value):
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()


class RecklessLedger:
    """Signs whatever it is given, which pfc's own writers refuse to do. Each key's id is its owner."""

    def __init__(self):
        self.keys = {owner: Ed25519PrivateKey.generate() for owner in (GOVERNANCE, "agent", "gateway")}
        self.entries, self.payloads = [], []
        genesis = {
            "format": "pfc-ledger/1",
            "origin": "example.com/terms",
            "governanceKey": self.key(GOVERNANCE),
        }
        self.add("GENESIS", "genesis", GOVERNANCE, {**genesis, **VERSION, "signerKeyId": GOVERNANCE})
        for owner in ("agent", "gateway"):
            act = {"kind": "KEY_REGISTERED", "key": self.key(owner), "signerKeyId": GOVERNANCE, **self.head()}
            self.add("KEY_REGISTERED", owner, GOVERNANCE, act)

    def key(self, owner):
        pem = (
            self.keys[owner]
            .public_key()
            .public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
            .decode()
        )
        return {"keyId": owner, "owner": owner, "publicKeyPem": pem, "registeredAt": NOW, "expiresAt": LATER}

    def head(self):
        last = self.entries[-1]
        return {
            "ledgerHead": {
                "sequenceNumber": last["sequenceNumber"],
                "headHash": last["entryHash"],
                "capturedAt": NOW,
            }
        }

    def add(self, kind, name, signer, payload):
        payload["signature"] = self.keys[signer].sign(rfc8785.dumps(payload)).hex()
        entry = {"sequenceNumber": len(self.entries), "kind": kind, "refId": name, "recordedAt": NOW}
        entry["prevHash"] = self.entries[-1]["entryHash"] if self.entries else "0" * 64
        entry |= {"payload": payload, "refHash": digest(payload)}
        self.entries.append({**entry, "entryHash": digest(entry)})
        return self.entries[-1]

    def root(self, name, *constraints):
        root = {
            "artifactType": "HumanAuthReceipt",
            "receiptId": name,
            "issuedAt": NOW,
            "expiresAt": LATER,
            **TOOL,
        }
        root |= {"authorizedAgent": "agent", "authority": {"grantedBy": "human:owner", "issuedAt": NOW}}
        root |= {
            "usagePolicy": "MULTI_USE",
            "issuerKeyId": GOVERNANCE,
            "extensions": {"constraints": constraints},
        }
        return self.add("ARTIFACT_PUT", name, GOVERNANCE, root)

    def token(self, name, root, constraint):
        token = {
            "artifactType": "DelegationToken",
            "tokenId": name,
            "issuedAt": NOW,
            "expiresAt": LATER,
            **TOOL,
        }
        parent = {"parentReceiptId": root["refId"], "parentReceiptHash": root["refHash"]}
        token |= {"issuer": {"agentId": "agent", "keyId": "agent", **parent}, **FRESHNESS}
        token |= {
            "delegatee": {"agentId": "gateway", "keyId": "gateway"},
            "extensions": {"constraints": [constraint]},
        }
        return self.add("ARTIFACT_PUT", name, "agent", token)

    def call(self, name, root, token, text):
        envelope = {"salt": "0" * 32, "text": text}
        self.payloads.append({"receiptId": name, "payload": envelope})
        policy = digest({**TOOL, **VERSION, "rootReceiptId": root["refId"], "tokenId": token["refId"]})
        checked = {
            "result": "PASS",
            "verifiedAt": NOW,
            "policyHash": policy,
            "errors": [],
            **FRESHNESS,
            **self.head(),
        }
        call = {"artifactType": "BoundaryReceipt", "receiptId": name, "nonce": name, "issuedAt": NOW}
        call["root"] = {"receiptId": root["refId"], "receiptHash": root["refHash"]}
        call["delegation"] = {"tokenId": token["refId"], "tokenHash": token["refHash"]}
        call |= {"executingAgent": "gateway", "executingAgentKeyId": "gateway", "status": "PRE_EFFECT"}
        call |= {
            "requestedAction": "read.call",
            "requestedTarget": "files:read",
            "payloadHash": digest(envelope),
        }
        self.add("ARTIFACT_PUT", name, "gateway", {**call, "verification": checked})

    def violations(self, folder):
        for name, lines in (("ledger.jsonl", self.entries), ("payloads.jsonl", self.payloads)):
            (folder / name).write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        report = pfc.verify_ledger(folder / "ledger.jsonl", payloads=folder / "payloads.jsonl").to_json()
        assert report["violationCount"] == len(report["violations"])
        return {(violation["artifactId"], violation["rule"]) for violation in report["violations"]}


def disagreements(seed, folder):
    rng = random.Random(seed)
    parents = [make.constraint(rng, test) for test in make.PIECES for _ in range(6)]
    families = [(parent, make.narrower(rng, parent), make.narrower(rng, parent)) for parent in parents]
    constraints = [constraint for family in families for constraint in family]
    verdicts = ask([("isWellFormed", constraint) for constraint in constraints])
    sound = [constraint for constraint, verdict in zip(constraints, verdicts, strict=True) if verdict]

    ledger, questions = RecklessLedger(), []

    def name_of(rule, *question):
        questions.append((rule, question))
        return str(len(questions) - 1)

    free_root = ledger.root("free")
    for parent, *children in families:
        root, *_ = (ledger.root(name_of("M1", "isWellFormed", each), each) for each in (parent, *children))
        if parent in sound:
            for child in filter(sound.__contains__, children):
                ledger.token(name_of("K1", "implies", child, parent), root, child)
            token = ledger.token(f"token {root['refId']}", free_root, parent)
            for text in [make.arguments(rng, parent) for _ in range(10)]:
                ledger.call(name_of("K3", "holds", parent, text), free_root, token, text)

    answers = ask([question for _, question in questions])
    assert len({(rule, answer) for (rule, _), answer in zip(questions, answers, strict=True)}) == 6
    expected = {(str(i), rule) for i, (rule, _) in enumerate(questions) if not answers[i]}
    differing = expected ^ ledger.violations(folder)
    return [
        (rule, questions[int(name)], f"the second says {answers[int(name)]}")
        for name, rule in sorted(differing)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_both_verifiers_judge_constraints_alike(seed, tmp_path):
    assert disagreements(seed, tmp_path) == []
