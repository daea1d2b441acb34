"""An MCP server on stdio that answers the handshake, and then does as its one argument says."""

import json
import sys
import time

LINES = {
    "floods": {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "x"}},
    "floods-the-ledger": {
        "jsonrpc": "2.0",
        "method": "notifications/resources/updated",
        "params": {"uri": "note://a"},
    },
    "babbles": "not a message",
}

hello = json.loads(sys.stdin.readline())
result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "u", "version": "1"}}
print(json.dumps({"jsonrpc": "2.0", "id": hello["id"], "result": result}), flush=True)
while sys.argv[1] == "hangs":
    time.sleep(60)
while True:
    sys.stdout.write(f"{json.dumps(LINES[sys.argv[1]])}\n" * 1000)
