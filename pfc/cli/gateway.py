"""`pfc gateway` and `pfc serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pfc.cli.common import HomeOption
from pfc.cli.ledger import split_url
from pfc.cli.page import TlsKeyOption, needing_http
from pfc.errors import InputError

if TYPE_CHECKING:
    from pfc.mcp.start import GatewayOptions

CommandArgument = Annotated[
    list[str] | None, typer.Argument(metavar="-- COMMAND...", help="The command that starts the MCP server.")
]
TokenOption = Annotated[
    str | None, typer.Option("--token", metavar="ID", help="A token's id, or a grant's name.")
]
ConnectorOption = Annotated[
    str | None,
    typer.Option("--connector", metavar="NAME", help="The server's name in grants and in pfc.toml."),
]
UpstreamOption = Annotated[
    str | None,
    typer.Option("--upstream", metavar="URL", help="A Streamable HTTP server, in place of a command."),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Default: pfc.toml in the home folder, if any."),
]
_PayloadsOption = Annotated[bool, typer.Option(help="Keep arguments and results in payloads.jsonl.")]
_WaitOption = Annotated[
    str | None,
    typer.Option(
        metavar="DURATION", help="Hold a call that lacks only an approval for this long, such as 50s."
    ),
]
_PrivateWaitOption = Annotated[
    bool,
    typer.Option(
        "--wait-under-private-policy", help="Do that too under a private policy, though the agent can tell."
    ),
]


def gateway(
    connector: Annotated[
        str, typer.Option(metavar="NAME", help="The server's name in grants and in pfc.toml.")
    ],
    command: CommandArgument = None,
    token: TokenOption = None,
    upstream: UpstreamOption = None,
    listen: Annotated[
        str | None, typer.Option(metavar="[HOST:]PORT", help="Serve Streamable HTTP in place of stdio.")
    ] = None,
    payloads: _PayloadsOption = True,
    wait_for_approval: _WaitOption = None,
    wait_under_private_policy: _PrivateWaitOption = False,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Stand in front of an MCP server, and check and receipt every call to it."""
    from pfc.mcp.start import GatewayOptions, run_gateway

    options = GatewayOptions(
        connector,
        command or (),
        token,
        upstream,
        listen,
        payloads=payloads,
        config=config,
        home=home,
        wait_for_approval=wait_for_approval,
        wait_under_private_policy=wait_under_private_policy,
    )
    if not run_gateway(options):
        raise typer.Exit(1)


def serve(
    listen: Annotated[str, typer.Option(metavar="[HOST:]PORT", help="The default host is 127.0.0.1.")],
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Speak TLS, with this certificate chain, as PEM.")
    ] = None,
    tls_key: TlsKeyOption = None,
    unready_for: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="When told to stop, first go on serving this long while /readyz fails."
        ),
    ] = None,
    payloads: _PayloadsOption = True,
    wait_for_approval: _WaitOption = None,
    wait_under_private_policy: _PrivateWaitOption = False,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Serve every upstream of pfc.toml at /mcp/NAME on one port, with the approvers' page and metrics."""
    from pfc.format.times import parse_duration

    with needing_http("pfc serve"):
        from pfc.service.running import run_service
        from pfc.service.settings import ServiceOptions

    run_service(
        ServiceOptions(
            listen,
            tls_cert,
            tls_key,
            None if unready_for is None else parse_duration(unready_for),
            payloads=payloads,
            config=config,
            home=home,
            wait_for_approval=wait_for_approval,
            wait_under_private_policy=wait_under_private_policy,
        )
    )


def read_gateway_options(arguments: list[str]) -> "GatewayOptions":
    """What `pfc gateway` would make of these arguments. Its own parser reads them, so the two cannot differ."""
    from pfc.mcp.start import GatewayOptions

    parser = typer.Typer(add_completion=False)
    parser.command()(gateway)
    rest, database = split_url(arguments)
    try:
        given = typer.main.get_command(parser).make_context("gateway", rest).params
    except typer.TyperException as cause:
        raise InputError(f"The gateway's options are wrong. {cause.format_message()}") from None
    given |= {name: Path(given[name]) if given[name] else None for name in ("config", "home")}
    given["command"] = given["command"] or ()
    return GatewayOptions(**given, ledger=database)
