"""`pfc grant`, `pfc delegate` and `pfc grants`. The options that a grant file can hold are named as its keys."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pfc.cli.common import (
    HomeOption,
    JsonOption,
    KeyOption,
    YesOption,
    confirm,
    emit_json,
    open_home,
    say,
    warn,
)
from pfc.cli.gateway import CommandArgument, UpstreamOption, read_gateway_options
from pfc.cli.handed_over import LedgerOption, TrustOption, refuse_without_ledger, replayed
from pfc.cli.people import AsPersonOption, GovernanceKeyOption, PersonKeyOption, signing
from pfc.cli.repeats import refuse_strays
from pfc.cli.verify import ArtifactsOption, KeysOption
from pfc.format.text import counted

if TYPE_CHECKING:
    from pfc.grants.standing import Standing
    from pfc.mcp.connect import ToolInfo


def repeatable(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.")


ToolsOption = Annotated[
    list[str] | None,
    repeatable("--tool", "CONNECTOR:TOOL", "A tool to allow, or a pattern such as 'git:*'."),
]
ArgsOption = Annotated[
    list[str] | None,
    repeatable("--arg", "RULE", "A constraint on arguments, such as 'path under /srv/docs'."),
]
MaxCallsOption = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="The most calls that it allows.")
]
BudgetsOption = Annotated[
    list[str] | None, repeatable("--budget", "RULE", "Such as 'calls <= 60 per 1m' or 'sum amount <= 5000'.")
]
RequireApprovalOption = Annotated[bool, typer.Option("--require-approval", help="Every call needs approval.")]
ApproveWhenOption = Annotated[
    list[str] | None,
    repeatable(
        "--approve-when",
        "RULE",
        "Calls that need approval: 'git:git_commit', 'amount > 4000', or 'mail:send after web:fetch within 8h'.",
    ),
]
ApproveUnlessOption = Annotated[
    list[str] | None,
    repeatable("--approve-unless", "RULE", "Calls need approval unless they meet this constraint."),
]
ApproversOption = Annotated[
    list[str] | None,
    repeatable(
        "--approver", "NAME", "A person, or a key's owner, who may approve. Default: any admin, or approver."
    ),
]
QuorumOption = Annotated[
    int | None, typer.Option(metavar="K", min=1, help="How many approvers must sign. Default: 1.")
]
HolderOption = Annotated[
    str | None, typer.Option(metavar="OWNER", help="Whose key must sign each request, or its id.")
]
ToOption = Annotated[str | None, typer.Option(metavar="AGENT", help="Who gets the token. Default: gateway.")]
DepthOption = Annotated[
    int | None, typer.Option(metavar="N", help="How many times it may be delegated on. Default: 0.")
]
RiskOption = Annotated[
    str | None, typer.Option(metavar="CLASS", help="HIGH, MEDIUM or LOW: how fresh a check's view must be.")
]
FileOption = Annotated[
    Path | None, typer.Option("--file", metavar="FILE", help="A TOML file of these options.")
]
NameOption = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="A name to use for the token. Reusing one moves it here."),
]
BearerOption = Annotated[bool, typer.Option("--bearer", help="Make a secret for callers over HTTP.")]
SubjectOption = Annotated[
    str | None,
    typer.Option(
        "--subject", metavar="SUBJECT", help="The only caller who may use it, after signing in with OAuth."
    ),
]
IssuerOption = Annotated[
    str | None,
    typer.Option("--issuer", metavar="URL", help="Where the subject signs in. Default: as pfc.toml says."),
]


def grant(
    context: typer.Context,
    command: CommandArgument = None,
    tools: ToolsOption = None,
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
    pin: Annotated[
        bool, typer.Option("--pin", help="Sign each tool's definition, and refuse a tool that changes.")
    ] = False,
    upstream: UpstreamOption = None,
    ttl: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long it lasts. Default: 8h.")
    ] = None,
    args: ArgsOption = None,
    max_calls: MaxCallsOption = None,
    budgets: BudgetsOption = None,
    require_approval: RequireApprovalOption = False,
    approve_when: ApproveWhenOption = None,
    approve_unless: ApproveUnlessOption = None,
    approvers: ApproversOption = None,
    quorum: QuorumOption = None,
    holder: HolderOption = None,
    group: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Let `after` see the calls under every grant of this group."),
    ] = None,
    to: ToOption = None,
    depth: DepthOption = None,
    risk: RiskOption = None,
    file: FileOption = None,
    name: NameOption = None,
    bearer: BearerOption = False,
    subject: SubjectOption = None,
    issuer: IssuerOption = None,
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign a root, and a token under it to this home's gateway."""
    from pfc.grants.spec import GrantSpec

    spec, words = GrantSpec.of(file, _spec_options(context)), command or []
    if policy is None and spec.tools and not any("*" in tool for tool in spec.tools):
        # `--tool a:b c:d` leaves the later names where a server's command would be.
        if all(re.fullmatch(r"[\w.-]+:[\w.#-]+", word) for word in words):
            spec, words = spec.model_copy(update={"tools": [*spec.tools, *words]}), []
        refuse_strays(context, words)
    folder = open_home(home)
    person, recorder = signing(folder, signer, key, governance_key)
    signed = folder.grant(
        name=name,
        bearer=bearer,
        subject=subject,
        issuer=issuer,
        policy=policy,
        caller=caller,
        command=words,
        upstream=upstream,
        list_tools=partial(wrapped_tools, folder.path),
        read_only=read_only,
        person=person,
        key=recorder,
        confirm=partial(_confirm_tools, yes=yes),
        warn=warn,
        **spec.model_dump(),
    )
    show_signed(signed, as_json)


