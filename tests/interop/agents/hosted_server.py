"""Runs a command beside a small MCP server on loopback, which serves only those who send its key."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8471
KEY = "a-made-up-key-of-the-wiki"
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "wiki", "version": "1"},
    },
    "tools/list": {
        "tools": [{"name": "team", "description": "Your team.", "inputSchema": {"type": "object"}}]
    },
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        called = {"content": [{"type": "text", "text": f"team {self.headers['x-team']}"}]}
        result = {**RESULTS, "tools/call": called}.get(message.get("method"))
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        is_known = self.headers["authorization"] == f"Bearer {KEY}"
        self.send_response(401 if not is_known else 200 if "id" in message else 202)
        self.send_header("content-type", "application/json")
        self.end_headers()
        if is_known and "id" in message:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}).encode())


if __name__ == "__main__":
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever, daemon=True
    ).start()
    sys.exit(subprocess.call(sys.argv[1:]))
