"""Revoking a root or a token in a home: `Home.revoke`, for the command, the console and programs alike.

The revocation is on disk before anyone is told of it, and it stands whether or not a checkpoint follows.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from pfc.errors import InputError
from pfc.format.grants import Token
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.receipts import Boundary, Result
from pfc.format.text import quoted
from pfc.grants.granting import current_user
from pfc.ledger.ledger import Ledger
from pfc.ledger.prefixes import whole_id
from pfc.signing import governance
from pfc.signing.keyring import KeyChoice, Revocation, checkpointed, signer_for
from pfc.verify.verdicts import is_usable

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

    A name stands for every token that has had it.
    Governance signs, or where its key is kept elsewhere, an issuer of the token whose key is here.
    `announce` is called as soon as the revocation holds, before any wait for witnesses.
    """
    with home.ledger(revoking=True) as ledger:
        grant_id = whole_id(ledger, home.resolve_token(id_or_name))
        history = home.grant_names.history(id_or_name)
        ended, signer = [], _revoker(home, ledger, grant_id, key)
        for each in (grant_id, *_in_force(ledger, history.token_ids[:-1])):
            revoker = signer if each == grant_id else _revoker(home, ledger, each, key)
            if governance.revoke(ledger, revoker, each, reason=reason, by=by or current_user()):
                ended.append(each)
        candidates = () if history.is_whole else _candidates(home, ledger, history.token_ids)
        done = Revocation(grant_id, tuple(ended), candidates=candidates)
        if announce is not None:
            announce(done)
        return checkpointed(done, home, ledger, signer)


def revoke_subject(
    home: "Home",
    subject: str,
    *,
    reason: str = "",
    key: KeyChoice = None,
    announce: Callable[[Revocation], None] | None = None,
) -> Revocation:
    """As `revoke`, for each token that names a subject of this id. One that has expired could yet be renewed."""
    with home.ledger(revoking=True) as ledger:
        with ledger.transaction() as view:
            named = [
                (token.id, is_usable(view.state, stored, token.issued_at))
                for stored in view.state.artifacts.grants()
                if isinstance(token := stored.artifact, Token)
                and (own := token.extensions.subject)
                and own.id == subject
            ]
        if not named:
            raise InputError(f"No token names the subject {quoted(subject)}. See `pfc grants --all`.")
        # All keys are loaded first, so that none is found missing when only some tokens have ended.
        signer = _revoker(home, ledger, named[-1][0], key)
        revokers = {each: _revoker(home, ledger, each, key) for each, stands in named if stands}
        ended = [
            each
            for each, revoker in revokers.items()
            if governance.revoke(ledger, revoker, each, reason=reason, by=current_user())
        ]
        done = Revocation(subject, tuple(ended))
        if announce is not None:
            announce(done)
        return checkpointed(done, home, ledger, signer)


def _revoker(home: "Home", ledger: Ledger, grant_id: str, key: KeyChoice) -> Signer:
    here = (owner for owner in revokers(home, ledger, grant_id) if home.key_path(owner).exists())
    return signer_for(home, next(here, GOVERNANCE), key)


def _in_force(ledger: Ledger, token_ids: Sequence[str]) -> list[str]:
    with ledger.transaction() as view:
        stored = filter(None, map(view.state.artifacts.get, token_ids))
        return [each.artifact.id for each in stored if is_usable(view.state, each, view.now())]


def _candidates(home: "Home", ledger: Ledger, known: Sequence[str]) -> tuple[str, ...]:
    """The tokens in force that have no name, are older than the name's own, and share a connector with one of its."""
    named = home.token_names()
    with ledger.transaction() as view:
        tokens = [each.artifact for each in view.state.artifacts.grants() if isinstance(each.artifact, Token)]
    connectors = {connector for token in tokens if token.id in known for connector in _connectors(token)}
    older = takewhile(lambda token: token.id != known[-1], tokens)
    alike = [token.id for token in older if token.id not in named and _connectors(token) & connectors]
    return tuple(_in_force(ledger, alike))


def _connectors(token: Token) -> set[str]:
    return {target.partition(":")[0] for target in token.targets}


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
