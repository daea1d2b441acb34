"""Revoking a root or a token in a home: `Home.revoke`, for the command, the console and programs alike.

The revocation is on disk before anyone is told of it, and it stands whether or not a checkpoint follows.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pfc.errors import InputError
from pfc.format.grants import Token
from pfc.format.keys import GOVERNANCE
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.grants.granting import current_user
from pfc.ledger.ledger import Ledger
from pfc.ledger.prefixes import whole_id
from pfc.signing import governance
from pfc.signing.keyring import KeyChoice, Revocation, checkpointed, signer_for

if TYPE_CHECKING:
    from pfc.home import Home


def revoke(
    home: "Home",
    id_or_name: str,
    *,
    reason: str = "",
    by: str | None = None,
    key: KeyChoice = None,
    announce: Callable[[Revocation], None] | None = None,
) -> Revocation:
    """Revoke a root or a token, and so everything below it. Then make a checkpoint that covers this.

    Governance signs, or where its key is kept elsewhere, an issuer of the token whose key is here.
    `announce` is called as soon as the revocation holds, before any wait for witnesses.
    """
    with home.ledger(revoking=True) as ledger:
        grant_id = whole_id(ledger, home.resolve_token(id_or_name))
        here = (owner for owner in revokers(home, ledger, grant_id) if home.key_path(owner).exists())
        signer = signer_for(home, next(here, GOVERNANCE), key)
        newly = governance.revoke(ledger, signer, grant_id, reason=reason, by=by or current_user())
        done = Revocation(grant_id, (grant_id,) if newly else ())
        if announce is not None:
            announce(done)
        return checkpointed(done, home, ledger, signer)


def revokers(home: "Home", ledger: Ledger, grant_id: str) -> list[str]:
    """Whose keys may revoke it, governance first."""
    with ledger.transaction() as view:
        stored = view.state.artifacts.get(grant_id)
        if stored is None:
            raise InputError(f"There is no root, token or named grant {quoted(grant_id)} in {home.path}.")
        if isinstance(stored.artifact, Boundary | Result):
            raise InputError("That is the receipt of a call. Revoke its token, which `pfc explain` shows.")
        path = view.state.artifacts.path(stored.artifact) if isinstance(stored.artifact, Token) else []
    return [GOVERNANCE, *(token.issuer for token in path)]
