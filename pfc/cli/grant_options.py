"""The options that `pfc grant` and `pfc delegate` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pfc.grants.spec import GrantSpec


def _repeatable(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} Repeatable.")


Tools = Annotated[
    list[str] | None,
    _repeatable("--tool", "CONNECTOR:TOOL", "A tool to allow, or a pattern such as 'git:*'."),
]
Args = Annotated[
    list[str] | None,
    _repeatable("--arg", "RULE", "A constraint on arguments, such as 'path under /srv/docs'."),
]
MaxCalls = Annotated[int | None, typer.Option(metavar="N", min=0, help="The most calls that it allows.")]
Budgets = Annotated[
    list[str] | None, _repeatable("--budget", "RULE", "Such as 'calls <= 60 per 1m' or 'sum amount <= 5000'.")
]
RequireApproval = Annotated[bool, typer.Option("--require-approval", help="Every call needs approval.")]
ApproveWhen = Annotated[
    list[str] | None,
    _repeatable("--approve-when", "RULE", "Calls that need approval: 'git:git_commit', or 'amount > 4000'."),
]
Approvers = Annotated[
    list[str] | None, _repeatable("--approver", "OWNER", "Who may approve. Default: approver.")
]
Quorum = Annotated[
    int | None, typer.Option(metavar="K", min=1, help="How many approvers must sign. Default: 1.")
]
Holder = Annotated[
    str | None, typer.Option(metavar="OWNER", help="Whose key must sign each request, or its id.")
]
To = Annotated[str | None, typer.Option(metavar="AGENT", help="Who gets the token. Default: gateway.")]
Depth = Annotated[
    int | None, typer.Option(metavar="N", help="How many times it may be delegated on. Default: 0.")
]
Risk = Annotated[
    str | None, typer.Option(metavar="CLASS", help="HIGH, MEDIUM or LOW: how fresh a check's view must be.")
]
File = Annotated[Path | None, typer.Option("--file", metavar="FILE", help="A TOML file of these options.")]
Name = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="A name to use for the token. Reusing one renews it."),
]
Bearer = Annotated[bool, typer.Option("--bearer", help="Make a secret for callers over HTTP.")]


def spec_of(context: typer.Context, file: Path | None) -> "GrantSpec":
    """The command's parameters are named as the keys of a grant file."""
    from pfc.grants.spec import GrantSpec

    flags: dict[str, Any] = {
        name.replace("_", "-"): list(value) if isinstance(value, tuple) else value
        for name, value in context.params.items()
        if name in GrantSpec.model_fields
    }
    return GrantSpec.of(file, flags)
