"""Whether a grant works: the one answer that `pfc grants`, `pfc doctor` and the console give.

An obstacle refuses every call under a token, whatever its arguments. A warning is about some calls, or about what will
soon be an obstacle. Each is a sentence that names the cause, and then the command that mends it.
"""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from pfc.format.grants import Token
from pfc.format.keys import GOVERNANCE, Key
from pfc.format.terms.models import ApprovalRule
from pfc.format.text import quoted
from pfc.format.times import SECOND, format_time
from pfc.signing.governance import active_keys
from pfc.signing.keyring import ORCHESTRATOR
from pfc.verify.budgets import accounts
from pfc.verify.people import DEFAULT_APPROVER
from pfc.verify.rules.policies import private_policy_of
from pfc.verify.state import LedgerState

KEY_NOTICE = 30 * 86_400 * SECOND
# A grant's end is announced for this part of its lifetime: the last hour of eight.
_NOTICE_PARTS = 8


class Health(NamedTuple):
    obstacles: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class _Trouble(NamedTuple):
    """`targets` are the tools that it stops altogether."""

    text: str
    targets: frozenset[str] = frozenset()


def health_of(state: LedgerState, token: Token, name: str | None, now: int) -> Health:
    """For a token that is valid and not revoked."""
    can_renew = name is not None and token.extensions.parent is None
    again = f"run `pfc renew {name}`" if can_renew else "grant or delegate it again"
    if now >= token.expires_at:
        return Health((f"It expired at {format_time(token.expires_at)}. To go on, {again}.",))
    troubles = [*_of_keys(state, token, again, now), *_of_terms(state, token, again, now)]
    if (token.expires_at - now) * _NOTICE_PARTS <= token.expires_at - token.issued_at:
        troubles.append(_Trouble(f"It expires soon, at {format_time(token.expires_at)}. To go on, {again}."))
    is_stopped = token.targets <= {target for each in troubles for target in each.targets}
    obstacles = dict.fromkeys(each.text for each in troubles if is_stopped and each.targets)
    return Health(tuple(obstacles), tuple(dict.fromkeys(t.text for t in troubles if t.text not in obstacles)))


def can_approve(state: LedgerState, name: str, now: int) -> bool:
    people = state.people.active()
    if any(each.person == name or (each.admin and name == DEFAULT_APPROVER) for each in people):
        return True
    return state.people.required_at is None and bool(active_keys(state, name, now))


def _of_keys(state: LedgerState, token: Token, again: str, now: int) -> Iterator[_Trouble]:
    approvers = [name for rule in token.extensions.approvals for name in rule.approvers]
    for owner in dict.fromkeys([token.grantee, GOVERNANCE, ORCHESTRATOR, *approvers]):
        if keys := active_keys(state, owner, now):
            yield from _nearing_its_end(max(keys, key=lambda key: key.expires_at), token, now)
        elif owner == token.grantee:
            yield _Trouble(f"{quoted(owner)} has no active key. Run {_rotate(owner)}.", token.targets)
    policy = private_policy_of(state, token)
    named = [
        ("its holder", token.extensions.holder_key_id, again),
        (
            "its private policy's approver",
            policy and policy.approver_key_id,
            "run `pfc grant --policy` again",
        ),
    ]
    for role, key_id, remedy in named:
        if (key := state.keys.get(key_id or "")) is None:
            continue
        if cause := state.keys.inactivity(key, now):
            first = "" if active_keys(state, key.owner, now) else f"run {_rotate(key.owner)}, then "
            text = f"The key of {role}, {quoted(key.owner)}, is {cause.lower().replace('_', ' ')}."
            yield _Trouble(f"{text} To go on, {first}{remedy}.", token.targets)
        else:
            yield from _nearing_its_end(key, token, now)


def _nearing_its_end(key: Key, token: Token, now: int) -> Iterator[_Trouble]:
    if key.expires_at < max(token.expires_at, now + KEY_NOTICE):
        when = format_time(key.expires_at)
        yield _Trouble(
            f"The key of {quoted(key.owner)} expires at {when}. Before then, run {_rotate(key.owner)}."
        )


def _rotate(owner: str) -> str:
    return f"`pfc key rotate {'governance' if owner == GOVERNANCE else shlex.quote(owner)}`"


def _of_terms(state: LedgerState, token: Token, again: str, now: int) -> Iterator[_Trouble]:
    for account in accounts(state.artifacts.grants_over(token)):
        budget = account.budget
        reach = frozenset(filter(budget.applies_to, token.targets))
        if reach and state.spending.left(account, now) <= 0:
            if budget.limit == "0":
                remedy = "Raise it with `pfc amend`."
            elif budget.period_ms is not None:
                remedy = "It refills as its period moves on, or `pfc amend` can raise it."
            else:
                remedy = f"To go on, {again}."
            yield _Trouble(f"The budget {quoted(str(budget))} is spent. {remedy}", reach)
    for rule in token.extensions.approvals:
        missing = [name for name in rule.approvers if not can_approve(state, name, now)]
        if len(rule.approvers) - len(missing) < rule.quorum:
            yield _Trouble(
                f"Calls that need approval cannot get it, since {quoted(missing[0])} can no longer sign. "
                f"Run {_rotate(missing[0])}, or `pfc person add` for a person.",
                frozenset(filter(rule.applies_to, token.targets)) if _always_applies(rule) else frozenset(),
            )


def _always_applies(rule: ApprovalRule) -> bool:
    return rule.above is None and rule.unless is None and rule.after is None
