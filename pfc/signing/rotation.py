"""Replacing a key file while gateways run.

A key is registered before a gateway can pick it up, and the old one is revoked only after its calls have had
time to end. So at no step does an honest gateway sign with a key that the ledger does not accept.
"""

import os
from datetime import timedelta
from pathlib import Path
from time import monotonic, sleep
from typing import NamedTuple

from pfc.disk import sync_folder
from pfc.errors import KeyFileError, PfcError
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.text import quoted
from pfc.ledger.ledger import Ledger
from pfc.signing.governance import register_key, revoke_key
from pfc.signing.keys import SigningKey

USUAL_WAIT = timedelta(seconds=30)
_POLL_SECONDS = 0.05


class Rotation(NamedTuple):
    key: SigningKey
    calls_left_open: int
    revoked_grants: list[str]


def register_new_key(
    ledger: Ledger,
    governance: Signer,
    owner: str,
    path: Path,
    passphrase: str | None,
    ttl: timedelta | None,
) -> SigningKey:
    """Make a key, register it, and only then put it at `path`, where a gateway may pick it up."""
    key = SigningKey.generate()
    path = path.resolve()  # A link to a key that is kept elsewhere stays a link.
    draft = path.with_name(f"{path.name}.{key.key_id}")
    key.save(draft, passphrase)
    try:
        register_key(ledger, governance, owner, key.public_key, ttl=ttl)
    except PfcError:
        draft.unlink()
        raise
    os.replace(draft, path)
    sync_folder(path.parent)
    return key


def rotate_key(
    ledger: Ledger,
    governance: Signer,
    owner: str,
    old_key_id: str,
    path: Path,
    *,
    passphrase: str | None = None,
    ttl: timedelta | None = None,
    wait: timedelta = USUAL_WAIT,
    stolen: bool = False,
) -> Rotation:
    """Put a new key at `path`, let the old key's calls finish, and revoke it. A stolen key gets no time."""
    with ledger.transaction() as view:
        old = view.state.keys.get(old_key_id)
    if old is None or old.owner != owner:
        whose = "is not registered in this ledger" if old is None else f"belongs to {quoted(old.owner)}"
        raise KeyFileError(f"The key {path} {whose}, so it is not replaced.")
    key = register_new_key(ledger, governance, owner, path, passphrase, ttl)
    deadline = monotonic() + (0 if stolen else wait.total_seconds())
    while (open_calls := _open_calls(ledger, old_key_id)) and monotonic() < deadline:
        sleep(_POLL_SECONDS)
    signer = key if owner == GOVERNANCE else governance
    grants = revoke_key(
        ledger, signer, old_key_id, reason="stolen" if stolen else "rotated", with_grants=stolen
    )
    return Rotation(key, open_calls, grants)


def _open_calls(ledger: Ledger, key_id: str) -> int:
    with ledger.transaction() as view:
        return view.state.usage.open_calls(key_id)
