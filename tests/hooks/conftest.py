"""A project, a user with no settings, and a client that is played by the test."""

import json
import subprocess
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from pfc.hooks import courier
from pfc.hooks.dialects import dialect_of
from pfc.hooks.guard import Guard, Hook
from tests.hooks.support import ALL_TOOLS, end_residents, event


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """No test may read the settings of whoever runs it, or start their copy of a client."""
    for name in courier.VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for name in ("user", "project", "bin"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path / "project")
    yield tmp_path / "project"
    end_residents(tmp_path / "home")


class Client:
    """Sends events to a guard in this process."""

    def __init__(self, guard, name, user_home, patience):
        self.guard = guard
        self.hook = Hook(dialect_of(name), "coding", patience, {"HOME": str(user_home)})
        self.gone = threading.Event()

    def before(self, tool, given, **more):
        return self.guard.before(
            self.hook, event(self.hook.dialect.before_event, tool, given, **more), self.gone
        )

    def after(self, tool, given, name=None, **more):
        self.guard.after(self.hook, event(name or self.hook.dialect.after_events[0], tool, given, **more))


@pytest.fixture
def client(home, tmp_path):
    with closing(Guard(home)) as guard:
        yield lambda name="claude-code", patience=timedelta(): Client(
            guard, name, tmp_path / "user", patience
        )


@pytest.fixture
def coding(home):
    return home.grant(tools=ALL_TOOLS, name="coding")


@pytest.fixture
def run_hook(project):
    """Runs the command that Claude Code's settings have for an event, as the client would."""

    def run(name, data):
        hooks = json.loads((project / ".claude/settings.local.json").read_text())["hooks"]
        command = hooks[name][-1]["hooks"][0]["command"]
        done = subprocess.run(["/bin/sh", "-c", command], input=data, capture_output=True)
        assert done.stdout == b""
        return done.returncode, done.stderr.decode()

    return run
