"""`pfc grant` and `pfc delegate`."""

import secrets
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli import grant_options as option
from pfc.cli.common import (
    HomeOption,
    JsonOption,
    KeyOption,
    YesOption,
    current_user,
    emit_json,
    open_home,
    say,
    warn,
)
from pfc.cli.gateway import CommandArgument, UpstreamOption
from pfc.cli.grants import show_standing
from pfc.errors import InputError
from pfc.format.text import quoted

if TYPE_CHECKING:
    from pfc.format.terms.models import Terms
    from pfc.grants.spec import GrantSpec
    from pfc.home import Home
    from pfc.ledger.ledger import Ledger
    from pfc.signing.keys import SigningKey

DEFAULT_TTL = "8h"


def grant(
    context: typer.Context,
    command: CommandArgument = None,
    tools: option.Tools = None,
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A private policy, in place of tools. The ledger hides it."),
    ] = None,
    caller: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The agent that a private policy takes the caller to be."),
    ] = None,
    read_only: Annotated[
        bool,
        typer.Option("--read-only", help="Expand patterns to the tools that the server calls read-only."),
    ] = False,
    upstream: UpstreamOption = None,
    ttl: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long it lasts. Default: 8h.")
    ] = None,
    args: option.Args = None,
    max_calls: option.MaxCalls = None,
    budgets: option.Budgets = None,
    require_approval: option.RequireApproval = False,
    approve_when: option.ApproveWhen = None,
    approvers: option.Approvers = None,
    quorum: option.Quorum = None,
    holder: option.Holder = None,
    to: option.To = None,
    depth: option.Depth = None,
    risk: option.Risk = None,
    file: option.File = None,
    name: option.Name = None,
    bearer: option.Bearer = False,
    key: KeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign a root, and a token under it to this home's gateway."""
    from pfc.cli.tool_patterns import expanded
    from pfc.format.keys import GOVERNANCE
    from pfc.format.times import parse_duration
    from pfc.grants.issuing import issue_root
    from pfc.home import ORCHESTRATOR

    folder, spec = open_home(home), option.spec_of(context, file)
    lifetime = parse_duration(spec.ttl or DEFAULT_TTL)
    if caller is not None and policy is None:
        raise InputError("--caller names the agent for a private policy, so it goes with --policy.")
    private = None
    if policy is not None:
        from pfc.cli.policy_grant import PrivateOptions

        private = PrivateOptions.of(
            policy, spec, caller, names_a_server=bool(command or upstream or read_only)
        )
        spec = spec.model_copy(update={"approvers": []})
    with folder.ledger() as ledger:
        terms = _checked_terms(ledger, spec, name)
        if private is not None:
            issue = private.issuer(folder.policies_path)
        else:
            names = expanded(spec.tools, folder.path, command or (), upstream, read_only=read_only, yes=yes)
            issue = partial(issue_root, tools=names)
        governance, orchestrator = folder.key(GOVERNANCE, key), folder.key(ORCHESTRATOR)
        root = issue(
            ledger,
            governance,
            agent=ORCHESTRATOR,
            ttl=lifetime,
            granted_by=current_user(),
            terms=terms,
            depth=spec.depth,
        )
        whole = spec.model_copy(update={"tools": [], "ttl": None})
        _hand_on(folder, ledger, orchestrator, root.receipt_id, whole, None, name, bearer, as_json, caller)


