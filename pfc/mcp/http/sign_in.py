"""pfc as an OAuth resource server: what it tells a client about signing in, and which access tokens it accepts.

An access token says who calls, and that their client may come here: what they may do is in their grants. It goes no
further than this module, and nothing of a token that was refused is repeated to anyone.
"""

import time
from typing import NamedTuple
from urllib.parse import quote

import jwt
from starlette.types import Scope

from pfc.format.canonical import JsonObject
from pfc.format.subjects import OAuthSubject
from pfc.limits import MAX_NAME_LENGTH
from pfc.mcp.config import SignIn
from pfc.mcp.http.issuer import ALGORITHMS, IssuerKeys

METADATA_PATH = "/.well-known/oauth-protected-resource"
# How far the issuer's clock may be ahead. A token's end gets no such grace.
_SKEW_SECONDS = 60
_FAULTS = {
    jwt.ExpiredSignatureError: "has expired",
    jwt.ImmatureSignatureError: "is not valid yet",
    jwt.InvalidAudienceError: "is for another audience",
    jwt.InvalidIssuerError: "is from another issuer",
    jwt.MissingRequiredClaimError: "lacks its issuer, audience or expiry",
}
_UNREADABLE = "is not a signed JWT that pfc can read"


class AccessTokenError(Exception):
    status, code = 401, "invalid_token"

    def __init__(self, fault: str) -> None:
        super().__init__(f"the access token {fault}")


class ScopeError(AccessTokenError):
    """A refresh would bring the same scopes, so the client is told to ask for more."""

    status, code = 403, "insufficient_scope"


class SignedIn(NamedTuple):
    subject: OAuthSubject
    until: float  # In seconds since 1970.


class ResourceServer:
    """Each endpoint is a resource of its own, so a token for one upstream is refused at another."""

    def __init__(self, settings: SignIn, keys: IssuerKeys | None = None) -> None:
        self.settings = settings
        self._keys = keys or IssuerKeys(settings)

    def metadata(self, scope: Scope, path: str) -> JsonObject:
        """RFC 9728's document for the endpoint at `path`."""
        scopes = list(self.settings.scopes_to_ask_for)
        return {
            "resource": self._origin(scope) + quote(path),
            "authorization_servers": [self.settings.issuer],
            "bearer_methods_supported": ["header"],
            **({"scopes_supported": scopes} if scopes else {}),
        }

    def challenge(self, scope: Scope, fault: AccessTokenError | None) -> str:
        """The value of WWW-Authenticate."""
        fields = {"realm": "pfc", "resource_metadata": self._origin(scope) + METADATA_PATH + _path(scope)}
        if scopes := self.settings.scopes_to_ask_for:
            fields["scope"] = " ".join(scopes)
        if fault is not None:
            fields |= {"error": fault.code, "error_description": str(fault)}
        return "Bearer " + ", ".join(f'{name}="{value}"' for name, value in fields.items())

    async def signed_in(self, scope: Scope, access_token: str) -> SignedIn:
        """Raises AccessTokenError, or IssuerUnavailableError if the token cannot be checked now."""
        claims = await self._claims(
            access_token, self.settings.audience or self._origin(scope) + _path(scope)
        )
        if type(until := claims["exp"]) not in (int, float) or not time.time() < until:
            raise AccessTokenError(_FAULTS[jwt.ExpiredSignatureError])
        if "cnf" in claims:
            raise AccessTokenError("is bound to a key, and pfc takes only bearer tokens")
        name = claims.get(claim := self.settings.subject_claim)
        if not (isinstance(name, str) and 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
            raise AccessTokenError("names no subject in the claim that pfc reads")
        if claim == "email" and claims.get("email_verified") is not True:
            raise AccessTokenError("does not say that its email is verified")
        if missing := [scope for scope in self.settings.scopes_to_hold if scope not in _scopes_in(claims)]:
            raise ScopeError(f"lacks the scope {' and '.join(missing)}")
        return SignedIn(OAuthSubject(issuer=self.settings.issuer, id=name), min(until, 1e12))

    async def _claims(self, access_token: str, audience: str) -> JsonObject:
        try:
            unchecked = jwt.decode_complete(access_token, options={"verify_signature": False})
            header = unchecked["header"]
            self._check_issuer(unchecked["payload"].get("iss"))  # Or its key need not be looked for.
            if header.get("alg") not in ALGORITHMS:
                raise AccessTokenError("is not signed with a public-key algorithm that pfc accepts")
            for key in await self._keys.matching(header.get("kid"), header["alg"]):
                try:
                    return self._checked(access_token, key, audience)
                except jwt.InvalidSignatureError:
                    continue
        except (jwt.PyJWTError, ValueError, RecursionError) as cause:
            raise AccessTokenError(_FAULTS.get(type(cause), _UNREADABLE)) from None
        raise AccessTokenError("is not signed by a key of the issuer")

    def _check_issuer(self, stated: object) -> None:
        if stated == self.settings.issuer:
            return
        if isinstance(stated, str) and stated.rstrip("/") == self.settings.issuer.rstrip("/"):
            raise AccessTokenError("is from another issuer than sign_in.issuer, though only by a final slash")
        raise jwt.InvalidIssuerError

    def _checked(self, access_token: str, key: jwt.PyJWK, audience: str) -> JsonObject:
        return jwt.decode(
            access_token,
            key,
            ALGORITHMS,
            {"require": ["iss", "aud", "exp"], "enforce_minimum_key_length": True},
            issuer=self.settings.issuer,
            audience=[audience] if self.settings.audience else [audience, f"{audience}/"],
            leeway=_SKEW_SECONDS,
        )

    def _origin(self, scope: Scope) -> str:
        """Never from the Host header, or a caller could choose the audience."""
        if self.settings.public_url:
            return self.settings.public_url.rstrip("/")
        host, port = scope["server"]
        return f"{scope['scheme']}://{f'[{host}]' if ':' in host else host}:{port}"


def _scopes_in(claims: JsonObject) -> list[object]:
    """RFC 9068 has them as words in `scope`. Some issuers write a list, or call the claim `scp`."""
    stated = claims.get("scope", claims.get("scp"))
    return [*stated.split(" ")] if isinstance(stated, str) else stated if isinstance(stated, list) else []


def _path(scope: Scope) -> str:
    return quote(scope["path"].rstrip("/"))
