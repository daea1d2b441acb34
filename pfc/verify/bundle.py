"""Verifying a bundle: no ledger, no files, no clock and no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import ValidationError

from pfc.audit.explanation import explanation
from pfc.errors import InputError, LimitError
from pfc.format.bundles import BUNDLE_FORMAT, UNDISCLOSED_ARGUMENTS, Bundle
from pfc.format.canonical import JsonObject
from pfc.format.codes import Code, Failure
from pfc.format.entries import Artifact, Entry, Tip, read_entry
from pfc.format.envelopes import CALL_PARTS, RESULT_PARTS, Disclosed, disclose
from pfc.format.jsontext import JsonError, parse
from pfc.format.receipts import Boundary, Result
from pfc.format.text import counted, quoted
from pfc.format.trust import Trust
from pfc.format.wire import describe, refuse_newer
from pfc.limits import BUNDLE_BYTES, CHECKPOINT_BYTES
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError, decode_hash
from pfc.tlog.merkle import check_inclusion, leaf_hash
from pfc.verify.ledger import OWN_CLOCK
from pfc.verify.replay import judge, record
from pfc.verify.rules.checkpoints import CheckpointFault, Sighting, Witnesses, authority_ends, signer_of
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import ChainVerificationResult, verdict_on, violations

NEEDS_THE_LEDGER = (
    "That no grant or key was revoked, beyond the revocations shown: a lone receipt cannot show that",
    "Whatever depends on other entries: that the nonce was new, that no budget or use limit was exceeded, "
    "and that no approval or nullifier was used before, and no approval withdrawn",
)
UNWITNESSED = "That this is the only history of the ledger: no trusted witness cosigned the checkpoint"


class Link(NamedTuple):
    """A root, token, call or result, and what it says in a few lines."""

    kind: str
    id: str
    summary: tuple[str, ...]


@dataclass(frozen=True)
class BundleVerdict(ChainVerificationResult):
    """The verdict on a bundle's call. `chain` runs from the root to the result, and is empty after a violation."""

    receipt_id: str = ""
    chain: tuple[Link, ...] = ()
    notes: tuple[str, ...] = ()

    def to_json(self) -> JsonObject:
        chain = [{"kind": link.kind, "id": link.id, "summary": list(link.summary)} for link in self.chain]
        return {"receiptId": self.receipt_id, **super().to_json(), "chain": chain, "notes": list(self.notes)}


