"""All that differs between the clients' hooks: their files, their events, their tools, and what they cannot see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.text import quoted
from pfc.hooks import vocabulary
from pfc.hooks.vocabulary import READ, WRITE, Reader, file, search, shell

Environment = Mapping[str, str]


@dataclass(frozen=True)
class Dialect:
    name: str
    # The folder of the user's own settings, and the hooks' file in it.
    user_folder: Callable[[Environment], Path]
    user_file: str
    # Relative to the project. None where hooks are installed only for the user.
    project_file: str | None
    before_event: str
    after_events: tuple[str, ...]
    # What a hook's entry says beside its command and time-out.
    before_options: JsonObject
    time_units_per_second: int
    readers: Mapping[str, Reader]
    # Tools that ask the user, and come back with the answer in their input. That is no other input.
    dialogs: tuple[str, ...]
    blind_spots: tuple[str, ...]


def user_home(environment: Environment) -> Path:
    return Path(environment.get("HOME") or Path.home())


_BLOCKING = {
    "onFailure": "block",
    "statusMessage": "pfc is checking this call. If it waits, see `pfc pending`.",
}
_ANY_CLIENT = (
    "what an allowed command goes on to do",
    "which files a search opens below its folder",
    "a session that was started with hooks switched off",
)

CLAUDE_CODE = Dialect(
    name="claude-code",
    user_folder=lambda given: Path(given.get("CLAUDE_CONFIG_DIR") or user_home(given) / ".claude"),
    user_file="settings.json",
    project_file=".claude/settings.local.json",
    before_event="PreToolUse",
    # Only the last tells of a call that the client's own permissions stopped.
    after_events=("PostToolUse", "PostToolUseFailure", "PostToolBatch"),
    before_options=_BLOCKING,
    time_units_per_second=1,
    readers={
        "Bash": shell(),
        "Read": file(READ, "file_path"),
        "Glob": search("path", "pattern"),
        "Grep": search("path"),
        "Write": file(WRITE, "file_path"),
        "Edit": file(WRITE, "file_path"),
        "MultiEdit": file(WRITE, "file_path"),
        "NotebookEdit": file(WRITE, "notebook_path"),
        "WebFetch": vocabulary.fetch,
    },
    dialogs=("AskUserQuestion", "ExitPlanMode"),
    blind_spots=(
        *_ANY_CLIENT,
        "files that you attach with @, and commands that you type after !",
        "another hook's change to a call, until the call has run",
    ),
)

CODEX = Dialect(
    name="codex",
    user_folder=lambda given: Path(given.get("CODEX_HOME") or user_home(given) / ".codex"),
    user_file="hooks.json",
    project_file=None,
    before_event="PreToolUse",
    after_events=("PostToolUse",),
    before_options=_BLOCKING,
    time_units_per_second=1,
    readers={"Bash": shell(), "apply_patch": vocabulary.patch, "view_image": file(READ, "path")},
    dialogs=(),
    blind_spots=(
        *_ANY_CLIENT,
        "which folder and shell the model chose for a command, so `cwd` is only the session's folder",
        "what the model types into a command that is running",
        "web searches, which run at the model's provider",
        "a command's exit status",
        "the outcome of a tool that failed or was left running, which stays unknown",
    ),
)

GEMINI = Dialect(
    name="gemini",
    user_folder=lambda given: Path(given.get("GEMINI_CLI_HOME") or user_home(given)) / ".gemini",
    user_file="settings.json",
    project_file=".gemini/settings.json",
    before_event="BeforeTool",
    after_events=("AfterTool",),
    before_options={"name": "pfc"},
    time_units_per_second=1000,
    readers={
        "run_shell_command": shell("dir_path"),
        "read_file": file(READ, "file_path"),
        "read_many_files": search(patterns_key="include"),
        "list_directory": search("dir_path"),
        "glob": search("dir_path", "pattern"),
        "grep_search": search("dir_path"),
        "search_file_content": search("dir_path"),
        "write_file": file(WRITE, "file_path"),
        "replace": vocabulary.edit_of_a_found_file,
        "web_fetch": vocabulary.fetch_by_prompt,
    },
    dialogs=("ask_user", "exit_plan_mode"),
    blind_spots=(
        *_ANY_CLIENT,
        "files that you attach with @, and commands that you type after !",
        "another hook's change to a call, until the call has run",
        "that a search with no folder also covers the folders that you added to the workspace",
        "a command's exit status",
        "the outcome of a call that the client itself stopped, which stays unknown",
    ),
)

DIALECTS = {dialect.name: dialect for dialect in (CLAUDE_CODE, CODEX, GEMINI)}


def dialect_of(client: str) -> Dialect:
    if client not in DIALECTS:
        raise InputError(f"pfc has no hook for {quoted(client)}. It has one for: {', '.join(DIALECTS)}.")
    return DIALECTS[client]
