"""`pfc policy`."""

from pathlib import Path
from typing import Annotated

import typer

from pfc.cli.check import read_arguments
from pfc.cli.common import (
    NOT_VALID,
    REFUSED,
    VIOLATION,
    HomeOption,
    JsonOption,
    emit_json,
    open_home,
    say,
    warn,
)

app = typer.Typer(no_args_is_help=True, help="Check, try and open private policies.")

PolicyArgument = Annotated[Path, typer.Argument(metavar="FILE", help="The policy, in TOML.", readable=False)]


@app.command()
def check(file: PolicyArgument, as_json: JsonOption = False) -> None:
    """Read a policy file, and say in words what it allows."""
    from pfc.policy.rules import load_policy

    policy = load_policy(file)
    if as_json:
        emit_json(
            {"ok": True, "policy": policy.as_document(), "rows": policy.size, "warnings": policy.warnings()}
        )
        return
    for line in policy.describe():
        say(line)
    say(
        f"Every other call is denied. The ledger will show {policy.size} rows, and nothing of what they hold."
    )
    for warning in policy.warnings():
        say(warning, "yellow")


@app.command("try")
def try_call(
    file: PolicyArgument,
    tool: Annotated[str, typer.Argument(metavar="CONNECTOR:TOOL", help="The tool to call.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="The arguments, or @FILE.")] = "{}",
    caller: Annotated[str, typer.Option(metavar="NAME", help="The agent that calls.")] = "gateway",
    approved: Annotated[bool, typer.Option("--approved", help="Suppose that the call is approved.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Say what a policy file makes of a call. It needs no home folder. Exits with 1 if the call would be denied."""
    from pfc.policy.rules import load_policy

    trial = load_policy(file).try_call(tool, read_arguments(arguments), caller=caller, approved=approved)
    if as_json:
        emit_json(
            {"allowed": trial.allowed, "allowedIfApproved": trial.allowed_if_approved, "reason": trial.reason}
        )
    else:
        say(
            f"{'ALLOWED' if trial.allowed else 'DENIED'}: {trial.reason}.",
            "green" if trial.allowed else "red",
        )
    raise typer.Exit(0 if trial.allowed else REFUSED)


@app.command("open")
def open_to_auditor(
    subject: Annotated[
        str, typer.Argument(metavar="ID", help="A grant's id or name, or a call's receipt id.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write the opening.")
    ],
    fields: Annotated[
        list[str] | None,
        typer.Option(
            "--field",
            metavar="NAME",
            help="Open only this of a call: connector, tool, resource, amount or approved. Repeatable.",
        ),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Write a file that shows an auditor a policy's rules, one call, or one field of a call."""
    from pfc.ledger.payloads import PayloadFile
    from pfc.policy.disclosure import CallOpening, open_call, open_policy, save_opening

    folder = open_home(home)
    with folder.ledger() as ledger:
        opening = open_call(ledger, PayloadFile(folder.payloads_path), subject, fields or ()) or open_policy(
            ledger, folder.policies_path, folder.resolve_token(subject)
        )
    save_opening(opening, output)
    if isinstance(opening, CallOpening):
        shows = f"the call's {', '.join(fields)}" if fields else "the whole call, with its arguments"
    else:
        shows = "every rule of the policy, and no call"
    warn(f"Wrote {output}. It shows {shows}.")


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="OPENING", help="From `pfc policy open`.", readable=False)],
    evidence: Annotated[
        Path, typer.Argument(metavar="FILE", help="The ledger, or a bundle.", readable=False)
    ],
    trust: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The trust.json that pins the ledger.", readable=False)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Check an opening against a ledger or a bundle, and show what it opens. It needs no home folder.

    Exits 1 if the opening or the evidence is false, and 3 if what it opens is authentic but no longer valid.
    """
    from pfc import accelerator
    from pfc.audit.workers import available_cores
    from pfc.format.jsontext import dumps_exact
    from pfc.format.text import counted
    from pfc.inputs import load_trust
    from pfc.policy.disclosure import read_opening
    from pfc.policy.store import PolicyOpening
    from pfc.policy.verdict import verify_opening

    opening = read_opening(file)
    verdict = verify_opening(opening, evidence, load_trust(trust) if trust else None, jobs=available_cores())
    if as_json:
        typer.echo(dumps_exact(verdict.to_json()))
    else:
        if (shown := verdict.shown) is None:
            say(f"FALSE: this shows nothing about {verdict.subject_id}.", "red")
        else:
            say(f"The opening is true of {verdict.subject_id}.", "green")
            if isinstance(opening, PolicyOpening):
                lines = [*opening.policy.describe(), f"The approver's key is {shown['approverKeyId']}."]
            else:
                values = shown["opened"] | {name: value for name, value in shown.items() if name != "opened"}
                lines = [f"{name:9} {dumps_exact(value).decode()}" for name, value in values.items()]
            for line in lines:
                say(f"  {line}")
            if violations := verdict.ledger_violations:
                say(f"But the ledger has {counted(violations, 'violation')}. See `pfc verify`.", "red")
        for error in verdict.errors:
            say(f"{error.code} ({error.rule}): {error.message}", "red")
        for gap in verdict.not_established if shown else ():
            say(f"Not established: {gap}")
        if verdict.accelerated:
            say(accelerator.IN_USE)
    raise typer.Exit(VIOLATION if not verdict.ok else NOT_VALID if verdict.errors else 0)
