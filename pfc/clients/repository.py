"""Which files a team may commit, so that one user's paths and secrets stay out of them. In doubt, a file is one."""

import re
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


def ignore(path: Path) -> None:
    """For this clone alone, so that the team's .gitignore does not change."""
    top, folder = repository_of(path), git_folder(path)
    if top is not None and folder is not None:
        pattern = re.sub(r"[\\*?\[]", r"\\\g<0>", path.relative_to(top).as_posix())
        (folder / "info").mkdir(exist_ok=True)
        with (folder / "info/exclude").open("a", encoding="utf-8") as file:
            file.write(f"\n/{pattern}\n")


def is_tracked(path: Path) -> bool:
    top = repository_of(path)
    return top is not None and bool(_git(top, "--literal-pathspecs", "ls-files", "--", str(path)))


def _git(top: Path, *words: str) -> str:
    command = ["git", "-c", "core.fsmonitor=false", "-C", str(top), *words]
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="surrogateescape")
    except FileNotFoundError:
        return ""
    return ran.stdout.removesuffix("\n")
