"""What the witnesses themselves say of a ledger.

An auditor asks them directly, since the ledger's operator could leave out its latest checkpoints.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from pfc import limits
from pfc.errors import InputError
from pfc.evidence.witness.client import WitnessClient, ask_all, clients_of
from pfc.format.text import counted
from pfc.format.trust import Trust
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.note import Note, VerifierKey


@dataclass(frozen=True)
class Published:
    """The latest checkpoint of each witness that answered, and what an auditor should know about the rest."""

    latest: Sequence[tuple[VerifierKey, Checkpoint]]
    problems: Sequence[str]

    def checkpoints(self) -> list[Checkpoint]:
        """Smallest first, as a file holds them. The audit adds up the cosignatures of equal ones."""
        return sorted((checkpoint for _, checkpoint in self.latest), key=lambda checkpoint: checkpoint.size)

    def forked_size(self) -> int | None:
        """A size for which two witnesses have different roots. At other sizes it takes the ledger to tell."""
        pairs = pairwise(self.checkpoints())
        return next(
            (one.size for one, other in pairs if one.size == other.size and one.root != other.root), None
        )


def fetch_published(trust: Trust) -> Published:
    clients = clients_of(trust, to_monitor=True)
    if not clients:
        raise InputError("The trust file has no witness with a URL.")

    def ask(client: WitnessClient) -> tuple[VerifierKey, Checkpoint]:
        return client.key, _own_part(client.latest(trust.origin), client.key)

    latest, problems = ask_all(clients, ask, limits.WITNESS_WAIT_SECONDS)
    silent = len(trust.witnesses) - len(latest)
    if latest and silent >= max(trust.quorum, 1):
        problems.append(
            f"Nothing came from {counted(silent, 'witness', 'witnesses')}, enough for a quorum, "
            "so a later checkpoint may exist."
        )
    return Published(latest, problems)


def _own_part(checkpoint: Checkpoint, witness: VerifierKey) -> Checkpoint:
    """Without lines in other witnesses' names: a false one would fail the audit of an honest ledger."""
    note = checkpoint.note
    by_log = [line for line in note.signatures if line.name == checkpoint.origin and not line.names(witness)]
    return replace(checkpoint, note=Note(note.text, (*by_log, *note.lines_of(witness))))
