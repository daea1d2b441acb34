"""Puts pfc's hook into a client's settings, and takes it out again.

Making a plan writes nothing, so it can be shown first. Only pfc's own entries change: the user's other hooks, the
client's permissions, comments and spacing stay as they are. So removing needs no backup.
"""

import math
import os
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Self

from pfc.clients import jsonc
from pfc.clients.configuration import ClientFile
from pfc.clients.wrap import Plan
from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.text import quoted
from pfc.grants.names import checked_grant_name
from pfc.hooks import courier
from pfc.hooks.dialects import CODEX, GEMINI, Dialect, dialect_of
from pfc.location import home_path
from pfc.mcp.jsonrpc import member

DEFAULT_PATIENCE = timedelta(minutes=10)
# The clients' timers hold about 24 days, and fire at once beyond that.
MAX_PATIENCE = timedelta(days=1)
# Whatever goes wrong, even a missing Python, becomes the one ending that every client takes as a block.
_OR_BLOCK = f"; test $? = {courier.CHECKED} || {{ echo 'pfc did not let this call run.' >&2; exit 2; }}"
_COURIER = "/pfc/hooks/courier.py"
_PROGRAM = (sys.executable, "-I", "-S", courier.__file__)


@dataclass
class HookPlan(Plan):
    """For `apply`. `home` is the one that gains a hook."""

    home: Path | None = None


@dataclass(frozen=True)
class Installation:
    """What the entries of one file say. `program` starts the courier."""

    dialect: Dialect
    home: str
    token: str
    patience_seconds: int
    program: tuple[str, ...] = _PROGRAM

    @classmethod
    def in_file(cls, dialect: Dialect, file: ClientFile) -> Self | None:
        """Going by the first entry of pfc's, if there is one. Raises InputError if pfc did not write it so."""
        for _, _, handler in _own_handlers(file.text):
            try:
                *program, _, _, home, token, seconds = shlex.split(
                    handler.value["command"].removesuffix(_OR_BLOCK)
                )
                return cls(dialect, home, token, int(seconds), tuple(program))
            except ValueError:
                raise InputError(f"pfc's hook in {file.path} has been changed. Install it again.") from None
        return None

    @property
    def starts_this_pfc(self) -> bool:
        """An environment has several names for its Python."""
        own = Path(sys.executable)
        names = [str(path) for path in own.parent.glob("python*") if path.resolve() == own.resolve()]
        return any(self.program == (name, *_PROGRAM[1:]) for name in (sys.executable, *names))

    def command(self, phase: str) -> str:
        seconds = self.patience_seconds if phase == courier.BEFORE else 0
        line = shlex.join([*self.program, phase, self.dialect.name, self.home, self.token, str(seconds)])
        return line + _OR_BLOCK if phase == courier.BEFORE else line

    def groups(self) -> dict[str, JsonObject]:
        """For each event, pfc's group of hooks. It has no matcher, and so takes every tool."""

        def group(phase: str, waits: int, options: JsonObject) -> JsonObject:
            timeout = (waits + courier.GRACE_SECONDS + 15) * self.dialect.time_units_per_second
            return {
                "hooks": [{"type": "command", "command": self.command(phase), "timeout": timeout, **options}]
            }

        before = group(courier.BEFORE, self.patience_seconds, self.dialect.before_options)
        return {self.dialect.before_event: before} | dict.fromkeys(
            self.dialect.after_events, group(courier.AFTER, 0, {})
        )

    def is_whole_in(self, file: ClientFile) -> bool:
        found = [(event, group.value) for event, group, _ in _own_handlers(file.text)]
        return len(found) == len(dict(found)) and dict(found) == self.groups()


def settings_paths(dialect: Dialect, project: Path | None = None) -> list[Path]:
    """Where the hook may be: the project's file, if the client has one, and then the user's."""
    paths = [dialect.user_folder(os.environ) / dialect.user_file]
    if dialect.project_file:
        paths.insert(0, (project or Path.cwd()) / dialect.project_file)
    return list(dict.fromkeys(path.resolve() for path in paths))


