"""What a coding agent waits for each hook, beside the start of a Python that does nothing.

python benchmarks/hook.py [--calls 200]
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

import pfc
from pfc.hooks import courier
from pfc.hooks.install import apply, plan_install
from pfc.hooks.preset import coding_grant


def milliseconds(command: list[str], event: object = None) -> float:
    started = time.perf_counter()
    subprocess.run(command, input=json.dumps(event).encode(), check=True)
    return (time.perf_counter() - started) * 1000


def measure(folder: Path, project: Path, calls: int) -> None:
    home = pfc.Home(folder / "home").initialize()
    (folder / "coding.toml").write_text(coding_grant(project, home=home.path), "utf-8")
    home.grant(file=folder / "coding.toml", name="coding")
    apply(plan_install("claude-code", "coding", home=home.path, project=project))
    hooks = json.loads((project / ".claude/settings.local.json").read_text())["hooks"]
    edit = {"file_path": str(project / "src/a.py"), "old_string": "a", "new_string": "b"}
    call = {"session_id": "s", "cwd": str(project), "tool_name": "Edit", "tool_input": edit}

    times: dict[str, list[float]] = {"python -I -c pass": [], "PreToolUse": [], "PostToolUse": []}
    for number in range(calls + 1):  # In turns, so that all three meet the same load.
        times["python -I -c pass"].append(milliseconds([sys.executable, "-I", "-c", "pass"]))
        for name in ("PreToolUse", "PostToolUse"):
            event = {**call, "hook_event_name": name, "tool_use_id": str(number)}
            times[name].append(milliseconds(["/bin/sh", "-c", hooks[name][0]["hooks"][0]["command"]], event))
    address = home.path / courier.FOLDER / courier.NAME
    resident = psutil.Process(int(address.with_suffix(".log").read_text().split()[1]))
    address.unlink()  # This ends it.
    psutil.wait_procs([resident], timeout=10)

    report = pfc.verify_ledger(home.ledger_path, trust=home.trust_path)
    assert (report.ok, report.allowed, report.outcome_unknown) == (True, calls + 1, 0)
    baseline = statistics.median(times["python -I -c pass"][1:])
    for name, each in times.items():
        median = statistics.median(each[1:])
        print(f"{name:18} {median:6.1f} ms  {median / baseline:4.1f} times the baseline")
    print(f"The first hook, which starts the resident process, took {times['PreToolUse'][0]:.0f} ms.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200)
    # The home is not in the temporary folder, which may be in memory, where a sync costs nothing.
    with TemporaryDirectory(dir=".") as scratch, TemporaryDirectory() as project:
        measure(Path(scratch).resolve(), Path(project).resolve(), parser.parse_args().calls)
