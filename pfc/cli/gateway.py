"""`pfc gateway`."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from pfc.cli.common import HomeOption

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
    payloads: Annotated[bool, typer.Option(help="Keep arguments and results in payloads.jsonl.")] = True,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Stand in front of an MCP server, and check and receipt every call to it."""
    from pfc.location import home_path
    from pfc.mcp.child import Child
    from pfc.mcp.config import checked_connector, load_config

    _fill_closed_streams()
    settings = load_config(config, home_path(home))
    server = settings.server(checked_connector(connector), command or (), upstream)
    with ExitStack() as cleanup:
        child = None
        if server.command and listen is None:
            # Before the imports below, so that the server starts up while they load.
            child = Child(server.command, settings.for_servers())
            cleanup.callback(child.stop)

        from pfc.home import Home
        from pfc.mcp.serve import Service

        folder = Home(home)
        checker = cleanup.enter_context(folder.gateway(keep_payloads=payloads))
        service = Service(folder, checker, connector, server, settings, token)
        if listen is not None:
            service.on_http(listen)
        elif not service.on_stdio(child):
            raise typer.Exit(1)


def _fill_closed_streams() -> None:
    """Or the ledger or a pipe would be opened in a closed stream's place, and get its answers or its log."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
