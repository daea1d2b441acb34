"""`pfc erase`: what it chooses, who signs, and that no byte of the home holds the text afterwards."""

import json
import subprocess
import threading
from contextlib import closing
from datetime import timedelta

import pytest

import pfc
from pfc.demo.private import approve_waiting, grant_privately
from pfc.erasing import recording
from pfc.hooks.dialects import dialect_of
from pfc.hooks.guard import Guard, Hook
from pfc.ledger import replica
from tests.erasing.support import ERASED, TEXT, Echo, erase, files_with, gaps_of, kept_ids, listed, read
from tests.hooks.support import ALL_TOOLS, event
from tests.ledger.support import index_of
from tests.policy.support import Office, pay, refusal, waiting

DAY = 86_400


def test_a_text_goes_from_every_byte_of_the_home(home, token, gateway, cli, monkeypatch):
    monkeypatch.setattr(
        replica, "_FLUSH_EVERY", 1
    )  # So that the index has why the gateway refused each call.
    limited = home.grant(["files:read"], args=["note under /srv"], budgets=["sum note <= 5"]).token_id
    asking = home.grant(["files:read"], require_approval=True).token_id
    other = gateway.call(token, read("another")).receipt_id
    for _ in range(2):
        gateway.call(token, read(idempotency_key="job"))
        refusal(gateway, asking, read())
    refusal(gateway, limited, read())
    first = gateway.admit(token, read("a first leg"))
    gateway.complete(first, True, "which address?", unfinished=True)
    second = gateway.admit(token, read("a first leg", leg_input=TEXT), continues=first.receipt_id)
    gateway.complete(second, True, "sent")
    gateway.complete(gateway.admit(token, read("only the result")), False, [TEXT])
    gateway.complete(
        gateway.admit(token, read("a result that is JSON as text")), True, json.dumps({"at": TEXT})
    )
    with home.payloads_path.open("a") as file:
        file.write(json.dumps({"receiptId": "bnd_lost", "payload": TEXT}) + "\n")
        file.write(f'{{"receiptId":"{other}","result":"{TEXT}')

    assert index_of(home).name in files_with(home, "CONSTRAINT_VIOLATED")
    answer = erase(cli, "--contains", TEXT.upper(), "--reason", "ticket 12")

    assert (len(answer["calls"]), answer["strays"], answer["damagedLines"]) == (9, ["bnd_lost"], 1)
    assert (files_with(home), files_with(home, "a first leg"), kept_ids(home)) == ([], [], {other})
    assert gaps_of(home) == {"erased-arguments": 6, "erased-result": 5}
    assert cli("verify", home.ledger_path, "--json").json["erasedCalls"] == 9
    assert erase(cli, "--contains", TEXT)["entries"] == []
    assert home.payloads_path.stat().st_mode & 0o777 == 0o600


def test_a_program_erases_as_the_command_does(home, token, gateway, cli):
    escaped = gateway.call(token, read(f"Found: {json.dumps({'name': 'Zoë'})}")).receipt_id
    other = gateway.call(token, read()).receipt_id

    def decline(planned):
        raise LookupError(*listed(planned.to_json()))

    with pytest.raises(LookupError, match=escaped):
        home.erase(contains="zoë", review=decline)
    with pytest.raises(pfc.InputError, match="more than zero"):
        home.erase(older_than=timedelta(days=-90))
    assert home.erase(contains="zoë", dry_run=True).to_json() == erase(cli, "--contains", "zoë", "--dry-run")
    assert "pfc verify --payloads" in cli("erase", "--contains", "zoë", "--dry-run").out
    assert kept_ids(home) == {escaped, other}
    assert home.erase(contains="zoë").to_json()["removedLines"] == 2
    assert (files_with(home, "u00eb"), kept_ids(home)) == ([], {other})
    assert listed(home.erase(receipts=other).to_json()) == [other]
    assert gaps_of(home) == {"erased-arguments": 2, "erased-result": 2}


