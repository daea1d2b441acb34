"""All that the service reads from files, at its start and at each reload. It is taken whole or not at all."""

import re
import ssl
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from pfc.errors import PfcError
from pfc.location import home_path
from pfc.mcp.config import FILE_NAME, Config, Server
from pfc.mcp.http.front import PATH
from pfc.mcp.http.issuer import check_authorities
from pfc.mcp.start import CommonOptions, checked_connector
from pfc.notices.settings import ApprovalSettings, load_settings
from pfc.page.server import load_certificate

NOT_FOR_THE_PAGE = re.compile(rf"({PATH}|/\.well-known)(/|$)|/(healthz|readyz|metrics)/*$")


@dataclass(frozen=True)
class ServiceOptions(CommonOptions):
    listen: str
    tls_cert: Path | None = None
    tls_key: Path | None = None
    unready_for: timedelta | None = None


@dataclass(frozen=True)
class Settings:
    config: Config
    upstreams: dict[str, Server]  # Those that name a server. The rest are for `pfc gateway -- COMMAND`.
    approvals: ApprovalSettings
    tls: ssl.SSLContext | None


def read_settings(options: ServiceOptions) -> Settings:
    home, config = home_path(options.home), options.settings()
    file = options.config or home / FILE_NAME
    upstreams = {name: each for name, each in config.upstreams.items() if each.command or each.url}
    if not upstreams:
        raise PfcError(f"There is nothing to serve. Give {file} an [upstreams.NAME] with a command or a url.")
    for name in upstreams:
        if "/" in checked_connector(name) or name in (".", ".."):
            raise PfcError(f"{file}: the upstream {name!r} cannot be part of an address. Rename it.")
    check_authorities(config.sign_in)
    # Nobody is there to type a key's passphrase, least of all at a reload.
    tls = load_certificate(options.tls_cert, options.tls_key, password="")
    approvals = load_settings(home)
    if NOT_FOR_THE_PAGE.match(path := urlsplit(approvals.page or "").path):
        raise PfcError(f"The service itself answers at {path}. Give page in approvals.toml another path.")
    return Settings(config, upstreams, approvals, tls)
