"""Mutation testing of the verifier: `python -m tests.mutation [SAMPLE] [--help]`.

mutmut says how to change one expression of pfc/verify at a time. The tests are collected once, and run once to see
which lines each reaches. Each mutant then gets a fork of that process, in which its function has the changed code,
and the tests that reach the changed statement run until one fails. No file is changed.

Mutants are tried in an order that a fixed seed gives, so the first so many are a fair sample of them all.
"""

import argparse
import ast
import difflib
import gc
import importlib
import os
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from inspect import CO_OPTIMIZED
from pathlib import Path

import libcst
import pytest
from _pytest.runner import runtestprotocol
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.configuration import config
from mutmut.mutation.file_mutation import Mutation, create_mutations

ROOT = Path(__file__).parent.parent
VERIFIER = ROOT / "pfc" / "verify"
TESTS = ["tests/conformance", "tests/verify"]
PYTEST_OPTIONS = ["-m", "not slow", "-k", "not builder_gives", "-qq", "--tb=no", "--capture=sys"]
# Processor time for one test, past which the mutant is taken to loop for ever.
SECONDS_FOR_A_TEST = 20
KILLED, SURVIVED, UNREACHED, UNTRIED = "killed", "survived", "unreached", "untried"


@dataclass(frozen=True)
class Mutant:
    name: str
    path: Path
    owner: str | None  # The class, if the function is a method.
    lines: range  # Those of the changed statement.
    function_lines: range
    mutation: Mutation

    def sources(self):
        """The function before and after the change."""
        before = self.mutation.contained_by_top_level_function
        after = before.deep_replace(self.mutation.original_node, self.mutation.mutated_node)
        if self.owner:  # `super()` compiles only within a class.
            name = libcst.Name(self.owner)
            before, after = (libcst.ClassDef(name, libcst.IndentedBlock([each])) for each in (before, after))
        return libcst.Module([before]).code, libcst.Module([after]).code

    def difference(self):
        lines = difflib.unified_diff(*map(str.splitlines, self.sources()), n=0)
        return "".join(f"\n    {line[0]} {line[1:].strip()}" for line in list(lines)[2:] if line[0] != "@")

    def apply(self):
        """Changes the function in place, since tables of rules already hold it."""
        module = importlib.import_module(".".join(self.path.relative_to(ROOT).with_suffix("").parts))
        exec(self.sources()[1], changed := dict(vars(module)))
        name = self.mutation.contained_by_top_level_function.name.value
        found = (
            (vars(names[self.owner]) if self.owner else names)[name] for names in (vars(module), changed)
        )
        old, new = (getattr(each, "__func__", each) for each in found)
        old.__code__, old.__defaults__, old.__kwdefaults__ = (
            new.__code__,
            new.__defaults__,
            new.__kwdefaults__,
        )


def mutants_of(path):
    source = path.read_text()
    module, mutations, *_ = create_mutations(str(path), source)
    places = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    classes = [node for node in module.body if isinstance(node, libcst.ClassDef)]
    owners = {method: each.name.value for each in classes for method in each.body.body}
    statements = [
        range(n.lineno, n.end_lineno + 1) for n in ast.walk(ast.parse(source)) if isinstance(n, ast.stmt)
    ]

    def statement_at(node):
        return min((lines for lines in statements if places[node].start.line in lines), key=len)

    numbers = Counter()
    for mutation in mutations:
        if isinstance(function := mutation.contained_by_top_level_function, libcst.FunctionDef):
            owner = owners.get(function)
            name = ":".join(filter(None, (path.relative_to(VERIFIER).as_posix(), owner, function.name.value)))
            numbers[name] += 1
            lines = statement_at(mutation.original_node)
            yield Mutant(f"{name}:{numbers[name]}", path, owner, lines, statement_at(function), mutation)


