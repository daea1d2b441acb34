import pytest

from tests.mcp.rig import TRANSPORTS, Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as made:
        yield made


@pytest.fixture(scope="module", params=TRANSPORTS)
def running(request, tmp_path_factory):
    """One gateway for each pairing of transports, shared by tests that leave it as they found it."""
    with Rig(tmp_path_factory.mktemp("gateway")) as made:
        made.environment |= {"FROM_PARENT": "kept", "PFC_PASSPHRASE": "own secret", "OTHER_KEY": "for http"}
        made.configure(
            "[limits]\nmessage_bytes = 6_000_000\n"
            '[upstreams.x]\npass_methods = ["example/passed"]\n'
            '[upstreams.other]\nurl = "http://127.0.0.1/mcp"\nheaders_from_env = {Authorization = "OTHER_KEY"}\n'
        )
        made.start(request.param)
        yield made
        made.audit()
        assert made.events("error") == []
