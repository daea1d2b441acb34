"""Whether a token's terms are within its parent's, and the terms that a new token takes over."""

from collections.abc import Sequence
from typing import TypeVar

from pfc.core.terms.models import Term, Terms

T = TypeVar("T", bound=Term)


def first_loosened(child: Terms, parent: Terms, targets: frozenset[str]) -> Term | None:
    """A term of the parent that the child is not shown to keep, on one of the child's `targets`."""
    return (
        _loosened(child.constraints, parent.constraints, targets)
        or _loosened(child.budgets, parent.budgets, targets)
        or _loosened(child.approvals, parent.approvals, targets)
    )


def _loosened(child: Sequence[T], parent: Sequence[T], targets: frozenset[str]) -> T | None:
    for term in parent:
        open_targets = _reach(term, targets)
        for own in child:
            if (covered := _reach(own, open_targets)) and own.implies(term):
                open_targets -= covered
        if open_targets:
            return term
    return None


def with_inherited(own: Terms, parent: Terms, targets: frozenset[str]) -> Terms:
    """The parent's terms, with the child's own in the place of those that limit the same thing.

    A wider term takes that place too, so that the rules refuse it instead of its being ignored.
    """
    return Terms.model_construct(
        constraints=_merged(own.constraints, parent.constraints, targets),
        budgets=_merged(own.budgets, parent.budgets, targets),
        approvals=_merged(own.approvals, parent.approvals, targets),
        holder_key_id=own.holder_key_id or parent.holder_key_id,
    )


def _merged(own: Sequence[T], parent: Sequence[T], targets: frozenset[str]) -> tuple[T, ...]:
    def is_replaced(term: T, reach: frozenset[str]) -> bool:
        if any(rival.oversteps(term) for rival in own if _reach(rival, reach)):
            return True
        rivals = [rival for rival in own if rival.slot == term.slot and _reach(rival, reach)]
        narrower = [rival for rival in rivals if rival.implies(term)]
        if rivals and not narrower:
            # The parent may have several terms in one slot, such as two globs. Narrowing one is no widening.
            return not all(any(rival.implies(other) for other in parent) for rival in rivals)
        return any(_reach(rival, reach) == reach for rival in narrower)

    kept = (term for term in parent if (reach := _reach(term, targets)) and not is_replaced(term, reach))
    return *kept, *own


def _reach(term: Term, targets: frozenset[str]) -> frozenset[str]:
    return targets if term.target is None else targets & {term.target}
