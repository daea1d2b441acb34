"""`pfc witness`: running a witness, and choosing the witnesses of a ledger."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import VIOLATION, HomeOption, JsonOption, emit_json, open_home, say, warn
from pfc.cli.evidence import OutputOption, write_output
from pfc.errors import InputError
from pfc.format.text import counted
from pfc.location import home_path

if TYPE_CHECKING:
    from pfc.evidence.witness.state import Witness
    from pfc.format.trust import Trust
    from pfc.home import Home
    from pfc.tlog.note import VerifierKey

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Run a witness (init, add-log, remove-log, serve), or use witnesses (log-key, trust, untrust, fetch).",
)

LogKeyArgument = Annotated[
    str, typer.Argument(metavar="LOG_KEY", help="What `pfc witness log-key` prints beside the ledger.")
]
QuorumOption = Annotated[
    int | None, typer.Option(min=0, metavar="K", help="How many witnesses must cosign. 0 demands none.")
]


def _state_path(home: Path | None) -> Path:
    return home_path(home) / "witness.db"


def _witness(home: Path | None) -> "Witness":
    from pfc.evidence.witness.state import Witness

    return Witness(_state_path(home))


def _log_key(text: str) -> "VerifierKey":
    from pfc.evidence.trusting import parse_key
    from pfc.tlog.note import KeyType

    return parse_key(text, KeyType.LOG)


@app.command()
def init(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name such as example.com/witness.")],
    home: HomeOption = None,
) -> None:
    """Make a witness, and print its key for ledgers' trust files."""
    from pfc.evidence.witness.state import Witness

    say(str(Witness.create(_state_path(home), name).key))


@app.command()
def add_log(log_key: LogKeyArgument, home: HomeOption = None) -> None:
    """Cosign the checkpoints that this key signs. A running witness needs no restart."""
    key = _log_key(log_key)
    _witness(home).add_log(key)
    say(f"The witness follows {key.name} with the key {key.key_id.hex()}", "green")


@app.command()
def remove_log(log_key: LogKeyArgument, home: HomeOption = None) -> None:
    """Stop accepting a key. The ledger's next key must still extend what was cosigned."""
    key = _log_key(log_key)
    _witness(home).remove_log(key)
    say(f"The witness no longer accepts the key {key.key_id.hex()} of {key.name}", "green")


@app.command()
def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 7380,
    home: HomeOption = None,
) -> None:
    """Serve the C2SP witness protocol until interrupted."""
    from pfc.evidence.witness.server import WitnessServer

    with WitnessServer(_witness(home), host, port) as server, suppress(KeyboardInterrupt):
        warn(f"Witness {server.witness.key} is listening on {server.url}")
        server.serve_forever()


@app.command()
def log_key(home: HomeOption = None) -> None:
    """Print each key that signs this ledger's checkpoints, for a witness's `add-log`."""
    for key in open_home(home).log_keys():
        say(key)


@app.command()
def trust(
    key: Annotated[str, typer.Argument(metavar="WITNESS_KEY", help="What `pfc witness init` printed.")],
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Where to ask it to cosign.")
    ] = None,
    monitor_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where it publishes checkpoints. Default: its --url.")
    ] = None,
    quorum: QuorumOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a witness to the trust file, or change its URLs or the quorum. The first sets the quorum to 1."""
    folder = open_home(home)
    _show_trust(folder, folder.trust_witness(key, url=url, monitor_url=monitor_url, quorum=quorum), as_json)


@app.command()
def untrust(
    witness: Annotated[str, typer.Argument(metavar="NAME", help="The witness's name, or its whole key.")],
    quorum: QuorumOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take a witness out of the trust file. The quorum falls only if --quorum says so."""
    folder = open_home(home)
    _show_trust(folder, folder.untrust_witness(witness, quorum=quorum), as_json)


def _show_trust(home: "Home", trust: "Trust", as_json: bool) -> None:
    names, quorum = [witness.verifier_key.name for witness in trust.witnesses], trust.quorum
    if as_json:
        emit_json({"witnesses": names, "quorum": quorum})
        return
    say(f"{home.trust_path} demands {quorum} of {counted(len(names), 'witness', 'witnesses')}", "green")
    say("Restart running gateways, and give auditors the new file.")


@app.command()
def fetch(
    output: OutputOption,
    trust: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The trust file. Default: the home's.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Get the latest checkpoints from the witnesses themselves, for `pfc verify --checkpoint`.

    Fetch first and copy the ledger after. Exits 1 if two witnesses are seen to hold different histories.
    """
    folder = open_home(home)
    published = folder.fetch_checkpoints(trust)
    for problem in published.problems:
        warn(problem)
    if not published.latest:
        raise InputError("No witness gave a checkpoint.")
    for key, checkpoint in published.latest:
        say(f"{key.name} has seen {counted(checkpoint.size, 'entry', 'entries')}")
    write_output(folder, output, "".join(map(str, published.checkpoints())).encode(), inputs=[trust])
    if (size := published.forked_size()) is not None:
        warn(f"The witnesses hold different histories of {counted(size, 'entry', 'entries')}. Keep {output}.")
        raise typer.Exit(VIOLATION)
