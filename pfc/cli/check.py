"""`pfc check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pfc.cli.common import REFUSED, HomeOption, JsonOption, emit_json, open_home, say
from pfc.errors import InputError


def check(
    token: Annotated[str, typer.Argument(metavar="TOKEN", help="A token's id, or a grant's name.")],
    tool: Annotated[str, typer.Argument(metavar="CONNECTOR:TOOL", help="The tool to call.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="The arguments, or @FILE.")] = "{}",
    holder_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The private key to sign with, if the token names a holder."),
    ] = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say what a call would get, and why. Nothing is recorded or spent. Exits with 1 if it would be refused."""
    from pfc.format.scope import parse_tool
    from pfc.gateway.calls import Call
    from pfc.gateway.holder import Holder
    from pfc.report.advice import remedies

    folder = open_home(home)
    token_id, call = folder.resolve_token(token), Call(*parse_tool(tool), arguments=read_arguments(arguments))
    if holder_key is not None:
        call = Holder(folder.key("", holder_key), folder.trust().origin, token_id).sign(call)
    outcome = folder.check(token_id, call)
    if as_json:
        emit_json(outcome.to_json())
    elif outcome.allowed:
        say("ALLOWED: every rule holds now.", "green")
    else:
        say("REFUSED", "red")
        for failure in outcome.failures:
            say(f"  {failure.code} ({failure.rule}): {failure.message}")
        for remedy in remedies(outcome.codes):
            say(remedy)
    raise typer.Exit(0 if outcome.allowed else REFUSED)


def read_arguments(given: str) -> Any:
    from pfc.format.jsontext import loads_exact
    from pfc.inputs import read_text

    text = read_text(Path(given[1:])) if given.startswith("@") else given
    try:
        return loads_exact(text.encode(errors="surrogatepass"))
    except ValueError as error:
        raise InputError(f"The arguments are not JSON: {error}.") from None
