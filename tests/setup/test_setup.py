"""`pfc setup`, without its closing check. That is `pfc doctor`, which starts every gateway and the hook."""

import subprocess
import sys
import time

import pytest

import pfc
from pfc.hooks import doctor
from pfc.setup.plans import plan_setup, plan_teardown
from tests.clients.conftest import project as project
from tests.clients.conftest import user as user
from tests.clients.support import entries, files_in, write

SERVER = """
import json, sys
for request in map(json.loads, sys.stdin):
    tools = [{"name": "look", "annotations": {"readOnlyHint": True}}, {"name": "change"}]
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"tools": tools}}), flush=True)
"""
NOTES = {"command": sys.executable, "args": ["-ISc", SERVER]}


@pytest.fixture(autouse=True)
def _no_closing_check(monkeypatch):
    monkeypatch.setattr(doctor, "check_hooks_and_servers", lambda *_: [])


def grants():
    return {name: each for each in pfc.Home().grants() for name in each.names}


def asks(name):
    return [str(rule) for rule in grants()[name].token.extensions.approvals]


def test_setup_can_be_run_again_and_undone(cli, user, project):
    write(project / ".mcp.json", {"mcpServers": {"notes": NOTES, "broken": {"command": "no-such-server"}}})
    before = files_in(project)
    ran = cli("setup", "claude-code", "--yes")
    assert (ran.status, "broken is left as it is" in ran.err) == (0, True)
    signed = grants()
    for each in signed.values():
        shown = [*each.tools, *each.to_json()["constraints"], *each.to_json()["approvals"]]
        assert [text for text in shown if text not in ran.out] == []
    assert {name: each.group for name, each in signed.items()} == dict.fromkeys(
        ("coding", "notes"), "claude-code"
    )
    assert ["notes:change" in rule for rule in asks("notes")] == [True]
    assert [(name, each.is_wrapped) for name, each in entries(user / ".claude.json").items()] == [
        ("notes", True)
    ]
    assert subprocess.check_output(["git", "status", "--porcelain"], text=True) == "?? .mcp.json\n"

    after = files_in(project) | files_in(user)
    assert cli("setup", "claude-code", "--yes").status == 0
    assert files_in(project) | files_in(user) == after
    assert [each.token_id for each in grants().values()] == [each.token_id for each in signed.values()]
    assert cli("setup", "claude-code", "--undo", "--yes").status == 0
    assert (grants(), files_in(project) | files_in(user)) == ({}, before)


def test_nothing_is_started_signed_or_written_unconfirmed(cli, project, tmp_path):
    for servers in ({"x": {"command": "touch", "args": ["ran"]}}, {}):
        write(project / ".mcp.json", {"mcpServers": servers})
        before = files_in(tmp_path)
        ran = cli("setup", "claude-code")
        assert (ran.status, "--yes" in ran.err, files_in(tmp_path)) == (2, True, before)


def test_observing_is_wide_says_so_and_ends_at_the_next_setup(cli, user, project, tmp_path):
    reaching = {**NOTES, "args": [*NOTES["args"], str(tmp_path)]}
    write(user / ".gemini/settings.json", {"mcpServers": {"notes": NOTES, "files": reaching}})
    assert "WIDE" in cli("setup", "gemini", "--observe", "--yes").out
    wide = grants()
    assert (wide["notes"].group, asks("notes"), asks("coding")) == ("gemini-observing", [], [])
    assert asks("files")
    key = pfc.Call("agent", "read", arguments={"paths": [str(tmp_path / "home/keys/gateway.pem")]})
    assert pfc.Home().check(wide["coding"].token_id, key).codes == ("CONSTRAINT_VIOLATED",)
    assert files_in(project) == {}

    cli("setup", "gemini", "--yes")
    assert all(map(asks, wide))
    assert not {wide["notes"].token_id, wide["coding"].token_id} & {
        each.token_id for each in pfc.Home().grants()
    }


def test_an_expired_grant_comes_back_with_the_terms_that_it_had(home, user, project):
    write(user / ".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    home.grant(["notes:look"], name="notes", ttl="1h")
    later = pfc.Home(clock=lambda: time.time_ns() + 2 * 3600 * 10**9)
    plan_setup("cursor", later, observe=False, may_start=pytest.fail).carry_out()
    assert [each.tools for each in later.grants()] == [["notes:look"]]


def test_undoing_ends_earlier_tokens_and_leaves_nothing_to_renew(cli, user, project):
    write(user / ".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    assert cli("setup", "cursor", "--observe", "--yes").status == 0
    pfc.Home().grant(["notes:look"], name="notes", group="cursor", ttl="1h")
    later = pfc.Home(clock=lambda: time.time_ns() + 2 * 3600 * 10**9)
    assert [each.group for each in later.grants()] == ["cursor-observing"]
    plan_teardown("cursor", later).carry_out()
    assert later.grants() == []
    with pytest.raises(pfc.InputError, match="no named grant to renew"):
        later.renew()


def test_undoing_makes_no_home(cli, user, project):
    path = write(user / ".cursor/mcp.json", {"mcpServers": {"notes": NOTES}})
    cli("wrap", "cursor", "--yes")
    ran = cli("setup", "cursor", "--undo", "--yes")
    assert (ran.status, "new home" in ran.out, entries(path)["notes"].definition) == (0, False, NOTES)
    assert not pfc.Home().ledger_path.exists()


def test_a_revoked_name_is_not_given_to_another_project(home, user, project):
    home.grant(["agent:shell"], name="coding")
    home.revoke("coding")
    setup = plan_setup("claude-code", home, observe=True, may_start=pytest.fail)
    assert [each.name for each in setup.grants] == ["coding-2"]


def test_a_folder_in_an_option_can_expose_the_home(home, user, project):
    reaching = {**NOTES, "args": [*NOTES["args"], f"--root={home.path.parent}"]}
    write(user / ".cursor/mcp.json", {"mcpServers": {"files": reaching, "notes": NOTES}})
    setup = plan_setup("cursor", home, observe=False, may_start=lambda _: None)
    assert {each.name: each.spec.require_approval for each in setup.grants} == {"files": True, "notes": False}
