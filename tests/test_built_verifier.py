"""The built files of the second verifier are current. tests/interop builds them again; this needs no Node."""

import hashlib

import pytest

from tests.generate import ROOT

SOURCES = ROOT / "verifier"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


@pytest.mark.parametrize("name", ["verify.html", "verify.mjs"])
def test_a_built_file_states_the_digest_of_its_sources(name):
    files = [path for path in (SOURCES / "src").rglob("*") if path.suffix in (".ts", ".css", ".html")]
    paths = [path.relative_to(SOURCES).as_posix() for path in files] + [
        "build.ts",
        "package.json",
        "tsconfig.json",
    ]
    listing = "".join(f"{sha256((SOURCES / path).read_text('utf-8'))}  {path}\n" for path in sorted(paths))
    is_current = f"Digest of the sources: {sha256(listing)}" in (ROOT / "pfc/verifier" / name).read_text(
        "utf-8"
    )
    assert is_current, "Run `make verifier`."
