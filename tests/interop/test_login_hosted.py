"""Signing in where hosted servers are: behind TLS and a proxy, on the older transport, with the origin as resource."""

import re
import time
from urllib.parse import urlsplit

import httpx2
import pytest

from tests.interop.oidc.proxy import HOST, Proxy
from tests.interop.oidc_support import MACHINE_ID, MACHINE_SECRET, issuer, protected_upstream
from tests.interop.test_login import call, gateway, stored_tokens
from tests.interop.test_login import log_in as log_in
from tests.interop.test_login import rig as rig
from tests.mcp.rig import receipt_of, text_of
from tests.mcp.test_upstreams import certificate

SITE = f"https://{HOST}"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    pem = certificate(tmp_path_factory.mktemp("proxy") / "proxy.pem", HOST)
    with Proxy(pem) as started, pytest.MonkeyPatch.context() as patch:
        started.variables = {"https_proxy": started.url, "no_proxy": "", "SSL_CERT_FILE": pem}
        for name, value in started.variables.items():
            patch.setenv(name, value)
        yield started


@pytest.fixture(scope="module")
def authority(proxy):
    with issuer(site=SITE) as started:
        yield started


@pytest.fixture(scope="module")
def upstream(authority, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upstream")
    with protected_upstream(authority, folder, site=SITE, path="/sse", resource="/") as started:
        yield started


@pytest.fixture
def as_machine(rig, upstream, authority, monkeypatch):
    def configure(more=""):
        rig.configure(f"""
            [upstreams.x]
            url = "{upstream.url}"
            [upstreams.x.oauth]
            grant = "client_credentials"
            issuer = "{authority.url}"
            client_id = "{MACHINE_ID}"
            client_secret_env = "SECRET"
            scopes = ["mcp"]
            {more}
        """)

    monkeypatch.setenv("SECRET", MACHINE_SECRET)
    return configure


def test_a_sign_in_outlives_its_issuers_outage_and_ends_when_revoked(rig, upstream, authority, proxy, log_in):
    assert "Signed in to x" in log_in("alice").out
    rig.environment |= proxy.variables
    client = gateway(rig).shake_hands()
    assert text_of(call(client)) == "alice"

    upstream.reject_tokens()
    proxy.closed_ports.add(urlsplit(authority.url).port)
    refused = call(client)
    proxy.closed_ports.clear()
    said = refused["error"]["message"]
    assert ("through the proxy (502" in said, "pfc login" in said) == (True, False)
    assert rig.outcome(receipt_of(refused)) == "FAILURE"
    time.sleep(int(re.search(r"Try again in (\d+) s", said)[1]))
    assert text_of(call(client)) == "alice"

    held = stored_tokens(rig, upstream)
    form = {"token": held["refresh_token"], "client_id": held["client"]["client_id"]}
    httpx2.post(f"{authority.url}/token/revocation", data=form).raise_for_status()
    upstream.reject_tokens()
    for _ in range(2):
        assert re.search(
            "sign-in to x has ended .*invalid_grant.*`pfc login x`", call(client)["error"]["message"]
        )
    log_in("bob")
    assert text_of(call(client)) == "bob"
    assert [each["subject"] for each in upstream.calls()] == ["alice", "alice", "bob"]


def test_a_machine_gets_tokens_for_an_origin_once_it_is_told_to(as_machine, upstream, cli):
    as_machine()
    assert "upstreams.x.oauth.resource" in cli("login", "x").err
    as_machine(f'resource = "{upstream.url.removesuffix("sse")}"')
    assert "whoami" in cli("tools", "--connector", "x").out


def test_a_wrong_network_setting_is_named(rig, log_in, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "name that as tls.ca_file" in log_in("carol").err
    monkeypatch.setenv("https_proxy", "ftp://user:hunter2@127.0.0.1:1")
    ran = log_in("carol")
    assert (ran.status, "HTTPS_PROXY" in ran.err, "hunter2" in ran.err) == (2, True, False)
