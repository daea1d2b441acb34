"""Rules for a bundle, beyond those for its entries and its checkpoint."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pfc.format.codes import Code
from pfc.format.text import counted
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.merkle import check_inclusion, leaf_hash
from pfc.verify.rules.base import HOLDS, Findings, Rule, fails
from pfc.verify.rules.checkpoints import CheckpointCase, named

# What a failure names as its subject, where that is the bundle itself.
BUNDLE = "bundle"


class InclusionCase(NamedTuple):
    checkpoint: Checkpoint
    entry_hashes: Mapping[int, str]
    proof: Sequence[bytes]


def readable(fault: str) -> Findings:
    """The bundle is well formed, and holds the call that it names."""
    return fails(Code.MALFORMED_ARTIFACT, fault)


def entries_are_included(case: InclusionCase) -> Findings:
    """Its `proof` shows that each of its `entries` and `heads` is in the checkpoint's tree."""
    leaves = {position: leaf_hash(bytes.fromhex(digest)) for position, digest in case.entry_hashes.items()}
    if check_inclusion(leaves, case.checkpoint.size, case.proof, case.checkpoint.root):
        return HOLDS
    fault = "is not shown to hold these entries: the inclusion proof fails"
    return fails(Code.CHAIN_INTEGRITY_VIOLATION, f"{named(case.checkpoint)} {fault}")


def quorum_is_met(case: CheckpointCase) -> Findings:
    """Its checkpoint has as many cosignatures as the trust file demands. Too few is nobody's violation."""
    if len(case.times) >= case.witnesses.quorum:
        return HOLDS
    demanded = counted(case.witnesses.quorum, "cosignature")
    return fails(
        Code.WITNESS_QUORUM_NOT_MET, f"the checkpoint lacks the {demanded} that the trust file demands"
    )


# Reading decides the first: only a bundle that it could not read comes to that rule.
READABLE = Rule("E1", readable, (Code.MALFORMED_ARTIFACT,))
ENTRIES_ARE_INCLUDED = Rule("E2", entries_are_included, (Code.CHAIN_INTEGRITY_VIOLATION,))
QUORUM_IS_MET = Rule("C4", quorum_is_met, (Code.WITNESS_QUORUM_NOT_MET,))
BUNDLE_RULES = (READABLE, ENTRIES_ARE_INCLUDED, QUORUM_IS_MET)
