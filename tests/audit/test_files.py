"""Ledgers as people save them, and files that are no ledgers."""

import json

import pytest

from pfc.demo.forgery import jsonl, rechained
from pfc.format.canonical import sha256_hex
from pfc.limits import MAX_LEDGER_LINE_BYTES, MAX_NESTING
from tests.conformance.builder import WRITE, ReferenceStory, Story, edited

BOM = b"\xef\xbb\xbf"


def respelled(data, **options):
    def reverse(pairs):
        return dict(reversed(pairs))

    lines = (json.dumps(json.loads(line, object_pairs_hook=reverse), **options) for line in data.splitlines())
    return "\n".join(lines).encode() + b"\n"


SAVED_AS = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: BOM + data,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \t\n\n"),
    "no last newline": lambda data: data.rstrip(),
    "reordered, spaced and escaped": respelled,
    "reordered only": lambda data: respelled(data, separators=(",", ":"), ensure_ascii=False),
    "all at once": lambda data: BOM + b"\r\n" + respelled(data).replace(b"\n", b" \r\n\r\n").rstrip(),
}


def told(story, *, honest=True):
    token = story.token(story.root(edits={"authority.grantedBy": "human:é\u2028"}))
    story.result(story.call(token, arguments={"price": 1.5}))
    story.call(token, WRITE, refused=["ACTION_NOT_PERMITTED"] if honest else [])
    return story


def as_reference(folder, *, honest=True):
    return told(ReferenceStory(), honest=honest).save(folder)


def as_ours(folder, *, honest):
    ledger = told(Story(), honest=honest).write(folder)
    return [ledger, "--trust", folder / "trust.json", "--payloads", folder / "payloads.jsonl"]


def verdict(ran):
    return ran.status, {**ran.json, "violations": [{**found, "line": 0} for found in ran.json["violations"]]}


@pytest.mark.parametrize("write", [as_ours, as_reference])
@pytest.mark.parametrize("honest", [True, False])
def test_saving_the_files_again_changes_no_verdict(write, honest, cli, tmp_path):
    arguments = write(tmp_path, honest=honest)
    clean = {path: path.read_bytes() for path in arguments[::2]}
    wanted = verdict(cli("verify", *arguments, "--json"))
    assert wanted[0] == (0 if honest else 1)
    for name, save in SAVED_AS.items():
        for path, data in clean.items():
            path.write_bytes(save(data))
        assert verdict(cli("verify", *arguments, "--json")) == wanted, name


def test_saving_the_ledger_again_changes_no_log_or_explanation(cli, tmp_path):
    story = told(Story())
    path, call = story.write(tmp_path), story.entries[-1]["refId"]

    def shown():
        return cli("log", "--ledger", path).out, cli("explain", call, "--ledger", path).out

    wanted = shown()
    assert all(call in text for text in wanted)
    for name, save in SAVED_AS.items():
        path.write_bytes(save(jsonl(story.entries)))
        assert shown() == wanted, name


SOUND = told(Story()).entries
TEXT = jsonl(SOUND)
NO_LEDGER = {
    "utf-16": (TEXT.decode().encode("utf-16"), "UTF-16"),
    "utf-16 without a bom": (TEXT.decode().encode("utf-16-be"), "UTF-16"),
    "empty": (b"", "empty"),
    "only blank lines": (BOM + b"\r\n\r\n", "empty"),
    "prose": (b"hello\n", "not a ledger"),
    "other json": (b'{"a": 1}\n', "not a ledger"),
    "binary": (bytes(range(1, 256)), "not a ledger"),
    "long line": (TEXT + b"x" * (MAX_LEDGER_LINE_BYTES + 10) + b"\n", "1 MiB"),
    "deep line": (TEXT + b"[" * 100_000 + b"\n", f"limit of {MAX_NESTING}"),
    "newer kind": (jsonl(rechained([*SOUND, {**SOUND[-1], "kind": "TELEPORT"}])), "newer pfc"),
    "newer format": (jsonl(rechained([edited(SOUND[0], {"payload.format": "pfc-ledger/2"})])), "newer pfc"),
}


@pytest.mark.parametrize("name", NO_LEDGER)
def test_a_file_that_cannot_be_verified_names_the_cause(name, cli, tmp_path):
    data, cause = NO_LEDGER[name]
    (path := tmp_path / "ledger.jsonl").write_bytes(data)
    ran = cli("verify", path, "--json")
    assert (ran.status, ran.json["ok"]) == (2, False)
    assert cause in ran.err.replace(str(tmp_path), "")
    for ran in (cli("log", "--ledger", path, "--json"), cli("explain", "bnd_1", "--ledger", path, "--json")):
        assert (ran.status, ran.json["ok"]) == (2, False)
        assert cause in ran.err.replace(str(tmp_path), "")


