"""Rules that hold a whole ledger to what others remember of it: checkpoints, witnesses' times and an earlier audit."""

from typing import NamedTuple

from pfc.format.codes import Code
from pfc.format.entries import Entry
from pfc.format.grants import Token
from pfc.format.receipts import Boundary
from pfc.format.text import counted, quoted
from pfc.format.times import format_time
from pfc.tlog.checkpoint import Checkpoint
from pfc.verify.rules.base import HOLDS, Findings, Rule, fails
from pfc.verify.rules.checkpoints import named
from pfc.verify.state import LedgerState


class PrefixCase(NamedTuple):
    """`root` is that of all `size` entries so far. The first `matched` of them agree with an earlier checkpoint."""

    checkpoint: Checkpoint
    size: int
    root: bytes
    matched: int


class WitnessedCase(NamedTuple):
    """At the time `unseen_at`, a quorum of witnesses saw the ledger without this entry."""

    state: LedgerState
    entry: Entry
    unseen_at: int


class SeenCase(NamedTuple):
    """An earlier audit saw this many entries, and the last had this hash."""

    state: LedgerState
    entries: int
    head_hash: str


def past_the_end(size: int) -> str:
    return f"covers more than the ledger, which ends at entry {size - 1}"


def begins_with_checkpoint(case: PrefixCase) -> Findings:
    """The ledger begins with the entries that each checkpoint covers."""
    checkpoint = case.checkpoint
    if checkpoint.size > case.size:
        fault = f"{past_the_end(case.size)}: the tail was cut, or this copy is older than the checkpoint"
    elif checkpoint.root != case.root:
        span = f"{case.matched if case.matched < checkpoint.size else 0} to {checkpoint.size - 1}"
        fault = f"is of another history: the ledger was rewritten or forked within entries {span}"
    else:
        return HOLDS
    return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"{named(checkpoint)} {fault}")


def not_backdated(case: WitnessedCase) -> Findings:
    """No entry is dated before witnesses saw the ledger without it, beyond skew, or uses a token expired by then."""
    entry, call, earliest = case.entry, case.entry.fact, case.unseen_at - case.state.skew
    claims = []
    if entry.recorded_at < earliest:
        claims.append((Code.TIMING_VIOLATION, f"it is dated {format_time(entry.recorded_at)}"))
    if isinstance(call, Boundary) and call.allowed:
        token = case.state.artifacts.find(call.token_id, Token)
        if token is not None and call.issued_at < token.expires_at <= earliest:
            claims.append(
                (Code.TOKEN_EXPIRED, f"{quoted(token.id)} expired at {format_time(token.expires_at)}")
            )
    return [
        (
            code,
            f"{claim}, but at {format_time(case.unseen_at)} witnesses saw the ledger without this entry. "
            "The gateway backdated it, unless that checkpoint reached the witnesses late or was sent again. "
            "An earlier cosignature of it, from the home's ledger.witnessed, would show that",
        )
        for code, claim in claims
    ]


def begins_as_seen_before(case: SeenCase) -> Findings:
    """The ledger begins with the entries that this auditor saw before, under `--state` or `--follow`."""
    size = case.state.tip.size
    if case.entries > size:
        fault = f"now there are only {size:,}: the ledger was cut or replaced"
    elif case.entries and case.state.entries.hash_at(case.entries - 1) != case.head_hash:
        fault = "the ledger no longer begins with them: it was rewritten or replaced"
    else:
        return HOLDS
    seen = counted(case.entries, "entry", "entries")
    return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"an earlier audit saw {seen}, and {fault}")


BEGINS_WITH_CHECKPOINT = Rule("C2", begins_with_checkpoint, (Code.CHAIN_INTEGRITY_VIOLATION,))
NOT_BACKDATED = Rule("C5", not_backdated, (Code.TIMING_VIOLATION, Code.TOKEN_EXPIRED))
BEGINS_AS_SEEN_BEFORE = Rule("S1", begins_as_seen_before, (Code.CHAIN_INTEGRITY_VIOLATION,))
# Each has a case of its own, and runs when that arises.
HISTORY_RULES = (BEGINS_WITH_CHECKPOINT, NOT_BACKDATED, BEGINS_AS_SEEN_BEFORE)
