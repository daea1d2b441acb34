"""Grants for those who read a ledger: the tokens of a file that was handed over, and what a name stands for."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pfc.errors import InputError
from pfc.format.grants import Token
from pfc.format.text import quoted
from pfc.grants.standing import Standing, standing
from pfc.verify.state import LedgerState

if TYPE_CHECKING:
    from pfc.home import Home

_UNKNOWN = "unknown"


def grant_ids(home: "Home", id_or_name: str) -> tuple[str, ...]:
    """A name stands for every token that has had it."""
    if token_ids := home.grant_names.history(id_or_name).token_ids:
        return tuple(token_ids)
    if not id_or_name.startswith(("dtk_", "har_")):
        raise InputError(
            f"{quoted(id_or_name)} is no id of a token or root, and no name in this home. "
            "`pfc grants --all` lists them."
        )
    return (id_or_name,)


def grants_in(state: LedgerState, now: int) -> list[Standing]:
    """Names are kept in a home, so these have none."""
    tokens = (stored for stored in state.artifacts.grants() if isinstance(stored.artifact, Token))
    listed = [standing(state, stored, now, {}) for stored in tokens]
    return list(map(_as_a_bundle_shows, listed)) if state.is_excerpt else listed


def _as_a_bundle_shows(found: Standing) -> Standing:
    """It lacks the later revocations, and the other calls that drew on a budget."""
    status = _UNKNOWN if found.is_in_force else found.status
    budgets = dict.fromkeys(found.budgets, _UNKNOWN)
    return replace(found, status=status, budgets=budgets, obstacles=(), warnings=())
