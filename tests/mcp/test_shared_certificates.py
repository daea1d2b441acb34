"""The sessions of one upstream share its certificates, until a file changes."""

import httpx2

from pfc.mcp.config import Tls
from pfc.mcp.http import network
from tests.interop.hosts_support import make_certificate


def test_they_are_loaded_once_and_again_after_a_renewal(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_REREAD_SECONDS", 1e12)
    monkeypatch.setattr(httpx2, "AsyncClient", lambda verify, **_: verify)
    tls = Tls(ca_file=str(make_certificate(tmp_path)[0]))

    def context():
        return network.client_for_server(httpx2.URL("https://127.0.0.1/mcp"), {}, tls)

    first = context()
    assert context() is first
    (renewed := tmp_path / "renewed").mkdir()
    make_certificate(renewed)[0].replace(tls.ca_file)
    assert context() is not first
