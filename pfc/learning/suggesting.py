"""Drafting a grant file from what was really called: `Home.suggest`.

Only calls that were allowed are evidence, so an agent cannot widen the draft by trying. The draft keeps the terms of
the present grant, and is text for a person to read: nothing is signed.
"""

import json
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.grants import Root, Token
from pfc.format.terms.fields import field_text
from pfc.format.terms.models import ApprovalRule, target_text
from pfc.format.text import counted, printable, quoted
from pfc.format.times import SECOND, duration_text, format_time
from pfc.grants.definitions import Definitions, kept_for
from pfc.grants.spec import GRANT_FORMAT
from pfc.grants.standing import standing_of
from pfc.grants.terms_text import ALWAYS
from pfc.learning.bounds import bounds_on
from pfc.learning.past import PastCall, past_calls
from pfc.signing.keyring import APPROVER, GATEWAY
from pfc.verify.rules.cases import UNDISCLOSED
from pfc.verify.rules.tokens import reach_of

if TYPE_CHECKING:
    from pfc.home import Home

# A tool with fewer calls than this asks for approval.
USUAL_CALLS = 3
# Ends the group of a grant that is wide only so that its use can be watched. A draft is no such grant.
OBSERVING = "-observing"
_HOUR, _LEAST_PACE = 3600 * SECOND, 60
_KEPT = "As in the present grant."


class _Item(NamedTuple):
    """One item of one of the file's lists. With no `text`, it is only a comment."""

    key: str
    text: str | None
    evidence: str


def suggest(home: "Home", name: str) -> str:
    """The text of the tightest sensible grant file for what was allowed under a name or token."""
    calls, present = past_calls(home, name), standing_of(home, home.resolve_id(name))
    allowed = [call for call in calls if call.receipt.allowed]
    if not allowed or present is None:
        raise InputError(
            f"No call has been allowed under {quoted(name)} yet, so there is nothing to learn from."
        )
    targets = frozenset(call.receipt.target for call in allowed)
    group = present.group and present.group.removesuffix(OBSERVING)
    root, definitions = _root_and_definitions(home, present.token)
    items = [
        *_tools(calls),
        *_kept_terms(present.token, group, targets),
        *_learnt_terms(allowed, definitions),
        _pace(allowed),
    ]
    span = f"from {format_time(allowed[0].receipt.issued_at)} to {format_time(allowed[-1].receipt.issued_at)}"
    lines = [
        _comment(f"Drafted from {counted(len(allowed), 'allowed call')} under {name}, {span}."),
        "# Read it before you sign it: whatever the agent was led to do is in here too.",
        f"format = {_string(GRANT_FORMAT)}",
        *(["pin = true"] if root.extensions.pins else []),
        *_settings(present.token, group, targets),
    ]
    for key in ("tools", "args", "budgets", "approve-when", "approve-unless"):
        lines += _listing(key, [item for item in items if item.key == key])
    return "\n".join(lines) + "\n"


def _root_and_definitions(home: "Home", token: Token) -> tuple[Root, Definitions]:
    """The definitions that the present grant was made from. No server is started."""
    with home.ledger() as ledger, ledger.transaction() as view:
        root = view.state.artifacts.find(token.root_id, Root)
        assert root is not None  # A call was allowed under it, or under its name.
        return root, kept_for(home.path, view.state, root)


def _is_declared_destructive(definition: JsonObject) -> bool:
    match definition.get("annotations"):
        case {"readOnlyHint": True}:
            return False
        case {"destructiveHint": True}:
            return True
    return False


def _tools(calls: Sequence[PastCall]) -> Iterator[_Item]:
    allowed = Counter(call.tool for call in calls if call.receipt.allowed)
    for tool, count in sorted(Counter(call.tool for call in calls).items()):
        if tool in allowed:
            yield _Item("tools", tool, f"{counted(allowed[tool], 'call')}.")
        else:
            yield _Item("tools", None, f"Left out, since its {counted(count, 'call')} never ran: {tool}")


