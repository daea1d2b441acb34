"""Making a bundle from the ledger's index, without reading the ledger through.

Each bundle is verified before it is handed over, and never looks better than the ledger does.
"""

import logging
from collections.abc import Iterable, Iterator

import orjson

from pfc.errors import InputError, LedgerError
from pfc.evidence.keeper import CheckpointKeeper
from pfc.format.acts import Act, Answer, CredentialRemoval, Enrolment, Genesis
from pfc.format.bundles import BUNDLE_FORMAT
from pfc.format.canonical import JsonObject
from pfc.format.codes import reasons
from pfc.format.grants import Grant, Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.transaction import Transaction
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import encode_base64
from pfc.tlog.merkle import prove_inclusion
from pfc.tlog.note import SignatureError
from pfc.verify.bundle import BundleVerdict, verify_bundle
from pfc.verify.replay import parent_of
from pfc.verify.rules.bundles import BUNDLE
from pfc.verify.rules.checkpoints import CHECKPOINT, Witnesses, log_key, named
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import ChainVerificationResult, grounds, receipts_with, verdict_on, violations

log = logging.getLogger("pfc")


def export_bundle(keeper: CheckpointKeeper, receipt_id: str, disclose: PayloadFile | None = None) -> bytes:
    """The evidence for one call, named by its boundary's or its result's id, as JSON text.

    With `disclose`, the bundle also holds the call's arguments and result from that file.
    """
    with keeper.ledger.transaction() as view:
        stored, call = _call_named(view.state, receipt_id)
        result, in_the_ledger = view.state.artifacts.result_of(call.id), verdict_on(view.state, stored)
        links = grounds(view.state, stored)
        revocations = [view.state.revocations.position(link.artifact.id) for link in links]
        blameless = not any(violations(view.state, link.artifact, link.failures) for link in links)
    positions = [link.position for link in links]
    checkpoint = _checkpoint_covering(keeper, max(filter(None, [*positions, *revocations])))
    with keeper.ledger.transaction() as view:
        document = {"format": BUNDLE_FORMAT, "receiptId": call.id, **_excerpt(view, stored, checkpoint)}
    bundle = _as_text(document)
    _check(verify_bundle(bundle, keeper.trust), in_the_ledger, blameless=blameless)
    if disclose is not None:
        bundle = _as_text(document | {"disclosed": _disclosed(disclose, call, result)})
        verify_bundle(bundle, keeper.trust)  # Raises if the disclosure takes it past a reader's limits.
    return bundle


def _as_text(document: JsonObject) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _call_named(state: LedgerState, receipt_id: str) -> tuple[Stored, Boundary]:
    stored = state.artifacts.get(receipt_id)
    if stored is not None and isinstance(stored.artifact, Result):
        stored = parent_of(state, stored.artifact)
    if stored is None or not isinstance(stored.artifact, Boundary):
        raise InputError(
            f"The ledger has no call {quoted(receipt_id)}. `pfc log` lists the calls and their ids."
        )
    return stored, stored.artifact


def _checkpoint_covering(keeper: CheckpointKeeper, position: int) -> Checkpoint:
    """The first that a quorum cosigned, since it bounds the call's time most tightly. Else one made now."""
    witnesses = Witnesses.of(keeper.trust)
    if witnesses.keys:
        for checkpoint in keeper.kept.witnessed_from(keeper.trust.origin, position + 1):
            try:
                if witnesses.sighting(witnesses.times(checkpoint)):
                    return checkpoint
            except SignatureError as error:
                fault = f"{named(checkpoint)} was altered: {error}"
                raise LedgerError(f"In {keeper.kept.witnessed_path}, {fault}.") from error
    return keeper.checkpoint()


def _excerpt(view: Transaction, call: Stored, checkpoint: Checkpoint) -> JsonObject:
    state = view.state
    if checkpoint.size > state.tip.size:
        raise LedgerError(
            f"Witnesses cosigned {checkpoint.size} entries, and the ledger has {state.tip.size}."
        )
    positions, heads = contents(state, call, checkpoint)
    excerpt: JsonObject = {"entries": [view.document_at(each) for each in positions]}
    if heads:
        excerpt["heads"] = [
            {"sequenceNumber": head, "entryHash": state.entries.hash_at(head)} for head in heads
        ]
    proof = prove_inclusion([*positions, *heads], checkpoint.size, view.subtree)
    return excerpt | {"proof": [encode_base64(node) for node in proof], "checkpoint": str(checkpoint)}


def contents(state: LedgerState, call: Stored, checkpoint: Checkpoint) -> tuple[list[int], list[int]]:
    """The positions of the entries that the call's bundle holds, and of the heads that it only names."""
    signers = [
        key.id for key in state.keys if checkpoint.note.lines_of(log_key(checkpoint.origin, key.public))
    ]
    wanted = [
        0,
        state.people.required_at,
        *(link.position for link in receipts_with(state, call)),
        *_key_history(state, signers),
    ]
    positions = _with_dependencies(state, wanted, checkpoint.size)
    return positions, sorted(set(_distant_heads(state, positions)) - set(positions))


