"""No option is dropped in silence, and nothing unusable is issued."""

import pytest


def test_an_option_given_twice_is_noticed(home, cli):
    done = cli("grant", "--tool", "t:a", "--tool", "t:b", "--max-calls", 1, "--max-calls=2", "--json")
    assert done.json["budgets"] == [{"budget": "calls <= 2", "left": "2"}]
    assert done.err == "--max-calls takes one value, so only the last of the 2 counts.\n"
    assert "--home takes one value" in cli("key", "list", "--home", home.path, "--home", home.path).err


@pytest.mark.parametrize("command", ["gateway", "tools", "doctor"])
def test_a_second_connector_is_noticed(home, cli, command):
    assert "--connector takes one value" in cli(command, "--connector", "a", "--connector", "b").err


def test_a_secret_that_no_gateway_would_take_is_not_issued(home, cli):
    home.grant(["t:a"], name="team", depth=1)
    before = home.ledger_path.read_bytes()
    for command in (("grant", "--tool", "t:a"), ("delegate", "team")):
        done = cli(*command, "--to", "orchestrator", "--bearer")
        assert (done.status, "--bearer" in done.err) == (2, True)
    assert home.ledger_path.read_bytes() == before


def test_two_keys_for_one_signature_are_refused(home, cli):
    key = home.key_path("governance-layer")
    assert cli("grant", "--tool", "t:a", "--key", "other.pem", "--governance-key", key).status == 2


@pytest.mark.parametrize("start", [("grant", "--tool", "t:a"), ("amend", "name")])
def test_a_stray_word_is_not_run_as_a_server(home, cli, start):
    done = cli(*start, "true")
    assert (done.status, "'true' is not an option" in done.err) == (2, True)
    assert "is not an option" not in cli(*start, "--", "true").err
