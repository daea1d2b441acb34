"""Changing a grant's terms, and saying how two grants differ. No term goes unless a line says so."""

from collections.abc import Sequence

from pfc.errors import InputError
from pfc.format.terms.models import Terms
from pfc.format.text import quoted
from pfc.grants.issuing import check_targets
from pfc.verify.rules.tokens import T, reach_of


def said_by(tools: Sequence[str], terms: Terms) -> list[str]:
    """A line for each tool and term, labelled as `pfc grants` labels it."""
    return [
        *(f"tool {tool}" for tool in tools),
        *(f"argument {term}" for term in terms.constraints),
        *(f"budget {term}" for term in terms.budgets),
        *(f"approval {term}" for term in terms.approvals),
        *([f"holder {terms.holder_key_id}"] if terms.holder_key_id else []),
    ]


def differences(before: Sequence[str], after: Sequence[str]) -> list[str]:
    gone = [f"- {line}" for line in before if line not in after]
    return gone + [f"+ {line}" for line in after if line not in before]


def amended(terms: Terms, added: Terms, dropped: Sequence[str], targets: frozenset[str]) -> Terms:
    """An added term takes the place of one that limits the same thing. A dropped tool takes its own terms along.

    Each of `dropped` is a term as `pfc grants` shows it.
    """
    check_targets(added, targets)
    shown, unwanted = [str(term) for term in terms.listed()], [text.strip() for text in dropped]
    if unknown := [text for text in unwanted if text not in shown]:
        raise InputError(f"The grant has no term {quoted(unknown[0])}. Write it as `pfc grants` shows it.")

    def merged(old: Sequence[T], new: Sequence[T]) -> tuple[T, ...]:
        taken = [(term.target, term.slot) for term in new]
        kept = (term for term in old if (term.target, term.slot) not in taken and str(term) not in unwanted)
        return *(term for term in kept if reach_of(term, targets)), *new

    return terms.model_copy(
        update={
            "constraints": merged(terms.constraints, added.constraints),
            "budgets": merged(terms.budgets, added.budgets),
            "approvals": merged(terms.approvals, added.approvals),
            "holder_key_id": added.holder_key_id or terms.holder_key_id,
        }
    )
