"""What answers where on the service's one port."""

import json

import pytest

from tests.mcp.rig import codes_of, eventually, text_of
from tests.mcp.wire import HELLO, HttpClient, request, tool_call
from tests.service.support import ServiceRig, fetch

pytestmark = pytest.mark.slow

LISTED = "https://app.example"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with ServiceRig(tmp_path_factory.mktemp("service")) as rig:
        remote = f'[upstreams.remote]\nurl = "{rig.http_upstream()}"\n'
        unserved = '[upstreams.unserved]\noperations = { sql = "verb" }\n'
        origins = '[http]\nallowed_origins = ["https://App.example"]\n'
        rig.serve(rig.upstreams("a", "b", "counted") + remote + unserved + origins)
        yield rig
        rig.audit()
        assert rig.events("error") == []


@pytest.mark.parametrize("name", ["a", "b", "remote"])
def test_each_upstream_has_its_own_address(service, name):
    answer = service.caller(name).shake_hands().call("echo", {"to": name})
    assert json.loads(text_of(answer)) == {"to": name}
    assert f'"{name}:echo"' in json.dumps(service.boundary(answer))


def test_neither_a_grant_nor_a_session_carries_over_to_another_upstream(service):
    client = service.caller("a").shake_hands()
    elsewhere = HttpClient(f"{service.url}/mcp/b", None)
    elsewhere.headers = dict(client.headers)
    assert elsewhere.exchange(tool_call("echo", {"m": "astray"}))[0] == 404
    assert elsewhere.exchange(request("initialize", HELLO), mcp_session_id=None)[0] == 401
    assert not service.received("astray")


@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/mcp/unserved", "/mcp/a/b"])
def test_another_path_under_mcp_says_where_to_go(service, path):
    response = fetch(service.url + path)
    assert (response.status, "/mcp/NAME" in response.text) == (404, True)


def test_probes_need_no_known_host_but_all_else_does(service):
    def status(path, host):
        return fetch(service.url + path, host=host).status

    paths = ("/healthz", "/readyz", "/metrics", "/mcp/a", "/")
    assert [status(path, "rebound.example") for path in paths] == [200, 200, 403, 403, 403]
    assert [status(path, "10.1.2.3:8808") for path in paths] == [200, 200, 200, 403, 403]


def test_the_approvers_page_is_on_the_same_port(service):
    page = service.events("serving")[0]["page"]
    assert page == service.url.replace("127.0.0.1", "localhost") + "/"
    assert fetch(page).getheader("content-type").startswith("text/html")
    assert fetch(page + "api/requests").status == 401


def test_only_a_listed_origin_may_read_the_answers(service):
    def preflight(origin, path="/mcp/a"):
        asking = {"access_control_request_method": "POST", "access_control_request_headers": "mcp-param-x"}
        response = fetch(service.url + path, "OPTIONS", origin=origin, **asking)
        return response.status < 300, response.getheader("access-control-allow-origin")

    assert preflight(LISTED) == (True, LISTED)
    assert preflight("https://other.example") == preflight("http://localhost:6274") == (False, None)
    assert preflight(LISTED, "/api/requests") == (False, None)
    refused = fetch(f"{service.url}/mcp/a", "POST", origin=LISTED)
    assert (refused.status, refused.getheader("access-control-allow-origin")) == (401, LISTED)
    assert "www-authenticate" in refused.getheader("access-control-expose-headers")
    assert refused.getheader("access-control-allow-credentials") is None


def test_metrics_count_calls_and_hold_no_word_of_a_caller(service):
    client = service.caller("counted").shake_hands()
    client.call("echo", {"m": "planted"})
    client.call("fail")
    for number in range(3):
        assert "TARGET_NOT_PERMITTED" in codes_of(client.call(f"planted{number}"))
        fetch(f"{service.url}/mcp/planted{number}")
    own = {"upstream": "counted"}
    assert service.metric("pfc_decisions_total", **own, decision="allowed") == 2
    assert service.metric("pfc_decisions_total", **own, decision="refused") == 3
    assert service.metric("pfc_refusals_total", **own, code="TARGET_NOT_PERMITTED") == 3
    for outcome in ("SUCCESS", "FAILURE"):
        assert service.metric("pfc_results_total", **own, outcome=outcome) == 1
    assert service.metric("pfc_http_responses_total", **own, status="200") == 6
    eventually(lambda: service.metric("pfc_request_seconds_count", **own) == 7)
    assert (service.metric("pfc_sessions", **own), service.metric("pfc_ready")) == (1, 1)
    text = fetch(f"{service.url}/metrics").text
    assert "planted" not in text
    assert client.headers["authorization"].split()[1] not in text
