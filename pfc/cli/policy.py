"""`pfc policy`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from pfc.errors import InputError

if TYPE_CHECKING:
    from pfc.format.entries import Artifact
    from pfc.verify.verdicts import ChainVerificationResult

app = typer.Typer(no_args_is_help=True, help="Check, try and open private policies.")

_MAYBE_UNMAPPED = (
    "That the call's amount was 0: a tool with no mapped amount commits to 0, so open the tool too"
)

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
    from pfc.format.scope import parse_tool
    from pfc.format.text import quoted
    from pfc.policy.rules import load_policy, tool_name
    from pfc.verify.openings import PrivateCall, UnreadableCallError

    policy, (connector, name, operation) = load_policy(file), parse_tool(tool)
    call = PrivateCall(
        connector=connector, tool=tool_name(name, operation), arguments=read_arguments(arguments)
    )
    try:
        ask, reason = policy.read(caller, call), "no rule allows it"
        rows, with_approval = policy.allowing(ask, approved=approved), policy.allowing(ask, approved=True)
        if others := [
            rule.agent
            for rule in policy.rules
            if rule.agent and rule.allows(replace(ask, agent=rule.agent), approved=approved)
        ]:
            reason += f" for the caller {quoted(caller)}. Try --caller {quoted(others[0])}"
    except UnreadableCallError as error:
        rows, with_approval, reason = [], [], str(error)
    if with_approval:
        reason = f"rule {(rows or with_approval)[0] + 1} allows it{'' if rows else ' only with an approval'}"
    if as_json:
        emit_json({"allowed": bool(rows), "allowedIfApproved": bool(with_approval), "reason": reason})
    else:
        say(f"{'ALLOWED' if rows else 'DENIED'}: {reason}.", "green" if rows else "red")
    raise typer.Exit(0 if rows else REFUSED)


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
    from pfc.disk import write_durably
    from pfc.format.receipts import Boundary
    from pfc.ledger.payloads import PayloadFile
    from pfc.policy.disclosure import open_call, open_policy
    from pfc.policy.store import dump_document

    folder = open_home(home)
    with folder.ledger() as ledger:
        with ledger.transaction() as view:
            call = view.state.artifacts.find(subject, Boundary)
        if call is not None:
            text = dump_document(
                open_call(PayloadFile(folder.payloads_path), call, fields or ()), indent=None
            )
            shows = f"the call's {', '.join(fields)}" if fields else "the whole call, with its arguments"
        elif fields:
            raise InputError("--field opens part of a call, so name a call's receipt. `pfc log` lists them.")
        else:
            text = dump_document(open_policy(ledger, folder.policies_path, folder.resolve_token(subject)))
            shows = "every rule of the policy, and no call"
    try:
        write_durably(output, text, owner_only=True, replace=False)
    except FileExistsError:
        raise InputError(f"{output} already exists. Name a new file.") from None
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from None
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
    from pfc.format.codes import failure_json
    from pfc.format.jsontext import dumps_exact
    from pfc.format.text import counted
    from pfc.policy.disclosure import check_opening, read_opening, subject_of
    from pfc.policy.store import PolicyOpening
    from pfc.verify.openings import OpeningError

    opening = read_opening(file)
    subject, verdict, violations = _judged(subject_of(opening), evidence, trust)
    errors, shown = [failure_json(error) for error in verdict.errors], None
    try:
        shown = None if verdict.violation or subject is None else check_opening(opening, subject)
    except OpeningError as error:
        errors.append(
            {
                "code": "OPENING_MISMATCH",
                "rule": "Z6",
                "artifactId": subject_of(opening),
                "message": str(error),
            }
        )
    gaps = _gaps_left(shown or {}, verdict.not_established)
    is_true = shown is not None and not violations
    if as_json:
        report = {
            "ok": is_true,
            "id": subject_of(opening),
            "errors": errors,
            "ledgerViolations": violations,
            "notEstablished": gaps,
        }
        typer.echo(dumps_exact(report | (shown or {})))
    else:
        if shown is None:
            say(f"FALSE: this shows nothing about {subject_of(opening)}.", "red")
        else:
            say(f"The opening is true of {subject_of(opening)}.", "green")
            if isinstance(opening, PolicyOpening):
                lines = [*opening.policy.describe(), f"The approver's key is {shown['approverKeyId']}."]
            else:
                values = shown["opened"] | {name: value for name, value in shown.items() if name != "opened"}
                lines = [f"{name:9} {dumps_exact(value).decode()}" for name, value in values.items()]
            for line in lines:
                say(f"  {line}")
            if violations:
                say(f"But the ledger has {counted(violations, 'violation')}. See `pfc verify`.", "red")
        for each in errors:
            say(f"{each['code']} ({each['rule']}): {each['message']}", "red")
        for gap in gaps if shown else ():
            say(f"Not established: {gap}")
    raise typer.Exit(VIOLATION if not is_true else NOT_VALID if errors else 0)


def _gaps_left(shown: dict[str, Any], gaps: Sequence[str]) -> list[str]:
    """What is not established, given the evidence's own `gaps` and what the opening has `shown`."""
    from pfc.format.bundles import UNDISCLOSED_ARGUMENTS
    from pfc.verify.openings import CALL_FIELDS
    from pfc.verify.rules.policies import UNOPENED_CALL, UNOPENED_POLICY

    opened = shown.get("opened", {})
    is_closed = {
        UNOPENED_POLICY: "policy" in shown,
        UNDISCLOSED_ARGUMENTS: "arguments" in shown,
        UNOPENED_CALL: "arguments" in shown and opened.keys() >= set(CALL_FIELDS),
    }
    left = [gap for gap in gaps if not is_closed.get(gap)]
    return [*left, _MAYBE_UNMAPPED] if opened.get("amount") == "0" and "tool" not in opened else left


def _judged(
    artifact_id: str, evidence: Path, trust: Path | None
) -> "tuple[Artifact | None, ChainVerificationResult, int]":
    """The artifact as the evidence has it, the verdict on it, and the number of violations in a whole ledger."""
    from pfc.audit.files import is_bundle
    from pfc.audit.run import open_audit
    from pfc.audit.workers import available_cores
    from pfc.format.entries import read_entry
    from pfc.format.text import quoted
    from pfc.inputs import load_trust, read_document
    from pfc.limits import BUNDLE_BYTES
    from pfc.verify.bundle import verify_bundle

    pinned = None if trust is None else load_trust(trust)
    if not is_bundle(evidence):
        with open_audit(evidence, trust=pinned, jobs=available_cores()) as audit:
            audit.advance()
            stored = audit.state.artifacts.get(artifact_id)
            subject = None if stored is None else stored.artifact
            return subject, audit.verdict(artifact_id), audit.conclude().report.violation_count
    from pfc.format.grants import Root
    from pfc.format.jsontext import parse
    from pfc.format.receipts import Boundary

    if pinned is None:
        raise InputError("A bundle cannot vouch for itself. Name the ledger's trust file with --trust.")
    text = read_document(evidence, BUNDLE_BYTES)
    verdict = verify_bundle(text, pinned)
    if verdict.violation:
        return None, verdict, 0
    if artifact_id in (link.id for link in verdict.chain):
        for fact in (read_entry(entry).fact for entry in parse(text)["entries"]):
            if isinstance(fact, Root | Boundary) and fact.id == artifact_id:
                return fact, verdict, 0
    raise InputError(f"{evidence} is not a bundle of {quoted(artifact_id)}, which the opening is about.")
