"""Sign-in at the service: its public address, and settings that change while it runs."""

import json

import pytest

from tests.mcp.issuer import FakeIssuer
from tests.mcp.wire import HELLO, HttpClient, request
from tests.service.support import fetch

pytestmark = pytest.mark.slow

PUBLIC = "https://mcp.example.com"


def test_a_reload_turns_sign_in_on_and_changes_its_issuer(rig):
    first, second = rig.enter_context(FakeIssuer()), rig.enter_context(FakeIssuer())
    rig.home.grant(["x:echo"], subject="analyst", issuer=first.url)
    rig.serve(rig.upstreams("x"))
    metadata = f"{rig.url}/.well-known/oauth-protected-resource/mcp/x"

    def status(issuer, audience=f"{PUBLIC}/mcp/x"):
        client = HttpClient(f"{rig.url}/mcp/x", issuer.token(audience))
        return client.exchange(request("initialize", HELLO))[0]

    def trust(issuer):
        rig.reload(f'[sign_in]\nissuer = "{issuer.url}"\npublic_url = "{PUBLIC}"\n{rig.upstreams("x")}')

    assert (status(first), fetch(metadata).status) == (401, 404)
    trust(first)
    assert json.loads(fetch(metadata, host="mcp.example.com").text)["resource"] == f"{PUBLIC}/mcp/x"
    assert (status(first), status(first, f"{rig.url}/mcp/x"), status(second)) == (200, 401, 401)
    broken = f'[sign_in]\nissuer = "{second.url}"\nca_file = "{rig.folder}/missing.pem"\n{rig.upstreams("x")}'
    assert "sign_in.ca_file: No such file" in rig.reload(broken)["reason"]
    assert status(first) == 200
    trust(second)
    assert (status(first), status(second)) == (401, 403)
    first.is_down = True
    trust(first)
    assert status(first) == 503
    assert "status 503" in rig.events("error")[-1]["reason"]


def test_a_session_does_not_outlive_the_settings_under_which_its_caller_signed_in(rig):
    issuer = rig.enter_context(FakeIssuer())
    rig.home.grant(["x:echo"], subject="analyst", issuer=issuer.url)
    rig.serve(settings := f'[sign_in]\nissuer = "{issuer.url}"\n{rig.upstreams("x")}')
    url, bearer = f"{rig.url}/mcp/x", rig.caller("x").shake_hands()
    person = HttpClient(url, issuer.token(url)).shake_hands()
    with person.open(method="GET").getresponse() as stream:
        rig.reload(f"{settings}[limits]\nsessions = 9\n")
        assert "result" in person.call("echo")
        rig.reload(rig.upstreams("x"))
        assert rig.metric("pfc_sessions", upstream="x") == 1
        stream.read()
    assert "result" in bearer.call("echo")
