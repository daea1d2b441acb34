"""Granting and delegating in a home: `Home.grant` and `Home.delegate`.

Both check the options and load the keys, then sign, and only then move the name. So a mistake in the options
writes nothing, and a name never points to a token that is not in the ledger. Of a bearer secret, only the
hash is stored.
"""

import getpass
import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.grants import Root, Token, bearer_hash
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.scope import Scope, text_fault
from pfc.format.subjects import OAuthSubject
from pfc.format.terms.models import Terms
from pfc.format.text import quoted
from pfc.format.times import parse_duration
from pfc.gateway.runs import token_in_use, using
from pfc.grants.changes import said_by
from pfc.grants.definitions import keep, pins_for
from pfc.grants.issuing import check_signers, find_grant, issue_root, issue_token
from pfc.grants.names import checked_grant_name
from pfc.grants.offers import ListTools, Offers
from pfc.grants.patterns import Confirm, expanded, matching
from pfc.grants.standing import Standing, standing
from pfc.grants.subagents import kept_token
from pfc.grants.subjects import named_subject, warn_of_other_grants
from pfc.ledger.ledger import Ledger
from pfc.signing.consents import Person
from pfc.signing.governance import newest_key_id
from pfc.signing.keyring import GATEWAY, ORCHESTRATOR, FilePath, KeyChoice, signer_for
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable

if TYPE_CHECKING:
    from pfc.grants.spec import GrantSpec
    from pfc.home import Home

log = logging.getLogger("pfc")

DEFAULT_TTL = "8h"


def grant(
    home: "Home",
    tools: Sequence[str] = (),
    *,
    file: FilePath | None = None,
    name: str | None = None,
    bearer: bool = False,
    subject: str | None = None,
    issuer: str | None = None,
    policy: FilePath | None = None,
    caller: str | None = None,
    command: Sequence[str] = (),
    upstream: str | None = None,
    list_tools: ListTools | None = None,
    read_only: bool = False,
    by: str | None = None,
    person: Person | None = None,
    key: KeyChoice = None,
    confirm: Confirm | None = None,
    warn: Callable[[str], None] = log.warning,
    **options: Any,
) -> Standing:
    """Sign a root, and a token under it, as `pfc grant` does. `options` are the keys of a grant file.

    `person` consents to the root. Without one, it only names `by`.
    `subject` is the only caller who may use it, after signing in at `issuer` or else at that of pfc.toml.
    `confirm` is asked only when a pattern was expanded.
    `list_tools` stands in for a server that is neither given nor in pfc.toml.
    """
    offers, definitions = Offers(home.path, command, upstream, list_tools), {}
    spec = _spec(file, tools, options)
    named = named_subject(home.path, subject, issuer, bearer=bearer)
    lifetime, issue = parse_duration(spec.ttl or DEFAULT_TTL), None
    if policy is not None:
        from pfc.grants.private import private_issuer  # The curve is slow to load.

        if spec.tools or command or upstream or read_only or spec.pin:
            raise InputError(
                "With --policy the file names the tools, so leave out --tool, --pin and the server."
            )
        issue = private_issuer(Path(policy), home.policies_path, spec, caller, warn)
        spec = spec.model_copy(update={"approvers": []})
    elif caller is not None:
        raise InputError("--caller names the agent for a private policy, so it goes with --policy.")
    with home.ledger() as ledger:
        terms = _checked_terms(ledger, spec, name, bearer)
        if issue is None:
            names = expanded(spec.tools, offers, read_only=read_only)
            definitions = offers.examined(Scope.of(names).targets, terms, warn, pin=spec.pin)
            if confirm is not None and any("*" in text for text in spec.tools):
                confirm(names)
            pins = {"pins": pins_for(definitions)} if spec.pin else {}
            issue = partial(issue_root, tools=list(names), group=spec.group, extensions=pins)
        governance, orchestrator = signer_for(home, GOVERNANCE, key), home.key(ORCHESTRATOR)
        secret = new_secret(bearer)
        stated = of_the_caller(secret, caller, named)
        root = issue(
            ledger,
            governance,
            agent=ORCHESTRATOR,
            ttl=lifetime,
            granted_by=by or current_user(),
            terms=terms,
            depth=spec.depth,
            person=person,
            recipient=None if person is None else {"agentId": spec.delegatee, **stated},
        )
        keep(home.path, root.receipt_id, definitions)
        whole = spec.model_copy(update={"tools": [], "ttl": None})
        signed = _sign_token(ledger, orchestrator, root.receipt_id, whole, None, secret, stated)
        return _handed_out(home, ledger, signed, name, warn)


