"""How long a short command takes, beside starting Python in the same run.

    python benchmarks/commands.py [--rounds N]

Each round runs every program once, so that a change in the machine's load hits them all. The *libraries* row only
imports typer and pydantic and builds one validator, which no command can avoid.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pfc

PFC = str(Path(sys.executable).with_name("pfc"))
LIBRARIES = "import typer, pydantic; pydantic.TypeAdapter(int)"


def seconds(command: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds
    ways = {"pure": "0", **({"accelerated": "1"} if find_spec("pfc_native") else {})}
    times: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        home = pfc.Home(Path(folder, "home"), ledger="").initialize()
        environment = {"PFC_HOME": str(home.path), "PATH": os.environ["PATH"]}
        for _ in range(rounds + 1):
            times["starting Python"].append(seconds([sys.executable, "-c", "pass"], environment))
            times["the libraries"].append(seconds([sys.executable, "-c", LIBRARIES], environment))
            for way, switch in ways.items():
                home.grant(["files:read"], name="agent")
                for words in (["check", "agent", "files:read"], ["pending"], ["revoke", "agent"]):
                    taken = seconds([PFC, *words], environment | {"PFC_NATIVE": switch})
                    times[f"pfc {words[0]}, {way}"].append(taken)
    # The first round may have had to compile the code.
    medians = {name: statistics.median(taken[1:]) for name, taken in times.items()}
    for name, median in medians.items():
        print(f"{name:28} {median * 1000:7.1f} ms {median / medians['starting Python']:6.1f} times")


if __name__ == "__main__":
    main()
