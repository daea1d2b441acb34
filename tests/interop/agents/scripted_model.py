"""`scripted_model.py SCRIPT SEEN COMMAND...` runs a coding agent against a model that follows a script.

Run it in a new network namespace: it brings up loopback, and serves the three vendors' APIs there. SCRIPT maps a
prompt to its tool calls. Each request is answered with the first call that has no result yet, and is added to SEEN.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8099
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def anthropic(request, next_call):
    messages = request["messages"]
    blocks = [block for each in messages if isinstance(each["content"], list) for block in each["content"]]
    call = next_call(messages[0], [block for block in blocks if block["type"] == "tool_result"])
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": new_id("msg"),
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "usage": usage,
    }
    if call:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def openai(request, next_call):
    items = request["input"]
    prompts = [item for item in items if item.get("role") == "user"]
    call = next_call(prompts, [item for item in items if item.get("type", "").endswith("_output")])
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    elif isinstance(call["input"], str):
        item = {"type": "custom_tool_call", "call_id": new_id("call"), **call}
    else:
        item = {"type": "function_call", "call_id": new_id("call"), **call}
        item["arguments"] = json.dumps(item.pop("input"))
    response = {"id": new_id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def google(request, next_call):
    parts = [part for content in request["contents"] for part in content["parts"]]
    prompts = [part for part in parts if "text" in part]
    call = next_call(prompts, [part for part in parts if "functionResponse" in part])
    part = {"functionCall": {"name": call["name"], "args": call["input"]}} if call else {"text": "Done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))

        def next_call(prompt, results):
            if not request.get("tools"):  # The client asks for a title or the like.
                return None
            with open(sys.argv[2], "a") as seen:
                print(json.dumps({"tools": request["tools"], "results": results}), file=seen)
            script = json.loads(Path(sys.argv[1]).read_text())
            calls = next((calls for words, calls in script.items() if words in json.dumps(prompt)), [])
            return calls[len(results)] if len(results) < len(calls) else None

        vendor = anthropic if "messages" in request else openai if "input" in request else google
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in vendor(request, next_call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "The network must have only loopback."
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    threading.Thread(
        target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True
    ).start()
    sys.exit(subprocess.run(sys.argv[3:]).returncode)
