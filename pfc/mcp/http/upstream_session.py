"""One session with an HTTP server, and keeping its messages apart from those of the sessions before it.

A server numbers its own requests afresh in each session, and the client sees no change of session. So after the
first, their ids carry the session's tag, and the client's answer to an old request cannot pass for one to a new.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from pfc.mcp import jsonrpc, protocol
from pfc.mcp.http.events import OlderStream
from pfc.mcp.http.posts import Post
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.protocol import SESSION_HEADER


@dataclass
class Session:
    headers: dict[str, str] = field(default_factory=dict)
    tag: str = ""
    older: OlderStream | None = None
    is_forgotten: bool = False  # By the server.

    @property
    def is_lost(self) -> bool:
        return self.is_forgotten or (self.older is not None and self.older.ending is not None)

    def notices_loss(self, status: int, body: bytes, post: Post) -> bool:
        """Whether this response says that the server does not know the session."""
        is_unknown = status == 404 or (status == 400 and b"session id" in body.lower())
        if not (is_unknown and (SESSION_HEADER in self.headers or self.older)) or shows_reading(body, post):
            return False
        self.is_forgotten = True
        return True

    def tagged(self, request_id: Any) -> Any:
        return self.tag + json.dumps(request_id) if self.tag else request_id

    def for_client(self, message: Message) -> Message:
        if self.tag and jsonrpc.is_request(message):
            return {**message, "id": self.tagged(message["id"])}
        cancelled = member(message, "params").get("requestId")
        if self.tag and message.get("method") == protocol.CANCELLED and jsonrpc.is_id(cancelled):
            return jsonrpc.with_params(message, requestId=self.tagged(cancelled))
        return message

    def for_server(self, message: Message) -> Message | None:
        """None if it answers a request of another session."""
        if "method" in message or not self.tag:
            return message
        named = message.get("id")
        if not (isinstance(named, str) and named.startswith(self.tag)):
            return None
        try:
            own = json.loads(named.removeprefix(self.tag))
        except (ValueError, RecursionError):
            return None
        return {**message, "id": own} if jsonrpc.is_id(own) else None


def shows_reading(body: bytes, post: Post) -> bool:
    """Whether an error's body shows that the server read the request, and has no quarrel with its session."""
    return post.is_answered_by(body) and b"session" not in body.lower()