def test_it_lists_what_goes_and_changes_nothing_unless_confirmed(home, token, gateway, cli):
    done, running = gateway.call(token, read()).receipt_id, gateway.admit(token, read()).receipt_id
    before = home.ledger_path.read_bytes(), home.payloads_path.read_bytes()
    for options, status in (["--dry-run", "--yes"], 0), ([], 2):
        ran = cli("erase", "--contains", TEXT, *options)
        assert ran.status == status
        assert all(words in ran.out for words in (done, running, "still running", "Not erased")), ran
    assert (home.ledger_path.read_bytes(), home.payloads_path.read_bytes()) == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "Give one of"),
        (["--contains", TEXT, "--older-than", "1d"], "Give one of"),
        (["--contains", " "], "blank"),
        (["--contains", "\ufeff\r"], "blank"),
        (["--contains", "M\udcfcller"], "not UTF-8"),
        (["--contains", TEXT, "--reason", f"{TEXT.lower()} asked"], "reason holds"),
        (["--receipt", "bnd_none"], "no call"),
        (["--older-than", "90"], "90"),
        (["--recorded", "--dry-run"], "nothing to list"),
    ],
)
def test_bad_input_is_refused(home, cli, options, words):
    ran = cli("erase", *options, "--yes")
    assert (ran.status, words in ran.err) == (2, True), ran


@pytest.mark.parametrize("options", [("--contains", "nowhere"), ("--older-than", "90d")])
def test_a_payload_file_in_another_form_is_not_wiped_as_damaged(home, token, gateway, cli, options):
    gateway.call(token, read())
    resaved = home.payloads_path.read_bytes().replace(b"\n", b"\r")
    home.payloads_path.write_bytes(resaved)
    ran = cli("erase", *options, "--yes")
    assert (ran.status, home.payloads_path.read_bytes()) == (2, resaved)
    assert "No line of" in ran.err


def test_a_text_from_a_list_saved_on_windows_is_erased(home, token, gateway, cli):
    gateway.call(token, read())
    assert len(erase(cli, "--contains", f"\ufeff{TEXT}\r")["calls"]) == 1
    assert not files_with(home)


def test_a_home_with_no_payloads_has_nothing_to_erase(home, cli):
    assert "nothing to erase" in cli("erase", "--contains", TEXT).out


def test_it_says_where_the_text_stays(home, token, gateway, cli):
    receipt_id = gateway.call(token, read(idempotency_key=TEXT)).receipt_id
    (home.path / "call.json").write_bytes(home.export(receipt_id, disclose=True))
    stays = erase(cli, "--contains", TEXT)["stillIn"]
    assert stays == [str(home.path / "call.json"), str(home.ledger_path)]
    assert sorted(files_with(home)) == ["call.json", "ledger.jsonl"]


def test_a_receipt_takes_the_copies_of_its_request_with_it(home, gateway, cli):
    token = home.grant(["files:read"], require_approval=True).token_id
    asked = [refusal(gateway, token, read()).receipt_id for _ in range(2)]
    other = refusal(gateway, token, read("another")).receipt_id
    assert cli("approve", asked[0], "--yes").status == 0
    ran = gateway.call(token, read()).receipt_id
    assert listed(erase(cli, "--receipt", ran[:12])) == [*asked, ran]
    assert (files_with(home), kept_ids(home)) == ([], {other})


def test_an_erased_request_cannot_be_approved_until_it_is_sent_again(home, gateway, cli):
    token = home.grant(["files:read"], require_approval=True).token_id
    request_id = refusal(gateway, token, read()).receipt_id
    assert "cannot be approved" in cli("erase", "--receipt", request_id, "--yes").out
    assert cli("approve", request_id, "--yes").status == 2
    refusal(gateway, token, read())
    assert cli("approve", request_id, "--yes").status == 0


@pytest.mark.slow
def test_a_private_call_loses_its_opening_and_its_refusals(home, cli):
    token, call = grant_privately(home), pay(4500)
    call.arguments["memo"] = TEXT
    with home.gateway([Office()]) as gateway:
        other = gateway.call(token, pay(1)).receipt_id
        asked = [refusal(gateway, token, call).receipt_id for _ in range(2)]
        assert files_with(home) == ["payloads.jsonl"]
        approve_waiting(home, token)
        ran = gateway.call(token, call).receipt_id
        assert listed(erase(cli, "--receipt", ran)) == [*asked, ran]
    assert (files_with(home), kept_ids(home), waiting(home)) == ([], {other}, [])
    assert ERASED | {"unopened-call"} <= gaps_of(home).keys()


