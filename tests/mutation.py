"""Mutation testing of the verifier: `python -m tests.mutation [SAMPLE] [--help]`.

mutmut says how to change one expression of pfc/verify at a time. The tests run once, to see which lines each
reaches. A mutant's code is then put into its function, in this process, for the tests that reach the changed
statement. No file is changed. It is killed only by a test that fails with no other mutant in place.

1. A mutant that only changes the letters of a sentence is set aside, since wording is no part of a verdict.
2. Each of the others meets the few tests that are likeliest to kill it, which most do not outlive.
3. The rest meet all their tests in crowds, one from each function. A test that fails is tried on each half of the
   crowd. One mutant might hide another there, which could only lower the score.

Mutants are taken in an order that a fixed seed gives, so the first so many are a fair sample of them all.
"""

import argparse
import ast
import difflib
import gc
import importlib
import pickle
import random
import re
import signal
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cache, cached_property
from inspect import CO_OPTIMIZED
from itertools import chain, zip_longest
from pathlib import Path

import libcst
import pytest
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider
from mutmut.configuration import config
from mutmut.mutation.file_mutation import Mutation, create_mutations

ROOT = Path(__file__).parent.parent
VERIFIER = ROOT / "pfc" / "verify"
TESTS = [
    "tests/conformance",
    "tests/verify",
    "tests/audit/test_audit_state.py",
    "tests/audit/test_notes.py",
    "tests/audit/test_reference_keys.py",
    "tests/evidence/test_audit.py",
    "tests/evidence/test_bundle.py",
    "tests/policy/test_policy.py",
]
# Those that take a second or more, and would be run for nearly every mutant.
LEFT_OUT = [
    "builder_gives",
    "_agree",
    "judged_alike",
    "a_million",
    "can_change",
    "any_field",
    "exactly_when",
    "be_removed",
]
LEFT_OUT += ["only_new_signatures"]  # It counts the checks that are memoized here.
PYTEST_OPTIONS = ["-k", f"not ({' or '.join(LEFT_OUT)})", "-qq", "--assert=plain", "--capture=no"]
# Costly, and pure. None of them runs any code of the verifier.
MEMOIZED = [
    "pfc.format.entries:read_lines",
    "pfc.tlog.ed25519:verify",
    "pfc.zk.prover:prove",
    "pfc.zk.verifier:check_policy",
    "pfc.zk.verifier:verify",
]
LIKELIEST_TESTS = 6
# Processor time for one test, past which the mutant is taken to loop for ever.
SECONDS_FOR_A_TEST = 5
OUTCOMES = KILLED, WORDING, SURVIVED, UNREACHED, UNTRIED = [
    "killed",
    "wording",
    "survived",
    "unreached",
    "untried",
]


@dataclass(frozen=True, eq=False)
class Mutant:
    name: str
    path: Path
    owner: str | None  # The class, if the function is a method.
    lines: range  # Those of the changed statement.
    function_lines: range
    mutation: Mutation
    is_wording: bool

    @property
    def function(self):
        return self.name.rpartition(":")[0]

    def source(self, *, changed):
        node = self.mutation.contained_by_top_level_function
        if changed:
            node = node.deep_replace(self.mutation.original_node, self.mutation.mutated_node)
        if self.owner:  # `super()` compiles only within a class.
            node = libcst.ClassDef(libcst.Name(self.owner), libcst.IndentedBlock([node]))
        return libcst.Module([node]).code

    def difference(self):
        lines = difflib.unified_diff(*(self.source(changed=each).splitlines() for each in (False, True)), n=0)
        return "".join(f"\n    {line[0]} {line[1:].strip()}" for line in list(lines)[2:] if line[0] != "@")

    @cached_property
    def _functions(self):
        """The one that the verifier calls, and the changed one."""
        module = importlib.import_module(module_of(self.path))
        exec(self.source(changed=True), changed := dict(vars(module)))
        name = self.mutation.contained_by_top_level_function.name.value
        found = (
            (vars(names[self.owner]) if self.owner else names)[name] for names in (vars(module), changed)
        )
        return [getattr(each, "__func__", each) for each in found]

    def can_be_defined(self):
        try:
            return bool(self._functions)
        except Exception:
            return False

    @contextmanager
    def applied(self):
        """Changes the function in place, since tables of rules already hold it."""
        called, changed = self._functions
        with pytest.MonkeyPatch.context() as patch:
            for part in ("__code__", "__defaults__", "__kwdefaults__"):
                patch.setattr(called, part, getattr(changed, part))
            yield


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def only_rewords(mutation, parent):
    """Whether it changes the letters of a string that has a space in it, and is not compared or used as a key."""
    before, after = mutation.original_node, mutation.mutated_node
    if not (isinstance(before, libcst.SimpleString) and isinstance(after, libcst.SimpleString)):
        return False
    is_read = isinstance(
        parent, libcst.Comparison | libcst.ComparisonTarget | libcst.Index | libcst.DictElement
    )
    return " " in before.value and not is_read


