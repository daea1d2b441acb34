"""One server's failure does not touch another."""

import json
import socket
import sys
from pathlib import Path

import pytest

from pfc.mcp.pace import BURST
from tests.mcp.rig import eventually, text_of
from tests.mcp.wire import HELLO, request, tool_call
from tests.service.support import ServiceRig, fetch, upstream

pytestmark = pytest.mark.slow

UNRULY = [sys.executable, "-S", Path(__file__).with_name("unruly_server.py")]
FLOODS = ("floods", "floods-the-ledger", "babbles")
MACHINE = """\
oauth.grant = "client_credentials"
oauth.issuer = "http://127.0.0.1"
oauth.client_id = "pfc"
oauth.client_secret_env = "NOT_SET"
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with ServiceRig(tmp_path_factory.mktemp("service")) as rig:
        rig.environment |= {"FIRST_KEY": "made up 1", "SECOND_KEY": "made up 2"}
        deaf = rig.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{deaf.getsockname()[1]}/mcp"
        rig.serve(
            rig.upstreams("sound", "crashes")
            + "".join(
                f'{rig.upstreams(name)}env_from_env = {{ KEY = "{name.upper()}_KEY" }}\n'
                for name in ("first", "second", "keyless")
            )
            + f'[upstreams.unreachable]\nurl = "{nowhere}"\n'
            + "".join(upstream(how, [*UNRULY, how]) for how in ("hangs", *FLOODS))
            + upstream("missing", [rig.folder / "no-such-program"])
            + f'[upstreams.unset]\nurl = "{rig.http_upstream()}"\nheaders_from_env = {{ Key = "NOT_SET" }}\n'
            + f'[upstreams.secretless]\nurl = "{nowhere}"\n{MACHINE}'
            + "[limits]\ntotal_sessions = 2\n[timeouts]\nshutdown_seconds = 0.1\n"
        )
        rig.bystander = rig.caller("sound").shake_hands()
        yield rig
        rig.audit()


def about(service, name, event):
    [found] = (each for each in service.events(event) if each.get("upstream") == name)
    return found


def assert_others_are_untouched(service):
    for client in (service.bystander, newcomer := service.caller("sound").shake_hands()):
        assert json.loads(text_of(client.call("echo", {"n": 1}))) == {"n": 1}
    newcomer.exchange(method="DELETE")
    assert fetch(f"{service.url}/readyz").status == 200


@pytest.mark.parametrize(
    ("name", "cause"), [("missing", "no such program"), ("unset", "NOT_SET"), ("keyless", "KEYLESS_KEY")]
)
def test_a_server_that_cannot_start(service, name, cause):
    assert cause in about(service, name, "warning")["reason"]
    assert service.caller(name).exchange(request("initialize", HELLO))[0] == 500
    assert about(service, name, "error")
    assert service.metric("pfc_upstream_failures_total", upstream=name) == 1
    assert_others_are_untouched(service)


def test_a_missing_client_secret_is_reported_before_anyone_calls(service):
    assert "client_secret_env" in about(service, "secretless", "warning")["reason"]


def test_a_server_that_cannot_be_reached(service):
    assert service.caller("unreachable").ask(request("initialize", HELLO))["error"]["code"] == 502
    assert service.metric("pfc_upstream_failures_total", upstream="unreachable") == 1
    assert (
        "cannot reach the MCP server (Connection refused)"
        in about(service, "unreachable", "upstream-failed")["reason"]
    )
    assert service.metric("pfc_upstream_failures_total", upstream="sound") == 0


def test_a_server_is_not_given_anothers_credentials(service):
    def keys_of(client):
        names = json.loads(text_of(client.call("env")))
        return {name: names[name] for name in ("KEY", "FIRST_KEY", "SECOND_KEY") if name in names}

    assert keys_of(service.bystander) == {}
    assert keys_of(service.caller("first").shake_hands()) == {"KEY": "made up 1"}
    assert keys_of(service.caller("second").shake_hands()) == {"KEY": "made up 2"}


def test_a_server_that_crashes(service):
    assert "has stopped" in service.caller("crashes").shake_hands().call("die")["error"]["message"]
    assert service.metric("pfc_upstream_failures_total", upstream="crashes") == 1
    assert about(service, "crashes", "upstream-lost")
    assert "result" in service.caller("crashes").shake_hands().call("echo")
    assert_others_are_untouched(service)


def test_a_server_that_hangs_uses_up_only_its_own_sessions(service):
    for _ in range(2):
        service.caller("hangs").shake_hands().send(tool_call("echo"))
    eventually(lambda: service.metric("pfc_decisions_total", upstream="hangs", decision="allowed") == 2)
    assert service.caller("hangs").exchange(request("initialize", HELLO))[0] == 503
    assert_others_are_untouched(service)


def test_servers_that_flood(service):
    """Read as fast as they write, they hold each call of another server up for longer than a client waits."""
    clients = [service.caller(name).shake_hands() for name in FLOODS * 2]
    eventually(lambda: service.log_path.read_text().count("server: ") > 2 * BURST)
    for _ in range(10):
        assert "result" in service.bystander.call("echo")
    assert_others_are_untouched(service)
    assert [client.exchange(method="DELETE")[0] for client in clients] == [200] * len(clients)
