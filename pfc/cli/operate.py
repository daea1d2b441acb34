"""`pfc init`, `pfc revoke` and `pfc reset-clock`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import (
    HomeOption,
    JsonOption,
    KeyOption,
    ReasonOption,
    emit_json,
    new_passphrase,
    open_home,
    say,
    warn,
)
from pfc.cli.evidence import CheckpointOption, hand_over
from pfc.cli.people import AlwaysYesOption, AsPersonOption, GovernanceKeyOption, PersonKeyOption, signing
from pfc.errors import InputError

if TYPE_CHECKING:
    from pfc.signing.keyring import Revocation


def init(
    home: HomeOption = None,
    origin: Annotated[
        str | None, typer.Option(metavar="NAME", help="The ledger's unique name. Default: a random one.")
    ] = None,
    governance_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the governance key here instead. An existing key is used."),
    ] = None,
    passphrase: Annotated[
        bool,
        typer.Option(
            "--passphrase", help="Protect every key but the gateway's. Asks, or reads PFC_PASSPHRASE."
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Make a home folder: the governance, orchestrator, gateway and approver keys, and a ledger."""
    folder = open_home(home)
    folder.initialize(
        origin=origin, governance_key=governance_key, passphrase=new_passphrase() if passphrase else None
    )
    origin = folder.trust().origin
    if as_json:
        emit_json({"home": str(folder.path), "origin": origin})
        return
    say(f"Made the ledger {origin} in {folder.path}", "green")
    say(f"Give auditors {folder.trust_path.name}. Keep keys/ and {folder.payloads_path.name} private.")
    say("Next: pfc grant --tool CONNECTOR:TOOL")


def revoke(
    artifact: Annotated[
        str | None, typer.Argument(metavar="ID", help="A root's or token's id, or a grant's name.")
    ] = None,
    subject: Annotated[
        str | None,
        typer.Option(
            "--subject", metavar="SUBJECT", help="In place of ID: every token that names this subject."
        ),
    ] = None,
    reason: ReasonOption = "",
    output: CheckpointOption = None,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Revoke a root, a token or all that have had a name, and everything below. The very next call is refused."""
    folder, announce = open_home(home), None if as_json else _say_revoked
    if artifact is not None and subject is None:
        done = folder.revoke(artifact, reason=reason, key=key, announce=announce)
    elif subject is not None and artifact is None:
        done = folder.revoke_subject(subject, reason=reason, key=key, announce=announce)
    else:
        raise InputError("Say what to revoke: either an id or a grant's name, or --subject.")
    hand_over(folder, done, output, key, as_json)
    if as_json:
        facts = {"revoked": done.id, "alreadyRevoked": not done.grants, "checkpoint": done.checkpoint}
        others = {
            "alsoRevoked": [each for each in done.grants if each != done.id],
            "candidates": done.candidates,
        }
        emit_json(facts | {label: ids for label, ids in others.items() if ids})


def _say_revoked(done: "Revocation") -> None:
    for line in [f"Revoked {each}" for each in done.grants] or [f"{done.id} was already revoked"]:
        say(line, "green")
    if done.candidates:
        warn("An earlier pfc kept no record of who had this name. These are in force, and may have had it:")
        for token_id in done.candidates:
            warn(f"  pfc revoke {token_id}")


def reset_clock(
    reason: ReasonOption = "",
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: AlwaysYesOption = False,
    home: HomeOption = None,
) -> None:
    """Set the ledger's time back to this clock's, after a wrong jump forward. The audit notes it."""
    folder = open_home(home)
    person, key = signing(folder, signer, key, governance_key)
    moved = folder.reset_clock(reason=reason, key=key, person=person)
    say(
        f"Set the ledger's time back by {moved.total_seconds():,.0f} s."
        if moved
        else "The ledger is not ahead of this clock."
    )
