"""The tokens of a ledger or a bundle that was handed over. Names are kept in a home, so these have none."""

from dataclasses import replace

from pfc.format.grants import Token
from pfc.grants.standing import Standing, standing
from pfc.verify.state import LedgerState

_UNKNOWN = "unknown"


def grants_in(state: LedgerState, now: int) -> list[Standing]:
    tokens = (stored for stored in state.artifacts.grants() if isinstance(stored.artifact, Token))
    listed = [standing(state, stored, now, {}) for stored in tokens]
    return list(map(_as_a_bundle_shows, listed)) if state.is_excerpt else listed


def _as_a_bundle_shows(found: Standing) -> Standing:
    """It lacks the later revocations, and the other calls that drew on a budget."""
    status = _UNKNOWN if found.is_in_force else found.status
    budgets = dict.fromkeys(found.budgets, _UNKNOWN)
    return replace(found, status=status, budgets=budgets, obstacles=(), warnings=())
