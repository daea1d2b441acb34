"""Run atheris over each target in turn. An input that fails is saved, and --replay runs it again."""

import argparse
import hashlib
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import atheris

ROOT = Path(__file__).parents[2]
# Each run goes on from the inputs that earlier ones found worth keeping.
WORK = ROOT / "build" / "fuzz"
SECONDS_FOR_ONE_INPUT = 10

with atheris.instrument_imports() if "--worker" in sys.argv else nullcontext():
    from tests.fuzz.mutations import mutate
    from tests.fuzz.targets import TARGETS


def fuzz_here(name, seconds):
    """libFuzzer ends the process, so each target needs one of its own."""
    target, corpus = TARGETS[name], WORK / name
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = target.seeds()
    for seed in seeds:
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    options = {
        "max_total_time": seconds,
        "timeout": SECONDS_FOR_ONE_INPUT,
        "max_len": 2 * max(map(len, seeds)) + 4096,
        "len_control": 0,
        "artifact_prefix": WORK / f"{name}-",
    }
    atheris.Setup(
        [sys.argv[0], str(corpus), *(f"-{option}={value}" for option, value in options.items())],
        target.check,
        custom_mutator=lambda data, size, seed: mutate(data, seed, lambda raw: atheris.Mutate(raw, size))[
            :size
        ],
    )
    atheris.Fuzz()


def passes(name, seconds):
    command = [sys.executable, "-m", "tests.fuzz", name, "--seconds", str(seconds), "--worker"]
    done = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    lines = done.stdout.splitlines()
    print(f"{name}:", *(lines[-60:] if done.returncode else lines[-1:]), sep="\n  ", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"default: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    if options.replay:
        if len(options.targets) != 1:
            parser.error("--replay needs one target")
        TARGETS[options.targets[0]].check(options.replay.read_bytes())
    elif options.worker:
        fuzz_here(options.targets[0], options.seconds)
    elif failed := [name for name in options.targets or TARGETS if not passes(name, options.seconds)]:
        sys.exit(f"Failed: {', '.join(failed)}. The inputs are in {WORK}.")


main()
