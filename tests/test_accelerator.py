"""Which build of the accelerator pfc will use. The tests of the accelerator itself are in tests/native."""

import hashlib
import sys
import tomllib
from types import SimpleNamespace

import pytest

from pfc import accelerator
from tests.conformance.builder import Story
from tests.generate import ROOT

NATIVE = ROOT / "native"


def test_pfc_asks_for_the_sources_that_are_beside_it():
    sources = [NATIVE / "Cargo.lock", *sorted((NATIVE / "src").iterdir())]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources).replace(b"\r", b"")).hexdigest()
    assert digest == accelerator.SOURCES_HASH, f"set SOURCES_HASH in pfc/accelerator.py to {digest}"


def test_every_crate_comes_from_crates_io():
    packages = tomllib.loads((NATIVE / "Cargo.lock").read_text())["package"]
    sources = {package["source"] for package in packages if package["name"] != "pfc-native"}
    assert sources == {"registry+https://github.com/rust-lang/crates.io-index"}


@pytest.fixture(params=[SimpleNamespace(sources_hash=lambda: "0" * 64), SimpleNamespace()])
def _stale_build(request, monkeypatch):
    monkeypatch.setitem(sys.modules, "pfc_native", request.param)
    accelerator._load.cache_clear()
    yield
    accelerator._load.cache_clear()


@pytest.mark.usefixtures("_stale_build")
def test_a_stale_build_is_not_used_and_not_passed_over_in_silence(cli, home, tmp_path, caplog, monkeypatch):
    ran = cli("verify", Story().write(tmp_path), "--json")
    assert (ran.status, "accelerated" in ran.json) == (0, False)
    assert accelerator.STALE in ran.err + caplog.text
    doctor = cli("doctor")
    assert (doctor.status, f"FAIL  accelerator: {accelerator.STALE}" in doctor.out) == (1, True)
    monkeypatch.setenv("PFC_NATIVE", "0")
    assert "accelerator" not in cli("doctor").out
