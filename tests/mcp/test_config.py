"""pfc.toml, and the framing of lines."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pfc.errors import PfcError
from pfc.mcp import jsonrpc
from pfc.mcp.config import Config, Http, Limits, Server, Timeouts, load_config
from pfc.mcp.http.access import SiteCheck
from pfc.mcp.streams import LineSplitter

SAMPLE = """version = 1
[timeouts]
call_seconds = 2.5
[upstreams.db]
command = ["db-server", "--safe"]
operations = {query = "verb"}
"""


def load(tmp_path, content):
    (tmp_path / "pfc.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(None, tmp_path)


def test_spaces_around_an_address_are_dropped(tmp_path):
    assert load(tmp_path, "[upstreams.w]\nurl = ' https://h/mcp '").upstreams["w"].url == "https://h/mcp"


@pytest.mark.parametrize("origin", ["https://*.example.com", "https://a.example:443", "https://a.example "])
def test_an_origin_that_no_browser_sends_is_accepted_with_a_warning(tmp_path, capfd, origin):
    SiteCheck(
        "localhost", load(tmp_path, f"[http]\nallowed_origins = ['{origin}', 'https://b.example:8443']")
    )
    (warning,) = capfd.readouterr().err.splitlines()
    assert origin in json.loads(warning)["reason"]


def test_a_secret_in_place_of_its_variables_name_is_not_repeated():
    with pytest.raises(
        PfcError, match="bearer_from_env: set the environment variable that it names"
    ) as error:
        Server(bearer_from_env="ghp_madeUp").headers({})
    assert "madeUp" not in str(error.value)


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", " \r\n\r\n")])
def test_a_file_is_read_however_it_was_saved(tmp_path, text):
    config = load(tmp_path, text)
    assert config == Config(
        upstreams={"db": Server(["db-server", "--safe"], operations={"query": "verb"})},
        timeouts=Timeouts(call_seconds=2.5),
    )
    assert config.server("db", ["other"], None) == Server(["other"], operations={"query": "verb"})


def test_the_frozen_sample_of_version_1_still_reads():
    config = load_config(Path(__file__).parents[2] / "fixtures/formats/pfc-v1.toml", Path())
    assert config == Config(
        upstreams={
            "db": Server(["db-server", "--safe"], operations={"query": "verb"}, pass_methods=["db/status"]),
            "wiki": Server(url="https://wiki.example/mcp", headers_from_env={"Authorization": "WIKI_KEY"}),
        },
        limits=Limits(message_bytes=1_000_000, calls_in_flight=100, sessions=8),
        timeouts=Timeouts(call_seconds=120, shutdown_seconds=5, idle_seconds=600),
        http=Http(allowed_hosts=["mcp.example"], allowed_origins=["https://app.example"]),
    )


@pytest.mark.parametrize(
    ("text", "total"),
    [("sessions = 8", 256), ("sessions = 1000", 4000), ("sessions = 1000\ntotal_sessions = 256", 256)],
)
def test_the_default_total_of_sessions_leaves_room_for_one_tokens_limit(tmp_path, text, total):
    assert load(tmp_path, f"[limits]\n{text}").limits.total_sessions == total


def test_the_file_is_optional(tmp_path):
    assert load_config(None, tmp_path) == Config()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[timeouts]\ncall_second = 1", "timeouts.call_second is not a setting. Did you mean call_seconds?"),
        ("[timeouts]\ncall_seconds = '30s'", "timeouts.call_seconds must be a number"),
        ("[timeouts]\ncall_seconds = nan", "timeouts.call_seconds must be a number"),
        ("[limits]\nsessions = true", "limits.sessions must be a whole number"),
        ("[limits]\nsessions = 2.0", "limits.sessions must be a whole number"),
        ("version = true", "version must be the number 1"),
        ('[upstreams.git]\nenv_from_env = { KEY = "the-key-itself" }', "env_from_env must be a table from"),
        ('[upstreams.git]\nurl = "http://localhost"\nenv_from_env = { A = "B" }', "is for a command"),
        ("[upstreams.git]\nzzz = 1", "upstreams.git.zzz is not a setting. The keys here are command, url"),
        ("limits = 3", "limits must be a table"),
        ("later = true\nversion = 2", "newer pfc"),
        ("[upstreams]\ngit = 'git'", "upstreams.git must be a table"),
        ("[upstreams.git]\ncommand = 'git serve'", "upstreams.git.command must be a list"),
        ("[upstreams.git]\nurl = 'http://[oops'", "upstreams.git.url must be"),
        ("[upstreams.git]\nurl = 'http://h'\ncommand = ['c']", "upstreams.git has both"),
        ("[upstreams.git]\npass_methods = ['Tools/Call']", "upstreams.git.pass_methods must be"),
        (
            "[upstreams.git]\nheaders_from_env = {Authorization = 'Bearer x'}",
            "upstreams.git.headers_from_env must",
        ),
        ("[upstreams.git]\noperations = {a.b = 'verb'}", "upstreams.git.operations must be"),
        ("[http]\nallowed_hosts = ['h:80']", "http.allowed_hosts must be"),
        ("[sign_in]\nissuer = 'https://h'\npublic_url = 'https://h:443/'", "default port"),
        ("\n[oops", "line 2|end of document"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (SAMPLE.encode("utf-16"), "not UTF-8"),
        ("#" * 2_000_000, "larger than the limit"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_an_error_names_the_file_and_the_key(tmp_path, content, message):
    with pytest.raises(PfcError, match=f"pfc.toml.*({message})"):
        load(tmp_path, content)


def test_a_missing_secret_names_its_variable():
    with pytest.raises(PfcError, match="set the variable ABSENT"):
        Server(headers_from_env={"Authorization": "ABSENT"}).headers({})


@given(st.lists(st.text("ab\u2028", min_size=1, max_size=12).map(str.encode)), st.integers(1, 40))
def test_lines_do_not_depend_on_how_the_bytes_arrive(lines, size):
    seen, data = [], b"\n".join(lines)
    splitter = LineSplitter(10, seen.append, lambda edges: seen.append(None))
    for start in range(0, len(data), size):
        splitter.feed(data[start : start + size])
    splitter.end_line()
    assert seen == [line if len(line) <= 10 else None for line in lines]


@given(st.permutations(["jsonrpc", "id", "result"]), st.integers(0, 2**60) | st.text('a1"\\,}é', max_size=10))
def test_the_id_of_an_unreadable_message_is_never_a_nested_one(order, request_id):
    members = {
        "jsonrpc": "2.0",
        "id": request_id,
        "result": {"id": -1, "text": ',"id":-2}' * 300, "x": {"id": -3}},
    }
    data = json.dumps({key: members[key] for key in order}).encode()
    assert jsonrpc.find_id(data) == request_id
    assert jsonrpc.is_response(data)