def mutants_of(path):
    source = path.read_text()
    module, mutations, *_ = create_mutations(str(path), source)
    wrapper = MetadataWrapper(module, unsafe_skip_copy=True)
    places, parents = wrapper.resolve(PositionProvider), wrapper.resolve(ParentNodeProvider)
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
            lines = statement_at(mutation.original_node), statement_at(function)
            is_wording = only_rewords(mutation, parents[mutation.original_node])
            yield Mutant(f"{name}:{numbers[name]}", path, owner, *lines, mutation, is_wording)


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


def named(name):
    module, _, attribute = name.partition(":")
    return getattr(importlib.import_module(module), attribute)


def memoize(function):
    """In every module that has imported it. A call that raises is made again."""
    results = {}

    def memoized(*arguments, **options):
        key = pickle.dumps((arguments, options))
        if key not in results:
            results[key] = function(*arguments, **options)
        return results[key]

    for module in [module for name, module in sys.modules.items() if name.startswith(("pfc.", "tests."))]:
        vars(module).update({name: memoized for name, value in vars(module).items() if value is function})


def out_of_time(*_):
    pytest.fail("The test does not end.")


def passes(test):
    """As pytest would run it, less the reports, which cost more than most tests do."""
    fixtures = test.session._setupstate
    test._initrequest()
    try:
        fixtures.setup(test)
        test.runtest()
    except (Exception, pytest.fail.Exception):
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        fixtures.teardown_exact(None)
    return True


