"""The terms that a new token takes over from its parent."""

from collections.abc import Sequence

from pfc.format.terms.models import Terms
from pfc.verify.rules.tokens import T, reach_of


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
        if any(rival.oversteps(term) for rival in own if reach_of(rival, reach)):
            return True
        rivals = [rival for rival in own if rival.slot == term.slot and reach_of(rival, reach)]
        narrower = [rival for rival in rivals if rival.implies(term)]
        if rivals and not narrower:
            # The parent may have several terms in one slot, such as two globs. Narrowing one is no widening.
            return not all(any(rival.implies(other) for other in parent) for rival in rivals)
        return any(reach_of(rival, reach) == reach for rival in narrower)

    kept = (term for term in parent if (reach := reach_of(term, targets)) and not is_replaced(term, reach))
    return *kept, *own
