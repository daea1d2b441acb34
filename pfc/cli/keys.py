"""`pfc key`."""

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
from pfc.cli.evidence import checkpoint_after, hand_over, saved
from pfc.errors import InputError
from pfc.format.text import counted, quoted

if TYPE_CHECKING:
    from pfc.format.keys import Key
    from pfc.ledger.transaction import Transaction
    from pfc.tlog.checkpoint import Checkpoint

app = typer.Typer(no_args_is_help=True, help="Register, rotate, revoke and list keys.", rich_markup_mode=None)

OwnerArgument = Annotated[str, typer.Argument(metavar="OWNER", help="The agent or person whose key it is.")]
TtlOption = Annotated[
    str | None,
    typer.Option(metavar="DURATION", help="The key's lifetime. Default: 1y, or 10y for governance."),
]
PassphraseOption = Annotated[
    bool, typer.Option("--passphrase", help="Protect the new key. Asks, or reads PFC_PASSPHRASE.")
]
StolenOption = Annotated[
    bool, typer.Option("--stolen", help="Also revoke every root and token that it issued.")
]
CheckpointOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Save the checkpoint that covers the revocation."),
]


def _owner(name: str) -> str:
    from pfc.format.keys import GOVERNANCE
    from pfc.format.scope import text_fault

    if fault := text_fault(name, "owner's name"):
        raise InputError(f"{quoted(name)} cannot own a key: {fault}.")
    return GOVERNANCE if name == "governance" else name


@app.command()
def register(
    owner: OwnerArgument,
    public_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An Ed25519 public key in PEM. Default: make a key here."),
    ] = None,
    ttl: TtlOption = None,
    passphrase: PassphraseOption = False,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Register a key, signed by governance."""
    from pfc.format.keys import GOVERNANCE
    from pfc.format.times import parse_duration
    from pfc.signing.governance import register_key
    from pfc.signing.rotation import register_new_key

    folder, owner = open_home(home), _owner(owner)
    lifetime = None if ttl is None else parse_duration(ttl)
    path = folder.key_path(owner)
    with folder.ledger() as ledger:
        governance = folder.key(GOVERNANCE, key)
        if public_key is not None:
            key_id = register_key(ledger, governance, owner, _read_public_key(public_key), ttl=lifetime)
        elif path.exists():
            raise InputError(f"{quoted(owner)} already has the key {path}. Replace it with `pfc key rotate`.")
        else:
            secret = new_passphrase() if passphrase else None
            key_id = register_new_key(ledger, governance, owner, path, secret, lifetime).key_id
    if as_json:
        emit_json({"keyId": key_id, "owner": owner})
    else:
        say(
            f"Registered {key_id} for {owner}" + ("" if public_key else f". Its private key is {path}"),
            "green",
        )


def _read_public_key(path: Path) -> bytes:
    from pfc.format.keys import public_key_from_pem
    from pfc.inputs import read_document

    try:
        return public_key_from_pem(read_document(path).decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not an Ed25519 public key in PEM form.") from error


@app.command()
def rotate(
    owner: OwnerArgument,
    ttl: TtlOption = None,
    wait: Annotated[
        str, typer.Option(metavar="DURATION", help="How long calls in flight may take to end.")
    ] = "30s",
    stolen: StolenOption = False,
    passphrase: PassphraseOption = False,
    output: CheckpointOption = None,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replace an owner's key file with a new key, and revoke the old one. Running gateways follow."""
    from pfc.format.keys import GOVERNANCE
    from pfc.format.times import parse_duration
    from pfc.signing.keys import is_protected
    from pfc.signing.rotation import rotate_key

    folder, owner = open_home(home), _owner(owner)
    lifetime, patience = None if ttl is None else parse_duration(ttl), parse_duration(wait)
    governance = folder.key(GOVERNANCE, key)
    path = key if key is not None and owner == GOVERNANCE else folder.key_path(owner)
    with folder.ledger() as ledger:
        if owner != GOVERNANCE and not path.exists():
            raise InputError(
                f"There is no key file {path} to replace. Use `pfc key register` and `pfc key revoke`."
            )
        old = governance if owner == GOVERNANCE else folder.key(owner)
        secret = new_passphrase() if passphrase or is_protected(path.read_bytes()) else None
        done = rotate_key(
            ledger,
            governance,
            owner,
            old.key_id,
            path,
            passphrase=secret,
            ttl=lifetime,
            wait=patience,
            stolen=stolen,
        )
        checkpoint = checkpoint_after(folder, ledger, done.key if owner == GOVERNANCE else governance)
    in_file = checkpoint and output and saved(folder, checkpoint, output, key)
    if done.calls_left_open:
        warn(
            f"{counted(done.calls_left_open, 'call')} by the old key had no result. The audit will note each."
        )
    if as_json:
        emit_json({"keyId": done.key.key_id, **_revoked(old.key_id, done.revoked_grants, checkpoint)})
    else:
        say(f"{owner} now has {done.key.key_id}", "green")
        _say_revoked(old.key_id, done.revoked_grants, None if in_file else checkpoint)


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="KEY_ID", help="As `pfc key list` shows it.")],
    reason: ReasonOption = "",
    stolen: StolenOption = False,
    output: CheckpointOption = None,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Revoke a key from now on, signed by governance or by the key itself. What it signed earlier stands."""
    from pfc.format.keys import GOVERNANCE
    from pfc.signing.governance import revoke_key

    folder = open_home(home)
    with folder.ledger() as ledger:
        with ledger.transaction() as view:
            if view.state.keys.get(key_id) is None:
                raise InputError(f"There is no key {quoted(key_id)}. `pfc key list` shows the ids.")
        signer = folder.key(GOVERNANCE, key)
        grants = revoke_key(ledger, signer, key_id, reason=reason, with_grants=stolen)
        checkpoint = checkpoint_after(folder, ledger, signer)
    in_file = checkpoint and output and saved(folder, checkpoint, output, key)
    if as_json:
        emit_json(_revoked(key_id, grants, checkpoint))
    else:
        _say_revoked(key_id, grants, None if in_file else checkpoint)


def _revoked(key_id: str, grants: list[str], checkpoint: "Checkpoint | None") -> dict[str, object]:
    return {"revokedKeyId": key_id, "revokedGrants": grants, "checkpoint": checkpoint and str(checkpoint)}


def _say_revoked(key_id: str, grants: list[str], checkpoint: "Checkpoint | None") -> None:
    for revoked in (key_id, *grants):
        say(f"Revoked {revoked}")
    if checkpoint:
        hand_over(checkpoint)


@app.command("list")
def list_keys(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List every registered key, oldest first."""
    with open_home(home).ledger() as ledger, ledger.transaction() as view:
        rows = [_describe(view, key) for key in view.state.keys]
    if as_json:
        emit_json(rows)
        return
    for row in rows:
        say(f"{row['keyId']}  {row['status']:<8} expires {row['expiresAt'][:10]}  {row['owner']}")


def _describe(view: "Transaction", key: "Key") -> dict[str, str]:
    from pfc.format.keys import public_key_to_pem
    from pfc.format.times import format_time

    return {
        "keyId": key.id,
        "owner": key.owner,
        "status": (view.state.keys.inactivity(key, view.ledger_time()) or "active").lower(),
        "registeredAt": format_time(key.registered_at),
        "expiresAt": format_time(key.expires_at),
        "publicKeyPem": public_key_to_pem(key.public),
    }