def delegate(
    context: typer.Context,
    parent: Annotated[str, typer.Argument(metavar="TOKEN", help="The id or name of the token to narrow.")],
    tools: ToolsOption = None,
    ttl: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long it lasts. Default: as its parent.")
    ] = None,
    args: ArgsOption = None,
    max_calls: MaxCallsOption = None,
    budgets: BudgetsOption = None,
    require_approval: RequireApprovalOption = False,
    approve_when: ApproveWhenOption = None,
    approve_unless: ApproveUnlessOption = None,
    approvers: ApproversOption = None,
    quorum: QuorumOption = None,
    holder: HolderOption = None,
    to: ToOption = None,
    depth: DepthOption = None,
    risk: RiskOption = None,
    file: FileOption = None,
    name: NameOption = None,
    bearer: BearerOption = False,
    subject: SubjectOption = None,
    issuer: IssuerOption = None,
    key: KeyOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sign a narrower token under a token, as the agent that holds it. What is left out is as the parent has it."""
    options: dict[str, Any] = _spec_options(context) | {"tools": tools or None}
    signed = open_home(home).delegate(
        parent,
        file=file,
        name=name,
        bearer=bearer,
        subject=subject,
        issuer=issuer,
        key=key,
        warn=warn,
        **options,
    )
    show_signed(signed, as_json)


def grants(
    everything: Annotated[bool, typer.Option("--all", help="Also list expired and revoked tokens.")] = False,
    subject: Annotated[
        str | None,
        typer.Option("--subject", metavar="SUBJECT", help="List only the tokens that name this subject."),
    ] = None,
    ledger: LedgerOption = None,
    trust: TrustOption = None,
    artifacts: ArtifactsOption = None,
    keys: KeysOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the tokens in force, with their terms and what is left of their budgets."""
    from pfc.grants.listing import grants_in

    if ledger is None:
        refuse_without_ledger(trust=trust, artifacts=artifacts, keys=keys)
        _list(open_home(home).grants(ended=True), subject, everything, as_json, "`pfc grant` makes one.")
        return
    with replayed(ledger, trust, artifacts=artifacts, keys=keys) as given:
        known, everything = grants_in(given.state, given.now()), everything or given.state.is_excerpt
        _list(known, subject, everything, as_json, "--all lists those that have ended.")


def _list(
    known: "list[Standing]", subject: str | None, everything: bool, as_json: bool, if_none: str
) -> None:
    if subject is not None:
        known = [each for each in known if (named := each.token.extensions.subject) and named.id == subject]
    listed = [each for each in known if everything or each.is_in_force]
    if as_json:
        emit_json([each.to_json() | {"names": each.names} for each in listed])
        return
    for each in listed:
        _show(each, say)
    if not listed:
        say(f"No token is in force. {if_none}")
    for each in known:
        if not everything and each.names and each.status == "expired":
            say(f"{each.names[0]}: {each.obstacles[0]}")


def wrapped_tools(home: Path, connector: str) -> "list[ToolInfo] | None":
    from pfc.clients.wrapped import tools_of_wrapped

    return tools_of_wrapped(home, read_gateway_options, connector)


def _spec_options(context: typer.Context) -> dict[str, Any]:
    from pfc.grants.spec import GrantSpec

    return {name: value for name, value in context.params.items() if name in GrantSpec.model_fields}


def _confirm_tools(tools: dict[str, bool], *, yes: bool) -> None:
    warn(f"{counted(len(tools), 'tool')}:")
    for name, read_only in tools.items():
        warn(f"  {name}{'  (read-only, says the server)' if read_only else ''}")
    confirm("Grant these?", yes=yes)


def signed_json(signed: "Standing") -> dict[str, Any]:
    more = {"bearerSecret": signed.bearer_secret, "policyCommitment": signed.policy_commitment}
    return signed.to_json() | {label: value for label, value in more.items() if value}


def show_signed(signed: "Standing", as_json: bool) -> None:
    if as_json:
        emit_json(signed_json(signed))
        return
    # Standard output holds the id alone, for `TOKEN=$(pfc grant ...)`.
    _show(signed, warn)
    if signed.policy_commitment:
        warn(f"  policy    private, with the commitment {signed.policy_commitment}")
    if signed.bearer_secret:
        warn(f"  secret    {signed.bearer_secret} (shown only now)")
    say(signed.token_id)


def _show(standing: "Standing", write: Callable[[str], None]) -> None:
    facts = standing.to_json()
    write(f"{facts['tokenId']}{''.join(f' ({name})' for name in standing.names)}: {standing.status}")
    rows = [
        *(("problem", text) for text in standing.obstacles),
        *(("warning", text) for text in standing.warnings),
        ("by", standing.granted_by),
        ("from", f"{facts['issuer']} to {facts['delegatee']}, under {facts['parentId']}"),
        ("subject", standing.token.extensions.subject),
        ("until", facts["expiresAt"]),
        ("tools", ", ".join(standing.tools)),
        *(("argument", text) for text in facts["constraints"]),
        *(("budget", f"{budget} ({left} left)") for budget, left in standing.budgets.items()),
        *(("approval", text) for text in facts["approvals"]),
        ("group", standing.group),
        ("pinned", standing.pinned and counted(len(standing.pinned), "tool")),
        ("holder", facts["holderKeyId"] and f"{facts['holderKeyId']} signs each request"),
        ("depth", facts["depth"] and f"may be delegated {counted(facts['depth'], 'more time')}"),
    ]
    for label, text in rows:
        if text:
            write(f"  {label:9} {text}")