def _kept_terms(token: Token, group: str | None, targets: frozenset[str]) -> Iterator[_Item]:
    terms = token.extensions
    yield from (_Item("args", str(term), _KEPT) for term in terms.constraints if reach_of(term, targets))
    yield from (_Item("budgets", str(term), _KEPT) for term in terms.budgets if reach_of(term, targets))
    for rule in terms.approvals:
        if not reach_of(rule, targets):
            continue
        key = "approve-when" if rule.unless is None else "approve-unless"
        if rule.after and group is None and rule.after.target not in targets:
            yield _Item(key, None, f"Left out with {rule.after.target}: {rule}")
        else:
            yield _Item(key, _as_written(rule), _KEPT)


def _as_written(rule: ApprovalRule) -> str:
    threshold = rule.above and f"{field_text(rule.field)} > {rule.above}"
    parts = (rule.target and target_text(rule.target), threshold, rule.after, rule.unless)
    return " ".join(str(part) for part in parts if part) or ALWAYS


def _learnt_terms(allowed: Sequence[PastCall], definitions: Definitions) -> Iterator[_Item]:
    by_target: dict[str, list[PastCall]] = {}
    for call in allowed:
        by_target.setdefault(call.receipt.target, []).append(call)
    for target, calls in sorted(by_target.items()):
        kept = [call.arguments for call in calls if call.arguments is not UNDISCLOSED]
        if lost := len(calls) - len(kept):
            yield _Item("args", None, f"{target}: the arguments of {counted(lost, 'call')} were not kept.")
        for bound in bounds_on(target, kept):
            yield _Item("approve-unless" if bound.asks else "args", bound.rule, bound.evidence)
        if _is_declared_destructive(definitions.get(target, {})):
            yield _Item("approve-when", target_text(target), "Its server declares it destructive.")
        elif len(calls) < USUAL_CALLS:
            yield _Item("approve-when", target_text(target), f"Only {counted(len(calls), 'call')}.")


def _pace(allowed: Sequence[PastCall]) -> _Item:
    times = sorted(call.receipt.issued_at for call in allowed)
    busiest = max(bisect_left(times, time + _HOUR) - number for number, time in enumerate(times))
    evidence = (
        f"The busiest hour had {counted(busiest, 'call')}. This is twice that, and at least {_LEAST_PACE}."
    )
    return _Item("budgets", f"calls <= {max(2 * busiest, _LEAST_PACE)} per 1h", evidence)


def _settings(token: Token, group: str | None, targets: frozenset[str]) -> Iterator[str]:
    """What else the present grant says. A file has one set of approvers, for all of its rules."""
    terms = token.extensions
    signers = {(rule.approvers, rule.quorum) for rule in terms.approvals if reach_of(rule, targets)}
    if len(signers) > 1:
        raise InputError("The present grant's rules have different approvers, which a grant file cannot say.")
    approvers, quorum = next(iter(signers), ((APPROVER,), 1))
    if approvers != (APPROVER,):
        yield from (f"approvers = [{', '.join(map(_string, approvers))}]", f"quorum = {quorum}")
    minutes = math.ceil((token.expires_at - token.issued_at) / (60 * SECOND))
    texts = {"ttl": duration_text(minutes * 60_000), "group": group, "holder": terms.holder_key_id}
    texts |= {"to": None if token.grantee == GATEWAY else token.grantee}
    yield from (f"{key} = {_string(text)}" for key, text in texts.items() if text)
    if terms.max_depth:
        yield f"depth = {terms.max_depth}"


def _listing(key: str, items: Sequence[_Item]) -> list[str]:
    lines: list[str] = []
    written: set[str | None] = set()
    for _, text, evidence in items:
        if text not in written:
            lines += [f"  {_comment(evidence)}", *([f"  {_string(text)},"] if text else [])]
            written |= {text} - {None}
    return ["", f"{key} = [", *lines, "]"] if lines else []


def _comment(text: str) -> str:
    """An agent chose these names and values, so none may end the comment or move a cursor."""
    return f"# {printable(text)}"


def _string(text: str) -> str:
    plain = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in plain)
