"""Puts the gateway in front of the servers in an MCP client's configuration, and takes it out again.

Making a plan writes nothing, so it can be shown first. The original command stays in `args`, after `--`, and a URL
moves to `env`, so undoing needs no backup and keeps the user's later edits. An entry that might stop working is left,
with a warning. A file that a team may commit never gets a path of this machine.
"""

import hashlib
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path

from pfc.clients import editing, jsonc, remote
from pfc.clients.configuration import ClientFile, Configuration
from pfc.clients.entries import COPY_OF, ServerEntry
from pfc.clients.members import Draft
from pfc.errors import InputError, PfcError
from pfc.format.times import duration_text, parse_duration
from pfc.location import home_path
from pfc.mcp import handover
from pfc.mcp.config import Server, load_config
from pfc.mcp.jsonrpc import member

# Clients that use the TypeScript SDK give up on a call after 60 s.
DEFAULT_WAIT = "50s"


@dataclass
class Plan:
    """`changes` holds each file's new text, for `ClientFile.diff` and `ClientFile.save`."""

    changes: dict[ClientFile, str] = field(default_factory=dict)
    unchanged: list[Path] = field(default_factory=list)
    servers: list[str] = field(default_factory=list)  # The servers that change, each by its plain name.
    remote: list[ServerEntry] = field(default_factory=list)  # Those of them that have a URL.
    warnings: list[str] = field(default_factory=list)

    def text_of(self, file: ClientFile) -> str:
        return self.changes.get(file, file.text)

    def change(self, file: ClientFile, text: str, entry: ServerEntry) -> None:
        file.parse(text)
        self.changes[file] = "" if text.strip() == "{}" else text
        self.servers.append(plain_name(entry.name))
        self.remote += [entry] * entry.is_remote

    @property
    def may_need_sign_in(self) -> list[str]:
        return [*{plain_name(each.name): None for each in self.remote if remote.may_need_sign_in(each)}]


class _CannotWrapError(Exception):
    """Its text follows the server's name."""


def plan_wrap(
    client: str,
    servers: Sequence[str] = (),
    *,
    token: str | None = None,
    config: Path | None = None,
    home: Path | None = None,
    wait_for_approval: str | None = None,
    except_for: Sequence[str] = (),
) -> Plan:
    """Wraps the named servers, or else all that can be. Without `token`, each uses the grant named like it."""
    if sys.platform == "win32":
        raise InputError("The gateway can start a server only on Linux or macOS. Run the client under WSL.")
    # A gateway that cannot start would take the server with it.
    settings = load_config(config, home_path(home))
    asked = {"--home": home and home_path(home), "--config": config and config.absolute(), "--token": token}
    given = {option: str(value) for option, value in asked.items() if value}
    waiting = {} if wait_for_approval == "off" else {"--wait-for-approval": DEFAULT_WAIT}
    if wait_for_approval is not None and waiting:
        given["--wait-for-approval"] = duration_text(
            parse_duration(wait_for_approval) // timedelta(milliseconds=1)
        )
    found, plan = Configuration(client), Plan()
    found.require(servers)
    own_file = found.own_file() if found.takes_copies else None
    nearest = {entry.name: file for file, entry in reversed([*found.servers()])}
    for file, entry in found.servers():
        if (
            (servers and entry.name not in servers)
            or entry.name in except_for
            or found.is_hidden(file, entry)
        ):
            continue
        name = plain_name(entry.name)
        options = {"--home": str(home_path(home)), "--token": name, "--connector": name} | waiting | given
        try:
            if entry.is_wrapped:
                _refuse_other_options(entry, given, is_shared=found.is_shared(file))
                _refresh_copy(plan, found, file, entry)
                continue
            _check_wrappable(found, file, entry, settings.described(name))
            if not found.is_shared(file):
                prefix = _prefix(entry, options)
            elif own_file is None:
                prefix = _portable_prefix(found, file, entry, options)
                plan.warnings.append(
                    f"{file.path} may be committed, so {entry.name} gets no path of this machine. "
                    "Whoever uses that file needs pfc on the client's PATH, and a grant of their own."
                )
            else:
                if found.is_switched_off(entry):  # A copy would switch it on.
                    raise _CannotWrapError("is switched off")
                if nearest[entry.name] is file:
                    _copy(plan, found, own_file, str(file.path), entry, _prefix(entry, options))
                continue
            plan.change(file, _wrapped(file, plan.text_of(file), entry, prefix), entry)
        except _CannotWrapError as reason:
            if servers:
                raise InputError(f"{entry.name} {reason}. Nothing was changed.") from None
            plan.warnings.append(f"{entry.name} {reason}, so it is left UNCHECKED.")
    if plan.remote:
        plan.warnings += remote.network_warnings(found.client)
    return _finished(plan, found)


