"""`pfc verify` and the second verifier give the same exit code, violations and gaps."""

import json
import shutil
import subprocess

import pytest

import pfc
from tests.interop.two_verifiers import NODE, TwoVerifiers, cases_under, command_lines, essence, first_verdict
from tests.interop.verifier_support import ROOT, VERIFIER
from tests.verify.histories import damaged, honest, reckless, retold

SUITE = ROOT / "fixtures/conformance"
SAMPLES = ROOT / "fixtures/formats"


@pytest.fixture(scope="module")
def verifiers():
    with TwoVerifiers() as both:
        yield both


@pytest.mark.parametrize("case", cases_under(SUITE), ids=lambda case: str(case.relative_to(SUITE)))
def test_they_agree_on_a_conformance_case(verifiers, case):
    expected = json.loads((case / "expected.json").read_bytes())
    for args in command_lines(case):
        first, second = verifiers.verdicts(case, args)
        assert second == first
        assert (second["exit"] == 1) != expected["auditOk"]


@pytest.mark.parametrize(
    "sample",
    [*SAMPLES.glob("*/ledger.jsonl"), *SAMPLES.glob("*/bundle.json"), SAMPLES / "subjects-v1.jsonl"],
    ids=lambda sample: str(sample.relative_to(SAMPLES)),
)
def test_they_agree_that_a_frozen_sample_passes(verifiers, sample):
    companions = {"trust.json": "--trust"}
    if sample.name == "ledger.jsonl":
        companions |= {"payloads.jsonl": "--payloads", "ledger.witnessed": "--checkpoint"}
    args = [f"{option}={name}" for name, option in companions.items() if (sample.parent / name).exists()]
    first, second = verifiers.verdicts(sample.parent, [sample.name, *args])
    assert second == first
    assert second["exit"] in (0, 3)


# The last two reckless seeds name a denial as an approval, and disclose the result of a call that has several.
SEEDS = {honest: range(6), reckless: [*range(22), 119, 128], retold: range(120), damaged: range(120)}


@pytest.mark.parametrize("kind", SEEDS, ids=lambda kind: kind.__name__)
def test_they_agree_on_random_histories(verifiers, tmp_path, kind):
    found = {}
    for seed in SEEDS[kind]:
        (folder := tmp_path / str(seed)).mkdir()
        for args in kind(folder, seed):
            found[seed, *args] = verifiers.disagreement(folder, args)
    assert len(found) >= len(SEEDS[kind])
    assert {run: difference for run, difference in found.items() if difference} == {}


def appended(line):
    return lambda text: text + line


def replaced(old, new):
    return lambda text: text.replace(old, new, 1)


def with_field(field):
    return replaced(b"{", b"{" + field + b",")


def copied(number, before):
    """The ledger's entry with that number is put in once more."""

    def change(text):
        lines = text.splitlines(keepends=True)
        return b"".join([*lines[:before], lines[number], *lines[before:]])

    return change


def with_terms(terms):
    """The root gets these extensions, and so no longer has its signature."""
    return replaced(b'"issuerKeyId"', b'"extensions":' + json.dumps(terms).encode() + b',"issuerKeyId"')


def respelled(text):
    lines = [json.dumps(json.loads(line), sort_keys=True) for line in text.splitlines()]
    return "".join(f"\ufeff {line}\r\n\r\n" for line in lines).encode()


LEDGER, PAYLOADS, TRUST = (("honest-call", name) for name in ["ledger.jsonl", "payloads.jsonl", "trust.json"])
CHECKPOINT = ("c2-ledger-has-grown", "held.checkpoint")
BUNDLE = ("bundles/honest-disclosed", "bundle.json")
ARTIFACTS, KEYS = (("reference/honest-call", name) for name in ["artifacts.jsonl", "keys.json"])

NO_QUORUM = {"approvers": ["a"], "quorum": 2}
UNKNOWN_KEYS = {
    "too high a quorum": {"approvals": [{**NO_QUORUM, "x": 1}]},
    "too high a quorum above it": {
        "approvals": [{**NO_QUORUM, "after": {"target": "t", "withinMs": 1, "x": 1}}]
    },
    "too high a quorum beside it": {"approvals": [NO_QUORUM], "x": 1},
    "a quorum of none": {"approvals": [{"approvers": ["a"], "quorum": 0, "x": 1}]},
    "a wrong operand": {"constraints": [{"test": "atMost", "values": ["many"], "x": 1}]},
    "no operand": {"constraints": [{"test": "oneOf", "values": [], "x": 1}]},
    "too many operands": {"constraints": [{"test": "oneOf", "values": [1] * 257, "x": 1}]},
    "an unknown test": {"constraints": [{"test": "new", "values": [1], "x": 1}]},
    "a version that the test lacks": {
        "constraints": [{"test": "oneOf", "values": [1], "version": 2, "x": 1}]
    },
    "a version that no test has": {"constraints": [{"test": "glob", "values": ["a"], "version": 3, "x": 1}]},
    "a limit that is no amount": {"budgets": [{"limit": "many", "x": 1}]},
    "a version of 0": {"constraints": [{"test": "glob", "values": ["a"], "version": 0, "x": 1}]},
}

