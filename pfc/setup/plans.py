"""All that `pfc setup` would sign and change, and then doing it.

Planning writes nothing. Grants are signed before any file changes, so a failure half way leaves the client working.
Run again, it keeps every grant that is in force, unless that is to start or end observing.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from pfc.clients.configuration import ClientFile, Configuration
from pfc.clients.entries import ServerEntry, entries_in
from pfc.clients.known import CLIENTS
from pfc.clients.launching import launch_of
from pfc.clients.repository import ignore, is_tracked, may_be_committed
from pfc.clients.wrap import Plan, plain_name, plan_undo, plan_wrap
from pfc.errors import InputError, PfcError
from pfc.format.text import quoted
from pfc.grants.standing import Standing
from pfc.home import Home
from pfc.hooks import install
from pfc.hooks.dialects import CLAUDE_CODE, DIALECTS
from pfc.hooks.vocabulary import CONNECTOR
from pfc.learning.suggesting import OBSERVING
from pfc.location import home_path
from pfc.mcp.logins.account import login_command
from pfc.setup.proposals import Proposal, for_coding, for_server
from pfc.signing.consents import Person
from pfc.signing.keyring import KeyChoice


@dataclass
class Setup:
    client: str
    home: Home
    makes_home: bool = False
    grants: list[Proposal] = field(default_factory=list)
    ending: dict[str, list[str]] = field(default_factory=dict)  # The ids of tokens to revoke, by name.
    expired: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    wrapping: Plan = field(default_factory=Plan)
    # Made again after wrapping, since Gemini CLI keeps servers and hooks in one file.
    plan_hook: Callable[[], install.HookPlan] = install.HookPlan
    to_ignore: Path | None = None

    @property
    def is_empty(self) -> bool:
        files = self.wrapping.changes or self.plan_hook().changes or self.to_ignore
        return not (self.grants or self.ending or self.expired or files)

    def lines(self) -> list[str]:
        """All but the changes to the client's files."""
        return [
            *([f"A new home, with keys and a ledger: {self.home.path}"] if self.makes_home else []),
            *(line for proposal in self.grants for line in proposal.lines()),
            *(f"The grant {name} has expired, and is renewed with the same terms." for name in self.expired),
            *(f"The present grant {name} is revoked: {', '.join(ids)}" for name, ids in self.ending.items()),
            *([f"git is told to ignore {self.to_ignore}, in .git/info/exclude."] if self.to_ignore else []),
        ]

    def carry_out(self, person: Person | None = None, key: KeyChoice = None) -> None:
        if self.makes_home and not has_ledger(self.home):
            self.home.initialize()
        if self.expired:
            self.home.renew(self.expired, person=person, key=key)
        for each in self.grants:
            pinning = {"list_tools": lambda _, tools=each.offered: tools} if each.spec.pin else {}
            options: dict[str, Any] = each.spec.model_dump() | pinning
            self.home.grant(name=each.name, person=person, key=key, warn=lambda _: None, **options)
        for token in itertools.chain(*self.ending.values()):
            self.home.revoke(token, reason="ended by pfc setup", key=key)
        for file, text in self.wrapping.changes.items():
            file.replace(text)
        if self.to_ignore:
            ignore(self.to_ignore)
        install.apply(self.plan_hook())


def has_ledger(home: Home) -> bool:
    return home.ledger_path.exists() or home.trust_path.exists()


def plan_setup(client: str, home: Home, *, observe: bool, may_start: Callable[[list[str]], None]) -> Setup:
    """`may_start` is shown the servers that must run to list their tools. It raises to decline."""
    setup = Setup(_known(client), home, makes_home=not has_ledger(home))
    found, named = Configuration(client), _named_grants(home)
    group = client + OBSERVING * observe
    servers = {
        entry.name: (file, entry)
        for file, entry in reversed([*found.servers()])
        if not found.is_hidden(file, entry)
    }
    if not servers and client not in DIALECTS:
        found.require()
    left = [name for name, (_, entry) in servers.items() if found.is_switched_off(entry) or name == CONNECTOR]

    def wrapping() -> Plan:
        bare = any(not entry.is_wrapped or entry.copy_of for _, entry in found.servers())
        return plan_wrap(client, home=home.path, except_for=left) if bare else Plan()

    left += [name for name, (_, entry) in servers.items() if entry.is_wrapped and not _is_ours(entry, home)]
    if client in DIALECTS:
        name = _plan_hook(setup)
        left += [name] * (name in servers)
        if _needs_new(setup, name, named.get(name), observe):
            setup.grants.append(for_coding(name, home.path, group))
    guarded = wrapping().servers
    wanted = [
        (file, entry)
        for name, (file, entry) in reversed(servers.items())
        if name not in left and (entry.is_wrapped or plain_name(name) in guarded)
        if _needs_new(setup, plain_name(name), named.get(plain_name(name)), observe)
    ]
    if wanted:
        may_start([f"{entry.name}, from {entry.copy_of or file.path}" for file, entry in wanted])
    for file, entry in wanted:
        name = plain_name(entry.name)
        try:
            launch = launch_of(found.client, file, entry)
            setup.grants.append(for_server(name, launch, launch.line[entry.server_at :], home.path, group))
            if setup.grants[-1].spec.require_approval:
                setup.notes.append(f"{entry.name} can reach pfc's home, so every call to it asks.")
        except (PfcError, OSError) as cause:
            # Until it is wrapped, only the client's file says where the server is.
            plain, found_there = (
                login_command(name, home.path, *more) for more in ((), ("--client", client))
            )
            why = str(cause).replace(f"`{plain}`.", f"`{found_there}`, and then run setup again.")
            setup.notes.append(f"{entry.name} is left as it is. {why}")
            setup.ending.pop(name, None)
            left.append(entry.name)
    setup.wrapping = wrapping()
    return setup


