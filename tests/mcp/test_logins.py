"""The file of a sign-in, the settings for one, and what is kept from the agent. tests/interop signs in for real."""

import asyncio
import json
import shutil
from pathlib import Path

import httpx2
import pytest

from pfc.errors import PfcError
from pfc.mcp.config import load_config
from pfc.mcp.http.secrets import Secrets
from pfc.mcp.http.upstream_session import Session
from pfc.mcp.logins import NoTokenError
from pfc.mcp.logins.account import account_of
from pfc.mcp.logins.stored import LoginFile
from tests.manual import blocks

SAMPLE = Path(__file__).parents[2] / "fixtures/formats/logins-v1"
WIKI = '[upstreams.wiki]\nurl = "https://wiki.example/mcp"\n'
CLIENT = 'issuer = "https://id.example"\nclient_id = "a"\n'


def settings(home, text=WIKI):
    (home / "pfc.toml").write_text(text)
    return load_config(None, home)


def token(home, url=None):
    return asyncio.run(account_of(settings(home).server("wiki", (), url), home).token())


@pytest.fixture
def signed_in(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "logins")
    return tmp_path


@pytest.mark.slow
def test_the_frozen_sample_gives_its_token_to_its_own_url_alone(signed_in):
    assert token(signed_in) == "a-made-up-access-token"
    assert token(signed_in, "https://wiki.example/other") is None


@pytest.mark.parametrize(
    ("text", "words"), [('{"format": "pfc-login/2"}', "newer pfc"), ("{", "is damaged"), ("[]", "is damaged")]
)
def test_a_file_that_cannot_be_used_is_named_and_logout_removes_it(signed_in, cli, text, words):
    (path,) = LoginFile.paths_of(signed_in, "wiki")
    path.write_text(text)
    with pytest.raises(NoTokenError, match=words):
        token(signed_in)
    assert "did not revoke" in cli("logout", "wiki", "--home", signed_in).err
    assert token(signed_in) is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('client_secret = "hunter2"', "Did you mean client_secret_env"),
        ('client_secret_env = "hunter2!"', "name of an environment variable"),
        ('client_id = "a"', "needs the issuer"),
        ('client_secret_env = "A"', "needs the client_id"),
        (CLIENT + 'grant = "client_credentials"', "needs client_secret_env or"),
        (CLIENT + 'client_secret_env = "A"\nclient_secret_file = "/a"', "Keep one"),
        ('issuer = "http://id.example"', "https://"),
        ('grant = "password"', "client_credentials"),
        ('[upstreams.wiki.headers_from_env]\nauthorization = "A"', "both oauth and an Authorization"),
        ('[upstreams.other]\nconnector = "wiki"', "connector must be left out"),
    ],
)
def test_wrong_settings_are_refused(tmp_path, text, words):
    with pytest.raises(PfcError, match=words) as raised:
        settings(tmp_path, f"{WIKI}[upstreams.wiki.oauth]\n{text}")
    assert "hunter2" not in str(raised.value)


def test_a_clients_secret_reaches_no_other_server(tmp_path):
    config = settings(tmp_path, f'{WIKI}[upstreams.wiki.oauth]\n{CLIENT}client_secret_env = "A"')
    assert config.for_servers({"A": "secret", "B": "b"}) == {"B": "b"}
    assert config.server("wiki", (), "https://wiki.example/mcp").oauth is not None
    assert config.server("wiki", (), "https://other.example/mcp").oauth is None


@pytest.mark.parametrize("place", [WIKI, "[upstreams.wiki]\n"])
@pytest.mark.parametrize("url", ["https://wiki.example/mcp", "https://other.example/mcp"])
def test_a_wrapped_entry_gets_the_files_headers_only_at_the_files_url(tmp_path, place, url):
    config = settings(tmp_path, place + 'bearer_from_env = "A"\nheaders_from_env = {Key = "A"}')
    environment = {"A": "secret", "PFC_UPSTREAM_URL": url, "PFC_HEADER_Own": "own"}
    files = {"Authorization": "Bearer secret", "Key": "secret"} if url in place else {}
    assert config.server("wiki", (), "env", environment).headers(environment) == {"Own": "own", **files}


@pytest.mark.parametrize("more", ['resource = "a"', 'grant = "client_credentials"\nclient_secret_env = "A"'])
def test_tokens_that_name_no_server_need_a_url(tmp_path, more):
    with pytest.raises(PfcError, match="needs a url"):
        settings(tmp_path, f"[upstreams.wiki.oauth]\n{CLIENT}{more}")


def test_credentials_are_taken_out_however_they_are_escaped_and_data_is_left():
    key = "abc/def+ghi=jkl"
    url = httpx2.URL("https://mcp.example/in-the-path-0123/mcp?api_key=in-the-query-0123")
    secrets = Secrets(url, {"X-Api-Key": key, "X-Project": "the-big-project", "X-Version": "2025-11-25"})
    secrets.add_token("a.token")
    escaped = key.replace("/", "\\/").replace("=", "\\u003D")
    for spelling in (key, escaped, json.dumps(escaped)[1:-1], "abc%2Fdef%2bghi%3Djkl", "in-the-query-0123"):
        assert secrets.out_of_bytes(f'"{spelling} a.token the-big-project"'.encode()) == (
            b'"*** *** the-big-project"'
        )
    said = ["/in-the-path-0123/mcp", "2025-11-25"]
    assert secrets.out_of_failure({"error": {"code": 1, "message": said[0], "data": {"a": said}}}) == {
        "error": {"code": 1, "message": "/***/mcp", "data": {"a": ["/***/mcp", "2025-11-25"]}}
    }
    for is_error, shown in ((True, "/***/mcp"), (False, said[0])):
        answer = {"result": {"isError": is_error, "content": [said[0]]}}
        assert secrets.out_of_failure(answer)["result"]["content"] == [shown]


@pytest.mark.parametrize("own", [0, "0"])
def test_a_servers_request_and_its_cancellation_keep_one_id(own):
    session = Session(tag="second:")
    asked = session.for_client({"id": own, "method": "ping"})["id"]
    cancelled = session.for_client({"method": "notifications/cancelled", "params": {"requestId": own}})
    assert cancelled["params"]["requestId"] == asked != own
    assert session.for_server({"id": asked, "result": {}}) == {"id": own, "result": {}}
    for other in (own, "second:[", "second:null", Session(tag="first:").tagged(own)):
        assert session.for_server({"id": other, "result": {}}) is None


def test_the_settings_in_the_manual_load(tmp_path):
    servers = settings(tmp_path, "\n".join(blocks("docs/upstream-sign-in.md", "toml"))).upstreams
    assert [each.oauth and each.oauth.is_machine for each in servers.values()] == [None, False, True]
