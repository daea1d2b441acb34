"""Writes the files that are made from the code: `python -m tests.generate [conformance] [demo] [schemas] [docs]`."""

import json
import sys
from itertools import pairwise
from pathlib import Path

from pfc.format.codes import PROTOCOL_CODES
from tests.conformance.cases import all_cases, calls, grants, results
from tests.reference_pages import commands_page, rules_page
from tests.schemas import all_schemas

ROOT = Path(__file__).parent.parent


def conformance():
    return {
        f"fixtures/conformance/{case.folder}/{name}": data
        for case in all_cases()
        for name, data in case.files().items()
    }


def demo():
    """For each code of the protocol, the first case that violates it, as `pfc.demo.measures` reads it."""
    faulty = [case for case in (*grants.CASES, *calls.CASES, *results.CASES) if not case.audit_ok]
    lines, cases = {}, []
    for code in PROTOCOL_CODES:
        case = next(case for case in faulty if any(failure.split()[1] == code for failure in case.failures))
        files = {
            name: [lines.setdefault(line, len(lines)) for line in data.decode().splitlines()]
            for name, data in case.files().items()
            if name.endswith(".jsonl")
        }
        versions = [value for option, value in pairwise(case.args) if option == "--known-version"]
        row = {"name": case.name, "description": case.description, "knownVersions": versions, "files": files}
        cases.append(f'"{code}": {json.dumps(row)}')
    text = '{"cases": {\n' + ",\n".join(cases) + '\n}, "lines": [\n' + ",\n".join(lines) + "\n]}\n"
    return {"pfc/demo/faulty_ledgers.json": text.encode()}


def schemas():
    return {
        f"fixtures/schemas/{name}.json": json.dumps(schema, indent=2).encode() + b"\n"
        for name, schema in all_schemas().items()
    }


def docs():
    return {"docs/rules.md": rules_page().encode(), "docs/commands.md": commands_page().encode()}


# What makes each sort of file, and where those files are.
SORTS = {
    "conformance": (conformance, ["fixtures/conformance/*/*.*", "fixtures/conformance/*/*/*"]),
    "demo": (demo, ["pfc/demo/faulty_ledgers.json"]),
    "schemas": (schemas, ["fixtures/schemas/*.json"]),
    "docs": (docs, ["docs/rules.md", "docs/commands.md"]),
}


def outdated(sort):
    """Each file that differs from what the code gives, and what it should hold: None if it should not exist."""
    make, patterns = SORTS[sort]
    wanted = {ROOT / name: data for name, data in make().items()}
    found = {path: path.read_bytes() for pattern in patterns for path in ROOT.glob(pattern)}
    return {path: wanted.get(path) for path in wanted | found if wanted.get(path) != found.get(path)}


def assert_current(sort):
    names = [str(path.relative_to(ROOT)) for path in outdated(sort)]
    assert not names, f"Run `make generate`. Out of date: {names}"


def main(sorts):
    for sort in sorts or SORTS:
        for path, data in outdated(sort).items():
            if data is None:
                path.unlink()
                if not any(path.parent.iterdir()):
                    path.parent.rmdir()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)


if __name__ == "__main__":
    main(sys.argv[1:])
