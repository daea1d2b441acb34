"""`pfc explain`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from pfc.cli.common import HomeOption, JsonOption, emit_json, open_home, say, warn
from pfc.cli.handed_over import LedgerOption, PayloadsOption, TrustOption, refuse_without_ledger, replayed
from pfc.cli.verdicts import show_account
from pfc.cli.verify import ArtifactsOption, KeysOption
from pfc.errors import InputError, LedgerError

if TYPE_CHECKING:
    from pfc.audit.contents import Content
    from pfc.audit.handed_over import HandedOver
    from pfc.home import Home
    from pfc.report.verdicts import Account


class Explained(NamedTuple):
    document: dict[str, Any]
    account: "Account"
    contents: "Sequence[Content]" = ()


def explain(
    artifact: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="Any artifact's id, or a grant's name. Default: a bundle's call."),
    ] = None,
    ledger: LedgerOption = None,
    trust: TrustOption = None,
    payloads: PayloadsOption = None,
    artifacts: ArtifactsOption = None,
    keys: KeysOption = None,
    every_rule: Annotated[bool, typer.Option("--all", help="Spell out the rules that hold too.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show an artifact's chain as a tree, each rule's outcome, and what to do about a failure."""
    if ledger is None:
        refuse_without_ledger(trust=trust, payloads=payloads)
        _show(_from_home(open_home(home), _named(artifact)), every_rule, as_json)
        return
    with replayed(
        ledger, trust, payloads=payloads, artifacts=artifacts, keys=keys, fails_on_violation=False
    ) as given:
        _show(_from_replay(given, _named(artifact or given.call_id)), every_rule, as_json)


def _named(artifact: str | None) -> str:
    if artifact is None:
        raise InputError("Give the id of what to explain. `pfc log` lists the calls.")
    return artifact


def _show(explained: Explained, every_rule: bool, as_json: bool) -> None:
    from pfc.audit.contents import contents_json
    from pfc.format.jsontext import dumps_exact

    document, account, contents = explained
    if as_json:
        say(dumps_exact(document | contents_json(contents)).decode()) if contents else emit_json(document)
        return
    show_account(account)
    for content in contents:
        say(f"  {content.name}: {content}")
    say()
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
    for error in account.reasons:
        say(f"{error.code}: {error.message}")
    for advice in document["whatToDo"]:
        say(f"What to do: {advice}")
    for gap in document["verdict"]["notEstablished"]:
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
    from pfc.report.verdicts import account_of
    from pfc.verify.verdicts import verdict_on

    artifact_id = home.resolve_token(name)
    try:
        artifact_id = home.resolve_id(name)
        with home.ledger() as ledger, ledger.transaction() as view:
            stored = stored_artifact(view.state, artifact_id)
            verdict = verdict_on(view.state, stored, gaps=own_view_gaps(view.state, stored))
            account = account_of(view.state, artifact_id, verdict, view.ledger_time())
            return Explained(explanation(view.state, stored, verdict), account)
    except LedgerError as error:  # A damaged or read-only ledger is when an explanation is most wanted.
        if not home.ledger_path.exists():
            raise
        warn(str(error))
        with replayed(home.ledger_path, None, fails_on_violation=False) as given:
            return _from_replay(given, artifact_id)


def _from_replay(given: "HandedOver", typed: str) -> Explained:
    from pfc.audit.contents import contents_of, no_copies
    from pfc.audit.rows import row_of_receipt
    from pfc.report.explanation import explanation, stored_artifact
    from pfc.report.verdicts import account_of

    artifact_id = given.whole_id(typed)
    stored, verdict = stored_artifact(given.state, artifact_id), given.verdict(artifact_id)
    row = None if given.copies is no_copies else row_of_receipt(given.state, artifact_id)
    contents = [] if row is None else list(contents_of(row, given.copies))
    account = account_of(given.state, artifact_id, verdict)
    return Explained(explanation(given.state, stored, verdict), account, contents)