def plan_undo(client: str, servers: Sequence[str] = (), *, other_projects: bool = True) -> Plan:
    """Gives the named servers, or else all, their own commands or URLs back. Other projects keep their copies."""
    found, plan = Configuration(client), Plan()
    found.require(servers, anywhere=True)
    here = list(found.servers())
    for file in found.files:
        for entry in file.entries:
            is_meant = (file, entry) in here or (other_projects and not entry.copy_of)
            if not (is_meant and entry.is_wrapped) or (servers and entry.name not in servers):
                continue
            if found.is_the_administrators(file):
                plan.warnings.append(f"{entry.name} is set in {file.path}, so it stays behind the gateway.")
            elif entry.copy_of:
                plan.change(file, editing.without_entry(plan.text_of(file), entry), entry)
            elif entry.was_remote:
                plan.change(file, _unwrapped_url(file, plan.text_of(file), entry), entry)
            elif entry.server_command:
                plan.change(file, editing.without_gateway(file, plan.text_of(file), entry), entry)
            else:
                plan.warnings.append(
                    f'{entry.name} has no command after "--" to go back to, so it stays behind the gateway.'
                )
    return _finished(plan, found)


def is_stale(found: Configuration, entry: ServerEntry) -> bool:
    """Whether it is a copy of an entry that has since changed or gone."""
    if not entry.copy_of:
        return False
    source = found.source_of(entry)
    return source is None or (source.server_command, _copied_env(source, entry.copy_of)) != (
        entry.server_command,
        entry.definition["env"],
    )


def plain_name(server: str) -> str:
    """A name for the server's connector and grant. Where it must be altered, a hash keeps two servers apart."""
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", server).strip("_.-")[:56] or "server"
    return name if name == server else f"{name}-{hashlib.sha256(ascii(server).encode()).hexdigest()[:6]}"


def _finished(plan: Plan, found: Configuration) -> Plan:
    plan.unchanged = [file.path for file in found.files if file not in plan.changes]
    return plan


def _refuse_other_options(entry: ServerEntry, given: dict[str, str], *, is_shared: bool) -> None:
    for option, value in given.items():
        usual = str(home_path()) if is_shared and option == "--home" else None
        if (entry.option(option) or usual) != value:
            raise InputError(f"{entry.name} is behind the gateway with another {option}. Use --undo first.")


def _wrapped(file: ClientFile, text: str, entry: ServerEntry, prefix: list[str]) -> str:
    if not entry.is_remote:
        return editing.with_prefix(file, text, entry, prefix)
    try:
        remote.wrap(draft := Draft(text, file.is_toml, entry.place), entry, prefix)
    except ValueError as cause:
        raise _CannotWrapError(f"cannot be edited ({cause})") from None
    return draft.text


def _unwrapped_url(file: ClientFile, text: str, entry: ServerEntry) -> str:
    try:
        remote.unwrap(draft := Draft(text, file.is_toml, entry.place), entry)
    except ValueError as cause:
        raise InputError(f"Cannot give {entry.name} its URL back: {cause}. Nothing was changed.") from None
    return draft.text


def _check_wrappable(found: Configuration, file: ClientFile, entry: ServerEntry, described: Server) -> None:
    if entry.is_remote:
        _check_url(entry, described)
    else:
        _check_command(entry)
    if found.is_the_administrators(file):
        raise _CannotWrapError(f"is set by an administrator, in {file.path}")


def _check_url(entry: ServerEntry, described: Server) -> None:
    if reason := remote.obstacle(entry):
        raise _CannotWrapError(reason)
    if remote.has_oauth_settings(entry) and described.oauth is None:
        raise _CannotWrapError(
            "has OAuth settings that pfc needs too "
            f"(put them under [upstreams.{described.connector}.oauth] in pfc.toml)"
        )
    if not (find_spec("httpx2") and find_spec("mcp")):
        raise _CannotWrapError("has a URL, which needs an extra (pip install 'pfc[http]')")