def test_a_hooked_call_leaves_nothing_though_it_ends_after_its_erasure(home, cli, tmp_path):
    home.grant(tools=ALL_TOOLS, name="coding")
    hook, given = (
        Hook(dialect_of("claude-code"), "coding", timedelta(), {"HOME": str(tmp_path)}),
        {"command": TEXT},
    )
    with closing(Guard(home)) as guard:
        assert (
            guard.before(hook, event("PreToolUse", "Bash", given, tool_use_id="1"), threading.Event()) is None
        )
        assert len(erase(cli, "--contains", TEXT)["calls"]) == 1
        guard.after(hook, event("PostToolUse", "Bash", given, tool_use_id="1", tool_response=TEXT))
        assert files_with(home) == []
    assert gaps_of(home) == dict.fromkeys([*ERASED, "client-ran"], 1)


def test_age_takes_old_calls_and_excuses_none_that_was_withheld(home, cli, monkeypatch):
    home = pfc.Home(home.path.with_name("old"), clock=home.clock)
    home.clock.ahead = -91 * DAY
    token = home.initialize().grant(["files:read"], ttl=timedelta(days=100)).token_id
    home.payloads_path.write_text('{"receiptId":"bnd_lost","result":1}\n')
    with home.gateway([Echo()]) as gateway, home.gateway([Echo()], keep_payloads=False) as withholding:
        old = [gateway.call(token, read()).receipt_id for _ in range(3)]
        withholding.call(token, read())
        home.clock.ahead = -89 * DAY
        young = gateway.call(token, read("young")).receipt_id
    monkeypatch.setattr(recording, "CALLS_PER_ENTRY", 2)
    answer = erase(cli, "--older-than", "90d", "--home", home.path)
    assert (listed(answer), len(answer["entries"]), kept_ids(home)) == (old, 2, {young})
    assert gaps_of(home) == dict.fromkeys(ERASED, 3) | {"undisclosed-arguments": 1, "undisclosed-result": 1}


def test_an_erased_call_stays_charged_and_not_established(home, gateway, cli):
    token = home.grant(["files:read"], budgets=["sum note <= 5"]).token_id
    receipt_id = gateway.call(token, read(5)).receipt_id
    gateway.call(token, read(0))
    erase(cli, "--receipt", receipt_id)
    assert refusal(gateway, token, read(1)).codes == ("BUDGET_EXCEEDED",)
    assert gaps_of(home) == dict.fromkeys([*ERASED, "erased-terms"], 1)
    gaps = cli("verify", home.ledger_path, "--json").json["gaps"]
    assert {"id": "erased-terms", "calls": 1} in gaps
    assert {"id": "unseen-amount", "calls": 1} in gaps


def test_a_resumed_audit_agrees_with_a_fresh_one(home, token, gateway, cli, tmp_path):
    gateway.call(token, read())
    gateway.call(token, read("another"))
    audit = ("verify", home.ledger_path, "--payloads", home.payloads_path, "--json")
    assert cli(*audit, "--state", tmp_path / "state").status == 0
    erase(cli, "--contains", TEXT)
    assert cli(*audit, "--state", tmp_path / "state").json["gaps"] == cli(*audit).json["gaps"]


def test_the_gateways_key_erases_nothing(home, token, gateway, cli):
    gateway.call(token, read())
    ran = cli("erase", "--contains", TEXT, "--key", home.key_path("gateway"), "--yes", "--json")
    assert (ran.status, ran.json["codes"], files_with(home)) == (
        1,
        ["KEY_OWNER_MISMATCH"],
        ["payloads.jsonl"],
    )


@pytest.mark.slow
def test_once_a_person_is_required_an_admin_consents(home, token, gateway, cli, tmp_path, monkeypatch):
    key = tmp_path / "id"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    home.add_person("admin", f"{key}.pub", admin=True)
    assert cli("person", "require", "--as", "admin", "--key", key, "--yes").status == 0
    for _ in range(2):
        gateway.call(token, read())
    assert cli("erase", "--contains", TEXT, "--yes", "--json").json["codes"] == ["CONSENT_REQUIRED"]
    home.key_path("governance-layer").unlink()
    monkeypatch.setattr(recording, "CALLS_PER_ENTRY", 1)
    assert len(erase(cli, "--contains", TEXT, "--as", "admin", "--key", key)["entries"]) == 2
    assert (files_with(home), gaps_of(home)) == ([], dict.fromkeys(ERASED, 2))
    assert "erasure of 1 call, by 'admin'" in cli("verify", home.ledger_path).out
