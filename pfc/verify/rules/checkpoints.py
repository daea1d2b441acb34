"""Who stands behind a checkpoint: a key that governance vouched for, and the trust file's witnesses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pfc.errors import InputError, PfcError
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
from pfc.verify.state import LedgerState

GATEWAY_OWNER = "gateway"
# Agents and approvers have registered keys too, and no say in what the ledger holds.
SIGNING_OWNERS = (GATEWAY_OWNER, GOVERNANCE)


class CheckpointFault(PfcError):
    """A checkpoint that shows nothing, or that shows the evidence beside it to be wrong."""

    def __init__(self, code: Code, rule: str, checkpoint: Checkpoint, message: str) -> None:
        subject = f"the checkpoint of {counted(checkpoint.size, 'entry', 'entries')}"
        self.failure = Failure(code, rule, "checkpoint", f"{subject} {message}")
        super().__init__(self.failure.message)


def log_key(origin: str, public_key: bytes) -> VerifierKey:
    try:
        return VerifierKey(origin, KeyType.LOG, public_key)
    except FormatError as error:
        raise InputError(f"The origin {quoted(origin)} cannot name a checkpoint: {error}.") from error


def signer_of(checkpoint: Checkpoint, state: LedgerState) -> Key:
    """C1: it names this ledger, and a gateway or governance key that is active in `state` signed it."""
    if checkpoint.origin != state.settings.origin:
        message = f"is of another ledger, {quoted(checkpoint.origin)}"
        raise CheckpointFault(Code.TRUST_ROOT_MISMATCH, "C1", checkpoint, message)
    code, message = Code.UNKNOWN_KEY, "is not signed by a gateway or governance key that the entries register"
    for key in (key for key in state.keys if key.owner in SIGNING_OWNERS):
        try:
            if not checkpoint.note.signed_by(log_key(checkpoint.origin, key.public)):
                continue
        except SignatureError:
            message = f"was altered: the signature by {quoted(key.id)} does not hold"
            raise CheckpointFault(Code.INVALID_SIGNATURE, "C1", checkpoint, message) from None
        # The date that it was registered does not matter: a reset of the clock may precede it.
        reason = state.keys.inactivity(key, max(state.tip.recorded_at, key.registered_at))
        if reason is None:
            return key
        code = Code(f"ISSUER_KEY_{reason}")
        message = f"is signed by {quoted(key.id)}, which was {reason.lower()} by then"
    raise CheckpointFault(code, "C1", checkpoint, message)


class Sighting(NamedTuple):
    """When a quorum saw a checkpoint. Fewer witnesses than the quorum can stretch neither bound."""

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
        """C3: each cosignature by a listed witness holds. Gives their times as instants."""
        try:
            times = {key: checkpoint.note.cosigned_at(key) for key in self.keys}
        except SignatureError as error:
            raise CheckpointFault(Code.INVALID_SIGNATURE, "C3", checkpoint, f"was altered: {error}") from None
        return {key: time * SECOND for key, time in times.items() if time is not None}

    def sighting(self, times: dict[VerifierKey, int]) -> Sighting | None:
        """None without a quorum. Where none is demanded, any one listed witness counts."""
        needed = max(self.quorum, 1)
        if len(times) < needed:
            return None
        ascending = sorted(times.values())
        # Witnesses round their time down to a second.
        return Sighting(needed, earliest=ascending[-needed], latest=ascending[needed - 1] + SECOND)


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
