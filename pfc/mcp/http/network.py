"""HTTP clients with an upstream's certificates, and the proxy that the environment names."""

import errno
import functools
import os
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import httpx2

from pfc.disk import fingerprint
from pfc.errors import PfcError
from pfc.mcp.config import Tls
from pfc.mcp.setting_values import LOOPBACK_HOSTS

_CONNECT_SECONDS = 10
_REFUSALS = (errno.ECONNREFUSED, errno.ENETUNREACH, errno.EHOSTUNREACH)
_REREAD_SECONDS = 3600  # For the system's authorities.


def client_for_server(url: httpx2.URL, headers: Mapping[str, str], tls: Tls) -> httpx2.AsyncClient:
    is_remote = url.host not in LOOPBACK_HOSTS
    certificates = _shared_certificates(tls, is_remote or url.scheme == "https", _version_of(tls))
    return _client(
        headers={**headers, "accept": "application/json, text/event-stream"},
        timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
        verify=certificates,
        trust_env=is_remote,
    )


def client_for_sign_in(tls: Tls) -> httpx2.AsyncClient:
    """It reaches both the server and its issuer, which may have a public certificate authority."""
    certificates = _certificates(tls, from_environment=True)
    if tls.ca_file:
        certificates.load_default_certs()
    direct = {f"all://[{host}]" if ":" in host else f"all://{host}": None for host in LOOPBACK_HOSTS}
    return _client(verify=certificates, mounts=direct)


def why_unreachable(cause: BaseException | None, shown: Callable[[str], str]) -> str | None:
    """The end of a sentence that begins "pfc cannot reach it". None unless `cause` is a failure to connect."""
    if not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return None
    # No request is in this text. It tells a wrong name from a closed port or a bad certificate.
    words = _refusal_in(cause) or shown(str(cause)) or type(cause).__name__
    reason = f"through the proxy ({words})." if isinstance(cause, httpx2.ProxyError) else f"({words})."
    if "CERTIFICATE_VERIFY_FAILED" in words:
        reason += " If it has a private certificate authority, name that as tls.ca_file in pfc.toml."
    return reason


def _refusal_in(cause: BaseException | None) -> str | None:
    """For a closed port or a missing route, the HTTP library says only that all its attempts failed."""
    while cause is not None:
        if isinstance(cause, OSError) and cause.errno and cause.errno in _REFUSALS:
            return os.strerror(cause.errno)
        cause = (
            cause.exceptions[0]
            if isinstance(cause, BaseExceptionGroup)
            else cause.__cause__ or cause.__context__
        )
    return None


def _client(**options: Any) -> httpx2.AsyncClient:
    try:
        return httpx2.AsyncClient(**options)
    except (ValueError, ImportError, httpx2.InvalidURL):  # Its text could quote the proxy's password.
        raise PfcError(
            "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must be http:// or https:// addresses, and NO_PROXY hosts."
        ) from None


@functools.lru_cache(maxsize=64)
def _shared_certificates(tls: Tls, from_environment: bool, _version: object) -> ssl.SSLContext:
    """Loading the authorities for each session would cost it a megabyte, and hold up all the others."""
    return _certificates(tls, from_environment=from_environment)


def _version_of(tls: Tls) -> object:
    """Changes when the certificates may have, so that a new session gets a renewed one."""
    named = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    with suppress(OSError):  # Loading them reports it.
        files = tuple(
            fingerprint(each) for each in (tls.ca_file, tls.cert_file, tls.key_file, *named) if each
        )
        return named, files, time.monotonic() // _REREAD_SECONDS
    return object()


def _certificates(tls: Tls, *, from_environment: bool) -> ssl.SSLContext:
    setting = "tls.ca_file" if tls.ca_file else "SSL_CERT_FILE or SSL_CERT_DIR"
    try:
        if tls.ca_file:
            context = ssl.create_default_context(cafile=tls.ca_file)
        else:
            context = httpx2.create_ssl_context(trust_env=from_environment)
        if tls.cert_file or tls.key_file:
            setting = "tls.cert_file and tls.key_file, which must be PEM with no passphrase"
            # Given no password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(tls.cert_file or "", tls.key_file, password="")
    except OSError as cause:
        raise PfcError(f"Cannot load {setting}: {cause.strerror}.") from None
    return context
