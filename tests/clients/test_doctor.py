"""`pfc doctor`."""

import json
from pathlib import Path

import pytest

from tests.mcp.rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as made:
        yield made


def test_doctor_follows_a_wrapped_configuration_from_end_to_end(rig, cli, tmp_path, monkeypatch):
    client_file = tmp_path / "client.json"

    def failures():
        ran = cli("doctor", "--client", client_file, "--json")
        assert ran.status == (0 if ran.json["ok"] else 1)
        return [f"{check['subject']}: {check['detail']}" for check in ran.json["checks"] if not check["ok"]]

    command, *flags, script, journal = map(Path, rig.server_command)
    monkeypatch.setenv("SERVER_PYTHON", str(command))
    args = [*map(str, flags), script.name, f"${{UNSET:-{journal}}}"]
    entry = {"command": "${env:SERVER_PYTHON}", "args": args, "cwd": str(script.parent)}
    client_file.write_text(json.dumps({"mcpServers": {"x": entry}}))
    assert failures() == ["x: It is not behind the gateway, so its calls are not checked."]
    cli("wrap", client_file, "--home", rig.home.path, "--yes")
    assert failures()[0].startswith("x grant: 'x' is unknown, expired, revoked")
    rig.configure('[upstreams.x]\noperations = {routed = "region"}')
    for tools, connector, expected in (
        (["routed"], "x", "Grant x:routed#OPERATION."),
        (["echo"], "y", "x grant: It allows nothing on the connector 'x', only on y."),
        (["sql#select"], "x", "Set upstreams.x.operations.sql."),
        (["ehco"], "x", "x server: The grant allows ehco, which it does not offer."),
    ):
        rig.home.name_token("x", rig.grant(*tools, connector=connector)[0])
        assert expected in failures()[0]
    rig.home.name_token("x", rig.grant("echo", "resources/read")[0])
    assert failures() == []
    assert rig.received("tools/list")
    assert rig.boundaries() == rig.received("tools/call") == []

    client_file.write_text(client_file.read_text().replace("--connector", "--conector"))
    assert "--conector" in failures()[0]


def test_doctor_checks_options_or_just_the_home(rig, cli):
    token, _ = rig.grant("echo")
    ran = cli(
        "doctor", "--home", rig.home.path, "--token", token, "--connector", "x", "--", *rig.server_command
    )
    assert (ran.status, ran.out.splitlines()[-1]) == (
        0,
        "ok    gateway: It starts, and shows the client 1 tool.",
    )
    assert cli("doctor", "--home", rig.home.path).status == 0
    rig.configure("[limits]\nsession = 1")
    misspelt = cli("doctor", "--home", rig.home.path)
    assert (misspelt.status, "limits.session is not a setting" in misspelt.out) == (1, True)
    assert "Give it no gateway's options" in cli("doctor", "--client", "cursor", "--token", token).err
    missing = cli("doctor")
    assert (missing.status, "pfc init" in missing.out) == (1, True)


def test_doctor_fails_a_grant_that_is_another_agents(home, cli):
    cli("key", "register", "agent")
    assert cli("grant", "--name", "theirs", "--to", "agent", "--tool", "x:echo").status == 0
    ran = cli("doctor", "--token", "theirs", "--connector", "x", "--", "cat")
    assert (ran.status, "another agent's" in ran.out) == (1, True)


def test_doctor_gives_the_cause_that_the_listing_gives(rig, cli):
    spent = rig.home.grant(["x:echo"], name="x", max_calls=0)
    gateway = ("--token", "x", "--connector", "x", "--", *rig.server_command)
    for options in (gateway, ()):
        checks = cli("doctor", "--json", "--home", rig.home.path, *options).json["checks"]
        assert [check["detail"] for check in checks if not check["ok"]] == list(spent.obstacles)
    assert "`pfc amend`" in spent.obstacles[0]