def verify_bundle(bundle: bytes | str, trust: Trust, *, known_versions: Sequence[str] = ()) -> BundleVerdict:
    """Judge the call in a bundle's text against a trust file that came by another route.

    Raises InputError only for text that is no bundle, is past the limits, or is from a newer pfc.
    """
    document = _document(bundle.encode(errors="surrogatepass") if isinstance(bundle, str) else bundle)
    try:
        return _Verification(Bundle.model_validate(document), trust, known_versions).verdict()
    except (ValidationError, FormatError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        failure = Failure(Code.MALFORMED_ARTIFACT, "E1", "bundle", f"the bundle is malformed: {cause}")
        return BundleVerdict((failure,), authorized_at_execution=False, violation=True)


def _document(data: bytes) -> Any:
    if len(data) > BUNDLE_BYTES:
        raise LimitError(f"The bundle is larger than the limit of {BUNDLE_BYTES:,} bytes.")
    try:
        document = parse(data)
    except (JsonError, LimitError) as error:
        raise InputError(f"Cannot read the bundle: {error}.") from error
    refuse_newer(document, BUNDLE_FORMAT, "The bundle")
    if not isinstance(document, dict) or document.get("format") != BUNDLE_FORMAT:
        raise InputError("This is not a bundle. `pfc export` makes one.")
    return document


class _Excerpt:
    """The few entries of a ledger that a bundle holds or names."""

    def __init__(self, bundle: Bundle) -> None:
        self.entries: dict[int, Entry] = {}
        self.hashes = {head.sequence_number: head.entry_hash for head in bundle.heads}
        last = -1
        for number, document in enumerate(bundle.entries):
            entry = read_entry(document)
            if not entry.readable:
                raise FormatError(f"entries.{number}: {entry.defects[0][1]}")
            if entry.sequence <= last:
                raise FormatError("its entries are not in the ledger's order")
            last = entry.sequence
            self.entries[last], self.hashes[last] = entry, entry.hash
        if 0 not in self.entries or len(self.hashes) < len(bundle.heads) + len(self.entries):
            raise FormatError("it must hold the ledger's first entry, and no entry twice")

    def load(self, position: int) -> Entry:
        return self.entries[position]

    def hash_at(self, position: int) -> str | None:
        return self.hashes.get(position)


class _Verification:
    def __init__(self, bundle: Bundle, trust: Trust, known_versions: Sequence[str]) -> None:
        if len(bundle.checkpoint) > CHECKPOINT_BYTES:
            raise FormatError("its checkpoint is too long")
        self._bundle, self._trust, self._witnesses = bundle, trust, Witnesses.of(trust)
        self._checkpoint = Checkpoint.parse(bundle.checkpoint)
        self._proof = [decode_hash(node, "a proof hash") for node in bundle.proof]
        self._excerpt = _Excerpt(bundle)
        self._state = LedgerState(self._excerpt)
        self._state.settings.other_versions = tuple(known_versions)
        self._unchecked = dict(bundle.disclosed)
        shown = bundle.disclosed
        self._payload = disclose("payload", shown["payload"]) if "payload" in shown else None
        self._faults: list[Failure] = []
        self._gaps: list[str] = list(NEEDS_THE_LEDGER)
        self._notes: list[str] = []

    def verdict(self) -> BundleVerdict:
        """1. Pin the first entry. 2. Replay the entries. 3. Place them under the checkpoint. 4. Judge the call."""
        if not self._trust.pins(self._excerpt.load(0).fact):
            message = (
                f"this is not the ledger {quoted(self._trust.origin)} with the governance key that is pinned"
            )
            self._faults.append(Failure(Code.TRUST_ROOT_MISMATCH, "L0", "genesis", message))
        for entry in self._excerpt.entries.values():
            self._replay(entry)
        sighting = self._check_checkpoint()
        call = self._state.artifacts.get(self._bundle.receipt_id)
        if call is None or not isinstance(call.artifact, Boundary):
            message = f"the bundle holds no readable call {quoted(self._bundle.receipt_id)}"
            self._faults.append(Failure(Code.MALFORMED_ARTIFACT, "E1", "bundle", message))
            return BundleVerdict(tuple(self._faults), False, True, receipt_id=self._bundle.receipt_id)
        return self._judge_call(call, call.artifact, sighting)

    def _replay(self, entry: Entry) -> None:
        state, fact = self._state, entry.fact
        if entry.sequence > state.tip.size:  # Over a gap, the inclusion proof stands in for the hash chain.
            # The date is the entry's own, since governance may have set the clock back within the gap.
            state.tip = Tip(entry.sequence, entry.sequence - 1, entry.prev_hash, entry.recorded_at)
        judgement = judge(state, entry, self._disclosed_about(fact))
        self._faults += judgement.ledger_failures
        if isinstance(fact, Artifact):
            broken = violations(state, fact, judgement.failures)
            self._faults += [failure for failure in broken if failure.artifact_id == fact.id]
            if isinstance(fact, Boundary) and not fact.allowed:
                # A refusal comes without the other calls that it names, so their absence is no further fault.
                judgement.failures[:] = [
                    f for f in judgement.failures if f in broken or f.code in fact.recorded_codes
                ]
        self._gaps += judgement.gaps
        record(state, entry, judgement)

    def _disclosed_about(self, fact: object) -> list[Disclosed]:
        parts: tuple[str, ...] = ()
        if isinstance(fact, Boundary) and fact.id == self._bundle.receipt_id:
            parts = CALL_PARTS
        elif isinstance(fact, Boundary) and self._payload and self._payload.hash == fact.payload_hash:
            return [self._payload]  # The first leg, or the call that is retried, had the same arguments.
        elif isinstance(fact, Result) and fact.boundary_id == self._bundle.receipt_id:
            parts = RESULT_PARTS
        return [disclose(part, self._unchecked.pop(part)) for part in parts if part in self._unchecked]

    def _check_checkpoint(self) -> Sighting | None:
        """E2: the proof places every entry and head in the checkpoint's tree."""
        checkpoint = self._checkpoint
        leaves = {
            position: leaf_hash(bytes.fromhex(digest)) for position, digest in self._excerpt.hashes.items()
        }
        try:
            signer = signer_of(checkpoint, self._state)
            sighting = self._witnesses.sighting(self._witnesses.times(checkpoint))
            if not check_inclusion(leaves, checkpoint.size, self._proof, checkpoint.root):
                message = "is not shown to hold these entries: the inclusion proof fails"
                raise CheckpointFault(Code.CHAIN_INTEGRITY_VIOLATION, "E2", checkpoint, message)
        except CheckpointFault as fault:
            self._faults.append(fault.failure)
            return None
        self._notes.append(
            f"The entries are among the first {checkpoint.size:,} of {quoted(checkpoint.origin)}, by a checkpoint "
            f"that {quoted(signer.owner)} signed" + (f" and {sighting}" if sighting else "")
        )
        return sighting

    def _judge_call(self, stored: Stored, call: Boundary, sighting: Sighting | None) -> BundleVerdict:
        state = self._state
        for part in self._unchecked:
            message = f"the bundle discloses a {part} and has no receipt for it"
            self._faults.append(Failure(Code.PAYLOAD_HASH_MISMATCH, "A6", call.id, message))
        result = state.artifacts.result_of(call.id)
        if sighting is None:
            self._gaps.append(UNWITNESSED)
        if call.allowed:
            if sighting is None or authority_ends(state, call) < sighting.latest:
                self._gaps.append(OWN_CLOCK)
            if result is None or result.failures:
                self._gaps.append("The outcome of the call: the bundle has no valid result")
        if "payload" not in self._bundle.disclosed:
            self._gaps.append(UNDISCLOSED_ARGUMENTS)
        if result is not None and "result" not in self._bundle.disclosed:
            self._gaps.append("What the result was: the bundle has only its hash")
        others = [fault for fault in self._faults if fault not in stored.failures]
        verdict = verdict_on(state, stored, others)
        links = explanation(state, stored, verdict)["chain"]
        unmet = self._unmet_quorum() if sighting is None else ()
        return BundleVerdict(
            errors=(*verdict.errors, *unmet),
            authorized_at_execution=verdict.authorized_at_execution and not unmet,
            violation=bool(self._faults),
            not_established=tuple(dict.fromkeys(self._gaps)),
            receipt_id=call.id,
            chain=() if self._faults else tuple(Link(e["kind"], e["id"], tuple(e["summary"])) for e in links),
            notes=() if self._faults else tuple(self._notes),
        )

    def _unmet_quorum(self) -> tuple[Failure, ...]:
        """C4: as many witnesses cosigned as the trust file demands. Too few is nobody's violation."""
        if not self._witnesses.quorum:
            return ()
        demanded = counted(self._witnesses.quorum, "cosignature")
        message = f"the checkpoint lacks the {demanded} that the trust file demands"
        return (Failure(Code.WITNESS_QUORUM_NOT_MET, "C4", "checkpoint", message),)