# Each is a file, what happens to it, and the exit code that follows.
CHANGES = {
    "saved by another editor": (LEDGER, respelled, 0),
    "no last newline": (LEDGER, bytes.rstrip, 0),
    "unfinished last line": (LEDGER, appended(b'{"sequenceNumber'), 0),
    "a number with a point": (LEDGER, replaced(b'"sequenceNumber":1,', b'"sequenceNumber":1.0,'), 0),
    "a number past 2^53": (
        LEDGER,
        replaced(b'"sequenceNumber":1,', b'"sequenceNumber":9007199254740993,'),
        1,
    ),
    "a number past every double": (LEDGER, with_field(b'"x":1e999'), 1),
    "a duplicate key": (LEDGER, with_field(b'"kind":"GENESIS"'), 1),
    "a key named __proto__": (LEDGER, with_field(b'"__proto__":{}'), 1),
    "a lone surrogate": (LEDGER, with_field(rb'"x":"\ud800"'), 1),
    "a byte that is not UTF-8": (LEDGER, with_field(b'"x":"\xff"'), 1),
    "a day that does not exist": (
        LEDGER,
        replaced(b'"recordedAt":"2026-01-01', b'"recordedAt":"2026-02-30'),
        1,
    ),
    "no first line": (LEDGER, lambda text: text.split(b"\n", 1)[1], 1),
    "100 levels": (LEDGER, appended(b"[" * 100 + b"]" * 100 + b"\n"), 1),
    "101 levels of broken JSON": (LEDGER, appended(b"x" + b"[" * 101 + b"\n"), 2),
    "a line at the limit": (LEDGER, appended(b"x" * 2**20 + b"\n"), 1),
    "a line past the limit": (LEDGER, appended(b"x" * 2**20 + b"x\n"), 2),
    "a violation before a long line": (LEDGER, appended(b"x\n" + b"x" * 2**21), 1),
    "no entry": (LEDGER, lambda text: b"\n{}\n", 2),
    "an old entry between a call and its head": (LEDGER, copied(2, before=6), 1),
    "a call again after its result": (LEDGER, copied(6, before=8), 1),
    "a result before its call": (LEDGER, copied(7, before=6), 1),
    "a call that states another id": (LEDGER, replaced(b'"receiptId":"bnd_', b'"receiptId":"x'), 1),
    "a token before its root": (("p2-after-a-call-under-the-parent", "ledger.jsonl"), copied(5, before=2), 1),
    **{f"an unknown key and {name}": (LEDGER, with_terms(terms), 1) for name, terms in UNKNOWN_KEYS.items()},
    "a GENESIS that has lost its payload": (LEDGER, replaced(b'"payload":', b'"lost":'), 1),
    "a GENESIS of another version": (LEDGER, replaced(b"verifier/0.13.0", b"verifier/0.14.0"), 1),
    "no usable key record": (KEYS, lambda text: b'[{"keyId": "a"}]', 2),
    "payloads that disclose nothing": (PAYLOADS, lambda text: text[:50], 2),
    "artifacts that have no id": (ARTIFACTS, lambda text: b"{}\n", 2),
    "payloads saved by another editor": (PAYLOADS, respelled, 0),
    "an unreadable payload": (PAYLOADS, appended(b'{"receiptId":1}\n'), 0),
    "an input for a first leg": (PAYLOADS, with_field(b'"input":null'), 1),
    "a newer payload": (PAYLOADS, appended(b'{"receiptId":"","format":"pfc-payloads/2"}\n'), 2),
    "a time in another spelling": (TRUST, replaced(b".000Z", b"+00:00"), 0),
    "a key with another lifetime": (TRUST, replaced(b".000Z", b".001Z"), 1),
    "a quorum of nobody": (TRUST, with_field(b'"quorum":1'), 2),
    "a checkpoint with CRLF": (CHECKPOINT, lambda text: text.replace(b"\n", b"\r\n"), 0),
    "no checkpoint": (CHECKPOINT, lambda text: b"", 2),
    "a bundle on one line": (BUNDLE, lambda text: respelled(text.replace(b"\n", b"")), 0),
    "a short hash in a proof": (BUNDLE, replaced(b'"proof": [', b'"proof": ["AAAA",'), 1),
    "half a bundle": (BUNDLE, lambda text: text[:500], 2),
    "a newer bundle": (BUNDLE, replaced(b"pfc-bundle/1", b"pfc-bundle/2"), 2),
    "an artifact with a duplicate key": (ARTIFACTS, with_field(b'"x":1,"x":1'), 1),
    "a line that is no artifact": (ARTIFACTS, appended(b"[]\n"), 1),
    "no artifacts": (ARTIFACTS, lambda text: b"", 2),
    "a key record with no id": (KEYS, replaced(b"[", b"[{},"), 2),
}


