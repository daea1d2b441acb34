"""`pfc explain`."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pfc.cli.common import HomeOption, JsonOption, emit_json, open_home, say, warn
from pfc.cli.verdicts import headline
from pfc.cli.verify import ArtifactsOption, KeysOption
from pfc.errors import LedgerError

if TYPE_CHECKING:
    from pfc.home import Home
    from pfc.verify.verdicts import ChainVerificationResult

Explained = tuple[dict[str, Any], "ChainVerificationResult"]


def explain(
    artifact: Annotated[str, typer.Argument(metavar="ID", help="Any artifact's id, or a grant's name.")],
    ledger: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay this ledger instead of using the home's.")
    ] = None,
    artifacts: ArtifactsOption = None,
    keys: KeysOption = None,
    every_rule: Annotated[bool, typer.Option("--all", help="Spell out the rules that hold too.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show an artifact's chain as a tree, each rule's outcome, and what to do about a failure."""
    if ledger is None:
        document, verdict = _from_home(open_home(home), artifact)
    else:
        document, verdict = _from_replay(ledger, artifact, artifacts, keys)
    if as_json:
        emit_json(document)
        return
    for depth, link in enumerate(document["chain"]):
        indent = "   " * depth
        say(
            f"{indent[3:]}{'└─ ' if depth else ''}{link['kind']} {link['id']} (entry {link['sequenceNumber']})",
            "cyan",
        )
        bar = "│ " if depth + 1 < len(document["chain"]) else "  "
        for line, colour in _details(link, every_rule):
            say(f"{indent}{bar} {line}", colour)
    say()
    say(*headline(verdict))
    for error in verdict.errors:
        say(f"  {error.code}: {error.message}")
    for advice in document["whatToDo"]:
        say(f"What to do: {advice}")
    for gap in verdict.not_established:
        say(f"Not established: {gap}")


def _details(link: dict[str, Any], every_rule: bool) -> Iterator[tuple[str, str | None]]:
    yield from ((line, None) for line in link["summary"])
    for outcome, group in groupby(
        sorted(link["rules"], key=_outcome_order), key=lambda rule: rule["outcome"]
    ):
        rules = list(group)
        if outcome == "fails":
            for rule in rules:
                yield f"{rule['rule']} fails. It should hold that: {rule['statement']}", "red"
                yield from ((f"  {fault['code']}: {fault['message']}", "red") for fault in rule["failures"])
        elif every_rule:
            yield from ((f"{rule['rule']} {outcome}: {rule['statement']}", None) for rule in rules)
        else:
            names = " ".join(dict.fromkeys(rule["rule"] for rule in rules))
            yield f"{outcome}: {names}", "green" if outcome == "holds" else None


def _outcome_order(rule: dict[str, Any]) -> tuple[bool, str]:
    return rule["outcome"] == "fails", rule["outcome"]


def _from_home(home: "Home", name: str) -> Explained:
    from pfc.report.explanation import explanation, own_view_gaps, stored_artifact
    from pfc.verify.verdicts import verdict_on

    artifact_id = home.resolve_token(name)
    try:
        artifact_id = home.resolve_id(name)
        with home.ledger() as ledger, ledger.transaction() as view:
            stored = stored_artifact(view.state, artifact_id)
            verdict = verdict_on(view.state, stored, gaps=own_view_gaps(view.state, stored))
            return explanation(view.state, stored, verdict), verdict
    except LedgerError as error:  # A damaged or read-only ledger is when an explanation is most wanted.
        if not home.ledger_path.exists():
            raise
        warn(str(error))
        return _from_replay(home.ledger_path, artifact_id, None, None)


def _from_replay(path: Path, artifact_id: str, artifacts: Path | None, keys: Path | None) -> Explained:
    from pfc.audit.files import Evidence, Method
    from pfc.audit.workers import available_cores
    from pfc.report.explanation import explanation, stored_artifact

    with Evidence(path, artifacts=artifacts, keys=keys).audited(Method(available_cores())) as (audit, found):
        stored, verdict = stored_artifact(audit.state, artifact_id), audit.replay.verdict(artifact_id, found)
        return explanation(audit.state, stored, verdict), verdict
