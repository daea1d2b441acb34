"""Puts the gateway in front of the servers in an MCP client's configuration, and takes it out again.

Making a plan writes nothing, so it can be shown first. Only an entry's `command` and `args` change. The original
command stays in `args`, after `--`, so undoing needs no backup and keeps the user's later edits.
"""

import hashlib
import json
import re
import shutil
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from pfc.clients import jsonc
from pfc.clients.configuration import ClientFile, ServerEntry, client_files
from pfc.errors import InputError, PfcError
from pfc.format.times import duration_text, parse_duration
from pfc.location import home_path
from pfc.mcp.config import load_config

# Clients that use the TypeScript SDK give up on a call after 60 s.
DEFAULT_WAIT = "50s"
_ADDED_ARGS = ', "args": '


@dataclass
class Plan:
    """`changes` holds each file's new text, for `ClientFile.diff` and `ClientFile.save`."""

    changes: dict[ClientFile, str] = field(default_factory=dict)
    unchanged: list[Path] = field(default_factory=list)
    servers: list[str] = field(default_factory=list)  # The servers that change, each by its plain name.
    warnings: list[str] = field(default_factory=list)


def plan_wrap(
    client: str,
    servers: Sequence[str] = (),
    *,
    token: str | None = None,
    config: Path | None = None,
    home: Path | None = None,
    wait_for_approval: str | None = None,
) -> Plan:
    """Wraps the named servers, or else all that can be. Without `token`, each uses the grant named like it."""
    load_config(config, home_path(home))  # A gateway that cannot start would take the server with it.
    asked = {"--home": home and home_path(home), "--config": config and config.absolute(), "--token": token}
    given = {option: str(value) for option, value in asked.items() if value}
    waiting = {} if wait_for_approval == "off" else {"--wait-for-approval": DEFAULT_WAIT}
    if wait_for_approval is not None and waiting:
        given["--wait-for-approval"] = duration_text(
            parse_duration(wait_for_approval) // timedelta(milliseconds=1)
        )
    plan = Plan()

    def edits(text: str, entry: ServerEntry) -> Iterator[jsonc.Edit]:
        if not entry.command_line:
            if servers:
                raise InputError(f"{_why_unusable(entry)}. Nothing was changed.")
            plan.warnings.append(f"{_why_unusable(entry)}, so it is left UNCHECKED.")
        elif entry.is_wrapped:
            for option, value in given.items():
                if entry.option(option) != value:
                    raise InputError(
                        f"{entry.name} is behind the gateway with another {option}. Use --undo first."
                    )
        else:
            name = plain_name(entry.name)
            options = {"--home": str(home_path(home)), "--token": name, "--connector": name} | waiting | given
            yield from _wrap(text, entry, [word for pair in options.items() for word in pair])

    return _filled(plan, client, servers, edits)


def plan_undo(client: str, servers: Sequence[str] = ()) -> Plan:
    """Gives the named servers, or else all, their own commands back."""
    plan = Plan()

    def edits(text: str, entry: ServerEntry) -> Iterator[jsonc.Edit]:
        if entry.is_wrapped and entry.holds_its_server:
            yield from _unwrap(text, entry)
        elif entry.is_wrapped:
            plan.warnings.append(
                f'{entry.name} has no command after "--" to go back to, so it stays behind the gateway.'
            )

    return _filled(plan, client, servers, edits)


def _filled(
    plan: Plan,
    client: str,
    servers: Sequence[str],
    edits_of: Callable[[str, ServerEntry], Iterator[jsonc.Edit]],
) -> Plan:
    for file in client_files(client, servers):
        edits: list[jsonc.Edit] = []
        for entry in file.entries:
            if (not servers or entry.name in servers) and (own := list(edits_of(file.text, entry))):
                edits += own
                plan.servers.append(plain_name(entry.name))
        if edits:
            plan.changes[file] = jsonc.edited(file.text, edits)
        else:
            plan.unchanged.append(file.path)
    return plan


def _why_unusable(entry: ServerEntry) -> str:
    if "command" in entry.node.members():
        return f'{entry.name} needs text in "command" and a list of texts in "args"'
    return f"{entry.name} starts no command (for a URL, use `pfc gateway --upstream`)"


def _wrap(text: str, entry: ServerEntry, options: list[str]) -> Iterator[jsonc.Edit]:
    members = entry.node.members()
    command, args = members["command"], members.get("args")
    words = [*map(json.dumps, ["gateway", *options, "--"]), text[command.start : command.end]]
    launcher, prefix = json.dumps(str(_executable())), ", ".join(words)
    if args is None:
        yield command.start, command.end, f"{launcher}{_ADDED_ARGS}[{prefix}]"
    else:
        yield command.start, command.end, launcher
        yield args.start + 1, args.start + 1, prefix + ("," if args.value else "")


def _unwrap(text: str, entry: ServerEntry) -> Iterator[jsonc.Edit]:
    members = entry.node.members()
    command, args = members["command"], members["args"]
    original, *rest = args.items()[args.value.index("--", entry.gateway_at) + 1 :]
    yield command.start, command.end, text[original.start : original.end]
    if not rest and text[command.end : args.start] == _ADDED_ARGS:
        yield command.end, args.end, ""
    else:
        yield args.start + 1, args.after_comma(original), ""


def _executable() -> Path:
    """An absolute path, because desktop clients start servers without the shell's PATH."""
    found = shutil.which("pfc", path=sysconfig.get_path("scripts")) or shutil.which("pfc")
    if found is None:
        raise PfcError("Cannot find the pfc program. Put it on PATH and run this again.")
    return Path(found).absolute()


def plain_name(server: str) -> str:
    """A name for the server's connector and grant. Where it must be altered, a hash keeps two servers apart."""
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", server).strip("_.-")[:56] or "server"
    return name if name == server else f"{name}-{hashlib.sha256(ascii(server).encode()).hexdigest()[:6]}"