def _with_dependencies(state: LedgerState, positions: Iterable[int | None], size: int) -> list[int]:
    """These entries and all that judging them takes, among the first `size`, in order."""
    found: set[int] = set()
    pending = list(positions)
    while pending:
        position = pending.pop()
        if position is not None and position < size and position not in found:
            found.add(position)
            pending += _needs(state, position)
    return sorted(found)


def _needs(state: LedgerState, position: int) -> Iterator[int | None]:
    fact = state.entries.load(position).fact
    if isinstance(fact, Genesis | Act | Grant | Boundary | Result):
        yield from _key_history(state, [fact.seal.key_id])
    if isinstance(fact, Act | Root):
        yield from _people_history(state, fact)
    if isinstance(fact, Token):
        yield from _key_history(state, [fact.grantee_key_id])
        if (root := state.artifacts.get(fact.root_id)) is not None and isinstance(root.artifact, Root):
            yield root.position  # Even if the token between them is missing.
    if isinstance(fact, Token) and (holder := fact.extensions.holder_key_id) is not None:
        yield from _key_history(state, [holder])
    if isinstance(fact, Root) and (policy := fact.extensions.private_policy) is not None:
        yield from _key_history(state, [policy.approver_key_id])
    if isinstance(fact, Answer) and (token := state.artifacts.get(fact.token_id)) is not None:
        yield token.position
    if isinstance(fact, Boundary):
        yield from map(state.approvals.position, fact.extensions.approvals)
    if isinstance(fact, Grant):
        yield state.revocations.position(fact.id)
    parent = parent_of(state, fact) if isinstance(fact, Grant | Boundary | Result) else None
    if parent and isinstance(parent.artifact, Boundary if isinstance(fact, Result) else Grant):
        yield parent.position


def _key_history(state: LedgerState, key_ids: Iterable[str]) -> Iterator[int | None]:
    for key_id in key_ids:
        yield state.keys.registration_position(key_id)
        yield state.keys.revocation_position(key_id)


def _people_history(state: LedgerState, fact: Act | Root) -> Iterator[int | None]:
    people = state.people
    credential_ids = [] if fact.consented is None else [fact.consented.consent.credential_id]
    if isinstance(fact, CredentialRemoval) or (
        isinstance(fact, Enrolment) and people.positions(fact.credential.id)[1:]
    ):
        # Taking rights away is judged by whether an admin remained, so it needs everyone.
        credential_ids = [each.credential.id for each in people]
    for credential_id in credential_ids:
        yield from people.positions(credential_id)
        yield people.removals.position(credential_id)


def _distant_heads(state: LedgerState, positions: Iterable[int]) -> Iterator[int]:
    """An entry's `prevHash` already shows the head just before it."""
    for position in positions:
        fact = state.entries.load(position).fact
        if isinstance(fact, Boundary) and fact.head_sequence < position - 1:
            yield fact.head_sequence
        elif isinstance(fact, Answer):
            yield from (seen.sequence_number for seen in (fact.last_denial, fact.last_call) if seen)


def _disclosed(payloads: PayloadFile, call: Boundary, result: Stored | None) -> JsonObject:
    hashes: dict[str, str | None] = {"payload": call.payload_hash}
    if call.extensions.policy_proof is not None:
        hashes["opening"] = None  # It is checked against the commitments.
    if call.extensions.continues is not None:
        hashes["input"] = call.extensions.continues.input_hash
    if result is not None and isinstance(result.artifact, Result):
        hashes["result"] = result.artifact.result_hash
    disclosed = {}
    for part, digest in hashes.items():
        found = payloads.find(call.id, part, digest)
        missing = f"The call's {part} is not in {payloads.path}: it was not kept, or was erased."
        if found is not None:
            disclosed[part] = found.value
        elif part == "payload":
            raise InputError(f"{missing} Export without --disclose.")
        else:
            log.warning("%s The bundle has only its hash.", missing)
    return disclosed


def _check(verdict: BundleVerdict, in_the_ledger: ChainVerificationResult, *, blameless: bool) -> None:
    """Hand over nothing that fails for want of evidence, or that looks better than the ledger."""
    if unsound := [error for error in verdict.errors if error.artifact_id in (CHECKPOINT, BUNDLE)]:
        raise LedgerError(f"The bundle would not verify: {reasons(unsound)}.")
    if verdict.violation and blameless:
        raise LedgerError(f"A bundle would show a fault that the ledger does not: {reasons(verdict.errors)}.")
    if in_the_ledger.violation and not verdict.violation:
        hidden = reasons(in_the_ledger.errors)
        raise LedgerError(f"A bundle would hide what only the whole ledger shows: {hidden}.")
