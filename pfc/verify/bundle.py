"""The verdict on a bundle: one call, the entries that judging it takes, and a checkpoint that covers them.

1. Read it. Nothing in it is believed but through the trust file, which must come by another route.
2. Replay its entries, by the rules of a ledger. The first must be the GENESIS that the trust file pins.
3. Place the entries under the checkpoint, which stands in for the hash chain between them.
4. Judge the call, and list what only the other entries could show.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pydantic import ValidationError

from pfc import accelerator
from pfc.errors import InputError, LimitError
from pfc.format.bundles import BUNDLE_FORMAT, Bundle
from pfc.format.canonical import JsonObject
from pfc.format.codes import Code, Failure
from pfc.format.entries import Artifact, Entry, Fact, Tip, read_entry
from pfc.format.envelopes import CALL_PARTS, PART_NAMES, RESULT_PARTS, Disclosed, disclose, plain_value
from pfc.format.jsontext import JsonError, parse
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.format.trust import Trust
from pfc.format.wire import describe, refuse_newer
from pfc.limits import BUNDLE_BYTES, CHECKPOINT_BYTES
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError, decode_hash
from pfc.verify import gaps
from pfc.verify.gaps import Gap
from pfc.verify.replay import Judgement, Replay
from pfc.verify.rules.base import run
from pfc.verify.rules.bundles import BUNDLE, ENTRIES_ARE_INCLUDED, QUORUM_IS_MET, READABLE, InclusionCase
from pfc.verify.rules.calls import DISCLOSURE_MATCHES, leg_number
from pfc.verify.rules.checkpoints import (
    CHECKPOINT,
    CHECKPOINT_RULES,
    CheckpointCase,
    Sighting,
    authority_ends,
)
from pfc.verify.rules.people import REQUIREMENT_IS_PINNED, people_gaps
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import (
    KINDS,
    ChainVerificationResult,
    outcome_of,
    summary,
    verdict_on,
    violations,
    with_result,
    withheld,
)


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
    # The "arguments", "input" and "result" that the bundle discloses. It too is empty after a violation.
    disclosed: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    def to_json(self) -> JsonObject:
        chain = [{"kind": link.kind, "id": link.id, "summary": list(link.summary)} for link in self.chain]
        # A number that a double would change is given as text.
        disclosed = (
            {"disclosed": json.loads(json.dumps(self.disclosed, default=str))} if self.disclosed else {}
        )
        shown = {"chain": chain, "notes": list(self.notes), **disclosed}
        return {"receiptId": self.receipt_id, **super().to_json(), **shown}


class ReplayedBundle(NamedTuple):
    """The verdict, and what the bundle holds whether or not that is true. A malformed one has no state."""

    verdict: BundleVerdict
    state: LedgerState | None = None
    positions: Sequence[int] = ()
    disclosed: Sequence[Disclosed] = ()


def verify_bundle(
    bundle: bytes | str, trust: Trust, *, known_versions: Sequence[str] = (), require_person: bool = False
) -> BundleVerdict:
    """Judge the call in a bundle's text against a trust file that came by another route.

    Raises InputError only for text that is no bundle, is past the limits, or is from a newer pfc.
    """
    data = bundle.encode(errors="surrogatepass") if isinstance(bundle, str) else bundle
    return replay_bundle(data, trust, known_versions, require_person).verdict


def replay_bundle(
    data: bytes, trust: Trust | None, known_versions: Sequence[str] = (), require_person: bool = False
) -> ReplayedBundle:
    """With no trust file, the verdict says only that the bundle agrees with itself, and has the gap `unpinned`."""
    accelerated = accelerator.native() is not None
    try:
        bundle = Bundle.model_validate(_document(data))
        replay = _BundleReplay(bundle, trust, known_versions)  # Step 1.
    except (ValidationError, FormatError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        failures = run([READABLE], f"the bundle is malformed: {cause}", BUNDLE)
        return ReplayedBundle(BundleVerdict(tuple(failures), False, True, accelerated=accelerated))
    replay.state.settings.demands_person = require_person
    disclosed = [disclose(part, value) for part, value in bundle.disclosed.items()]
    verdict = replace(replay.verdict(), accelerated=accelerated)
    return ReplayedBundle(verdict, replay.state, list(replay.excerpt.entries), disclosed)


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


class _BundleReplay(Replay):
    def __init__(self, bundle: Bundle, trust: Trust | None, known_versions: Sequence[str]) -> None:
        if len(bundle.checkpoint) > CHECKPOINT_BYTES:
            raise FormatError("its checkpoint is too long")
        self._bundle, self._checkpoint = bundle, Checkpoint.parse(bundle.checkpoint)
        self._proof = [decode_hash(node, "a proof hash") for node in bundle.proof]
        self.excerpt = _Excerpt(bundle)
        super().__init__(LedgerState(self.excerpt, trust=trust))
        self.state.settings.other_versions = tuple(known_versions)
        self.state.is_excerpt = True
        self._unchecked = shown = dict(bundle.disclosed)
        self._payload = disclose("payload", shown["payload"]) if "payload" in shown else None
        self._faults: list[Failure] = []
        self._gaps = [*([] if trust else [gaps.UNPINNED]), gaps.UNSEEN_REVOCATIONS, gaps.UNSEEN_ENTRIES]

    def verdict(self) -> BundleVerdict:
        state, receipt_id = self.state, self._bundle.receipt_id
        for entry in self.excerpt.entries.values():  # Step 2.
            if entry.sequence > state.tip.size:
                # The date is the entry's own, since governance may have set the clock back in between.
                state.tip = Tip(entry.sequence, entry.sequence - 1, entry.prev_hash, entry.recorded_at)
            self.step(entry)

        checkpoint = CheckpointCase(self._checkpoint, state)  # Step 3.
        inclusion = InclusionCase(self._checkpoint, self.excerpt.hashes, self._proof)
        unsound = run(CHECKPOINT_RULES, checkpoint, CHECKPOINT) or run(
            [ENTRIES_ARE_INCLUDED], inclusion, CHECKPOINT
        )
        if unsound:
            self._faults += unsound
            checkpoint.times = {}  # Whatever witnesses saw, it was not these entries.
        self._faults += run([REQUIREMENT_IS_PINNED], (state, self._checkpoint.size), "people")

        stored = state.artifacts.get(receipt_id)  # Step 4.
        if stored is None or not isinstance(stored.artifact, Boundary):
            self._faults += run([READABLE], f"the bundle holds no readable call {quoted(receipt_id)}", BUNDLE)
            return BundleVerdict(tuple(self._faults), False, True, receipt_id=receipt_id)
        return self._judge_call(stored, stored.artifact, checkpoint)

    def disclosed_about(self, fact: Fact) -> list[Disclosed]:
        parts: tuple[str, ...] = ()
        if isinstance(fact, Boundary) and fact.id == self._bundle.receipt_id:
            parts = CALL_PARTS
        elif isinstance(fact, Boundary) and self._payload and self._payload.hash == fact.payload_hash:
            return [self._payload]  # The first leg, or the call that is retried, had the same arguments.
        elif isinstance(fact, Result) and fact.boundary_id == self._bundle.receipt_id:
            parts = RESULT_PARTS
        return [disclose(part, self._unchecked.pop(part)) for part in parts if part in self._unchecked]

    def found(self, entry: Entry, judgement: Judgement) -> None:
        fact = entry.fact
        self._faults += judgement.ledger_failures
        self._gaps += judgement.gaps
        if isinstance(fact, Artifact):
            broken = violations(self.state, fact, judgement.failures)
            self._faults += [failure for failure in broken if failure.artifact_id == fact.id]
            if isinstance(fact, Boundary) and not fact.allowed:
                # A refusal comes without the other calls that it names, so their absence is no further fault.
                judgement.failures[:] = [
                    f for f in judgement.failures if f in broken or f.code in fact.recorded_codes
                ]

    def _judge_call(self, stored: Stored, call: Boundary, checkpoint: CheckpointCase) -> BundleVerdict:
        state, sighting = self.state, checkpoint.witnesses.sighting(checkpoint.times)
        for part in self._unchecked:
            message = f"the bundle discloses a {part} and has no receipt for it"
            self._faults.append(DISCLOSURE_MATCHES.failure(Code.PAYLOAD_HASH_MISMATCH, call.id, message))
        behind = [each for each, _, _ in state.artifacts.calls_behind(stored) if isinstance(each, Boundary)]
        left_open = [*self._gaps, *self._left_open(call, behind, sighting)]
        verdict = verdict_on(state, stored, self._faults, left_open)
        unmet = run([QUORUM_IS_MET], checkpoint, CHECKPOINT)
        links = [link.artifact for link in with_result(state, stored) if not self._faults]
        return BundleVerdict(
            errors=(*verdict.errors, *unmet),
            authorized_at_execution=verdict.authorized_at_execution and not unmet,
            violation=verdict.violation,
            gaps=verdict.gaps,
            granted_by=verdict.granted_by,
            approved_by=verdict.approved_by,
            receipt_id=call.id,
            chain=tuple(Link(KINDS[type(link)], link.id, tuple(summary(state, link))) for link in links),
            notes=() if self._faults else (_placed(checkpoint, sighting),),
            disclosed={
                PART_NAMES[part]: plain_value(part, value)
                for part, value in self._bundle.disclosed.items()
                if part in PART_NAMES and not verdict.violation
            },
        )

    def _left_open(
        self, call: Boundary, behind: Sequence[Boundary], sighting: Sighting | None
    ) -> Iterator[Gap]:
        if self.state.people:
            yield from (gaps.UNSEEN_CONSENTS, *people_gaps(self.state))
        if sighting is None:
            yield gaps.UNWITNESSED
        # A retry or later leg names no approval or proof, and this one checkpoint must date the call that does.
        ends = min(authority_ends(self.state, each) for each in (call, *behind))
        if call.allowed and (sighting is None or ends < sighting.latest):
            yield gaps.OWN_CLOCK
        yield from withheld(call, self._bundle.disclosed)
        # A bundle has room only for the input of its own call.
        if leg_number(call) > 2 or any(leg_number(each) > 1 for each in behind):
            yield gaps.UNDISCLOSED_INPUT
        if (outcome := outcome_of(self.state, call)) is not None and isinstance(outcome.artifact, Result):
            yield from withheld(outcome.artifact, self._bundle.disclosed)


def _placed(case: CheckpointCase, sighting: Sighting | None) -> str:
    return (
        f"The entries are among the first {case.checkpoint.size:,} of {quoted(case.checkpoint.origin)}, by a "
        f"checkpoint that {quoted(case.signer.owner)} signed" + (f" and {sighting}" if sighting else "")
    )
