"""What the tests of both stores share."""

import json
import os
import shutil
import sys
from datetime import timedelta

import pfc
from pfc.gateway.calls import Call
from pfc.ledger.index import index_path

READ = Call("files", "read", arguments={"path": "/srv/a"})


class Files:
    """An adapter that remembers its effects."""

    name = "files"

    def __init__(self):
        self.effects = []

    def execute(self, call):
        self.effects.append(call)
        return {"effect": len(self.effects)}


def grant_read(home, **token_options):
    with home.ledger() as ledger:
        root = pfc.issue_root(
            ledger,
            home.key("governance-layer"),
            agent="orchestrator",
            tools=["files:read"],
            ttl=timedelta(hours=1),
            granted_by="human:owner",
        )
        key = home.key("orchestrator")
        return pfc.issue_token(ledger, key, root.receipt_id, delegatee="gateway", **token_options).token_id


def revoke(home, token):
    with home.ledger() as ledger:
        pfc.revoke(ledger, home.key("governance-layer"), token)


def quiet_gateway(home, *adapters):
    """A gateway with no checkpoint thread, so that the test alone decides when the ledger is used."""
    ledger = home.ledger()
    salt = (home.keys_path / "salt-v1.secret").read_bytes()
    gateway = pfc.ConnectorGateway(ledger, home.key("gateway"), adapters, salt_secret=salt)
    gateway.on_close.callback(ledger.close)
    return gateway


def joining_home(home, path, url):
    """Another host's home: the trust file and the keys, and no ledger yet."""
    shutil.copytree(home.keys_path, path / "keys")
    shutil.copy(home.trust_path, path)
    return pfc.Home(path, ledger=url)


def ask_the_time(cli_process, token, *options):
    """One MCP call through a `pfc gateway` process to the real time server."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    call = {"name": "get_current_time", "arguments": {"timezone": "Asia/Tokyo"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    return cli_process(
        *("gateway", "--token", token, "--connector", "time", *options),
        *("--", sys.executable, "-m", "mcp_server_time"),
        input="".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages),
    )


def entries(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def audited(home):
    """The report on the whole ledger, which must be clean."""
    with home.ledger() as ledger, ledger.transaction():
        pass
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust()).to_json()
    assert report["ok"], report["violations"]
    return report


def index_of(home):
    return index_path(home.ledger_path)


def replace_file(path, data):
    draft = path.with_name("draft")
    draft.write_bytes(data)
    os.replace(draft, path)
