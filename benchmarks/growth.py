"""What a few operations cost at one size and at ten times that size.

    python benchmarks/growth.py [--scale 1]      --scale multiplies the calls, keys and requests

Each figure is the least CPU time of three runs, or of one for a rebuild. The baseline of a row is its smaller size.
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from _ledgers import cached, copy_as_home

import pfc
from pfc.approvals.desk import ApprovalDesk
from pfc.audit.decision_log import newest_decisions
from pfc.audit.rows import RowFilter
from pfc.format.keys import GOVERNANCE
from pfc.ledger.copying import copy_ledger
from pfc.ledger.index import index_path

Work = Callable[[], object]
# From a new folder and a size to the work that is timed. What it opens, it leaves to the stack to close.
Case = Callable[[Path, int, ExitStack], Work]


def _checking(home: pfc.Home, folders: int, depth: int, opened: ExitStack) -> Work:
    rule = "files.* under " + ", ".join(f"/srv/team{number}" for number in range(folders))
    token = home.grant(["files:read"], args=[rule], to="orchestrator", depth=depth).token_id
    for left in reversed(range(depth)):
        token = home.delegate(token, to="orchestrator" if left else "gateway", depth=left).token_id
    files = [f"/srv/team{folders - 1}/src/file{number}.py" for number in range(1000)]
    gateway, call = (
        opened.enter_context(home.gateway()),
        pfc.Call("files", "read", arguments={"files": files}),
    )
    assert gateway.admit(token, call).allowed
    return lambda: gateway.admit(token, call)


def among_folders(folder: Path, size: int, opened: ExitStack) -> Work:
    return _checking(pfc.Home(folder).initialize(), size, 1, opened)


def under_a_chain(folder: Path, size: int, opened: ExitStack) -> Work:
    return _checking(pfc.Home(folder).initialize(), 250, size, opened)


def granting(folder: Path, size: int, _opened: ExitStack) -> Work:
    home = pfc.Home(folder).initialize()
    governance = home.key(GOVERNANCE)
    with home.ledger() as ledger:
        for number in range(size):
            pfc.register_key(ledger, governance, f"agent{number}", number.to_bytes(32))
    return lambda: home.grant(["files:read"])


def pending(folder: Path, size: int, opened: ExitStack) -> Work:
    home = pfc.Home(folder).initialize()
    token = home.grant(["files:read"], require_approval=True).token_id
    with home.gateway() as gateway:
        for number in range(size):
            gateway.admit(token, pfc.Call("files", "read", arguments={"n": number, "text": "x" * 20_000}))
    return lambda: opened.enter_context(ApprovalDesk(home)).pending()


def newest_decision(_folder: Path, size: int, _opened: ExitStack) -> Work:
    path = cached(size) / "ledger.jsonl"
    return lambda: newest_decisions(path, RowFilter(), 1)


def copying_nothing(folder: Path, size: int, _opened: ExitStack) -> Work:
    source, home = cached(size) / "ledger.jsonl", copy_as_home(cached(size), folder)
    return lambda: copy_ledger(source, home.ledger_path)


def revoking_without_an_index(folder: Path, size: int, _opened: ExitStack) -> Work:
    home = copy_as_home(cached(size), folder)
    tokens = [home.grant(["files:read"]).token_id for _ in range(3)]

    def revoke() -> None:
        index_path(home.ledger_path).unlink()
        home.revoke(tokens.pop())

    return revoke


def rebuilding(folder: Path, size: int, _opened: ExitStack) -> Work:
    home = copy_as_home(cached(size), folder)

    def rebuild() -> None:
        index_path(home.ledger_path).unlink(missing_ok=True)
        with home.ledger() as ledger, ledger.transaction():
            pass

    return rebuild


def milliseconds(case: Case, size: int) -> float:
    times = []
    with tempfile.TemporaryDirectory() as folder, ExitStack() as opened:
        work = case(Path(folder, "home"), size, opened)
        for _ in range(1 if case is rebuilding else 3):
            start = time.process_time()
            work()
            times.append(time.process_time() - start)
    return min(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--scale", type=int, default=1)
    scale = parser.parse_args().scale
    logging.getLogger("pfc").setLevel(logging.ERROR)
    rows: list[tuple[str, Case, int, str]] = [
        ("Checking 1,000 paths", among_folders, 25, "folders"),
        ("The same, against 250 folders", under_a_chain, 1, "delegations"),
        ("Granting", granting, 500 * scale, "keys"),
        ("Listing the requests that wait", pending, 30 * scale, "requests"),
        ("`pfc log -n 1`", newest_decision, 1100 * scale, "calls"),
        ("`pfc ledger copy` with nothing new", copying_nothing, 1100 * scale, "calls"),
        ("Revoking with no index", revoking_without_an_index, 1100 * scale, "calls"),
        ("Rebuilding the index", rebuilding, 1100 * scale, "calls"),
    ]
    print("| Work | Sizes | Smaller, ms | Larger, ms | Ratio |\n| --- | --- | ---: | ---: | ---: |")
    for label, case, size, unit in rows:
        small, large = milliseconds(case, size), milliseconds(case, 10 * size)
        sizes = f"{size:,} and {10 * size:,} {unit}"
        print(f"| {label} | {sizes} | {small:,.1f} | {large:,.1f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
