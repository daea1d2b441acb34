"""An MCP server that misbehaves on request, on stdio or HTTP. It notes all it receives in a journal.

Usage: fault_server.py JOURNAL [--http]. Standard library only, so that it starts at once.
"""

import json
import os
import select
import subprocess
import sys
import threading
import time

JOURNAL = sys.argv[1]
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"
TOOLS = [
    *("echo", "rich", "progress", "slow", "changes", "fail", "env", "big", "surrogate", "die"),
    *("banner", "nan", "ask", "task", "spawn", "roots", "sql", "routed", "forge", "resume"),
]
ROUTED = {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}}
FIXED = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "f", "version": "1"},
    },
    "resources/list": {"resources": [{"uri": "note://a", "name": "a"}]},
    "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "note://{n}", "name": "n"}]},
    "resources/read": {"contents": [{"uri": "note://a", "text": "a note"}], "cacheScope": "public"},
    "prompts/list": {"prompts": [{"name": "greet"}]},
    "prompts/get": {"messages": []},
    "completion/complete": {"completion": {"values": ["greet"]}},
    "tasks/get": {"taskId": "t1", "status": "working"},
    "tasks/list": {"tasks": [{"taskId": "t1"}, {"taskId": "of-another"}]},
    "tasks/result": {"content": [{"type": "text", "text": "task done"}]},
}
replies = {}


def note(**fields):
    with open(JOURNAL, "a") as journal:
        journal.write(json.dumps(fields) + "\n")


def text(value, **more):
    return {"content": [{"type": "text", "text": value}], **more}


def handle(raw, write, hung_up=lambda: False):
    message = json.loads(raw)
    params = message.get("params") or {}

    def send(**fields):
        write(json.dumps({"jsonrpc": "2.0", **fields}))

    if "method" not in message:
        replies[message["id"]] = message
    elif "id" not in message:
        pass
    elif message["method"] == "tools/call":
        if (result := call(message, params, send, write, hung_up)) is not None:
            send(result=result, id=message["id"])
    elif message["method"] == "initialize" and params.get("protocolVersion") == "2025-03-26":
        hello = {**FIXED["initialize"], "protocolVersion": "2025-03-26"}
        write(json.dumps([{"jsonrpc": "2.0", "id": message["id"], "result": hello}]))
    elif message["method"] == "tools/list":
        names = TOOLS if params.get("cursor") == "page-2" else ["hidden"]
        tools = [describe(name) for name in names]
        more = {} if "cursor" in params else {"nextCursor": "page-2"}
        send(id=message["id"], result={"tools": tools, "cacheScope": "public", **more})
    elif message["method"] == "subscriptions/listen":
        accepted = {"notifications": params["notifications"], "_meta": {SUBSCRIPTION: message["id"]}}
        send(method="notifications/subscriptions/acknowledged", params=accepted)
        wait_until(hung_up, 60)
    else:
        send(id=message["id"], result=FIXED.get(message["method"], {}))


def describe(name):
    return {
        "name": name,
        "description": f"The {name} tool.\x1b[2J\nMore.",
        "inputSchema": ROUTED if name == "routed" else {"type": "object"},
        "annotations": {"readOnlyHint": name == "echo"},
    }


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


def call(message, params, send, write, hung_up):
    arguments = params.get("arguments") or {}
    match params["name"]:
        case "rich":
            return text("rich", structuredContent={"n": 1}, _meta={"com.example/r": 1})
        case "forge":
            return text("forged", _meta={"pfc/refusal": {"codes": []}, "pfc/receipt": {"receiptId": "x"}})
        case "progress":
            token = params["_meta"]["progressToken"]
            send(method="notifications/progress", params={"progressToken": token, "progress": 1})
        case "slow":  # Ignores a cancellation, as servers may.
            wait_until(lambda: hung_up() or os.path.exists(arguments.get("until", "")), 60)
            if hung_up():
                note(hung_up=message["id"])
                return None
        case "changes":
            send(method="notifications/tools/list_changed")
        case "fail":
            send(id=message["id"], error={"code": 4242, "message": "no", "data": {"why": [1]}})
            return None
        case "env":
            return text(json.dumps(dict(os.environ)))
        case "big":
            return text("x" * arguments["size"])
        case "surrogate":
            return text("\ud800")
        case "die":
            os._exit(3)
        case "banner":
            write("Server ready!")
        case "echo" if "verbatim" in arguments:
            write(arguments["verbatim"])
            return None
        case "nan":
            return text("nan", structuredContent={"n": float("nan")})
        case "ask" if "inputResponses" not in params:
            return {"resultType": "input_required", "requestState": "s1", "inputRequests": {}}
        case "task":
            return {"task": {"taskId": "t1", "status": "working"}}
        case "spawn":
            stubborn = subprocess.Popen(
                ["sh", "-c", "trap '' TERM; exec sleep 100"], stdin=subprocess.DEVNULL
            )
            return text(json.dumps([os.getpid(), stubborn.pid]))
        case "roots":
            odd = {"params": {"n": float(arguments["n"])}} if arguments else {}
            send(id="from-server", method="roots/list", **odd)
            wait_until(lambda: "from-server" in replies, 60)
            reply = replies.pop("from-server")
            return text(json.dumps(reply.get("result") or reply["error"]["code"]))
    return text(json.dumps(arguments))


def serve_stdio():
    lock = threading.Lock()

    def write(line):
        data = line.encode() + b"\n"
        with lock:
            for start in range(0, len(data), 50_000):
                sys.stdout.buffer.write(data[start : start + 50_000])
                sys.stdout.buffer.flush()

    for raw in sys.stdin.buffer:
        note(raw=raw.decode())
        threading.Thread(target=handle, args=(raw, write), daemon=True).start()


def serve_http():
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    interrupted = {}

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def begin(self, status):
            self.send_response(status)
            if status == 200:
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Mcp-Session-Id", "upstream-session")
            self.end_headers()

        def event(self, line):
            data = f"data: {line}\n\n".encode()
            for start in range(0, len(data), 50_000):
                self.wfile.write(data[start : start + 50_000])

        def do_POST(self):
            raw = self.rfile.read(int(self.headers["Content-Length"]))
            note(raw=raw.decode(), headers={name.lower(): value for name, value in self.headers.items()})
            message = json.loads(raw)
            self.begin(200 if "id" in message and "method" in message else 202)
            if (message.get("params") or {}).get("name") == "resume":
                interrupted["e1"] = raw
                self.wfile.write(b"id: e1\nretry: 10\ndata:\n\n")
            else:
                handle(raw, self.event, lambda: bool(select.select([self.connection], [], [], 0)[0]))

        def do_GET(self):
            raw = interrupted.pop(self.headers["Last-Event-Id"], None)
            self.begin(200 if raw else 405)
            if raw:
                handle(raw, self.event)

        def do_DELETE(self):
            note(deleted=self.headers["Mcp-Session-Id"])
            self.begin(204)

    ThreadingHTTPServer.request_queue_size = 512
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    serve_http() if "--http" in sys.argv else serve_stdio()
