"""`pfc login` and `pfc logout`: the gateway's own account at a server that asks for OAuth."""

import sys
from typing import Annotated

import typer

from pfc.cli.common import HomeOption, say, warn
from pfc.cli.gateway import ConfigOption, read_gateway_options
from pfc.errors import InputError
from pfc.location import home_path

ConnectorArgument = Annotated[
    str, typer.Argument(metavar="CONNECTOR", help="The server's name in grants and in pfc.toml.")
]


def login(
    connector: ConnectorArgument,
    browser: Annotated[
        bool,
        typer.Option(help="Open a browser here. Otherwise sign in on any machine, and paste the result."),
    ] = True,
    scopes: Annotated[
        list[str] | None, typer.Option("--scope", metavar="SCOPE", help="Ask for this scope. Repeatable.")
    ] = None,
    client: Annotated[
        str | None, typer.Option("--client", metavar="CLIENT", help="Take the URL from this client's entry.")
    ] = None,
    upstream: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The URL, if neither pfc.toml nor a wrapped entry has it."),
    ] = None,
    config: ConfigOption = None,
    home: HomeOption = None,
) -> None:
    """Sign the gateway in to an MCP server that asks for OAuth. A running gateway needs no restart."""
    from pfc.clients.wrapped import find_server
    from pfc.mcp.logins.commands import sign_in

    if client and upstream:
        raise InputError("Give either --client or --upstream, not both.")
    folder = home_path(home)
    server, environment = find_server(folder, read_gateway_options, connector, config, client, upstream)
    ask = None if browser and _has_browser() else _ask_for_address
    signed_in = sign_in(server, folder, environment, scopes or (), ask)
    granted = f", with the scopes {' '.join(signed_in.scopes)}" if signed_in.scopes else ""
    say(f"Signed in to {connector} at {signed_in.issuer}{granted}.", "green")
    if not signed_in.lasts:
        warn("The issuer gave no refresh token, so you must sign in again when this token expires.")


def logout(connector: ConnectorArgument, config: ConfigOption = None, home: HomeOption = None) -> None:
    """Delete the gateway's tokens for an MCP server, and ask their issuer to revoke them."""
    from pfc.mcp.config import load_config
    from pfc.mcp.logins.commands import sign_out

    folder = home_path(home)
    server = load_config(config, folder).described(connector)
    signed_out = sign_out(server, folder)
    say(f"Signed out of {connector}." if signed_out.had_tokens else f"pfc was not signed in to {connector}.")
    if server.oauth and server.oauth.is_machine:
        warn("Its client credentials are still in pfc.toml, so the next call gets a new token.")
    elif not signed_out.is_revoked:
        warn("The tokens are deleted, but the issuer did not revoke them. You can do that in its settings.")


def _has_browser() -> bool:
    import webbrowser

    try:
        webbrowser.get()
    except webbrowser.Error:
        return False
    return True


def _ask_for_address(url: str) -> str:
    warn("Open this address in a browser on any machine, and sign in:")
    warn(url)
    warn("The browser ends on a page that does not load. Paste that page's address here:")
    if not (address := sys.stdin.readline()).strip():
        raise InputError("No address was given, so nothing has changed.")
    return address
