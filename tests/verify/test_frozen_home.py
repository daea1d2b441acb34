"""A home that the first release wrote stays usable. Never make its files again."""

import shutil
from dataclasses import replace

import pfc
from pfc.demo.stage import ALLOWED, decision
from tests.conformance.builder import HOUR, START, fixed_key
from tests.gateway.support import READ, Files, outcomes
from tests.generate import ROOT


def test_a_gateway_goes_on_from_a_version_1_home(tmp_path):
    folder = shutil.copytree(ROOT / "fixtures" / "formats" / "home-v1", tmp_path / "home")
    home, files = pfc.Home(folder, clock=lambda: START + HOUR), Files()
    assert outcomes(home) == ["success", "success", "refused"]
    home.keys_path.mkdir()
    fixed_key("gateway").save(home.key_path("gateway"))
    (home.keys_path / "salt-v1.secret").write_bytes(bytes(32))
    token = home.resolve_token("docs")
    with home.gateway([files]) as gateway:
        assert gateway.call(token, replace(READ, idempotency_key="once")).value == {"text": "hello"}
        assert decision(gateway.call, token, replace(READ, nonce="spent")) == "NONCE_ALREADY_SEEN"
        assert decision(gateway.call, home.resolve_token("withdrawn"), READ) == "TOKEN_REVOKED"
        assert files.calls == []
        assert decision(gateway.call, token, READ) == ALLOWED
    assert outcomes(home)[3:] == ["replayed", "refused", "refused", "success"]
