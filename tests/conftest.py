"""Fixtures that all tests share."""

import functools
import json
import os
import subprocess
import sys
from datetime import timedelta

import pytest
import typer.main
from hypothesis import settings

import pfc

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Typer builds every command anew for each run, which costs more than most of the runs do.
typer.main.get_command = functools.cache(typer.main.get_command)


@pytest.fixture(autouse=True)
def _no_real_home(tmp_path, monkeypatch):
    """No test may touch the home folder of whoever runs it."""
    for name in [name for name in os.environ if name.startswith("PFC_") and name != "PFC_VECTORS"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PFC_HOME", str(tmp_path / "home"))


@pytest.fixture
def home(tmp_path):
    """An initialized home, which is also PFC_HOME."""
    return pfc.Home(tmp_path / "home").initialize()


@pytest.fixture
def grant(home):
    """grant("files:read", ...) signs a root and a token to the gateway, and returns the token's id."""

    def make(*tools, ttl=timedelta(hours=1), **token_options):
        with home.ledger() as ledger:
            root = pfc.issue_root(
                ledger,
                home.key("governance-layer"),
                agent="orchestrator",
                tools=tools,
                ttl=ttl,
                granted_by="human:owner",
            )
            return pfc.issue_token(
                ledger, home.key("orchestrator"), root.receipt_id, delegatee="gateway", **token_options
            ).token_id

    return make


class Ran:
    def __init__(self, status, out, err):
        self.status, self.out, self.err = status, out, err
        assert "Traceback" not in err, err

    def __repr__(self):
        return f"exit {self.status}\n{self.out}\n{self.err}"

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs `pfc ARGS` in this process, which is some fifty times quicker than `cli_process`."""
    from pfc.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["pfc", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def cli_process():
    def run(*arguments, **options):
        command = [sys.executable, "-m", "pfc", *map(str, arguments)]
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(command, capture_output=True, text=True, timeout=100, **options)
        return Ran(done.returncode, done.stdout, done.stderr)

    return run
