"""What `pfc log`, `grants`, `key list` and `explain` answer, in a home and from files that were handed over."""

import csv
import json
import shutil
from contextlib import closing
from decimal import Decimal
from types import SimpleNamespace

import pytest

import pfc
from pfc.audit.decision_log import logged
from pfc.audit.files import Evidence, Method
from pfc.audit.handed_over import handed_over
from pfc.audit.search import Phrase, calls_holding
from pfc.errors import InputError
from pfc.format.keys import GOVERNANCE
from tests.audit.test_files import as_reference
from tests.conformance.builder import Story
from tests.conformance.cases.consent import _answer, approved
from tests.console.support import Agent
from tests.generate import ROOT

PAYEE = 'Zoë "Z" 会計'
AMOUNT = Decimal("12345678901234567890.10")


@pytest.fixture
def calls(home, cli):
    """The receipts of a payment, a refused wire, a request, that request approved, and a denied one."""
    terms = ("--approve-when", "bank:close", "--budget", "calls <= 9")
    granted = cli("grant", "--tool", "bank:pay", "--tool", "bank:close", "--name", "books", *terms)
    assert granted.status == 0, granted
    ids = {}
    with closing(Agent(home)) as agent:

        def send(name, tool, **arguments):
            agent.send("books", tool, **arguments)
            ids[name] = agent.receipt_id

        send("paid", "pay", payee=PAYEE, amount=AMOUNT)
        assert cli("renew", "books", "--yes").status == 0
        send("refused", "wire", path="C:\\new\\plans.txt")
        send("asked", "close", account="savings")
        assert cli("approve", ids["asked"], "--reason", "month end", "--yes").status == 0
        send("approved", "close", account="savings")
        send("denied", "close", account="pension")
        assert cli("deny", ids["denied"], "--reason", "too risky").status == 0
    return SimpleNamespace(**ids)


@pytest.fixture
def given(home, calls, tmp_path):
    """A folder of what an auditor gets. The home is gone, and nothing may be added to the folder."""
    folder = tmp_path / "given"
    folder.mkdir()
    (folder / "bundle.json").write_bytes(home.export(calls.paid, disclose=True))
    for path in (home.ledger_path, home.payloads_path, home.trust_path):
        shutil.copy(path, folder)
    at_home = {"grants": [each.to_json() | {"names": []} for each in home.grants()], "keys": home.keys()}
    shutil.rmtree(home.path)
    before = set(folder.iterdir())
    yield SimpleNamespace(**{path.stem: path for path in before}, **at_home)
    assert set(folder.iterdir()) == before
    assert not home.path.exists()


def listed(ran):
    assert ran.status == 0, ran
    return [row["receiptId"] for row in ran.json]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("text", "value", "holds"),
    [
        ("zoe\u0308", {"to": "ZOË"}, True),
        ("Y\u0131lmaz", "AYŞE YILMAZ", True),
        ("istanbul", "İSTANBUL", True),
        ("Παπαδόπουλος", "ΠΑΠΑΔΟΠΟΥΛΟΣ", True),
        ("ΠΡΩΤΕΪΝΗ", "πρωτεΐνη", True),
        ("jose", "José", False),
        ("会計", {"text": json.dumps({"name": "会計"})}, True),
        ("zoë", f"Found: {json.dumps({'name': 'Zoë'})}", True),
        ("𠮷田", "\n".join(map(json.dumps, ["a", json.dumps("𠮷田")])), True),
        ("a/b", '{"cut short": "a\\/b', True),
        ('say "hi"\nnow', ['say "hi"\nnow'], True),
        ("ada@example.org", {"ada@example.org": 1}, True),
        ("890.10", [AMOUNT], True),
        ("\\n", "a\nb", False),
        ("u4f1a", "会", False),
        ("ab", ["a", "b"], False),
    ],
)
def test_a_phrase_is_matched_as_people_mean_it(text, value, holds):
    assert Phrase(text).is_in(value) is holds


def test_a_blank_phrase_is_refused_since_it_would_match_every_call():
    with pytest.raises(InputError, match="blank"):
        Phrase(" ")