def delegate(
    home: "Home",
    parent: str,
    tools: Sequence[str] | None = None,
    *,
    file: FilePath | None = None,
    name: str | None = None,
    bearer: bool = False,
    subject: str | None = None,
    issuer: str | None = None,
    subagent: str | None = None,
    key: KeyChoice = None,
    warn: Callable[[str], None] = log.warning,
    **options: Any,
) -> Standing:
    """Sign a narrower token under `parent`, an id or a name. What is left out is as the parent has it.

    A `subagent` is named in the token. It keeps the token that it has, if nothing about that would change.
    """
    spec = _spec(file, tools, options)
    named = named_subject(home.path, subject, issuer, bearer=bearer)
    if subagent is not None and (fault := text_fault(subagent, "sub-agent's name")):
        raise InputError(f"Cannot delegate: {fault}.")
    if spec.pin:
        raise InputError("A token has the pins of its root, so leave out `pin`.")
    if spec.group is not None:
        raise InputError("A token is in the group of its root, so leave out `group`.")
    if tools is not None and not spec.tools:  # A filter that kept nothing must not hand on everything.
        raise InputError("The list of tools is empty. To hand on all of the parent's tools, leave it out.")
    with home.ledger() as ledger:
        terms = _checked_terms(ledger, spec, name, bearer)
        with ledger.transaction() as view:
            above = find_grant(view.state, home.resolve_token(parent))
        names = matching(spec.tools, Scope(above.actions, above.targets).tools())
        spec, signer = spec.model_copy(update={"tools": names}), signer_for(home, above.grantee, key)
        stated = of_the_caller(secret := new_secret(bearer), None, named)
        kept = None if subagent is None or stated else kept_token(ledger, above, subagent, spec, terms)
        stated |= {"subagent": subagent} if subagent else {}
        signed = kept or _sign_token(ledger, signer, above.id, spec, terms, secret, stated)
        return _handed_out(home, ledger, signed, name, warn)


@contextmanager
def subagent(
    home: "Home", name: str, tools: Sequence[str] | None = None, **options: Any
) -> Iterator[Standing]:
    """Narrow the token that is in use, as `delegate` does, and use the narrower one within the block."""
    signed = delegate(home, token_in_use(), tools, subagent=name, **options)
    with using(signed.token_id):
        yield signed


def current_user() -> str:
    try:
        return f"human:{getpass.getuser()}"
    except (KeyError, OSError):
        return "human"


def _spec(file: FilePath | None, tools: Sequence[str] | None, options: dict[str, Any]) -> "GrantSpec":
    from pfc.grants.spec import GrantSpec  # Every gateway loads this module, and none needs the parser.

    return GrantSpec.of(file, {"tools": tools, **options})


def _checked_terms(ledger: Ledger, spec: "GrantSpec", name: str | None, bearer: bool) -> Terms:
    if bearer and spec.delegatee != GATEWAY:
        raise InputError(
            f"The gateway serves only its own tokens, and this is for {quoted(spec.delegatee)}. "
            "Leave out --to or --bearer."
        )
    if name is not None:
        checked_grant_name(name)
    with ledger.transaction() as view:
        state, now, delegatee = view.state, view.now(), spec.delegatee
        if not state.keys.is_active_at(newest_key_id(state, delegatee, now), now):
            raise InputError(f"{quoted(delegatee)} has no active key. Make one with `pfc key rotate`.")
        holder = spec.holder
        terms = spec.terms(
            holder if not holder or state.keys.get(holder) else newest_key_id(state, holder, now)
        )
        check_signers(state, terms, now, None if spec.depth else delegatee)
    return terms


def new_secret(bearer: bool) -> str | None:
    return f"pfc_{secrets.token_urlsafe(32)}" if bearer else None


