"""A story's ledger, replayed in memory, and the verdicts on it."""

import orjson

from pfc.evidence.export import contents
from pfc.format.bundles import BUNDLE_FORMAT
from pfc.format.entries import read_entry
from pfc.format.envelopes import CALL_PARTS, RESULT_PARTS, disclose
from pfc.format.keys import GOVERNANCE
from pfc.format.trust import Trust
from pfc.tlog.encoding import encode_base64
from pfc.tlog.merkle import prove_inclusion
from pfc.verify import verify_bundle
from pfc.verify.ledger import LedgerReplay
from pfc.verify.state import LedgerState


class Replayed:
    """With all of the story's payloads, and a checkpoint of its end. It is its own `Entries` and `Disclosures`."""

    def __init__(self, story, trust=None):
        self.story, self.trust = story, Trust.model_validate(trust or story.trust)
        self.entries = [read_entry(entry) for entry in story.entries]
        self.checkpoint = story.checkpoint(by=GOVERNANCE)
        self.state = LedgerState(self, trust=self.trust)
        self.replay = LedgerReplay(self.state, lambda _name: {}, self, [self.checkpoint])
        for entry in self.entries:
            self.replay.step(entry)
        self.conclusion = self.replay.conclude()
        self.report = self.conclusion.report

    def receipt(self, artifact_id):
        return self.replay.verdict(artifact_id, self.conclusion)

    def bundle(self, call_id):
        """The verdict on the entries that `pfc export --disclose` would choose."""
        positions, heads = contents(self.state, self.state.artifacts.get(call_id), self.checkpoint)
        heads = [head for head in heads if head >= 0]
        proof = prove_inclusion([*positions, *heads], len(self.entries), self.story.subtree)
        parts = CALL_PARTS + (RESULT_PARTS if self.state.artifacts.result_of(call_id) else ())
        document = {
            "format": BUNDLE_FORMAT,
            "receiptId": call_id,
            "entries": [self.story.entries[position] for position in positions],
            "heads": [{"sequenceNumber": head, "entryHash": self.hash_at(head)} for head in heads],
            "proof": list(map(encode_base64, proof)),
            "checkpoint": str(self.checkpoint),
            "disclosed": {item.part: item.value for item in self.about(call_id, parts)},
        }
        return verify_bundle(orjson.dumps(document), self.trust)

    def load(self, position):
        return self.entries[position]

    def hash_at(self, position):
        return self.entries[position].hash

    def about(self, receipt_id, parts):
        lines = [line for line in self.story.payloads if line["receiptId"] == receipt_id]
        return [disclose(part, line[part]) for line in lines for part in parts if part in line]

    def unchecked(self):
        return []
