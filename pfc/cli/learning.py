"""`pfc suggest` and `pfc simulate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, emit_json, open_home, say, warn
from pfc.cli.evidence import write_output

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A grant's name, or a token's id.")]


def suggest(
    name: NameArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Where to write it. Default: standard output."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Draft a tight grant file from the calls that were allowed under a name. It signs nothing."""
    folder = open_home(home)
    text = folder.suggest(name)
    if output is None:
        typer.echo(text, nl=False)
        return
    write_output(folder, output, text.encode())
    warn(f"Wrote {output}. Read it, and try it with `pfc simulate {name} --file {output}`.")


def simulate(
    name: NameArgument,
    file: Annotated[Path, typer.Option("--file", metavar="FILE", help="The grant file to try.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a grant file would have done to the past calls under a name. It records nothing."""
    simulation = open_home(home).simulate(name, file)
    if as_json:
        emit_json(simulation.to_json())
        return
    labels = {"allowed": "allowed", "needApproval": "need approval", "refused": "refused"}
    for answer, label in (labels | {"unknown": "unknown, since their arguments were not kept"}).items():
        calls = [each for each in simulation.calls if each.answer == answer]
        if calls or answer in labels:
            say(f"{len(calls)} {label}")
        for summary, count in Counter(each.summary for each in calls).most_common():
            say(f"  {count} x {summary}")