def test_a_folder_a_missing_file_and_a_lone_reference_ledger_name_the_cause(cli, tmp_path):
    reference = as_reference(tmp_path)[0]
    for path, cause in (
        (tmp_path, "folder"),
        (tmp_path / "other", "No such file"),
        (reference, "reference ledger"),
    ):
        for ran in (cli("verify", path), cli("log", "--ledger", path)):
            assert ran.status == 2
            assert cause in ran.err.replace(str(tmp_path), "")


def test_a_write_that_was_cut_short_is_a_note_only_at_the_end(cli, tmp_path):
    (path := tmp_path / "ledger.jsonl").write_bytes(TEXT[:-40])
    ran = cli("verify", path, "--json")
    assert (ran.status, ran.json["entries"]) == (0, len(SOUND) - 1)
    assert "unfinished write" in ran.json["notes"][0]
    assert len(cli("log", "--ledger", path, "--json").json) == 1
    path.write_bytes(TEXT[:-40] + b"\n")
    assert cli("verify", path).status == 1


def test_a_duplicate_key_is_a_violation(cli, tmp_path):
    path = tmp_path / "ledger.jsonl"
    path.write_bytes(TEXT.replace(b'"outcome":', b'"outcome":"FAILURE","outcome":'))
    ran = cli("verify", path, "--json")
    assert (ran.status, ran.json["violations"][0]["code"]) == (1, "MALFORMED_ARTIFACT")


def test_a_reference_artifact_that_is_missing_or_replaced_is_a_violation(cli, tmp_path):
    arguments = as_reference(tmp_path)
    assert cli("verify", *arguments).status == 0
    lines = arguments[2].read_bytes().splitlines(keepends=True)
    replaced = lines[3].replace(b"SUCCESS", b"FAILURE")
    for kept in (
        [*lines[:3], lines[4]],
        [*lines[:3], replaced, lines[4]],
        [*lines, replaced],
        [*lines, b"x\n"],
    ):
        arguments[2].write_bytes(b"".join(kept))
        assert cli("verify", *arguments).status == 1


@pytest.mark.parametrize("wrong", [b"", b"[]\n", b'{"a": 1}\n', b"hello\n"])
def test_a_file_with_no_artifacts_accuses_nobody(wrong, cli, tmp_path):
    arguments = as_reference(tmp_path)
    arguments[2].write_bytes(wrong)
    ran = cli("verify", *arguments)
    assert (ran.status, "artifacts.jsonl holds no artifacts" in ran.err) == (2, True)


@pytest.mark.parametrize("fault", [{"expiresAt": "never"}, {"revokedAt": None}, {"publicKeyPem": "x"}])
def test_a_faulty_key_record_fails_what_relies_on_it(fault, cli, tmp_path):
    arguments = as_reference(tmp_path)
    governance, orchestrator, gateway, unused = json.loads(arguments[4].read_bytes())

    def verified(*records):
        arguments[4].write_text(json.dumps(records))
        ran = cli("verify", *arguments, "--json")
        return ran.status, {found["code"] for found in ran.json.get("violations", ())}

    malformed = 1, {"MALFORMED_ARTIFACT"}
    assert verified(governance, orchestrator, gateway, unused | fault) == (0, set())
    assert verified(governance, orchestrator, gateway | fault) == malformed
    assert verified(governance | fault, orchestrator, gateway) == malformed
    assert verified(governance, orchestrator, gateway | {"owner": "other"}, gateway, gateway) == malformed
    assert verified(governance | fault, orchestrator | fault, gateway | fault) == (2, set())


def test_a_lone_surrogate_is_hashed_as_the_reference_does_and_hides_no_forgery(cli, tmp_path):
    hashed = '{"a":["\\ud83d é\\n",1e+21,2],"\\ud800":null,"😀":true,"\uff5e":0.5}'
    story = ReferenceStory()
    call = story.call(edits={"payloadHash": sha256_hex(hashed.encode())})
    arguments, payloads = story.save(tmp_path), tmp_path / "payloads.jsonl"
    for text, status in ((hashed, 0), (hashed.replace("true", "false"), 1)):
        payload = dict(reversed(json.loads(text).items()))
        payloads.write_text(json.dumps({"receiptId": call["receiptId"], "payload": payload}))
        assert cli("verify", *arguments, "--payloads", payloads).status == status