def test_each_filter_picks_its_calls(cli, home, calls):
    every = list(vars(calls).values())
    first = cli("log", "--json").json[0]
    salt = json.loads(home.payloads_path.read_text().splitlines()[0])["payload"]["salt"]
    for options, wanted in {
        ("--grant", "books"): every,
        ("--grant", first["tokenId"][:12]): [calls.paid],
        ("--grant", home.grants()[-1].token.root_id): every[1:],
        ("--person", first["grantedBy"]["name"].removeprefix("human:").upper()): every,
        ("--person", "nobody"): [],
        ("--approver", "approver"): [calls.approved],
        ("--reason", "approval required"): [calls.asked, calls.denied],
        ("--reason", "month"): [calls.approved],
        ("--contains", PAYEE): [calls.paid],
        ("--contains", "\\new\\"): [calls.refused],
        ("--contains", "done"): [calls.paid, calls.approved],
        ("--contains", "done", "-n", "1"): [calls.approved],
        ("--contains", "savings", "--outcome", "refused"): [calls.asked],
        ("--contains", salt): [],
        ("--contains", "arguments"): [],
        ("--approvals",): [calls.asked, calls.denied],
        ("--approvals", "--contains", "pension"): [calls.denied],
        ("--outcome", "approved"): [calls.asked],
    }.items():
        ran = cli("log", *options, "--json")
        assert (listed(ran), ran.err) == (wanted, ""), options
    assert calls_holding(home.payloads_path, "SAVINGS") == {calls.asked, calls.approved}
    assert calls_holding(home.payloads_path, salt) == set()
    assert "no name in this home" in cli("log", "--grant", "boks").err

    assert "denied" in (last := cli("log", "--approvals", "-n", 1).out)
    assert "by approver (self-asserted)  'too risky'" in last
    assert "savings" not in cli("log").out + cli("log", "--json").out + cli("log", "--csv").out
    shown = f'{{"amount":{AMOUNT},"payee":"Zoë \\"Z\\" 会計"}}'
    assert f"    arguments: {shown}\n" in cli("log", "--arguments").out
    assert next(csv.DictReader(cli("log", "--arguments", "--csv").out.splitlines()))["arguments"] == shown
    exact = json.loads(cli("log", "--arguments", "--json").out, parse_float=Decimal)[0]
    assert (exact["arguments"], exact["result"]) == ({"payee": PAYEE, "amount": AMOUNT}, {"done": True})


@pytest.mark.slow
def test_the_quick_reading_and_the_replay_give_the_same_rows(home, calls):
    with handed_over(Evidence(home.ledger_path), Method()) as replay:
        assert list(replay.rows()) == list(logged(home.ledger_path, with_results=True))


@pytest.mark.slow
def test_what_cannot_be_searched_is_counted_and_never_shown(cli, calls, given):
    files = ("--ledger", given.ledger, "--payloads", given.payloads)
    lines = given.payloads.read_text().splitlines(keepends=True)
    given.payloads.write_text("".join(line for line in lines if calls.refused not in line))
    edit(given.payloads, "pension", "forgery")
    ran = cli("log", *files, "--contains", "forgery", "--json")
    assert listed(ran) == []
    assert "2 calls could not be searched: 1 altered" in ran.err
    assert "1 withheld" in ran.err
    assert "Not verified" in ran.err
    for ran in (cli("log", *files, "--arguments"), cli("explain", calls.denied, *files)):
        assert "forgery" not in ran.out
        assert "arguments: not shown: altered" in ran.out
    assert cli("log", *files, "--arguments", "--json").json[1]["notShown"] == {"arguments": "withheld"}
    assert "5 calls could not be searched" in cli("log", "--ledger", given.ledger, "--contains", "x").err


def case(name):
    folder = ROOT / "fixtures/conformance" / name
    payloads = ("--payloads", folder / "payloads.jsonl") if (folder / "payloads.jsonl").exists() else ()
    return "--ledger", folder / "ledger.jsonl", *payloads


def test_erased_is_told_from_withheld(cli):
    files = case("l7-one-erased-and-one-withheld")
    assert "1 erased; 1 withheld" in cli("log", *files, "--contains", "nowhere").err
    assert cli("log", *files).out.count("arguments and result erased") == 1
    [erased] = [row for row in cli("log", *files, "--arguments", "--json").json if row.get("erased")]
    assert set(erased["notShown"].values()) == {"erased"}
    assert "arguments: not shown: erased" in cli("explain", erased["receiptId"], *files).out


def test_whose_agent_called_is_shown_and_found(cli):
    files = case("u2-the-subject-calls")
    who = cli("log", *files, "--json").json[0]["subject"]["id"]
    for option in ("--person", "--subject"):
        assert f"for '{who}' of" in cli("log", *files, option, who).out
        assert listed(cli("log", *files, option, "nobody", "--json")) == []
    assert next(csv.DictReader(cli("log", *files, "--csv").out.splitlines()))["subject"] == who


def test_an_answer_is_found_by_whose_agent_asked(cli, tmp_path):
    story, analyst = Story(), {"issuer": "https://id.example.com", "id": "analyst"}
    _answer(story, story.token(extensions={"subject": analyst}), by=GOVERNANCE)
    ledger = ("--ledger", story.write(tmp_path))
    for files in (ledger, (*ledger, "--trust", tmp_path / "trust.json")):
        [row] = cli("log", *files, "--approvals", "--subject", "analyst", "--json").json
        assert (row["subject"], "violation" in row) == (analyst, False)


def test_a_call_that_has_a_second_result_is_marked(cli):
    folder = ROOT / "fixtures/conformance/bundles/a5-second-result"
    ran = cli("log", "--ledger", folder / "bundle.json", "--trust", folder / "trust.json", "--json")
    assert (ran.status, [row.get("violation") for row in ran.json]) == (1, [True])


