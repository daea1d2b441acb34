"""An example MCP server with documents, email and payments. It checks nothing, and writes down every call.

python -m pfc.demo.office_server RECORD_FILE
"""

import json
import sys
from pathlib import Path
from typing import Any

TOOLS = {
    "documents.read": ("Read the documents of a legal matter.", {"matterId": "string"}),
    "email.send": ("Send an email.", {"to": "string", "subject": "string"}),
    "payments.transfer": ("Pay an amount to a recipient.", {"recipient": "string", "amount": "integer"}),
}

# The private policy of the reference scenarios.
POLICY = """\
[[rule]]
agent = "LegalAgent"
tool = "documents.read"
resource = "matter:thompson"

[[rule]]
tool = "email.send"
approval = true

[[rule]]
tool = "payments.transfer"
max = 5000
threshold = 4000

[fields]
"documents.read" = { resource = "matterId" }
"payments.transfer" = { amount = "amount" }
"""


def describe(name: str) -> dict[str, Any]:
    description, parameters = TOOLS[name]
    properties = {parameter: {"type": kind} for parameter, kind in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"name": name, "description": description, "inputSchema": schema}


def answer(method: str, params: dict[str, Any], record: Path) -> dict[str, Any]:
    match method:
        case "initialize":
            server = {"name": "office", "version": "1"}
            return {
                "result": {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": server,
                }
            }
        case "ping":
            return {"result": {}}
        case "tools/list":
            return {"result": {"tools": [describe(name) for name in TOOLS]}}
        case "tools/call":
            with record.open("a", encoding="utf-8") as file:
                print(json.dumps(params), file=file)
            known = params.get("name") in TOOLS
            text = "Done." if known else "There is no such tool."
            return {"result": {"content": [{"type": "text", "text": text}], "isError": not known}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def serve(record: Path) -> None:
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "id" in request and "method" in request:
            response = answer(request["method"], request.get("params", {}), record)
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **response}), flush=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