@contextmanager
def lines_run():
    """Gathers each file and line of the verifier that runs inside a function."""
    lines, folder = set(), str(VERIFIER)

    def on_line(frame, event, _):
        if event == "line":
            lines.add((frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame, *_):
        is_wanted = frame.f_code.co_filename.startswith(folder) and frame.f_code.co_flags & CO_OPTIMIZED
        return on_line if is_wanted else None

    sys.settrace(on_call)
    try:
        yield lines
    finally:
        sys.settrace(None)


def passes(test):
    return all(report.passed for report in runtestprotocol(test, log=False))


def forget_cached_results():
    for name, module in list(sys.modules.items()):
        if name.startswith(("pfc.verify", "tests.verify")):
            for value in vars(module).values():
                if hasattr(value, "cache_clear"):
                    value.cache_clear()


class Trial:
    """A pytest plugin that takes the place of its loop over the tests."""

    def __init__(self, mutants, jobs):
        self.mutants, self.jobs = mutants, jobs
        self.outcomes = Counter()
        self.reaching = defaultdict(set)
        # A test that has killed a mutant is likely to kill its neighbours, so it runs first.
        self.kills = defaultdict(Counter)
        self.running = {}
        with lines_run() as self.run_on_import:
            importlib.import_module("pfc.verify")

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests cannot be collected.", 1)
        self.config, self.tests = session.config, session.items
        for number, test in enumerate(self.tests):
            with lines_run() as lines:
                if not passes(test):
                    pytest.exit(f"{test.nodeid} fails with no mutant.", 1)
            for line in lines:
                self.reaching[line].add(number)
        forget_cached_results()
        gc.freeze()  # Or each fork's first collection would copy the whole heap.
        for place, mutant in enumerate(self.mutants, 1):
            self.start(place, mutant)
            while len(self.running) >= self.jobs:
                self.finish_one()
        while self.running:
            self.finish_one()
        return True

    def start(self, place, mutant):
        file = str(mutant.path)
        if any((file, line) in self.run_on_import for line in mutant.function_lines):
            return self.report(place, mutant, UNTRIED)  # It has done its work before the fork.
        numbers = sorted(set().union(*(self.reaching[file, line] for line in mutant.lines)))
        if not numbers:
            return self.report(place, mutant, UNREACHED)
        random.Random(0).shuffle(numbers)
        numbers.sort(key=lambda n: (-self.kills[file, mutant.function_lines][n], -self.kills[file][n]))
        folder = Path(tempfile.mkdtemp()).resolve()
        if child := os.fork():
            self.running[child] = place, mutant, folder
            return
        try:
            mutant.apply()
            self.config._tmp_path_factory._basetemp = folder
            for number in numbers:
                (folder / "last").write_text(str(number))
                signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_A_TEST)
                if not passes(self.tests[number]):
                    break
            else:
                os._exit(0)
        finally:
            os._exit(1)

    def finish_one(self):
        child, status = os.wait()
        place, mutant, folder = self.running.pop(child)
        if not (folder / "last").exists():
            self.report(place, mutant, UNTRIED)  # The changed function could not be defined.
        elif status:
            killer = int((folder / "last").read_text())
            self.kills[str(mutant.path), mutant.function_lines][killer] += 1
            self.kills[str(mutant.path)][killer] += 1
            self.report(place, mutant, KILLED, f" by {self.tests[killer].name}")
        else:
            self.report(place, mutant, SURVIVED)
        shutil.rmtree(folder)

    def report(self, place, mutant, outcome, killer=""):
        self.outcomes[outcome] += 1
        print(f"{place} {outcome} {mutant.name}{killer or mutant.difference()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", nargs="?", type=int, help="how many mutants to try")
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of names, such as 'replay.py:*'")
    parser.add_argument("--skip", type=int, default=0, help="how many an earlier run has tried")
    parser.add_argument("--tests", nargs="+", default=TESTS, help="the tests to try them against")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):  # mutmut reads its settings from a file, once.
        Path("setup.cfg").write_text("[mutmut]\nsource_paths = pfc\n")
        config()
    os.chdir(ROOT)
    files = [
        path
        for path in sorted(VERIFIER.rglob("*.py"))
        if any(fnmatch(path.relative_to(VERIFIER).as_posix(), each.split(":")[0]) for each in options.only)
    ]
    mutants = [m for path in files for m in mutants_of(path) if any(fnmatch(m.name, p) for p in options.only)]
    random.Random(0).shuffle(mutants)
    print(f"There are {len(mutants)} mutants.", flush=True)
    trial = Trial(mutants[options.skip :][: options.sample], options.jobs)
    status = pytest.main([*options.tests, *PYTEST_OPTIONS], plugins=[trial])
    print(", ".join(f"{trial.outcomes[each]} {each}" for each in (KILLED, SURVIVED, UNREACHED, UNTRIED)))
    return status


if __name__ == "__main__":
    sys.exit(main())
