"""`pfc grants`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, emit_json, open_home, say
from pfc.format.text import counted

if TYPE_CHECKING:
    from pfc.grants.standing import Standing


def grants(
    everything: Annotated[bool, typer.Option("--all", help="Also list expired and revoked tokens.")] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the tokens in force, with their terms and what is left of their budgets."""
    from pfc.grants.standing import standings

    folder = open_home(home)
    with folder.ledger() as ledger, ledger.transaction() as view:
        listed = standings(view.state, view.ledger_time())
    listed = [each for each in listed if everything or each.status == "active"]
    names = folder.token_names()
    if as_json:
        emit_json([each.to_json() | {"names": names.get(each.token.id, [])} for each in listed])
        return
    for each in listed:
        show_standing(each, names.get(each.token.id, []), say)
    if not listed:
        say("No token is in force. `pfc grant` makes one.")


def show_standing(standing: "Standing", names: Sequence[str], write: Callable[[str], None]) -> None:
    facts = standing.to_json()
    write(f"{facts['tokenId']}{''.join(f' ({name})' for name in names)}: {standing.status}")
    rows = [
        ("from", f"{facts['issuer']} to {facts['delegatee']}, under {facts['parentId']}"),
        ("until", facts["expiresAt"]),
        ("tools", ", ".join(standing.tools)),
        *(("argument", text) for text in facts["constraints"]),
        *(("budget", f"{budget} ({left} left)") for budget, left in standing.budgets.items()),
        *(("approval", text) for text in facts["approvals"]),
        ("holder", facts["holderKeyId"] and f"{facts['holderKeyId']} signs each request"),
        ("depth", facts["depth"] and f"may be delegated {counted(facts['depth'], 'more time')}"),
    ]
    for label, text in rows:
        if text:
            write(f"  {label:9} {text}")
