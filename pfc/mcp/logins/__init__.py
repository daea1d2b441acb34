"""The gateway's own OAuth sign-ins to its upstreams: one account for each connector, whoever calls."""

from pfc.errors import PfcError


class NoTokenError(PfcError):
    """There is no access token to send, so the request was not sent."""