def delegate(
    context: typer.Context,
    parent: Annotated[str, typer.Argument(metavar="TOKEN", help="The id or name of the token to narrow.")],
    tools: option.Tools = None,
    ttl: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long it lasts. Default: as its parent.")
    ] = None,
    args: option.Args = None,
    max_calls: option.MaxCalls = None,
    budgets: option.Budgets = None,
    require_approval: option.RequireApproval = False,
    approve_when: option.ApproveWhen = None,
    approvers: option.Approvers = None,
    quorum: option.Quorum = None,
    holder: option.Holder = None,
    to: option.To = None,
    depth: option.Depth = None,
    risk: option.Risk = None,
    file: option.File = None,
    name: option.Name = None,
    bearer: option.Bearer = False,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign a narrower token under a token, as the agent that holds it. What is left out is as the parent has it."""
    from pfc.cli.tool_patterns import matching
    from pfc.format.scope import Scope
    from pfc.grants.issuing import find_grant

    folder, spec = open_home(home), option.spec_of(context, file)
    with folder.ledger() as ledger:
        terms = _checked_terms(ledger, spec, name)
        with ledger.transaction() as view:
            above = find_grant(view.state, folder.resolve_token(parent))
        spec = spec.model_copy(
            update={"tools": matching(spec.tools, Scope(above.actions, above.targets).tools())}
        )
        _hand_on(folder, ledger, folder.key(above.grantee, key), above.id, spec, terms, name, bearer, as_json)


def _checked_terms(ledger: "Ledger", spec: "GrantSpec", name: str | None) -> "Terms":
    """Whatever is wrong with the options is found before anything is signed."""
    from pfc.grants.issuing import check_signers, newest_key_id
    from pfc.home import GATEWAY, checked_grant_name

    if name is not None:
        checked_grant_name(name)
    with ledger.transaction() as view:
        state, now, delegatee = view.state, view.now(), spec.to or GATEWAY
        if not state.keys.is_active_at(newest_key_id(state, delegatee, now), now):
            raise InputError(f"{quoted(delegatee)} has no active key. Make one with `pfc key rotate`.")
        holder = spec.holder
        terms = spec.terms(
            holder if not holder or state.keys.get(holder) else newest_key_id(state, holder, now)
        )
        check_signers(state, terms, now, None if spec.depth else delegatee)
    return terms


def _hand_on(
    folder: "Home",
    ledger: "Ledger",
    issuer: "SigningKey",
    parent_id: str,
    spec: "GrantSpec",
    terms: "Terms | None",
    name: str | None,
    bearer: bool,
    as_json: bool,
    caller: str | None = None,
) -> None:
    from pfc.format.times import parse_duration
    from pfc.gateway.gate import bearer_hash
    from pfc.grants.issuing import issue_token
    from pfc.grants.standing import standing
    from pfc.home import GATEWAY
    from pfc.verify.rules.policies import private_policy_of
    from pfc.verify.verdicts import is_usable

    secret = f"pfc_{secrets.token_urlsafe(32)}" if bearer else None
    token_id = issue_token(
        ledger,
        issuer,
        parent_id,
        delegatee=spec.to or GATEWAY,
        tools=spec.tools or None,
        ttl=None if spec.ttl is None else parse_duration(spec.ttl),
        risk=spec.risk,
        terms=terms,
        depth=spec.depth,
        extensions=({"bearerHash": bearer_hash(secret)} if secret else {})
        | ({"callerName": caller} if caller else {}),
    ).token_id
    with ledger.transaction() as view:
        stored = view.state.artifacts.get(token_id)
        assert stored is not None
        signed = standing(view.state, stored, view.now())
        committed = private_policy_of(view.state, signed.token)
        earlier = view.state.artifacts.get(folder.resolve_token(name)) if name else None
        if earlier is not None and is_usable(view.state, earlier, view.now()):
            warn(f"The name's earlier token stays in force. To end it: pfc revoke {earlier.artifact.id}")
    if name is not None:
        folder.name_token(name, token_id)
    if as_json:
        more = {"bearerSecret": secret, "policyCommitment": committed and committed.commitment}
        emit_json(signed.to_json() | {label: value for label, value in more.items() if value})
        return
    # Standard output holds the id alone, for `TOKEN=$(pfc grant ...)`.
    show_standing(signed, [name] if name else [], warn)
    if committed:
        warn(f"  policy    private, with the commitment {committed.commitment}")
    if secret:
        warn(f"  secret    {secret} (shown only now)")
    say(token_id)