class Trial:
    """A pytest plugin that takes the place of its loop over the tests. It knows a test by its number."""

    def __init__(self, mutants):
        self.mutants = mutants
        self.outcomes, self.killers = {}, {}
        self.reaching = defaultdict(set)
        # A test that has killed a mutant is likely to kill its neighbours.
        self.kills = defaultdict(Counter)
        with lines_run() as self.run_on_import:
            importlib.import_module("pfc.verify.rules.catalogue")

    @pytest.fixture
    def tmp_path(self):
        """pytest's own needs the reports, and keeps every folder."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder).resolve()

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests cannot be collected.", 1)
        self.tests = session.items
        for function in list(map(named, MEMOIZED)):
            memoize(function)
        signal.signal(signal.SIGVTALRM, out_of_time)
        self.trace_tests()
        gc.freeze()
        self.require_all_to_pass("when it runs again, so it would seem to kill every mutant")
        suspects = defaultdict(list)
        for mutant in self.mutants:
            if outcome := self.why_not_try(mutant):
                self.report(mutant, outcome)
            elif self.survivors([mutant], self.likeliest(mutant)):
                suspects[mutant.function].append(mutant)
        while crowd := [waiting.pop() for waiting in suspects.values() if waiting]:
            for mutant in self.survivors(crowd, sorted(set().union(*map(self.tests_of, crowd)))):
                self.report(mutant, SURVIVED)
            for mutant in (each for each in crowd if each in self.killers):
                waiting = suspects[mutant.function]
                waiting[:] = [each for each in waiting if self.survivors([each], [self.killers[mutant]])]
        self.require_all_to_pass("after the mutants, so one of them left something behind")
        return True

    def require_all_to_pass(self, when):
        if (failed := self.first_failure([], range(len(self.tests)))) is not None:
            pytest.exit(f"{self.tests[failed].nodeid} fails {when}.", 1)

    def trace_tests(self):
        for number, test in enumerate(self.tests):
            forget_verdicts()
            with lines_run() as lines:
                if not passes(test):
                    pytest.exit(f"{test.nodeid} fails with no mutant.", 1)
            for line in lines:
                self.reaching[line].add(number)

    def tests_of(self, mutant):
        return set().union(*(self.reaching[str(mutant.path), line] for line in mutant.lines))

    def why_not_try(self, mutant):
        if mutant.is_wording:
            return WORDING
        has_done_its_work = any((str(mutant.path), n) in self.run_on_import for n in mutant.function_lines)
        if has_done_its_work or not mutant.can_be_defined():
            return UNTRIED
        return None if self.tests_of(mutant) else UNREACHED

    def likeliest(self, mutant):
        """Tests that killed others in its function, by turns with those that reach the function's rarest lines."""
        reaching = self.tests_of(mutant)
        killers = [number for number, _ in self.kills[mutant.function].most_common() if number in reaching]
        by_line = (self.reaching[str(mutant.path), line] & reaching for line in mutant.function_lines)
        rare = [min(numbers) for numbers in sorted(filter(None, by_line), key=len)]
        by_turns = chain.from_iterable(zip_longest(killers, dict.fromkeys(rare)))
        return [number for number in dict.fromkeys(by_turns) if number is not None][:LIKELIEST_TESTS]

    def survivors(self, crowd, numbers):
        """Reports those of the crowd that any of these tests kills."""
        reaching = set().union(*map(self.tests_of, crowd))
        while (
            crowd and (failed := self.first_failure(crowd, [n for n in numbers if n in reaching])) is not None
        ):
            if len(crowd) == 1:
                self.killers[crowd[0]] = failed
                self.kills[crowd[0].function][failed] += 1
                self.report(crowd[0], KILLED, f" by {self.tests[failed].name}")
                return []
            met = [mutant for mutant in crowd if failed in self.tests_of(mutant)]
            for half in (met[::2], met[1::2]):
                self.survivors(half, [failed])
            crowd = [mutant for mutant in crowd if mutant not in self.outcomes]
            reaching = set().union(*map(self.tests_of, crowd))
            numbers = numbers[numbers.index(failed) + 1 :]
        return crowd

    def first_failure(self, crowd, numbers):
        forget_verdicts()
        with ExitStack() as stack:
            for mutant in crowd:
                stack.enter_context(mutant.applied())
            for number in numbers:
                signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_A_TEST)
                if not passes(self.tests[number]):
                    return number
        return None

    def report(self, mutant, outcome, killer=""):
        self.outcomes[mutant] = outcome
        detail = killer if outcome in (KILLED, WORDING) else mutant.difference()
        print(f"{outcome} {mutant.name}{detail}", flush=True)


@cache
def caches():
    """Those that hold something that the verifier worked out."""
    modules = [importlib.import_module(module_of(path)) for path in VERIFIER.rglob("*.py")]
    found = {value for module in modules for value in vars(module).values() if hasattr(value, "cache_clear")}
    own = [each for each in found if each.__module__.startswith("pfc.verify")]
    return [*own, named("tests.verify.liar:honestly")]


def forget_verdicts():
    for each in caches():
        each.cache_clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sample", nargs="?", type=int, help="how many mutants to try")
    parser.add_argument("--only", nargs="+", default=["*"], help="patterns of names, such as 'replay.py:*'")
    parser.add_argument("--again", type=Path, help="skip those that this log of the same code has settled")
    parser.add_argument("--tests", nargs="+", default=TESTS, help="the tests to try them against")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("setup.cfg").write_text("[mutmut]\nsource_paths = pfc\n")
        config()  # mutmut reads its settings from a file, once.
    log = options.again.read_text() if options.again else ""
    settled = set(re.findall(rf"^(?:{KILLED}|{WORDING}) (\S+)", log, re.MULTILINE))
    mutants = [
        mutant
        for path in sorted(VERIFIER.rglob("*.py"))
        if any(fnmatch(path.relative_to(VERIFIER).as_posix(), each.split(":")[0]) for each in options.only)
        for mutant in mutants_of(path)
        if mutant.name not in settled and any(fnmatch(mutant.name, each) for each in options.only)
    ]
    random.Random(0).shuffle(mutants)
    print(f"There are {len(mutants)} mutants.", flush=True)
    trial = Trial(mutants[: options.sample])
    with chdir(ROOT):
        status = pytest.main([*options.tests, *PYTEST_OPTIONS], plugins=[trial])
    counts = Counter(trial.outcomes.values())
    print(", ".join(f"{counts[each]} {each}" for each in OUTCOMES))
    return status


if __name__ == "__main__":
    sys.exit(main())
