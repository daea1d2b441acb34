"""Compares `pfc verify` with the second verifier, on any files and with no process for each comparison.

`python -m tests.interop.two_verifiers FOLDER...` compares them on every case under those folders.
"""

import contextlib
import functools
import io
import json
import subprocess
import sys
from pathlib import Path
from unittest import mock

import typer.main

import pfc.cli
from tests.interop.verifier_support import ROOT, VERIFIER

NODE = ROOT / ".interop/node/bin/node"
FLAGS = ["ok", "valid", "chainIntact", "freshnessSatisfied", "authorizedAtExecution"]

# Building the command line takes ten times as long as verifying a case.
built_once = functools.cache(typer.main.get_command)


def essence(exit_code, document):
    """What two verifiers must agree on. The messages, and the order and number of failures, are their own."""
    if exit_code == 2:
        return {"exit": 2}
    if "violations" in document:
        failures = {
            (f["rule"], f["code"], f["artifactId"], f["sequenceNumber"]) for f in document["violations"]
        }
    else:
        failures = {(f["rule"], f["code"]) for f in document["errors"]}
    return {
        "exit": exit_code,
        "failures": failures,
        "gaps": {gap["id"] for gap in document["gaps"]},
        **{key: document[key] for key in [*FLAGS, "entries", "calls"] if key in document},
    }


def first_verdict(folder, args):
    """The exit code and the JSON of `pfc verify`."""
    output = io.StringIO()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(io.StringIO()),
        mock.patch.object(typer.main, "get_command", built_once),
        mock.patch.object(sys, "argv", ["pfc", "verify", *args, "--json", "--jobs", "1"]),
    ):
        try:
            pfc.cli.main()
            exit_code = 0
        except SystemExit as stop:
            exit_code = stop.code
    return exit_code, json.loads(output.getvalue() or "null")


class TwoVerifiers(contextlib.AbstractContextManager):
    def __init__(self):
        command = [NODE, VERIFIER / "test/batch.ts"]
        self.node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def __exit__(self, *error):
        self.node.communicate()

    def verdicts(self, folder, args):
        """The essence of each verifier's verdict on `verify ARGS`, run in that folder."""
        args = [str(arg) for arg in args]
        print(json.dumps([str(Path(folder).resolve()), args]), file=self.node.stdin, flush=True)
        try:
            first = first_verdict(folder, args)
        finally:
            second = json.loads(self.node.stdout.readline())
        return essence(*first), essence(second["exitCode"], second.get("report") or second.get("verdict"))

    def disagreement(self, folder, args):
        """For each point on which they differ, what pfc alone says and what the second verifier alone says."""
        first, second = self.verdicts(folder, args)
        pairs = {key: (first.get(key), second.get(key)) for key in first | second}
        return {
            key: (one - other, other - one)
            if isinstance(one, set) and isinstance(other, set)
            else (one, other)
            for key, (one, other) in pairs.items()
            if one != other
        }

    def disagreements_on_case(self, folder):
        found = {" ".join(args): self.disagreement(folder, args) for args in command_lines(folder)}
        return {command: difference for command, difference in found.items() if difference}


def cases_under(folder):
    return sorted(path.parent for path in Path(folder).rglob("expected.json"))


def command_lines(case):
    """How to verify a case, as a whole and for its subject."""
    expected = json.loads((case / "expected.json").read_bytes())
    args = ["bundle.json" if (case / "bundle.json").exists() else "ledger.jsonl", *expected["args"]]
    # Cases from elsewhere do not name all of their files.
    if (case / "artifacts.jsonl").exists() and "--artifacts" not in args:
        args += ["--artifacts", "artifacts.jsonl", "--keys", "keys.json"]
        args += ["--payloads", "payloads.jsonl"] if (case / "payloads.jsonl").exists() else []
    if "format" not in expected and (case / "trust.json").exists():
        args += ["--trust", "trust.json"]
    return [args, [*args, "--receipt", expected["subject"]]] if "subject" in expected else [args]


def main(folders):
    cases = [case for folder in folders for case in cases_under(folder)]
    with TwoVerifiers() as verifiers:
        found = {
            case: differences for case in cases if (differences := verifiers.disagreements_on_case(case))
        }
    for case, differences in found.items():
        print(f"{case}: {differences}")
    print(f"The two verifiers agree on {len(cases) - len(found)} of {len(cases)} cases.")
    return 1 if found or not cases else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
