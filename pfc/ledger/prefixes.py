"""Finding an artifact by the start of its id, as a person types it.

The index keeps only hashes of ids, so a home's file is searched. What it finds is only a name to look up.
"""

import mmap
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pfc.errors import InputError

if TYPE_CHECKING:  # The audit uses this module too, and never loads a writer.
    from pfc.ledger.ledger import Ledger

# Its kind and at least four digits, so that no grant's name is taken for one by accident.
_PREFIX = re.compile(r"[a-z]{3}_[0-9a-f]{4}[0-9a-f-]{0,31}")


def whole_id(ledger: "Ledger", text: str) -> str:
    """The one id that starts so, or else the text as it is. Raises InputError if there are several."""
    if not _PREFIX.fullmatch(text):
        return text
    with ledger.transaction() as view:
        if text in view.state.artifacts:
            return text
    with ledger.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as lines:
        found = {each.decode() for each in re.findall(rb'"refId":"(%b[0-9a-f-]*)"' % text.encode(), lines)}
    return whole_id_among(found, text)


def whole_id_among(ids: Iterable[str], text: str) -> str:
    """The same, for a reader that can list the ids. They are not read unless the text is the start of one."""
    found = {each for each in ids if each.startswith(text)} if _PREFIX.fullmatch(text) else set()
    if len(found) > 1:
        raise InputError(f"{len(found)} ids start with {text}. Give more of the id.")
    return found.pop() if found else text