def _check_command(entry: ServerEntry) -> None:
    if "command" not in entry.definition:
        raise _CannotWrapError("has neither a command nor a URL")
    if not entry.command_line:
        raise _CannotWrapError('needs text in "command" and a list of texts in "args"')
    program = entry.command_line[0]
    # Some clients hand such a command to a shell, and the gateway does not.
    if program.startswith("~") or (re.search(r"\s", program) and not os.path.exists(program)):
        raise _CannotWrapError('needs a program\'s name or full path in "command", and the rest in "args"')


def _prefix(entry: ServerEntry, options: dict[str, str]) -> list[str]:
    program = [sys.executable, "-E", "-P", "-m", "pfc"] if _may_set(entry, "PYTHON") else [str(_executable())]
    return [*program, *_gateway(entry, options)]


def _portable_prefix(
    found: Configuration, file: ClientFile, entry: ServerEntry, options: dict[str, str]
) -> list[str]:
    rest = {option: value for option, value in options.items() if option != "--home"}
    finds_home = options["--home"] == str(home_path()) and (
        found.client.passes_on("PFC_HOME") or not os.environ.get("PFC_HOME")
    )
    if finds_home and "--config" not in rest and shutil.which("pfc") and not _may_set(entry, "PYTHON|PATH$"):
        return ["pfc", *_gateway(entry, rest)]
    raise _CannotWrapError(
        f"would need paths of this machine in {file.path}, which may be committed "
        "(move it to your own settings, or have git ignore that file)"
    )


def _gateway(entry: ServerEntry, options: dict[str, str]) -> list[str]:
    return ["gateway", *(word for pair in options.items() for word in pair), *_ending(entry)]


def _ending(entry: ServerEntry) -> list[str]:
    return ["--upstream", handover.FROM_ENVIRONMENT] if entry.is_remote or entry.was_remote else ["--"]


def _may_set(entry: ServerEntry, variables: str) -> bool:
    """What an entry sets for its server reaches the gateway first."""
    names = [*member(entry.definition, "env"), *map(str, entry.definition.get("env_vars") or ())]
    return "envFile" in entry.definition or any(re.match(variables, name) for name in names)


def _copy(
    plan: Plan, found: Configuration, own: ClientFile, source: str, entry: ServerEntry, prefix: list[str]
) -> None:
    program, *args = *prefix, *entry.server_command
    added = {"command": program, "args": args, "env": _copied_env(entry, source)}
    definition = remote.as_gateway(entry).definition | added
    place = ("projects", found.project, "mcpServers", entry.name)
    try:
        plan.change(own, jsonc.with_member(plan.text_of(own), place, definition), entry)
    except ValueError as cause:
        raise InputError(f"Cannot add {entry.name} to {own.path}: {cause}.") from None
    plan.warnings.append(f"{source} may be committed, so your own copy of {entry.name} takes its place.")


def _refresh_copy(plan: Plan, found: Configuration, file: ClientFile, copy: ServerEntry) -> None:
    if not (copy.copy_of and found.own_entry(copy.name) is copy and is_stale(found, copy)):
        return
    source, rest = found.source_of(copy), editing.without_entry(plan.text_of(file), copy)
    is_reachable = source and (source.was_remote or (source.is_remote and not remote.obstacle(source)))
    if source is None or not (source.server_command or is_reachable):
        plan.change(file, rest, copy)
        return
    plan.changes[file] = rest
    options = copy.command_line[: copy.server_at - len(_ending(copy))]
    _copy(plan, found, file, copy.copy_of, source, [*options, *_ending(source)])


def _copied_env(entry: ServerEntry, source: str) -> dict[str, object]:
    return {**member(remote.as_gateway(entry).definition, "env"), COPY_OF: source}


def _executable() -> Path:
    """An absolute path, because desktop clients start servers without the shell's PATH."""
    found = shutil.which("pfc", path=sysconfig.get_path("scripts")) or shutil.which("pfc")
    if found is None:
        raise PfcError("Cannot find the pfc program. Put it on PATH and run this again.")
    return Path(found).absolute()
