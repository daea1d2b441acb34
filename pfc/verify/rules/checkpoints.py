"""Who stands behind a checkpoint: a key that governance vouched for, and the trust file's witnesses.

A checkpoint is a signed size and Merkle root of a ledger. A witness cosigns one with the time at which it saw it,
which is the only time in a verdict that is not the ledger's own word.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pfc.errors import InputError
from pfc.format.codes import Code, Failure
from pfc.format.grants import Root, Token
from pfc.format.keys import GOVERNANCE, Key
from pfc.format.receipts import Boundary
from pfc.format.text import counted, quoted
from pfc.format.times import SECOND, format_time
from pfc.format.trust import Trust
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError
from pfc.tlog.note import KeyType, SignatureError, VerifierKey
from pfc.verify.rules.base import HOLDS, Findings, Rule, fails, run
from pfc.verify.state import LedgerState

GATEWAY_OWNER = "gateway"
# Its key signs nothing else, so it can outlast the gateway's, for witnesses that never change a log's key.
CHECKPOINT_SIGNER = "checkpoint-signer"
# Agents and approvers have registered keys too, and no say in what the ledger holds.
SIGNING_OWNERS = (GATEWAY_OWNER, GOVERNANCE, CHECKPOINT_SIGNER)


# What a failure names as its subject, where that is a checkpoint.
CHECKPOINT = "checkpoint"


def named(checkpoint: Checkpoint) -> str:
    return f"the checkpoint of {counted(checkpoint.size, 'entry', 'entries')}"


def log_key(origin: str, public_key: bytes) -> VerifierKey:
    try:
        return VerifierKey(origin, KeyType.LOG, public_key)
    except FormatError as error:
        raise InputError(f"The origin {quoted(origin)} cannot name a checkpoint: {error}.") from error


class Sighting(NamedTuple):
    """When a checkpoint was first cosigned, and by when a quorum had seen it.

    Anyone can have a checkpoint cosigned again, so further cosignatures never make either time later.
    """

    witnesses: int
    earliest: int
    latest: int

    def __str__(self) -> str:
        return f"{counted(self.witnesses, 'witness', 'witnesses')} had cosigned by {format_time(self.latest)}"


@dataclass(frozen=True)
class Witnesses:
    """The witnesses that a trust file lists, and how many of them it demands."""

    keys: tuple[VerifierKey, ...] = ()
    quorum: int = 0

    @classmethod
    def of(cls, trust: Trust | None) -> "Witnesses":
        if trust is None:
            return cls()
        return cls(tuple(witness.verifier_key for witness in trust.witnesses), trust.quorum)

    def times(self, checkpoint: Checkpoint) -> dict[VerifierKey, int]:
        """When each listed witness cosigned it. Raises SignatureError for a cosignature that does not hold."""
        times = {key: checkpoint.note.cosigned_at(key) for key in self.keys}
        return {key: time * SECOND for key, time in times.items() if time is not None}

    def sighting(self, times: dict[VerifierKey, int]) -> Sighting | None:
        """None without a quorum. Where none is demanded, any one listed witness counts."""
        needed = max(self.quorum, 1)
        if len(times) < needed:
            return None
        ascending = sorted(times.values())
        # Witnesses round their time down to a second.
        return Sighting(needed, earliest=ascending[0], latest=ascending[needed - 1] + SECOND)


class CheckpointCase:
    """`state` is the ledger's at the checkpoint's size. The rules set `signer` and `times`, or end on failure."""

    signer: Key

    def __init__(self, checkpoint: Checkpoint, state: LedgerState) -> None:
        self.checkpoint, self.state, self.witnesses = checkpoint, state, Witnesses.of(state.trust)
        self.times: dict[VerifierKey, int] = {}


def signed_by_the_ledger(case: CheckpointCase) -> Findings:
    """It names this ledger, and is signed by a gateway, governance or checkpoint-signer key active at its size."""
    checkpoint, state, name = case.checkpoint, case.state, named(case.checkpoint)
    if checkpoint.origin != state.settings.origin:
        return fails(Code.TRUST_ROOT_MISMATCH, f"{name} is of another ledger, {quoted(checkpoint.origin)}")
    signers = []
    for key in (key for key in state.keys if key.owner in SIGNING_OWNERS):
        try:
            if checkpoint.note.signed_by(log_key(checkpoint.origin, key.public)):
                signers.append(key)
        except SignatureError:
            fault = f"was altered: the signature by {quoted(key.id)} does not hold"
            return fails(Code.INVALID_SIGNATURE, f"{name} {fault}")
    code, fault = Code.UNKNOWN_KEY, "is not signed by a gateway or governance key that the entries register"
    for key in signers:
        # The date that it was registered does not matter: a reset of the clock may precede it.
        reason = state.keys.inactivity(key, max(state.tip.recorded_at, key.registered_at))
        if reason is None:
            case.signer = key
            return HOLDS
        code = Code(f"ISSUER_KEY_{reason}")
        fault = f"is signed by {quoted(key.id)}, which was {reason.lower()} by then"
    return fails(code, f"{name} {fault}")


def cosignatures_hold(case: CheckpointCase) -> Findings:
    """Each cosignature by a witness that the trust file lists is a good signature."""
    try:
        case.times = case.witnesses.times(case.checkpoint)
    except SignatureError as error:
        return fails(Code.INVALID_SIGNATURE, f"{named(case.checkpoint)} was altered: {error}")
    return HOLDS


_ENDED = (Code.ISSUER_KEY_EXPIRED, Code.ISSUER_KEY_REVOKED)
_UNSIGNED = (Code.TRUST_ROOT_MISMATCH, Code.UNKNOWN_KEY, Code.INVALID_SIGNATURE, *_ENDED)
SIGNED_BY_THE_LEDGER = Rule("C1", signed_by_the_ledger, _UNSIGNED, ends=True)
CHECKPOINT_RULES = (SIGNED_BY_THE_LEDGER, Rule("C3", cosignatures_hold, (Code.INVALID_SIGNATURE,), ends=True))


def signing_fault(checkpoint: Checkpoint, state: LedgerState) -> Failure | None:
    """Why an audit would not take it for this ledger's own."""
    return next(iter(run([SIGNED_BY_THE_LEDGER], CheckpointCase(checkpoint, state), CHECKPOINT)), None)


def authority_ends(state: LedgerState, call: Boundary) -> int:
    """The first expiry among all that it rests on. A call that witnesses saw by then was in time."""
    token = state.artifacts.find(call.token_id, Token)
    return 0 if token is None else min(_expiries(state, call, token))


def _expiries(state: LedgerState, call: Boundary, token: Token) -> Iterator[int]:
    key_ids = [call.seal.key_id, token.extensions.holder_key_id]
    for grant in state.artifacts.grants_over(token):
        yield grant.expires_at
        key_ids.append(grant.seal.key_id)  # An expired key could have signed the grant under an earlier date.
        if isinstance(grant, Root) and grant.extensions.private_policy is not None:
            key_ids.append(grant.extensions.private_policy.approver_key_id)
    for position in map(state.approvals.position, call.extensions.approvals):
        if position is not None:
            approval = state.approvals.at(position)
            yield approval.expires_at
            key_ids.append(approval.seal.key_id)
    if call.extensions.policy_proof is not None:
        yield call.extensions.policy_proof.not_after * SECOND
    for key in filter(None, map(state.keys.get, filter(None, key_ids))):
        yield key.expires_at