def changed_case(folder, file, change):
    case, name = file
    shutil.copytree(SUITE / case, folder, dirs_exist_ok=True)
    original = (folder / name).read_bytes()
    assert change(original) != original
    (folder / name).write_bytes(change(original))
    return command_lines(folder)[0]


@pytest.mark.parametrize(("file", "change", "exit_code"), CHANGES.values(), ids=CHANGES)
def test_they_agree_on_a_changed_file(verifiers, tmp_path, file, change, exit_code):
    first, second = verifiers.verdicts(tmp_path, changed_case(tmp_path, file, change))
    assert second == first
    assert second["exit"] == exit_code


@pytest.mark.parametrize("case", ["honest-call", "honest-witnessed", "bundles/honest-witnessed"])
def test_they_agree_under_strict(verifiers, case):
    for args in command_lines(SUITE / case):
        assert not verifiers.disagreement(SUITE / case, [*args, "--strict"])


def run_program(folder, *args):
    command = [NODE, VERIFIER / "src/node/main.ts", *args]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")


def test_the_program_prints_the_verdict_as_json(verifiers):
    case = SUITE / "honest-refusal"
    args = command_lines(case)[1]
    done = run_program(case, *args, "--json", "--jobs", "2")
    assert done.returncode == 3
    assert essence(3, json.loads(done.stdout)) == verifiers.verdicts(case, args)[0]


def test_they_agree_on_an_artifact_that_a_fault_has_hidden(verifiers, tmp_path):
    args = changed_case(tmp_path, LEDGER, appended(b"x\n"))
    first, second = verifiers.verdicts(tmp_path, [*args, "--receipt", "lost"])
    assert second == first
    assert second["exit"] == 1


def test_they_agree_on_a_pinned_entry_that_is_out_of_place(verifiers, tmp_path):
    args = changed_case(tmp_path, ("n1-expired", "ledger.jsonl"), copied(1, before=2))
    first, second = verifiers.verdicts(tmp_path, args)
    assert second == first
    assert "N12" in {rule for rule, *_ in second["failures"]}


@pytest.mark.parametrize(
    "case", ["honest-disclosed", "honest-private-opened", "honest-refused", "a6-other-payload"]
)
def test_a_bundle_shows_the_same_values_and_chain(case):
    folder = SUITE / "bundles" / case
    args = command_lines(folder)[0]
    first, second = first_verdict(folder, args)[1], json.loads(run_program(folder, *args, "--json").stdout)
    assert second.get("disclosed", {}) == first.get("disclosed", {})
    if second["chainIntact"]:
        assert [link["id"] for link in second["chain"]] == [link["id"] for link in first["chain"]]


def test_the_program_shows_terms_and_every_digit_of_an_amount(tmp_path):
    home = pfc.Home(tmp_path).initialize()
    token = home.grant(["bank:pay"], ttl="1h").token_id
    with home.gateway() as gateway:
        admission = gateway.admit(token, pfc.Call("bank", "pay", arguments={"amount": 2**64 + 1}))
    (tmp_path / "bundle.json").write_bytes(home.export(admission.receipt_id, disclose=True))
    args = ["bundle.json", "--trust", "trust.json"]
    text = run_program(tmp_path, *args).stdout
    assert f'arguments: {{ "amount": {2**64 + 1} }}' in text
    assert "tools: bank:pay" in text
    assert json.loads(run_program(tmp_path, *args, "--json").stdout)["disclosed"] == {
        "arguments": {"amount": 2**64 + 1}
    }


def test_the_program_names_a_file_that_it_does_not_read():
    done = run_program(SUITE / "honest-call", "ledger.jsonl", "--keys", "keys.json")
    assert "keys.json was not read" in done.stdout


def test_text_in_a_ledger_cannot_drive_the_terminal(tmp_path):
    hostile = replaced(b'"refId":"genesis"', rb'"refId":"\u001b[2J\u009b\u202e\nOK: \u4f1a"')
    args = changed_case(tmp_path, LEDGER, hostile)
    done = run_program(tmp_path, *args)
    assert done.returncode == 1
    assert done.stdout.startswith("FAILED")
    assert r"\u{1b}[2J\u{9b}\u{202e}\u{a}OK: " + "\u4f1a" in done.stdout
    assert run_program(tmp_path, *args, "--json").stdout.isascii()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["ledger.jsonl", "--follow"], "--follow"),
        (["absent.jsonl"], "absent.jsonl"),
        (
            ["ledger.jsonl", "--payloads", "absent.jsonl", "--payloads", "payloads.jsonl"],
            "--payloads only once",
        ),
    ],
)
def test_the_program_says_why_it_gives_no_verdict(args, cause):
    done = run_program(SUITE / "honest-call", *args)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