def plan_install(
    client: str,
    token: str,
    *,
    home: Path | None = None,
    user: bool = False,
    wait_for_approval: timedelta = DEFAULT_PATIENCE,
    project: Path | None = None,
) -> HookPlan:
    """`token` is a grant's name or a token's id. `project` defaults to the current folder."""
    dialect, plan = dialect_of(client), HookPlan(home=home_path(home))
    if sys.platform == "win32":
        raise InputError("Hooks work only on Linux and macOS.")
    if not timedelta() <= wait_for_approval <= MAX_PATIENCE:
        raise InputError("A call can wait for approval for at most a day.")
    if re.fullmatch(r"dtk_[\w-]+", token):
        plan.warnings.append("A token's id changes when the grant is renewed. A grant's name does not.")
    else:
        checked_grant_name(token)
    wanted = Installation(dialect, str(plan.home), token, math.ceil(wait_for_approval.total_seconds()))
    if "$" in (command := wanted.command(courier.AFTER)):
        raise InputError(f"A client may put a variable's value for the '$' in {quoted(command, 400)}.")
    paths = settings_paths(dialect, project)
    file = ClientFile(paths.pop(-1 if user else 0))
    if wanted.is_whole_in(file):
        plan.unchanged.append(file.path)
        return plan
    text = _without_hook(file.text)
    try:
        for event, group in wanted.groups().items():
            text = jsonc.appended(text, ("hooks", event), group)
    except ValueError as cause:
        raise InputError(f"Cannot add a hook to {file.path}: {cause}.") from None
    plan.changes[file] = text
    plan.warnings += [
        f"{path} has pfc's hook too, so each call may be checked twice."
        for path in paths
        if any(_own_handlers(ClientFile(path).text))
    ]
    if dialect is CODEX:
        plan.warnings.append(
            "Codex skips a hook until you trust it. Start Codex, and review it under /hooks."
        )
    if dialect is GEMINI and not user:
        plan.warnings.append(
            f"{file.path} will hold paths of this machine. If your team shares it, use --user."
        )
    return plan


def plan_remove(client: str, *, project: Path | None = None) -> HookPlan:
    """Takes the hook out of the project's settings and the user's."""
    dialect, plan = dialect_of(client), HookPlan()
    for file in map(ClientFile, settings_paths(dialect, project)):
        if (text := _without_hook(file.text)) == file.text:
            plan.unchanged.append(file.path)
        else:
            plan.changes[file] = "" if text.strip() == "{}" else text
    if dialect is CODEX and any(plan.changes.values()):
        plan.warnings.append(
            "Codex knows a hook by its place in the file. Check under /hooks that yours are trusted."
        )
    return plan


def apply(plan: HookPlan) -> None:
    # That folder tells `pfc doctor` that there are hooks to look for.
    if plan.home is not None and plan.home.is_dir():
        (plan.home / courier.FOLDER).mkdir(0o700, exist_ok=True)
    for file, text in plan.changes.items():
        file.replace(text)


def _own_handlers(text: str) -> Iterator[tuple[str, jsonc.Node, jsonc.Node]]:
    """Each entry of pfc's, after its event and its group."""
    hooks = None if jsonc.is_blank(text) else jsonc.parse(text).members().get("hooks")
    for event, groups in hooks.members().items() if hooks else ():
        for group in groups.items():
            handlers = group.members().get("hooks")
            for handler in handlers.items() if handlers else ():
                if _COURIER in str(member(handler.value).get("command")):
                    yield event, group, handler


def _without_hook(text: str) -> str:
    """What held nothing but pfc's entry goes with it."""
    while found := next(_own_handlers(text), None):
        event, group, handler = found
        root = jsonc.parse(text)
        hooks = root.members()["hooks"]
        groups = hooks.members()[event]
        nesting = [(group.members()["hooks"], handler), (groups, group), (hooks, groups)]
        holder, item = next((pair for pair in nesting if len(pair[0].value) > 1), (root, hooks))
        text = jsonc.without(text, holder, item)
    return text
