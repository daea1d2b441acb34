"""Starts a gateway from its options: first the settings, then the server, and only then pfc itself.

Loading pfc takes about as long as a server needs to start, so the two overlap. So this module imports the
gateway only after it has started the server.
"""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from pfc.errors import PfcError
from pfc.format.times import parse_duration
from pfc.location import home_path
from pfc.mcp.child import Child
from pfc.mcp.config import load_config

_CLOSE_SECONDS = 3


@dataclass(frozen=True)
class GatewayOptions:
    """The options of `pfc gateway`, under their names."""

    connector: str
    command: Sequence[str] = ()
    token: str | None = None
    upstream: str | None = None
    listen: str | None = None
    payloads: bool = True
    config: Path | None = None
    home: Path | None = None
    ledger: str | None = None
    wait_for_approval: str | None = None
    wait_under_private_policy: bool = False

    def patience(self) -> timedelta | None:
        if self.wait_under_private_policy and self.wait_for_approval is None:
            raise PfcError("--wait-under-private-policy goes with --wait-for-approval, which says how long.")
        return None if self.wait_for_approval is None else parse_duration(self.wait_for_approval)


def run_gateway(options: GatewayOptions) -> bool:
    """Serves until the input ends or a signal arrives. False if the server of a client on stdio stopped first."""
    _fill_closed_streams()
    config = load_config(options.config, home_path(options.home))
    server = config.server(_checked_connector(options.connector), options.command, options.upstream)
    patience = options.patience()
    with ExitStack() as cleanup:
        child = None
        if server.command and options.listen is None:
            child = Child(server.command, config.for_servers())
            cleanup.callback(child.stop)

        from pfc.home import Home
        from pfc.mcp.serve import Service

        home = Home(options.home, ledger=options.ledger)
        gateway = home.gateway(
            keep_payloads=options.payloads,
            wait_for_approval=patience,
            wait_under_private_policy=options.wait_under_private_policy,
        )
        cleanup.callback(_without_waiting_long, gateway.close)
        service = Service(home, gateway, options.connector, server, config, options.token)
        if options.listen is None:
            return service.on_stdio(child)
        service.on_http(options.listen)
        return True


def _without_waiting_long(close: Callable[[], None]) -> None:
    """Closing saves the outcomes first. The rest needs the ledger's lock, and only speeds up the next start."""
    closing = threading.Thread(target=close, daemon=True)
    closing.start()
    closing.join(_CLOSE_SECONDS)


def _checked_connector(name: str) -> str:
    if not name or name != name.strip() or ":" in name:
        raise PfcError(f"{name!r} cannot name a connector: a name holds no ':' and no space at either end.")
    return name


def _fill_closed_streams() -> None:
    """Or the ledger or a pipe would be opened in a closed stream's place, and get its answers or its log."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
