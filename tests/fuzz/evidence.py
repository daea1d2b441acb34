"""Bundles and signed notes. Nothing but what was really signed may pass."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from pfc import load_trust
from pfc.audit.checkpoints import read_checkpoints
from pfc.demo.forgery import read_jsonl
from pfc.errors import InputError
from pfc.format.jsontext import parse
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError
from pfc.tlog.note import KeyType, SignatureError, VerifierKey, cosign
from pfc.verify.bundle import verify_bundle
from tests.audit.audit_support import FIXTURES
from tests.tlog.support import Key, Tree

SAMPLE = FIXTURES / "formats" / "evidence-v1"
BUNDLE, TRUST = (SAMPLE / "bundle.json").read_bytes(), load_trust(SAMPLE / "trust.json")
ENTRIES, DISCLOSED = read_jsonl(SAMPLE / "ledger.jsonl"), parse(BUNDLE)["disclosed"]

LOG, WITNESS, TIME = Key("example.com/log"), Key("example.org/witness"), 1_800_000_000
SIGNED = Tree.of(5).checkpoint(5, LOG)
COSIGNED = SIGNED.with_signatures([cosign(SIGNED.note.text, WITNESS.name, WITNESS, TIME)])


def bundles():
    return [BUNDLE]


def check_bundle(data):
    try:
        verdict = verify_bundle(data, TRUST)
    except InputError:
        return False
    json.dumps(verdict.to_json())
    if verdict.valid:
        bundle = parse(data)
        assert all(entry in ENTRIES for entry in bundle["entries"])
        assert all(DISCLOSED[part] == shown for part, shown in bundle.get("disclosed", {}).items())
    return verdict.valid


def notes():
    texts = (SIGNED, COSIGNED, f"{SIGNED}{COSIGNED}".replace("\n", "\r\n"), WITNESS.as_witness)
    return [str(text).encode() for text in texts]


def check_note(data):
    """A note or key has one spelling, and a signature holds for one text and time."""
    text, found = data.decode(errors="surrogateescape"), []
    with suppress(FormatError):
        assert str(VerifierKey.parse(text, KeyType.WITNESS)) == text
    with suppress(FormatError):
        found.append(Checkpoint.parse(text))
        assert str(found[0]) == text
    with tempfile.NamedTemporaryFile(buffering=0) as file, suppress(InputError):
        file.write(data)
        found += read_checkpoints(Path(file.name))
    return sum(map(_is_signed, found)) > 0


def _is_signed(checkpoint):
    try:
        signed, time = checkpoint.note.signed_by(LOG.as_log), checkpoint.note.cosigned_at(WITNESS.as_witness)
    except SignatureError:
        return False
    assert time in (None, TIME)
    assert checkpoint.note.text == SIGNED.note.text or not (signed or time)
    return signed
