"""Callers who sign in, at a real `pfc gateway --listen`. Each test has a subject of its own."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest

from pfc.mcp.http.app import STRANGER_BURST
from tests.mcp.issuer import FakeIssuer
from tests.mcp.rig import Rig, codes_of, eventually
from tests.mcp.wire import ENVELOPE, HELLO, HttpClient, encoded, request, tool_call

pytestmark = pytest.mark.slow

TOKEN_START = "eyJhbGci"


class SignInRig(Rig):
    def signed_in(self, subject, **claims):
        return HttpClient(self.url, self.issuer.token(self.url, subject, **{"scope": "mcp", **claims}))

    def give(self, subject, *tools, **options):
        return self.home.grant([f"x:{tool}" for tool in tools], subject=subject, **options).token_id

    def used(self, answer):
        """The token under which a call was allowed."""
        boundary = self.boundary(answer)
        assert boundary["status"] == "PRE_EFFECT", answer
        return boundary["delegation"]["tokenId"]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with SignInRig(tmp_path_factory.mktemp("sign-in")) as rig:
        rig.issuer = rig.enter_context(FakeIssuer())
        rig.configure(f'[sign_in]\nissuer = "{rig.issuer.url}"\nscopes = ["mcp"]\n')
        rig.start("http-http")
        yield rig
        rig.audit()
        assert rig.events("error") == []
        written = [rig.log_path, rig.journal_path, rig.home.ledger_path, rig.home.payloads_path]
        # A worker may have run only tests that make no call, and so write no payload.
        assert not [path for path in written if path.exists() and TOKEN_START in path.read_text()]


def tools_of(client):
    return {
        tool["name"] for tool in client.ask(request("tools/list", {"cursor": "page-2"}))["result"]["tools"]
    }


def challenge_to(client, message):
    with client.open(message).getresponse() as response:
        assert response.status == 401
        return response.getheader("www-authenticate")


def test_a_stranger_is_told_where_to_sign_in_whatever_host_they_name(gateway):
    stranger = HttpClient(gateway.url, None)
    stranger.headers["host"] = "localhost:1"
    address = gateway.url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp")
    challenge = challenge_to(stranger, request("initialize", HELLO))
    assert challenge == f'Bearer realm="pfc", resource_metadata="{address}", scope="mcp"'
    with urlopen(address) as response:
        metadata = json.load(response)
    assert (metadata["resource"], metadata["authorization_servers"]) == (gateway.url, [gateway.issuer.url])


def test_a_call_states_its_subject_and_a_bearer_works_beside_it(gateway):
    gateway.give("plain", "echo")
    answer = gateway.signed_in("plain").shake_hands().call("echo")
    assert gateway.used(answer)
    assert gateway.boundary(answer)["extensions"] == {
        "subject": {"issuer": gateway.issuer.url, "id": "plain"}
    }
    assert gateway.boundary(gateway.client.call("echo"))["extensions"] == {"caller": "bearer"}


def test_a_caller_with_no_grant_is_told_so_and_a_namesakes_is_not_theirs(gateway):
    gateway.give("namesake", "echo", issuer="https://id.example.com")
    client = gateway.signed_in("namesake")
    status, answer = client.exchange(request("initialize", HELLO))
    assert status == 403
    assert "signed in as 'namesake'" in answer["error"]["message"]
    status, answer = client.exchange(tool_call("echo", {"m": "ungranted"}, _meta=ENVELOPE))
    assert (status, gateway.boundary(answer)["extensions"]["subject"]["id"]) == (403, "namesake")
    assert not gateway.received("ungranted")


def test_a_token_without_the_scope_cannot_use_its_subjects_grant(gateway):
    gateway.give("unscoped", "echo")
    client = gateway.signed_in("unscoped", scope="calendar")
    with client.open(tool_call("echo", {"m": "unscoped"}, _meta=ENVELOPE)).getresponse() as response:
        assert response.status == 403
        assert 'scope="mcp", error="insufficient_scope"' in response.getheader("www-authenticate")
    assert not gateway.received("unscoped")


def test_a_session_is_its_subjects_under_any_access_token(gateway):
    for subject in ("owner", "other"):
        gateway.give(subject, "echo")
    session = gateway.signed_in("owner").shake_hands().headers["mcp-session-id"]
    assert gateway.signed_in("owner", jti="next").exchange(request("ping"), mcp_session_id=session)[0] == 200
    for client in (gateway.signed_in("other"), gateway.client):
        for method in ("POST", "GET", "DELETE"):
            assert client.exchange(request("ping"), method, mcp_session_id=session)[0] == 404


def test_an_open_session_follows_amending_renewing_and_revoking(gateway):
    gateway.give("follower", "echo", name="follower")
    client = gateway.signed_in("follower").shake_hands()
    assert tools_of(client) == {"echo"}
    with client.open(method="GET").getresponse() as stream:
        amended = gateway.home.amend("follower", ["x:rich"]).token_id
        assert gateway.used(client.call("rich")) == amended
        assert b"tools/list_changed" in next(line for line in stream if line.startswith(b"data:"))
    assert tools_of(client) == {"echo", "rich"}
    gateway.revoke(amended)
    assert "TOKEN_REVOKED" in codes_of(client.call("echo"))


def test_no_call_is_refused_while_its_grant_is_renewed(gateway):
    gateway.give("busy", "echo", name="busy")
    client, codes = gateway.signed_in("busy").shake_hands(), set()
    with ThreadPoolExecutor(1) as pool:
        renewing = pool.submit(lambda: [gateway.home.renew(["busy"]) for _ in range(5)])
        while not renewing.done():
            codes.update(gateway.boundary(client.call("echo"))["verification"]["errors"])
    assert gateway.used(client.call("echo")) == renewing.result()[-1][0].token_id
    assert not codes


def test_each_call_goes_to_the_grant_that_allows_it(gateway):
    docs = gateway.give("several", "echo", args=["path under /docs"])
    code = gateway.give("several", "echo", "rich", args=["x:echo path under /code"])
    asking = gateway.give("several", "echo", args=["path under /code"], require_approval=True)
    keys = gateway.give("several", "echo", args=["path under /keys"], require_approval=True)
    gateway.give("several", "progress")
    client = gateway.signed_in("several").shake_hands()
    assert tools_of(client) == {"echo", "rich", "progress"}
    assert gateway.used(client.call("echo", {"path": "/docs/a"})) == docs
    assert gateway.used(client.call("echo", {"path": "/code/a"})) == code != asking
    refusal = client.call("echo", {"path": "/keys/a"})
    assert (codes_of(refusal), gateway.boundary(refusal)["delegation"]["tokenId"]) == (
        ["APPROVAL_REQUIRED"],
        keys,
    )
    assert "CONSTRAINT_VIOLATED" in codes_of(client.call("echo", {"path": "/etc"}))
    assert "TARGET_NOT_PERMITTED" in codes_of(client.call("hidden"))


@pytest.mark.parametrize("group", [None, "watched"])
def test_a_newer_grant_does_not_hide_a_call_from_an_after_rule(gateway, group):
    subject, rule = f"after-{group}", {"approve_when": ["x:rich after x:echo within 8h"], "group": group}
    gateway.give(subject, *(["rich"] if group else ["rich", "echo"]), **rule)
    if group:
        gateway.give(subject, "echo", group=group)
    gateway.give(subject, "echo", "progress")
    client = gateway.signed_in(subject).shake_hands()
    assert gateway.used(client.call("rich"))
    assert gateway.used(client.call("echo"))
    assert codes_of(client.call("rich")) == ["APPROVAL_REQUIRED"]


def test_a_retry_stays_with_the_grant_of_its_first_call(gateway):
    gateway.give("retrying", "echo")
    client = gateway.signed_in("retrying").shake_hands()
    once = {"arguments": {"m": "only-once"}, "_meta": {"pfc/idempotency-key": "k"}}
    first = gateway.used(client.call("echo", **once))
    gateway.give("retrying", "echo")
    assert gateway.used(client.call("echo", **once)) == first
    assert len(gateway.received("only-once")) == 1


def test_a_later_leg_stays_with_the_grant_of_its_first(gateway):
    first = gateway.give("asked", "ask")
    client = gateway.signed_in("asked")
    question = client.call("ask", _meta=ENVELOPE)["result"]
    gateway.give("asked", "ask")
    reply = {"inputResponses": {}, "requestState": question.get("requestState")}
    assert gateway.used(client.call("ask", _meta=ENVELOPE, **reply)) == first


def test_a_pin_holds_in_any_of_the_grants(gateway):
    pinned = gateway.give("pinning", "echo", pin=True, command=gateway.server_command)
    gateway.give("pinning", "rich")
    assert gateway.used(gateway.signed_in("pinning").shake_hands().call("echo")) == pinned


def test_streams_end_with_their_access_token_but_a_running_call_is_answered(gateway):
    gateway.give("brief", "slow")
    lasting = gateway.signed_in("brief").shake_hands()
    client = gateway.signed_in("brief", exp=(end := time.time() + 3))
    listen = request("subscriptions/listen", {"notifications": {"toolsListChanged": True}, "_meta": ENVELOPE})
    streams = [client.open(listen)]
    client.headers["mcp-session-id"] = lasting.headers["mcp-session-id"]
    streams.append(client.open(method="GET"))
    release = gateway.start_slow_call(client)
    for stream in streams:
        with stream.getresponse() as response:
            assert response.status == 200
            response.read()
        assert time.time() >= end
    release.touch()
    assert gateway.used(client.receive())
    assert 'error="invalid_token"' in challenge_to(client, request("ping"))
    assert lasting.exchange(request("ping"))[0] == 200


def test_strangers_cannot_keep_a_client_from_refreshing_its_token(gateway):
    expired, before = gateway.signed_in("late", exp=time.time() - 1), len(gateway.boundaries())
    for _ in range(STRANGER_BURST + 5):
        assert "has expired" in challenge_to(expired, tool_call("echo"))
    assert eventually(lambda: len(gateway.boundaries()) - before) <= STRANGER_BURST + 1


def test_a_private_policy_takes_the_calls_that_no_plain_grant_names(gateway):
    (policy := gateway.folder / "policy.toml").write_text('[[rule]]\ntool = "echo"\n')
    private = gateway.home.grant(policy=policy, subject="discreet").token_id
    plain = gateway.give("discreet", "rich")
    client = gateway.signed_in("discreet").shake_hands()
    assert (gateway.used(client.call("echo")), gateway.used(client.call("rich"))) == (private, plain)
    refusal = gateway.boundary(client.call("hidden"))
    assert (refusal["status"], refusal["extensions"]["subject"]["id"]) == ("BLOCKED", "discreet")
    assert "hidden" not in json.dumps(refusal)


def test_a_request_cannot_be_held_open_past_its_access_token(gateway):
    gateway.give("dawdling", "echo")
    client = gateway.signed_in("dawdling", exp=(end := time.time() + 3))
    body = encoded(request("initialize", HELLO))
    connection = client.open(content_length=str(len(body)))
    eventually(lambda: time.time() > end + 5)
    connection.send(body)
    with connection.getresponse() as response:
        assert response.status == 408


def test_a_gateway_for_one_token_serves_no_other_grant_of_a_subject(tmp_path):
    with SignInRig(tmp_path) as rig:
        rig.issuer = rig.enter_context(FakeIssuer())
        rig.configure(f'[sign_in]\nissuer = "{rig.issuer.url}"\n')
        served = rig.give("analyst", "echo", name="served")
        for subject in ("analyst", "intern"):
            rig.give(subject, "echo", "rich")
        rig.listen("--token", "served", "--", *rig.server_command)
        client = rig.signed_in("analyst").shake_hands()
        assert rig.used(client.call("echo")) == served
        assert "TARGET_NOT_PERMITTED" in codes_of(client.call("rich"))
        assert rig.signed_in("intern").exchange(request("initialize", HELLO))[0] == 403
