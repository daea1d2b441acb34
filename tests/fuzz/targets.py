"""Each check returns whether its input was accepted. It raises for a crash, or for a wrong acceptance."""

from collections.abc import Callable
from typing import NamedTuple

from pfc.accelerator import native
from tests.fuzz import accelerator, constraints, evidence, framing, ledgers, proofs


class Target(NamedTuple):
    check: Callable[[bytes], bool]
    seeds: Callable[[], list[bytes]]


TARGETS = {
    "line": Target(ledgers.check_line, ledgers.lines),
    "signed-entry": Target(ledgers.check_signed_entry, ledgers.last_entries),
    "bundle": Target(evidence.check_bundle, evidence.bundles),
    "note": Target(evidence.check_note, evidence.notes),
    "merkle-proof": Target(proofs.check_merkle, proofs.merkle_proofs),
    "zk-proof": Target(proofs.check_zk, proofs.zk_proofs),
    "terms-text": Target(constraints.check_text, constraints.texts),
    "constraint": Target(constraints.check_narrowing, constraints.narrowings),
    "jsonrpc": Target(framing.check_stream, framing.streams),
}
if native():
    TARGETS |= {
        "native-line": Target(accelerator.check_entry, accelerator.usual_lines),
        "native-json": Target(accelerator.check_json, accelerator.json_texts),
        "native-signature": Target(accelerator.check_signature, accelerator.signature_choices),
        "native-point": Target(accelerator.check_point, accelerator.points),
    }
