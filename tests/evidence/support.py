"""Checkpoints and cosignatures over a story's entries, signed by whoever the test says."""

import json

from pfc.audit.run import open_audit
from pfc.evidence.export import export_bundle
from pfc.evidence.keeper import CheckpointKeeper
from pfc.format.times import SECOND
from pfc.format.trust import Trust
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import encode_base64
from pfc.tlog.merkle import prove_inclusion
from pfc.tlog.note import cosign
from tests.tlog.support import Key, Tree

WITNESSES = [Key(f"example.org/witness-{number}") for number in range(3)]


def tree_of(entries):
    return Tree(bytes.fromhex(entry["entryHash"]) for entry in entries)


def checkpoint_of(story, by="gateway", seen_by=()):
    """Of the story so far. The witnesses in `seen_by` cosign it at the story's present time."""
    tree = tree_of(story.entries)
    checkpoint = Checkpoint.sign(story.settings.origin, tree.size, tree.root(tree.size), story.keys[by])
    return cosigned(checkpoint, seen_by, story.now)


def cosigned(checkpoint, witnesses, instant):
    text = checkpoint.note.text
    return checkpoint.with_signatures(cosign(text, key.name, key, instant // SECOND) for key in witnesses)


def trust_of(story, witnesses=(), quorum=0):
    listed = [{"key": str(key.as_witness)} for key in witnesses]
    return Trust.model_validate(story.trust | {"witnesses": listed, "quorum": quorum})


def audited(story, folder, *checkpoints, trust=None):
    trust = trust or trust_of(story)
    with open_audit(story.write(folder), trust=trust, checkpoints=checkpoints) as audit:
        audit.advance()
        return audit.conclude().report


def exported(story, folder, call, *, trust=None, witnessed=(), disclose=False):
    """The bundle that the story's gateway gives for `call`."""
    with Ledger(story.write(folder), clock=lambda: story.now, sync=False) as ledger:
        keeper = CheckpointKeeper(ledger, lambda: story.keys["gateway"], trust or trust_of(story))
        for checkpoint in witnessed:
            keeper.kept.add_witnessed(checkpoint)
        payloads = PayloadFile(folder / "payloads.jsonl") if disclose else None
        return export_bundle(keeper, call["receiptId"], payloads)


def assembled(story, call, without=(), by="gateway"):
    """The bundle that a liar would make, of any entries that it likes."""
    entries = [entry for entry in story.entries if entry["sequenceNumber"] not in without]
    tree = tree_of(story.entries)
    proof = prove_inclusion([entry["sequenceNumber"] for entry in entries], tree.size, tree.subtree)
    return json.dumps(
        {
            "format": "pfc-bundle/1",
            "receiptId": call["receiptId"],
            "entries": entries,
            "proof": [encode_base64(node) for node in proof],
            "checkpoint": str(checkpoint_of(story, by)),
        }
    )


def found(failures):
    return [(failure.rule, failure.code) for failure in failures]


def mentions(lines, text):
    return any(text in line for line in lines)


def read_file(gateway, token_id, path="/srv/notes.txt"):
    return gateway.guard(token_id, "files:read")(lambda path: "contents")(path)


def cut_last_entry(ledger_path):
    ledger_path.write_bytes(b"".join(ledger_path.read_bytes().splitlines(keepends=True)[:-1]))
