"""Starts a gateway from its options: first the settings, then the server, and only then pfc itself.

Loading pfc takes about as long as a server needs to start, so the two overlap. So this module imports the
gateway only after it has started the server.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from pfc.errors import PfcError
from pfc.format.times import parse_duration
from pfc.location import home_path
from pfc.mcp.child import Child
from pfc.mcp.config import Config, load_config

if TYPE_CHECKING:
    from pfc.gateway.gateway import ConnectorGateway
    from pfc.home import Home

_CLOSE_SECONDS = 3


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    """The options that `pfc gateway` and `pfc serve` share, under their names."""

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

    def settings(self) -> Config:
        return load_config(self.config, home_path(self.home))

    @contextmanager
    def open_gateway(self) -> Iterator[tuple["Home", "ConnectorGateway"]]:
        from pfc.home import Home

        home = Home(self.home, ledger=self.ledger)
        gateway = home.gateway(
            keep_payloads=self.payloads,
            wait_for_approval=self.patience(),
            wait_under_private_policy=self.wait_under_private_policy,
        )
        try:
            yield home, gateway
        finally:
            _without_waiting_long(gateway.close)


@dataclass(frozen=True)
class GatewayOptions(CommonOptions):
    connector: str
    command: Sequence[str] = ()
    token: str | None = None
    upstream: str | None = None
    listen: str | None = None


def run_gateway(options: GatewayOptions) -> bool:
    """Serves until the input ends or a signal arrives. False if the server of a client on stdio stopped first."""
    fill_closed_streams()
    config = options.settings()
    server = config.server(checked_connector(options.connector), options.command, options.upstream)
    options.patience()  # A wrong option starts no server.
    with ExitStack() as cleanup:
        child = None
        if server.command and options.listen is None:
            child = Child(server.command, config.for_command(server))
            cleanup.callback(child.stop)

        from pfc.mcp.serve import GuardedServer

        home, gateway = cleanup.enter_context(options.open_gateway())
        guarded = GuardedServer(home, gateway, options.connector, server, options.token)
        if options.listen is None:
            return guarded.on_stdio(config, child)
        guarded.on_http(config, options.listen)
        return True


def _without_waiting_long(close: Callable[[], None]) -> None:
    """Closing saves the outcomes first. The rest needs the ledger's lock, and only speeds up the next start."""
    closing = threading.Thread(target=close, daemon=True)
    closing.start()
    closing.join(_CLOSE_SECONDS)


def checked_connector(name: str) -> str:
    if not name or name != name.strip() or ":" in name:
        raise PfcError(f"{name!r} cannot name a connector: a name holds no ':' and no space at either end.")
    return name


def fill_closed_streams() -> None:
    """Or the ledger or a pipe would be opened in a closed stream's place, and get its answers or its log."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