def of_the_caller(secret: str | None, caller: str | None, subject: OAuthSubject | None) -> JsonObject:
    """What a token states of its caller. A root that a person signs states the same."""
    stated = {
        "bearerHash": secret and bearer_hash(secret),
        "callerName": caller,
        "subject": subject and subject.to_json(),
    }
    return {key: value for key, value in stated.items() if value}


def _sign_token(
    ledger: Ledger,
    issuer: Signer,
    parent_id: str,
    spec: "GrantSpec",
    terms: Terms | None,
    secret: str | None,
    extensions: JsonObject,
) -> Standing:
    token_id = issue_token(
        ledger,
        issuer,
        parent_id,
        delegatee=spec.delegatee,
        tools=spec.tools or None,
        ttl=None if spec.ttl is None else parse_duration(spec.ttl),
        risk=spec.risk,
        terms=terms,
        depth=spec.depth,
        extensions=extensions,
    ).token_id
    with ledger.transaction() as view:
        stored = view.state.artifacts.get(token_id)
        assert stored is not None
        return replace(standing(view.state, stored, view.now(), {}), bearer_secret=secret)


def _warn_of_own_approver(ledger: Ledger, signed: Standing, warn: Callable[[str], None]) -> None:
    terms = signed.token.extensions
    with ledger.transaction() as view:
        holder = view.state.keys.get(terms.holder_key_id or "")
    if holder is not None and any(holder.owner in rule.approvers for rule in terms.approvals):
        warn(f"{quoted(holder.owner)} is both the holder and an approver, so it can approve its own calls.")


def warn_of_unknown_precedents(ledger: Ledger, signed: Standing, warn: Callable[[str], None]) -> None:
    """That tool may be yet to be granted, or its name may be misspelt."""
    awaited = {rule.after.target for rule in signed.token.extensions.approvals if rule.after}
    if not awaited:
        return
    with ledger.transaction() as view:
        for stored in view.state.artifacts.grants():
            if isinstance(root := stored.artifact, Root) and (
                root.extensions.group == signed.group if signed.group else root.id == signed.token.root_id
            ):
                awaited -= root.targets
    for target in map(quoted, sorted(awaited)):
        warn(
            f"No grant of the group {quoted(signed.group)} has {target} yet, so no call comes after it."
            if signed.group
            else f"{target} is not granted, so no call comes after it. If another grant has it, give both one --group."
        )


def _binding(state: LedgerState, token: Token) -> list[str]:
    """A line for each tool and term, and for what binds the token from its root."""
    lines = said_by(Scope(token.actions, token.targets).tools(), token.extensions)
    lines += [f"that it is only for {token.extensions.subject}"] if token.extensions.subject else []
    if (root := state.artifacts.find(token.root_id, Root)) is not None:
        above = root.extensions
        lines += ["the pins on its tools"] if above.pins else []
        lines += [f"group {quoted(above.group)}"] if above.group else []
        lines += ["its private policy"] if above.private_policy else []
    return lines


def _warn_of_dropped(
    ledger: Ledger, name: str, earlier: Token, signed: Standing, warn: Callable[[str], None]
) -> None:
    with ledger.transaction() as view:
        before, kept = _binding(view.state, earlier), _binding(view.state, signed.token)
    if dropped := [line for line in before if line not in kept]:
        warn(f"This drops from {quoted(name)} what `pfc amend` and `pfc renew` would have kept:")
        for line in dropped:
            warn(f"  - {line}")


def _handed_out(
    home: "Home", ledger: Ledger, signed: Standing, name: str | None, warn: Callable[[str], None]
) -> Standing:
    _warn_of_own_approver(ledger, signed, warn)
    warn_of_unknown_precedents(ledger, signed, warn)
    warn_of_other_grants(ledger, signed, warn)
    if name is None:
        return signed
    with ledger.transaction() as view:
        earlier = view.state.artifacts.get(home.resolve_token(name))
        if earlier is not None and is_usable(view.state, earlier, view.now()):
            warn(f"The name's earlier token stays in force. To end it: pfc revoke {earlier.artifact.id}")
    if earlier is not None and isinstance(earlier.artifact, Token):
        _warn_of_dropped(ledger, name, earlier.artifact, signed, warn)
    home.name_token(name, signed.token_id)
    return replace(signed, names=(name,))
