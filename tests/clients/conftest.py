"""A user with a scratch home folder, at work in a git repository."""

import subprocess

import pytest

from tests.manual import environment


@pytest.fixture
def user(tmp_path, monkeypatch):
    for variable in ("XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", environment()["PATH"])
    (tmp_path / "user").mkdir()
    return tmp_path / "user"


@pytest.fixture
def project(user, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path / "project"], check=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"
