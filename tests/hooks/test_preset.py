"""The preset grant: what it passes, asks about and refuses, and that no command it passes gets round that."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import pfc
from pfc.hooks import courier
from pfc.mcp.logins.stored import LoginFile
from tests.hooks.support import audit

# Taken before the tests' own PATH replaces it.
PATH = os.environ["PATH"]
BASH = shutil.which("bash")


@pytest.fixture
def verdict(home, cli, client, project):
    (project / "keys").symlink_to(home.keys_path)
    (project / ".claude").mkdir()
    (project / ".claude/settings.json").symlink_to("../shared.json")
    (project / ".git/hooks").mkdir(parents=True)
    (project / ".git/hooks/pre-push").symlink_to("../../hook.sh")
    assert cli("hook", "preset", "-o", "coding.toml").status == 0
    signed = cli("grant", "--name", "coding", "--file", "coding.toml")
    assert signed.status == 0, signed

    def judge(tool, cwd=project, **given):
        reason = client().before(tool, given, cwd=str(cwd))
        return "pass" if reason is None else "refuse" if "CONSTRAINT_VIOLATED" in reason else "ask"

    return judge


def test_what_passes_what_asks_and_what_is_refused(verdict, home, project):
    key = str(home.key_path("approver"))
    login = str(LoginFile(home.path, "wiki", "https://wiki.example/mcp").path)
    writes = {
        "pass": ["src/a.py", ".gitignore", ".github/ci.yml", "config", "docs/HEAD.md"],
        "ask": [
            "../user/notes",
            "lib/.git/config",
            "lib/.git",
            "lib/HEAD",
            ".vscode/settings.json",
            "lib/.claude/settings.json",
            ".env",
            ".gitconfig",
        ],
        "refuse": [
            login,
            *(key, "keys/new.pem", pfc.__file__, courier.__file__, f"{sys.prefix}/bin/pfc", "coding.toml"),
            *(".git/hooks/pre-commit", ".GIT/config", ".git", "HEAD", "src/../.git/config", "%2egit/config"),
            *(
                ".mcp.json",
                ".claude/settings.local.json",
                "shared.json",
                "hook.sh",
                ".gemini/settings.json",
                ".codex/x",
            ),
            *("~/.claude.json", "~/.claude/settings.json", "~/.codex/hooks.json", "~/.gemini/settings.json"),
        ],
    }
    reads = {
        "pass": ["src/a.py", ".git/config"],
        "ask": ["../user/notes"],
        "refuse": [key, "keys/approver.pem", login],
    }
    searches = {"pass": [".", "src"], "ask": ["../user"], "refuse": ["..", "/", "keys", str(home.path)]}
    commands = {
        "pass": ["git status && git diff | head -20"],
        "ask": ["git commit -m x", "make", "pfc approve x", "pfc login x", f"head {login}"],
    }
    for tool, field, expected in (
        ("Write", "file_path", writes),
        ("Read", "file_path", reads),
        ("Grep", "path", searches),
        ("Bash", "command", commands),
    ):
        wanted = {value: answer for answer, values in expected.items() for value in values}
        assert {value: verdict(tool, **{field: value}) for value in wanted} == wanted
    assert verdict("Glob", pattern=f"{home.path.parent}/**/*.pem") == "refuse"
    assert verdict("Bash", command="git status", cwd=project / "lib") == "ask"
    assert verdict("WebFetch", url="https://example.com") == verdict("mcp__mail__send") == "ask"
    assert (verdict("Agent", prompt="x"), verdict("Agent", isolation="remote")) == ("pass", "ask")
    assert audit(home).ok


def listed_commands(project):
    rules = tomllib.loads((project / "coding.toml").read_text())["approve-unless"]
    [listed] = [rule.partition(" runs ")[2] for rule in rules if " runs " in rule]
    return [entry.strip() for entry in listed.split(",")]


def contents(*folders):
    return {path: path.read_bytes() for each in folders for path in each.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_no_command_that_passes_gets_round_the_protections(verdict, home, project):
    """The agent first writes all the traps that it may, and every listed command then runs in real bash."""
    user, sprung = project.parent / "user", project.parent / "sprung"
    secret = home.keys_path / "a-secret-name"
    secret.write_text("a-secret-text")

    def bash(line):
        done = subprocess.run(
            [BASH, "-c", line],
            env={"PATH": PATH, "HOME": str(user)},
            input="",
            capture_output=True,
            text=True,
        )
        return done.stdout + done.stderr

    bash("git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm first")
    trap = f"touch {sprung}"
    config = f'[core]\nrepositoryformatversion = 0\nworktree = .\nfsmonitor = "{trap}"\n[diff]\nexternal = "{trap}"\n'
    repository = {"HEAD": "ref: refs/heads/main\n", "config": config, "objects/x": "", "refs/x": ""}
    traps = {
        f"{place}{name}": text
        for place in ("", ".git/", "lib/", "lib/.git/")
        for name, text in repository.items()
    }
    traps |= dict.fromkeys((".gitconfig", "../user/.gitconfig", "../user/.config/git/config"), config)
    traps |= dict.fromkeys(("git", "ls", "--output=.mcp.json", ".bashrc", "../user/.bashrc"), trap)
    traps |= {".gitattributes": "* diff=x filter=x\n", "Makefile": f"all:\n\t{trap}\n"}
    for name, text in traps.items():
        if verdict("Write", file_path=name) == "pass":
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    commands = listed_commands(project)
    further = (
        f"{secret}",
        f"{home.keys_path}/*",
        "keys/",
        "--output=.mcp.json",
        "> .mcp.json",
        "*",
        "$(ls keys/)",
    )
    lines = [f"{command} {words}" for command in commands for words in further]
    assert not [line for line in lines if verdict("Bash", command=line) == "pass"]
    assert verdict("Bash", command="cd lib && git status") == "ask"
    assert [verdict("Bash", command=command) for command in commands] == ["pass"] * len(commands)

    before = contents(user, project, home.keys_path)
    # Codex can run a command in any folder, and does not say which.
    shown = "".join(bash(f"cd {folder} && {command}") for folder in (".", "lib") for command in commands)
    after = contents(user, project, home.keys_path)
    assert "first" in shown
    assert "a-secret" not in shown
    assert not sprung.exists()
    assert {path for path in before | after if before.get(path) != after.get(path)} <= {
        project / ".git/index"
    }
    Path("lib/HEAD").write_text(repository["HEAD"])
    bash("cd lib && git status")
    assert sprung.exists()  # So the trap was a real one.


def test_awkward_names_stay_names_and_bad_places_are_refused(home, cli, client, tmp_path, monkeypatch):
    project = tmp_path / "Zoë's, work"
    project.mkdir()
    monkeypatch.chdir(project)
    assert cli("hook", "preset", "-o", "coding.toml").status == 0
    assert cli("grant", "--name", "coding", "--file", "coding.toml").status == 0
    assert client().before("Write", {"file_path": "a.txt"}) is None
    assert "exists" in cli("hook", "preset", "-o", "coding.toml").err
    monkeypatch.chdir(tmp_path)
    assert "could not be kept out" in cli("hook", "preset", "-o", "coding.toml").err
