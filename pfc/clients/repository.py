"""Which files a team may commit, so that one user's paths and secrets stay out of them. In doubt, a file is one."""

import subprocess
from pathlib import Path


def repository_of(path: Path) -> Path | None:
    """The top of the git working tree that holds `path`."""
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def may_be_committed(path: Path) -> bool:
    """The file need not exist."""
    top = repository_of(path)
    return top is not None and not _git(top, "check-ignore", "--", str(path))


def git_folder(path: Path) -> Path | None:
    """The `.git` that all working trees of the repository share."""
    top = repository_of(path)
    if top is None or (top / ".git").is_dir():
        return top and top / ".git"
    return (top / (_git(top, "rev-parse", "--git-common-dir") or ".git")).resolve()


def _git(top: Path, *words: str) -> str:
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(top), *words]
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="surrogateescape")
    except FileNotFoundError:
        return ""
    return ran.stdout.removesuffix("\n")
