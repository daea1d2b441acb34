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
from pfc.cli.evidence import CheckpointOption, hand_over
from pfc.cli.handed_over import LedgerOption, TrustOption, refuse_without_ledger, replayed
from pfc.cli.people import AlwaysYesOption, AsPersonOption, GovernanceKeyOption, PersonKeyOption, signing
from pfc.cli.verify import ArtifactsOption, KeysOption
from pfc.format.text import counted

if TYPE_CHECKING:
    from pfc.home import Home
    from pfc.signing.keyring import Revocation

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


@app.command()
def register(
    owner: OwnerArgument,
    public_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An Ed25519 public key in PEM. Default: make a key here."),
    ] = None,
    ttl: TtlOption = None,
    passphrase: PassphraseOption = False,
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: AlwaysYesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Register a key, signed by governance."""
    from pfc.format.times import parse_duration
    from pfc.signing.keyring import checked_owner

    folder, owner = open_home(home), checked_owner(owner)
    person, key = signing(folder, signer, key, governance_key)
    key_id = folder.register_key(
        owner,
        public_key_file=public_key,
        ttl=None if ttl is None else parse_duration(ttl),
        passphrase=new_passphrase if passphrase else None,
        key=key,
        person=person,
    )
    if as_json:
        emit_json({"keyId": key_id, "owner": owner})
    else:
        kept = "" if public_key else f". Its private key is {folder.key_path(owner)}"
        say(f"Registered {key_id} for {owner}{kept}", "green")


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
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: AlwaysYesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replace an owner's key file with a new key, and revoke the old one. Running gateways follow."""
    from pfc.format.times import parse_duration
    from pfc.signing.keyring import checked_owner

    folder, owner = open_home(home), checked_owner(owner)
    person, key = signing(folder, signer, key, governance_key)
    done = folder.rotate_key(
        owner,
        ttl=None if ttl is None else parse_duration(ttl),
        wait=parse_duration(wait),
        stolen=stolen,
        protect=passphrase,
        passphrase=new_passphrase,
        key=key,
        person=person,
    )
    if done.calls_left_open:
        warn(
            f"{counted(done.calls_left_open, 'call')} by the old key had no result. The audit will note each."
        )
    if not as_json:
        say(f"{owner} now has {done.new_key_id}", "green")
    _report(folder, done, output, key, as_json)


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
    folder = open_home(home)
    _report(folder, folder.revoke_key(key_id, reason=reason, stolen=stolen, key=key), output, key, as_json)


def _report(home: "Home", done: "Revocation", output: Path | None, key: Path | None, as_json: bool) -> None:
    if as_json:
        new = {"keyId": done.new_key_id} if done.new_key_id else {}
        emit_json(
            {**new, "revokedKeyId": done.id, "revokedGrants": done.grants, "checkpoint": done.checkpoint}
        )
    else:
        for revoked in (done.id, *done.grants):
            say(f"Revoked {revoked}")
    hand_over(home, done, output, key, as_json)


@app.command("list")
def list_keys(
    ledger: LedgerOption = None,
    trust: TrustOption = None,
    artifacts: ArtifactsOption = None,
    keys: KeysOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List every registered key, oldest first."""
    from pfc.signing.keyring import keys_in

    if ledger is None:
        refuse_without_ledger(trust=trust, artifacts=artifacts, keys=keys)
        _show_keys(open_home(home).keys(), as_json)
        return
    with replayed(ledger, trust, artifacts=artifacts, keys=keys) as given:
        _show_keys(keys_in(given.state, given.now()), as_json)


def _show_keys(rows: list[dict[str, str]], as_json: bool) -> None:
    if as_json:
        emit_json(rows)
        return
    for row in rows:
        say(f"{row['keyId']}  {row['status']:<8} expires {row['expiresAt'][:10]}  {row['owner']}")
