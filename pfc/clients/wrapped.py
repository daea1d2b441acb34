"""Finds the server behind a wrapped entry of a client, so that a grant or a sign-in needs no command or URL for it.

Only the user's own entries for this home are started. A file that a repository could have brought is never a source
of commands.
"""

import asyncio
import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, suppress
from pathlib import Path

from pfc.clients.configuration import Configuration
from pfc.clients.doctor import OptionReader
from pfc.clients.known import CLIENTS
from pfc.clients.launching import Launch, launch_of
from pfc.clients.remote import obstacle
from pfc.clients.wrap import plain_name
from pfc.errors import InputError, PfcError
from pfc.location import home_path
from pfc.mcp.config import Server, load_config
from pfc.mcp.connect import ToolInfo, ask_for_tools, connect
from pfc.mcp.handover import FROM_ENVIRONMENT
from pfc.mcp.start import GatewayOptions


def tools_of_wrapped(home: Path, read: OptionReader, connector: str) -> list[ToolInfo] | None:
    """The first such server is started as its client would start it. None if there is none."""
    for launch, options in _gateways(home, read):
        if options.connector == connector and not launch.unknown:
            try:
                with chdir(launch.folder):
                    config = load_config(options.config, home)
                    server = config.server(connector, options.command, options.upstream, launch.environment)
                    return asyncio.run(ask_for_tools(connect(server, config, environment=launch.environment)))
            except OSError as cause:
                raise PfcError(f"Cannot start the wrapped server: {cause}") from None
    return None


def find_server(
    home: Path, read: OptionReader, connector: str, settings: Path | None, client: str | None, url: str | None
) -> tuple[Server, Mapping[str, str]]:
    """The connector's server, and the environment in which its gateway runs. Nothing is started."""
    config = load_config(settings, home)
    described = config.described(connector)
    if url:
        return config.server(connector, (), url), os.environ
    gateways = _entries_of(client, read, connector) if client else _gateways(home, read)
    # A wrapped entry may have this name and another URL than the file, and then has a sign-in of its own.
    found: dict[str | None, tuple[Server, Mapping[str, str]]] = {}
    if not client and (described.url or described.command):
        found[described.url] = described, os.environ
    for launch, options in gateways:
        if options.connector == connector:
            with chdir(launch.folder):
                if options.home and home_path(options.home).resolve() != home.resolve():
                    raise InputError(
                        f"The gateway of {connector} has another home. Give --home {options.home}."
                    )
                config = load_config(settings or options.config, home)
            server = config.server(connector, options.command, options.upstream, launch.environment)
            if unknown := [each for each in launch.unknown if each in (server.url or "")]:
                raise InputError(f"Only the client can fill in {unknown[0]}. Give --upstream URL.")
            found.setdefault(server.url, (server, launch.environment))
    if any(found):
        found.pop(None, None)  # Nobody signs in to a command.
    if len(found) > 1:
        raise InputError(f"Several servers are called {connector}. Choose with --client or --upstream.")
    if not found:
        raise InputError(
            f"Found no server {connector}. Give the gateway's --config FILE, --client CLIENT or --upstream URL, "
            f"or describe it under [upstreams.{connector}] in pfc.toml."
        )
    return found.popitem()[1]


def _entries_of(client: str, read: OptionReader, connector: str) -> Iterator[tuple[Launch, GatewayOptions]]:
    """The user has named the client, so a project's entries count too, and so do those that are not yet wrapped."""
    found = Configuration(client)
    found.require()
    for file, entry in found.servers():
        if connector in (plain_name(entry.name), entry.option("--connector")) and not found.is_hidden(
            file, entry
        ):
            launch = launch_of(found.client, file, entry)
            if entry.is_wrapped:
                yield launch, read(launch.line[entry.gateway_at + 1 :])
            elif entry.is_remote and not obstacle(entry):
                yield launch, GatewayOptions(connector, upstream=FROM_ENVIRONMENT)


def _gateways(home: Path, read: OptionReader) -> Iterator[tuple[Launch, GatewayOptions]]:
    """A file or an entry that cannot be read is passed over. `pfc doctor` reports it."""
    for client in CLIENTS:
        with suppress(PfcError, OSError):
            found = Configuration(client)
            own_files = {path.resolve() for path in found.client.user_files()}
            for file, entry in found.servers():
                if not entry.is_wrapped or found.is_switched_off(entry) or found.is_shared(file):
                    continue
                with suppress(PfcError, OSError):
                    launch = launch_of(found.client, file, entry)
                    options = read(launch.line[entry.gateway_at + 1 :])
                    # In a project's file, `wrap` spells the home out. One that was downloaded would not.
                    is_own = file.path in own_files or Path(entry.option("--home") or "").is_absolute()
                    named = options.home or launch.environment.get("PFC_HOME")
                    if is_own and home_path(named).resolve() == home.resolve():
                        yield launch, options