def plan_teardown(client: str, home: Home) -> Setup:
    """The ledger stays, and so does a grant that setup did not make or that another project still names."""
    setup, found = Setup(_known(client), home), Configuration(client)
    used = {entry.option("--token") for _, entry in found.servers()}
    if any(found.servers()):
        setup.wrapping = plan_undo(client, other_projects=False)
    texts = {file.path: text for file, text in setup.wrapping.changes.items()}
    for file in found.files:
        remaining = entries_in(file.parse(texts.get(file.path, file.text)))
        used -= {entry.option("--token") for entry in remaining}
    if client in DIALECTS:
        setup.plan_hook = lambda: install.plan_remove(client)
        used |= {hook.token for _, hook in _hooks(client)}
    for name, grant in _named_grants(home).items():
        if name in used and grant.group in (client, client + OBSERVING):
            # Also if it has expired, or `pfc renew --all` would bring it back.
            setup.ending[name] = [*dict.fromkeys([grant.token_id, *_in_force_as(home, name)])]
    return setup


def _known(client: str) -> str:
    if client not in CLIENTS:
        raise InputError(f"There is no client {quoted(client)}. There are: {', '.join(CLIENTS)}.")
    return client


def _named_grants(home: Home) -> dict[str, Standing]:
    grants = home.grants(ended=True) if has_ledger(home) else []
    return {name: each for each in grants for name in each.names if each.status not in ("revoked", "invalid")}


def _in_force_as(home: Home, name: str) -> list[str]:
    """The tokens in force that have had the name. Granting a name again does not end the earlier one."""
    history = home.grant_names.history(name).token_ids
    return [each.token_id for each in home.grants() if each.token_id in history]


def _is_ours(entry: ServerEntry, home: Home) -> bool:
    """Whether it is wrapped as setup would have wrapped it."""
    names = {entry.option("--token"), entry.option("--connector")}
    same_home = (entry.option("--home") or str(home_path())) == str(home.path)
    return names == {plain_name(entry.name)} and same_home and bool(entry.server_command or entry.was_remote)


def _needs_new(setup: Setup, name: str, present: Standing | None, observe: bool) -> bool:
    """Otherwise the present grant is kept, and renewed if it has expired."""
    if present is None:
        return True
    if (present.group or "").endswith(OBSERVING) != observe:
        if in_force := _in_force_as(setup.home, name):
            setup.ending[name] = in_force
        return True
    if present.status == "expired":
        setup.expired.append(name)
    else:
        setup.notes.append(f"The grant {name} is in force, and is kept as it is.")
    return False


def _hooks(client: str) -> Iterator[tuple[Path, install.Installation]]:
    for path in install.settings_paths(DIALECTS[client]):
        try:
            if hook := install.Installation.in_file(DIALECTS[client], ClientFile(path)):
                yield path, hook
        except InputError:  # It was changed by hand, and installing replaces it.
            continue


def _plan_hook(setup: Setup) -> str:
    """Returns the name of the hook's grant. Each project has its own, since it names the project's folder."""
    dialect, home = DIALECTS[setup.client], setup.home.path
    paths = install.settings_paths(dialect)
    path, hook = next(_hooks(setup.client), (paths[0], None))
    if may_be_committed(path) and path != paths[-1]:
        if dialect is CLAUDE_CODE and not is_tracked(path):  # This file is meant to be one user's.
            setup.to_ignore = path
        elif hook is None:
            path = paths[-1]
    for_user = path == paths[-1]
    names = (f"coding{f'-{count}' if count > 1 else ''}" for count in itertools.count(1))
    # Not even a revoked name is taken again: another project's hook may still use it, and would come back to life.
    name = hook.token if hook else next(name for name in names if setup.home.resolve_token(name) == name)
    patience = timedelta(seconds=hook.patience_seconds) if hook else install.DEFAULT_PATIENCE
    setup.plan_hook = lambda: install.plan_install(
        setup.client, name, home=home, user=for_user, wait_for_approval=patience
    )
    if for_user:
        setup.notes.append(f"The hook applies to all your projects, and the grant {name} names only one.")
    return name
