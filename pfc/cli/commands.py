"""Where each command is. Its module is imported, and its options are built, only when it is asked for."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from pfc.cli.repeats import notice_repeats

# In the order of the help. The module has a function of the command's name, or else a group of commands as `app`.
_MODULES = {
    "verify": "verify",
    "demo": "demo",
    "setup": "setup",
    "init": "operate",
    "grant": "grants",
    "renew": "renewing",
    "amend": "renewing",
    "delegate": "grants",
    "grants": "grants",
    "suggest": "learning",
    "simulate": "learning",
    "check": "check",
    "pending": "approvals",
    "approve": "approvals",
    "deny": "approvals",
    "revoke": "operate",
    "log": "log",
    "explain": "explain",
    "ui": "ui",
    "page": "page",
    "gateway": "gateway",
    "serve": "gateway",
    "login": "login",
    "logout": "login",
    "tools": "mcp_setup",
    "wrap": "mcp_setup",
    "doctor": "mcp_setup",
    "checkpoint": "evidence",
    "export": "evidence",
    "verifier": "verifier",
    "erase": "erase",
    "reset-clock": "operate",
    "hook": "hooks",
    "key": "keys",
    "ledger": "ledger",
    "notify": "notify",
    "person": "people",
    "policy": "policy",
    "witness": "witness",
}


@cache
def _command(name: str) -> Any:
    module = import_module(f"pfc.cli.{_MODULES[name]}")
    holder = typer.Typer(rich_markup_mode=None)
    if group := getattr(module, "app", None):
        holder.add_typer(group, name=name)
    else:
        holder.command(name)(getattr(module, name.replace("-", "_")))
    notice_repeats(holder)
    return typer.main.get_group(holder).commands[name]


class _Commands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return _command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class AllCommands(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{**options, "commands": _Commands()})
