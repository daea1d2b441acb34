"""The state that `after` reads: when each tool was last allowed in each group of roots.

Every allowed call is noted, whatever its terms, since a grant that is signed later may ask about it.
"""

from pfc.format.grants import Root
from pfc.format.times import MILLISECOND
from pfc.verify.tables import Table, scoped


class Precedents:
    def __init__(self, table: Table) -> None:
        self._latest = table

    def note(self, root: Root, target: str, now: int) -> None:
        key, time = _key(root, target), now // MILLISECOND
        # Setting the ledger's clock back must not make a call look older.
        if (latest := self._latest.get(key)) is None or latest < time:
            self._latest[key] = time

    def carry_over(self, earlier: Root, root: Root) -> None:
        """Replacing a root does not make its calls forgotten."""
        for target in earlier.targets | root.targets:
            if (latest := self._latest.get(_key(earlier, target))) is not None:
                self.note(root, target, latest * MILLISECOND)

    def age_ms(self, root: Root, target: str, now: int) -> int | None:
        """How long ago the target was last allowed in the root's group. None if it never was."""
        latest: int | None = self._latest.get(_key(root, target))
        return None if latest is None else now // MILLISECOND - latest


def _key(root: Root, target: str) -> str:
    group = root.extensions.group
    return scoped(f"root {root.id}" if group is None else f"group {group}", target)
