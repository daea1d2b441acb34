"""The preset grant for coding: `coding.toml`, filled in with the paths of one project on this machine.

Nothing that it passes unasked can read pfc's home, or change pfc, a client's settings or git's own files. So it
lists commands only whole, and none that runs a file of the project.
"""

import json
import os
import sys
import sysconfig
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from string import Template

from pfc.clients.known import CLIENTS
from pfc.errors import InputError
from pfc.hooks.dialects import CLAUDE_CODE, CODEX, GEMINI, user_home
from pfc.location import home_path

# HEAD would let git take a folder for a bare repository, with a `config` that the agent wrote. That goes for any
# folder, since Codex does not say in which one a command runs.
_IN_PROJECT = (".git", "HEAD", ".claude", ".codex", ".gemini", ".cursor", ".mcp.json", ".vscode/mcp.json")
_ASKED_FURTHER_DOWN = (".git/**", "HEAD", ".claude/**", ".codex/**", ".gemini/**", ".mcp.json")
_ASKED_ANYWHERE = (".gitconfig", ".env", ".agents/**", ".vscode/**")
# The rest of that folder holds plans and notes, which Claude Code writes with its own tools.
_IN_CLAUDE_FOLDER = (
    "settings.json",
    "settings.local.json",
    ".claude.json",
    "agents",
    "commands",
    "hooks",
    "plugins",
    "skills",
)


def coding_grant(
    project: Path | None = None, *, home: Path | None = None, saved_as: Path | None = None
) -> str:
    """The text of a grant file. `saved_as` is where it will be kept, which the agent then cannot write either."""
    project, home = (project or Path.cwd()).resolve(), home_path(home).resolve()
    if home.is_relative_to(project):
        raise InputError(
            f"pfc's home, {home}, lies in {project}, so the agent could not be kept out of it. "
            "Run this in a project's own folder, or move the home."
        )
    protected = [*_installation(), *_settings(project), *([saved_as] if saved_as else [])]
    asked = [*_ASKED_ANYWHERE, *(f"**/{name}" for name in (*_ASKED_ANYWHERE, *_ASKED_FURTHER_DOWN))]
    return Template(files(__package__).joinpath("coding.toml").read_text("utf-8")).substitute(
        home_rules=_lines(
            _rule("agent:read paths.* not under", home),
            _rule("agent:read paths.* not in", *home.parents),
            _rule("agent:write paths.* not under", home),
        ),
        protected_rules=_lines(
            *(_rule("agent:write paths.* not under", path) for path in _outermost(protected))
        ),
        project_rules=_lines(*(_rule(f"agent:{tool} paths.* under", project) for tool in ("read", "write"))),
        asked_rules=_lines(*(_rule("agent:write paths.* not glob", f"{project}/{each}") for each in asked)),
        folder_rules=_lines(_rule("agent:shell cwd equals", project)),
    )


def _installation() -> list[Path]:
    """Every place from which the hook loads code."""
    folders = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")]
    environment = [sys.prefix] if sys.prefix != sys.base_prefix else []
    return [Path(__file__).parents[2], *map(Path, [*folders, *environment, sys.executable])]


def _settings(project: Path) -> list[Path]:
    user, claude = user_home(os.environ), CLAUDE_CODE.user_folder(os.environ)
    own = [project / name for name in _IN_PROJECT]
    # One of these may be a link to a file elsewhere, which the agent would write under that name.
    linked = [
        path for folder in (*own, project / ".git/hooks") for path in folder.glob("*") if path.is_symlink()
    ]
    return [
        *own,
        *linked,
        *(folder / ".git" for folder in project.parents if (folder / ".git").exists()),
        *(claude / name for name in _IN_CLAUDE_FOLDER),
        *(dialect.user_folder(os.environ) for dialect in (CODEX, GEMINI)),
        *(path for client in CLIENTS.values() for path in client.files()),
        user / ".gitconfig",
        user / ".config/git",
    ]


def _outermost(paths: Iterable[Path]) -> list[Path]:
    resolved = {path.resolve() for path in paths}
    return sorted(path for path in resolved if resolved.isdisjoint(path.parents))


def _rule(start: str, *values: Path | str) -> str:
    return f"{start} {', '.join(json.dumps(str(value), ensure_ascii=False) for value in values)}"


def _lines(*rules: str) -> str:
    """As items of a TOML list. A literal string is easier to read, but cannot hold an apostrophe."""
    return "\n  ".join(
        f"{json.dumps(rule, ensure_ascii=False)}," if "'" in rule else f"'{rule}'," for rule in rules
    )
