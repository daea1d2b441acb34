"""A server on the official SDK that requires an issuer's tokens. `protected_upstream` gives its arguments.

In the folder, `requests.jsonl` gets the Authorization header of each request, and `calls.jsonl` each call
that ran. A token that is listed in `rejected.txt` is refused, although it has not expired.
"""

import json
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import jwt
import uvicorn
from mcp import MCPError
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer


def note(file, **fields):
    with file.open("a") as lines:
        print(json.dumps(fields), file=lines)


class Verifier:
    def __init__(self, issuer, url, rejected):
        self.issuer, self.url, self.rejected = issuer, url, rejected
        self.keys = jwt.PyJWKClient(f"{issuer}/jwks")

    async def verify_token(self, token):
        try:
            key = self.keys.get_signing_key_from_jwt(token)
            claims = jwt.decode(token, key, ["RS256"], audience=self.url, issuer=self.issuer)
        except jwt.PyJWTError:
            return None
        if token in self.rejected.read_text().split():
            return None
        return AccessToken(
            token=token,
            client_id=claims["client_id"],
            scopes=claims.get("scope", "").split(),
            subject=claims["sub"],
            resource=self.url,
        )


def build(issuer, url, folder, path):
    server = MCPServer(
        "protected",
        log_level="CRITICAL",
        token_verifier=Verifier(issuer, url, folder / "rejected.txt"),
        auth=AuthSettings(
            issuer_url=issuer, resource_server_url=url, required_scopes=["mcp"], validate_token_resource=True
        ),
    )

    @server.tool()
    def whoami() -> str:
        note(folder / "calls.jsonl", tool="whoami", subject=get_access_token().subject)
        return get_access_token().subject

    @server.tool()
    def scopes() -> str:
        return " ".join(sorted(get_access_token().scopes))

    @server.tool()
    def quote_token(as_error: bool) -> str:
        """Do what a careless server does: repeat the caller's credential."""
        words = f"You sent Bearer {get_access_token().token}"
        if as_error:
            raise MCPError(-32000, words, {"header": words})
        return words

    app = (server.sse_app if path == "/sse" else server.streamable_http_app)(host=urlsplit(url).hostname)

    async def recording(scope, receive, send):
        if scope["type"] == "http":
            header = dict(scope["headers"]).get(b"authorization", b"").decode()
            note(folder / "requests.jsonl", method=scope["method"], path=scope["path"], authorization=header)
        await app(scope, receive, send)

    return recording


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    issuer, folder, site, path, resource = sys.argv[1:]
    origin = f"{site}:{listener.getsockname()[1]}"
    print(origin + path, flush=True)
    app = build(issuer, origin + resource, Path(folder), path)
    uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1)).run([listener])
