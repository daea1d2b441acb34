"""`pfc grant`."""

import secrets
from typing import Annotated

import typer

from pfc.cli.common import HomeOption, JsonOption, KeyOption, current_user, emit_json, open_home, say


def grant(
    tool: Annotated[list[str], typer.Option(metavar="CONNECTOR:TOOL", help="A tool to allow. Repeatable.")],
    ttl: Annotated[str, typer.Option(metavar="DURATION", help="How long the grant lasts.")] = "8h",
    name: Annotated[str | None, typer.Option(help="A name to use in place of the token's id.")] = None,
    bearer: Annotated[bool, typer.Option("--bearer", help="Make a secret for callers over HTTP.")] = False,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign a root, and a token under it to this home's gateway."""
    from pfc.authority.issuing import issue_root, issue_token
    from pfc.core.facts import GOVERNANCE
    from pfc.core.times import parse_duration
    from pfc.gateway.gate import bearer_hash
    from pfc.home import GATEWAY, ORCHESTRATOR

    folder = open_home(home)
    secret = f"pfc_{secrets.token_urlsafe(32)}" if bearer else None
    with folder.ledger() as ledger:
        governance, orchestrator = folder.key(GOVERNANCE, key), folder.key(ORCHESTRATOR)
        root = issue_root(
            ledger,
            governance,
            agent=ORCHESTRATOR,
            tools=tool,
            ttl=parse_duration(ttl),
            granted_by=current_user(),
        )
        extensions = {"bearerHash": bearer_hash(secret)} if secret else {}
        token = issue_token(ledger, orchestrator, root.receipt_id, delegatee=GATEWAY, extensions=extensions)
    if name is not None:
        folder.name_token(name, token.token_id)
    if as_json:
        emit_json(
            {
                "receiptId": root.receipt_id,
                "tokenId": token.token_id,
                **({"bearerSecret": secret} if secret else {}),
            }
        )
    else:
        say(token.token_id)
