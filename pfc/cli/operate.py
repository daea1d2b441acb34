"""`pfc init`, `pfc revoke` and `pfc reset-clock`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import (
    HomeOption,
    JsonOption,
    KeyOption,
    ReasonOption,
    current_user,
    emit_json,
    new_passphrase,
    open_home,
    say,
)
from pfc.cli.evidence import checkpoint_after, hand_over, saved
from pfc.errors import InputError
from pfc.format.text import quoted

if TYPE_CHECKING:
    from pfc.home import Home
    from pfc.verify.state import LedgerState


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
    artifact: Annotated[str, typer.Argument(metavar="ID", help="A root's or token's id, or a grant's name.")],
    reason: ReasonOption = "",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Save the checkpoint that covers the revocation."
        ),
    ] = None,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Revoke a root or a token, and so everything below it. The very next call is refused."""
    from pfc.signing import governance

    folder = open_home(home)
    artifact_id = folder.resolve_token(artifact)
    with folder.ledger() as ledger:
        with ledger.transaction() as view:
            revoker = _revoker(folder, view.state, artifact_id)
        signer = folder.key(revoker, key)
        newly = governance.revoke(ledger, signer, artifact_id, reason=reason, by=current_user())
        if not as_json:  # Before any wait for witnesses.
            say(f"Revoked {artifact_id}" if newly else f"{artifact_id} was already revoked", "green")
        checkpoint = checkpoint_after(folder, ledger, signer)
    in_file = checkpoint and output and saved(folder, checkpoint, output, key)
    if as_json:
        emit_json(
            {
                "revoked": artifact_id,
                "alreadyRevoked": not newly,
                "checkpoint": checkpoint and str(checkpoint),
            }
        )
    elif checkpoint and not in_file:
        hand_over(checkpoint)


def _revoker(home: "Home", state: "LedgerState", artifact_id: str) -> str:
    """Governance, or where its key is kept elsewhere, an issuer of the token whose key is here."""
    from pfc.format.keys import GOVERNANCE
    from pfc.format.receipts import Boundary, Result
    from pfc.signing.governance import revokers

    stored = state.artifacts.get(artifact_id)
    if stored is None:
        raise InputError(f"There is no root, token or named grant {quoted(artifact_id)} in {home.path}.")
    if isinstance(stored.artifact, Boundary | Result):
        raise InputError("That is the receipt of a call. Revoke its token, which `pfc explain` shows.")
    entitled = revokers(state, stored.artifact)
    return next((owner for owner in entitled if home.key_path(owner).exists()), GOVERNANCE)


def reset_clock(reason: ReasonOption = "", key: KeyOption = None, home: HomeOption = None) -> None:
    """Set the ledger's time back to this clock's, after a wrong jump forward. The audit notes it."""
    from pfc.format.keys import GOVERNANCE
    from pfc.format.times import SECOND
    from pfc.signing import governance

    folder = open_home(home)
    with folder.ledger() as ledger:
        moved = governance.reset_clock(ledger, folder.key(GOVERNANCE, key), reason=reason)
    say(
        f"Set the ledger's time back by {moved / SECOND:,.0f} s."
        if moved
        else "The ledger is not ahead of this clock."
    )