def test_the_start_of_an_id_is_enough_to_explain_it(cli, calls, given):
    for file in (given.ledger, given.bundle):
        assert cli("explain", calls.paid[:12], "--ledger", file, "--json").json["id"] == calls.paid
        assert "no artifact" in cli("explain", calls.paid[:7], "--ledger", file).err


def test_the_start_of_several_ids_explains_none(cli, tmp_path):
    story = Story()
    story.call()
    story.call()
    ran = cli("explain", "bnd_0000", "--ledger", story.write(tmp_path))
    assert (ran.status, "2 ids start with" in ran.err) == (2, True), ran


def test_a_forged_answer_or_result_is_marked(cli, tmp_path):
    story = Story()
    story.result(tamper={"resultHash": "0" * 64})
    _answer(story, approved(story)[0], by="gateway")
    files = ("--ledger", story.write(tmp_path), "--trust", tmp_path / "trust.json", "--json")
    assert [row.get("violation") for row in cli("log", *files).json] == [True]
    answers = cli("log", *files, "--approvals")
    assert [row.get("violation") for row in answers.json] == [None, True]
    assert "It ends at 2026-01-01T00:00:00.000Z" in answers.err


@pytest.mark.slow
def test_a_private_call_is_searched_only_where_it_is_disclosed(cli):
    folder = ROOT / "fixtures/formats/private-v1"
    ledger = ("--ledger", folder / "ledger.jsonl")
    assert "private (under a private policy" in cli("log", *ledger, "--contains", "a").err
    files = (*ledger, "--payloads", folder / "payloads.jsonl")
    row = cli("log", *files, "--arguments", "--json").json[0]
    assert row["receiptId"] in listed(cli("log", *files, "--contains", row["arguments"]["tool"], "--json"))


@pytest.mark.slow
def test_a_reference_ledger_answers_with_its_artifacts_and_keys(cli, tmp_path):
    ledger, *files = as_reference(tmp_path)
    for command in (["log"], ["grants", "--all"], ["key", "list"]):
        ran = cli(*command, "--ledger", ledger, *files, "--json")
        assert (ran.status, bool(ran.json)) == (0, True), ran


@pytest.mark.slow
def test_a_ledger_answers_with_no_home_and_says_how_far_it_is_verified(cli, calls, given):
    commands = (["log"], ["grants", "--all"], ["key", "list"], ["explain", calls.paid])
    for command in commands:
        unpinned = cli(*command, "--ledger", given.ledger, "--json")
        assert (unpinned.status, "Not verified" in unpinned.err) == (0, True), unpinned
        pinned = cli(*command, "--ledger", given.ledger, "--trust", given.trust, "--json")
        assert (pinned.status, "breaks no rule, under the trust file" in pinned.err) == (0, True), pinned
    assert cli("grants", "--ledger", given.ledger, "--json").json == given.grants
    assert cli("key", "list", "--ledger", given.ledger, "--json").json == given.keys

    edit(given.ledger, '"requestedTarget":"bank:pay"', '"requestedTarget":"bank:tip"')
    for command, status in zip(commands, (1, 1, 1, 0), strict=True):
        ran = cli(*command, "--ledger", given.ledger, "--trust", given.trust)
        assert (ran.status, "NOT VERIFIED" in ran.err) == (status, True), ran
    assert "VIOLATION" in cli("log", "--ledger", given.ledger, "--trust", given.trust).out.splitlines()[0]


@pytest.mark.slow
def test_a_bundle_shows_what_it_discloses_and_no_more_than_it_can_know(cli, calls, given):
    bundle = ("--ledger", given.bundle, "--trust", given.trust)
    for command in (["log", "--arguments"], ["explain"]):
        ran = cli(*command, *bundle)
        assert all(text in ran.out for text in ("会計", str(AMOUNT), calls.paid)), ran
    assert listed(cli("log", "--ledger", given.bundle, "--contains", "zoë", "--json")) == [calls.paid]
    disclosed = cli("verify", given.bundle, "--trust", given.trust, "--json").json["disclosed"]
    assert disclosed == {"arguments": {"payee": PAYEE, "amount": str(AMOUNT)}, "result": {"done": True}}
    [grant] = cli("grants", *bundle, "--json").json
    assert grant["status"] in ("unknown", "revoked")
    assert grant["budgets"][0]["left"] == "unknown"
    assert {key["status"] for key in cli("key", "list", *bundle, "--json").json} == {"unknown"}
    gaps = cli("explain", grant["tokenId"], "--ledger", given.bundle, "--json").json["verdict"]["gaps"]
    assert {"unpinned", "unseen-revocations"} <= {gap["id"] for gap in gaps}

    edit(given.bundle, "890.10", "890.99")
    for command in (["log", "--arguments"], ["explain"], ["explain", "--json"]):
        ran = cli(*command, "--ledger", given.bundle)
        assert ("890.99" in ran.out, "altered" in ran.out, "NOT VERIFIED" in ran.err) == (False, True, True)
    assert not pfc.verify_bundle(given.bundle.read_bytes(), pfc.load_trust(given.trust)).disclosed
