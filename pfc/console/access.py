"""Who may use the console: this site's own pages, in the browser that opened the one-time link.

The session is a bearer token and not a cookie. A browser would send a cookie with a forged request, and to
every other server on this host, whatever its port.
"""

import secrets

from starlette.datastructures import Headers

ADDRESS = "127.0.0.1"

RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    def __init__(self, port: int) -> None:
        # A browser leaves the default port out.
        self._hosts = [f"{name}:{port}".removesuffix(":80") for name in (ADDRESS, "localhost")]
        self._login_secret = secrets.token_urlsafe(32)
        self._token: str | None = None
        # A fragment is never sent, so a link preview or a proxy's log cannot use it up or keep it.
        self.login_link = f"http://{self._hosts[0]}/#login={self._login_secret}"

    def is_own_site(self, headers: Headers) -> bool:
        """The Host stops DNS rebinding, and the Origin stops other pages, those on other local ports too."""
        hosts = [host.lower() for host in headers.getlist("host")]
        return (
            len(hosts) == 1
            and hosts[0] in self._hosts
            and all(origin == f"http://{hosts[0]}" for origin in headers.getlist("origin"))
        )

    def log_in(self, secret: str) -> str | None:
        """The session's token, the first time that the right secret is shown."""
        if self._token is not None or not _same(secret, self._login_secret):
            return None
        self._token = secrets.token_urlsafe(32)
        return self._token

    def is_logged_in(self, headers: Headers) -> bool:
        return self._token is not None and _same(headers.get("authorization", ""), f"Bearer {self._token}")


def _same(given: str, expected: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, expected)
