"""Every table of rules, by what it judges. A verdict cites no rule that is not here."""

from collections.abc import Sequence
from typing import Any

from pfc.verify.rules.base import Rule
from pfc.verify.rules.bundles import BUNDLE_RULES
from pfc.verify.rules.calls import BOUNDARY_RULES
from pfc.verify.rules.checkpoints import CHECKPOINT_RULES
from pfc.verify.rules.entries import ACT_RULES, ENTRY_RULES, MALFORMED_RULES
from pfc.verify.rules.history import HISTORY_RULES
from pfc.verify.rules.people import REQUIREMENT_IS_PINNED
from pfc.verify.rules.results import RESULT_RULES
from pfc.verify.rules.roots import ROOT_RULES
from pfc.verify.rules.tokens import TOKEN_RULES

TABLES: dict[str, Sequence[Rule[Any]]] = {
    "root": ROOT_RULES,
    "token": TOKEN_RULES,
    "call": BOUNDARY_RULES,
    "result": RESULT_RULES,
    "unreadable artifact": MALFORMED_RULES,
    "ledger entry": ENTRY_RULES,
    "signed entry that is not an artifact": ACT_RULES,
    "checkpoint": CHECKPOINT_RULES,
    "ledger that was seen before": HISTORY_RULES,
    "ledger or bundle whose trust file requires a person": (REQUIREMENT_IS_PINNED,),
    "bundle": BUNDLE_RULES,
}
