"""`pfc checkpoint` and `pfc export`, and how any command writes its `-o` file or hands over a checkpoint."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, KeyOption, emit_json, open_home, say, warn
from pfc.errors import InputError
from pfc.format.text import counted

if TYPE_CHECKING:
    from pfc.home import Home
    from pfc.signing.keyring import Revocation

_OWN_FILES = ("ledger.*", "pfc.toml", "approvals.toml", "witness.db")
_OWN_FOLDERS = ("keys", "grants", "definitions", "logins", "backups", "ledger.*")

OutputOption = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
CheckpointOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Save the checkpoint that covers the revocation."),
]


def checkpoint(
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The file to write. Default: standard output."),
    ] = None,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign the ledger's size and Merkle root, and ask the witnesses to cosign.

    Whoever keeps the checkpoint can later prove that these entries were cut or rewritten.
    """
    from pfc.verify.rules.checkpoints import Witnesses

    folder = open_home(home)
    witnesses = Witnesses.of(folder.trust())
    made = folder.checkpoint(key=key)
    cosigners = [witness.name for witness in witnesses.times(made)]
    if len(cosigners) < witnesses.quorum:
        warn(
            f"Only {len(cosigners)} of the {witnesses.quorum} cosignatures that the trust file demands arrived."
        )
    if output is not None:
        write_output(folder, output, str(made).encode(), inputs=[key])
    if as_json:
        emit_json({"origin": made.origin, "size": made.size, "witnesses": cosigners, "checkpoint": str(made)})
    elif output is None:
        typer.echo(str(made).encode(), nl=False)
    else:
        cosigned = f", cosigned by {', '.join(cosigners)}," if cosigners else ""
        say(f"Wrote a checkpoint of {counted(made.size, 'entry', 'entries')}{cosigned} to {output}", "green")
        say("Keep it where the gateway's operator cannot change it.")


def export(
    receipt: Annotated[str, typer.Argument(metavar="RECEIPT_ID", help="A call's id, as `pfc log` shows it.")],
    output: OutputOption,
    disclose: Annotated[
        bool, typer.Option("--disclose", help="Include the call's arguments and result.")
    ] = False,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the evidence for one call, allowed or refused, as a file that anyone can verify offline."""
    folder = open_home(home)
    bundle = folder.export(folder.resolve_id(receipt), disclose=disclose, key=key)
    write_output(folder, output, bundle, inputs=[key], owner_only=disclose)
    if as_json:
        emit_json({"file": str(output), "bytes": len(bundle), "disclosed": disclose})
        return
    say(f"Wrote {output} ({len(bundle):,} bytes)", "green")
    if disclose:
        say("It discloses what the call sent and got back.")
    say(
        f"To check it: pfc verify FILE --trust {folder.trust_path.name}. Send the trust file by another route."
    )


def hand_over(home: "Home", done: "Revocation", output: Path | None, key: Path | None, as_json: bool) -> None:
    """Save or show a revocation's checkpoint. No failure here may read as if the revocation had failed."""
    if done.checkpoint is None:
        warn(f"The revocation stands, but no checkpoint covers it yet. {done.checkpoint_error}")
        return
    if output is not None:
        try:
            return write_output(home, output, done.checkpoint.encode(), inputs=[key])
        except (InputError, OSError) as error:
            warn(f"The revocation stands, but its checkpoint was not saved: {error}")
    if not as_json:
        say(
            "Save the lines below. With them, `pfc verify --checkpoint FILE` catches a ledger that drops this."
        )
        say()
        typer.echo(done.checkpoint.encode(), nl=False)


def write_output(
    home: "Home", path: Path, data: bytes, *, inputs: Sequence[Path | None] = (), owner_only: bool = False
) -> None:
    """Write a command's `-o` file, but never over the home's own files or the command's `inputs`."""
    from pfc import disk

    if path.exists():
        in_folders = (f"{folder}/**/*" for folder in _OWN_FOLDERS)
        patterns = (*_OWN_FILES, home.trust_path.name, f"{home.payloads_path.name}*", *in_folders)
        own = (file for pattern in patterns for file in home.path.glob(pattern))
        if any(file.exists() and path.samefile(file) for file in own):
            raise InputError(f"{path} is one of the home folder's own files. Choose another name.")
        if any(file and file.exists() and path.samefile(file) for file in inputs):
            raise InputError(f"{path} is a file that this command reads. Choose another name.")
    if owner_only and path.is_file():
        path.chmod(0o600)
    with disk.descriptor_of(
        path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600 if owner_only else 0o666
    ) as file:
        disk.write_all(file, data)
