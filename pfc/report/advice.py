"""What a reader needs beside a failure: what its rule demands, and what to do."""

from collections.abc import Iterable
from typing import Protocol

from pfc.audit.explanation import RULES_BY_KIND
from pfc.core.codes import Code, remedies
from pfc.core.rules.entry import ACT_RULES, ENTRY_RULES

_TABLES = (*(rules for _, rules in RULES_BY_KIND.values()), ENTRY_RULES, ACT_RULES)

# The usual remedy for these is for a caller who was refused. In a violation, nobody was.
_GROUNDS_FOR_REFUSAL = {
    Code.ACTION_NOT_PERMITTED,
    Code.AGENT_MISMATCH,
    Code.APPROVAL_DENIED,
    Code.APPROVAL_REQUIRED,
    Code.BUDGET_EXCEEDED,
    Code.CALLER_NOT_AUTHENTICATED,
    Code.CONSTRAINT_VIOLATED,
    Code.IDEMPOTENCY_CONFLICT,
    Code.NONCE_ALREADY_SEEN,
    Code.ROOT_RECEIPT_EXPIRED,
    Code.ROOT_RECEIPT_REVOKED,
    Code.SCOPE_EXCEEDS_PARENT,
    Code.TARGET_NOT_PERMITTED,
    Code.TOKEN_EXPIRED,
    Code.TOKEN_REVOKED,
    Code.USAGE_LIMIT_EXCEEDED,
}
_NOT_REFUSED = (
    "Keep these files, and compare them with a copy that you trust. If an authentic entry allows what had to be "
    "refused, stop whatever signed it, revoke its key, and find out what was done."
)


class _Broken(Protocol):
    @property
    def rule(self) -> str: ...
    @property
    def code(self) -> str: ...


def what_to_do(failures: Iterable[_Broken], violation: bool) -> list[str]:
    codes = [failure.code for failure in failures]
    if not violation or _GROUNDS_FOR_REFUSAL.isdisjoint(codes):
        return remedies(codes)
    return [_NOT_REFUSED, *remedies(code for code in codes if code not in _GROUNDS_FOR_REFUSAL)]


def statements(failures: Iterable[_Broken]) -> list[tuple[str, str]]:
    """The id and the words of each rule that these break. Those about checkpoints have only their messages."""
    broken = {(failure.rule, failure.code) for failure in failures}
    rules = (
        rule for table in _TABLES for rule in table if any((rule.id, code) in broken for code in rule.codes)
    )
    return list(dict.fromkeys((rule.id, rule.statement) for rule in rules))
