"""Who may reach the HTTP front at all: the Host and Origin checks, and the allowance for strangers."""

import re
import time
from collections.abc import Callable, Sequence
from itertools import filterfalse
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from pfc.mcp.config import Config
from pfc.mcp.setting_values import is_origin
from pfc.mcp.streams import log

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_AUTHORITY = re.compile(r"([\w.-]+|\[[\w:.]+\])(?::\d+)?")


class SiteCheck:
    """Keeps a web page from reaching the gateway through the user's browser, by DNS rebinding or otherwise."""

    def __init__(self, listen_host: str, config: Config) -> None:
        self._hosts = {host.lower() for host in (*LOOPBACK, listen_host, *config.http.allowed_hosts)}
        if config.sign_in and config.sign_in.public_url:
            self._hosts.add(_host_name(urlsplit(config.sign_in.public_url).netloc) or listen_host)
        self._origins = {origin.lower() for origin in config.http.allowed_origins}
        for origin in filterfalse(is_origin, sorted(self._origins)):
            advice = "Write it in full, with no wildcard, space or default port."
            log("warning", reason=f"No browser sends the origin '{origin}' of http.allowed_origins. {advice}")

    def fault(self, headers: Headers) -> str | None:
        hosts = headers.getlist("host")
        if len(hosts) != 1 or _host_name(hosts[0]) not in self._hosts:
            return "This Host is not allowed. See http.allowed_hosts in pfc.toml."
        if not all(map(self._is_allowed_origin, headers.getlist("origin"))):
            return "This Origin is not allowed. See http.allowed_origins in pfc.toml."
        return None

    def _is_allowed_origin(self, origin: str) -> bool:
        return origin.lower() in self._origins or _host_name(origin.partition("://")[2]) in LOOPBACK


def _host_name(authority: str) -> str | None:
    match = _AUTHORITY.fullmatch(authority.lower())
    return match[1] if match else None


def bearer_secret(authorization: Sequence[str]) -> str | None:
    scheme, _, secret = authorization[0].partition(" ") if len(authorization) == 1 else ("", "", "")
    return secret.strip() or None if scheme.lower() == "bearer" else None


class Allowance:
    """A token bucket: `burst` at once, then one every `seconds`."""

    def __init__(self, burst: int, seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._burst = burst
        self._seconds = seconds
        self._clock = clock
        self._left = float(burst)
        self._counted_at = clock()

    def take(self) -> bool:
        now = self._clock()
        self._left = min(self._burst, self._left + (now - self._counted_at) / self._seconds)
        self._counted_at = now
        if self._left < 1:
            return False
        self._left -= 1
        return True
