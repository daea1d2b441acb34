"""What the rules behind some failures demand."""

from collections.abc import Iterable

from pfc.audit.advice import Broken
from pfc.audit.explanation import RULES_BY_KIND
from pfc.verify.rules.entries import ACT_RULES, ENTRY_RULES

_TABLES = (*(rules for _, rules in RULES_BY_KIND.values()), ENTRY_RULES, ACT_RULES)


def statements(failures: Iterable[Broken]) -> list[tuple[str, str]]:
    """The id and the words of each rule that these break. Those about checkpoints have only their messages."""
    broken = {(failure.rule, failure.code) for failure in failures}
    rules = (
        rule for table in _TABLES for rule in table if any((rule.id, code) in broken for code in rule.codes)
    )
    return list(dict.fromkeys((rule.id, rule.statement) for rule in rules))
