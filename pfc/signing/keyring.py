"""A home's keys: which one signs, and listing, adding, replacing and revoking them.

A new key is registered before a gateway can pick it up, and the old one is revoked only after its calls have
had time to end. Whatever is revoked stays revoked even if no checkpoint can be made, so that failure is
reported in the result and never raised.
"""

import os
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from time import monotonic, sleep
from typing import TYPE_CHECKING

from pfc.disk import sync_folder
from pfc.errors import InputError, KeyFileError, PfcError
from pfc.format.keys import GOVERNANCE, Signer, public_key_from_pem, public_key_to_pem
from pfc.format.scope import text_fault
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.inputs import read_document
from pfc.ledger.given_up import GivenUpCalls
from pfc.ledger.ledger import Ledger
from pfc.signing import governance
from pfc.signing.consents import Person
from pfc.signing.keys import Passphrase, SigningKey, is_protected
from pfc.verify.state import LedgerState

if TYPE_CHECKING:
    from pfc.home import Home

# The owners of the keys that `pfc init` makes, beside governance.
ORCHESTRATOR = "orchestrator"
GATEWAY = "gateway"
APPROVER = "approver"

_POLL_SECONDS = 0.05

FilePath = str | os.PathLike[str]
# The key to sign with, or its file. None stands for the usual one in the home.
KeyChoice = Signer | FilePath | None


@dataclass(frozen=True)
class Revocation:
    """`id` is the root, token or key that was revoked, and `grants` the roots and tokens that ended just now.

    With `checkpoint`, an audit catches a ledger that drops this. Where it is None, `checkpoint_error` says why.
    A rotation also gives `new_key_id`, and how many of the old key's calls had no result when it was revoked.
    A stolen key's calls are not counted while the index is missing.
    """

    id: str
    grants: tuple[str, ...]
    checkpoint: str | None = None
    checkpoint_error: str | None = None
    new_key_id: str | None = None
    calls_left_open: int = 0
    # For a name whose history is not whole: tokens still in force that may once have had it.
    candidates: tuple[str, ...] = ()


def checkpointed(revocation: Revocation, home: "Home", ledger: Ledger, signer: Signer) -> Revocation:
    try:
        return replace(revocation, checkpoint=str(home.checkpoint(ledger, signer)))
    except (PfcError, OSError) as error:
        return replace(revocation, checkpoint_error=str(error))


def signer_for(home: "Home", owner: str, key: KeyChoice) -> Signer:
    if isinstance(key, str | os.PathLike):
        return home.key(owner, Path(key))
    return home.key(owner) if key is None else key


def checked_owner(name: str) -> str:
    if fault := text_fault(name, "owner's name"):
        raise InputError(f"{quoted(name)} cannot own a key: {fault}.")
    return GOVERNANCE if name == "governance" else name


def list_keys(home: "Home") -> list[dict[str, str]]:
    """Every registered key, oldest first, as `pfc key list --json` gives them."""
    with home.ledger() as ledger, ledger.transaction() as view:
        return keys_in(view.state, view.ledger_time())


def keys_in(state: LedgerState, now: int) -> list[dict[str, str]]:
    """A bundle need not hold a key's revocation, so it cannot show that one is active."""
    unended = "unknown" if state.is_excerpt else "active"
    return [
        {
            "keyId": key.id,
            "owner": key.owner,
            "status": (state.keys.inactivity(key, now) or unended).lower(),
            "registeredAt": format_time(key.registered_at),
            "expiresAt": format_time(key.expires_at),
            "publicKeyPem": public_key_to_pem(key.public),
        }
        for key in state.keys
    ]


def register_key(
    home: "Home",
    owner: str,
    *,
    public_key_file: FilePath | None = None,
    ttl: timedelta | None = None,
    passphrase: Passphrase = None,
    key: KeyChoice = None,
    person: Person | None = None,
) -> str:
    """Register the key in `public_key_file`, a PEM, or else a new one that is kept here. Returns its id.

    `person` is the admin who consents.
    """
    owner = checked_owner(owner)
    path = home.key_path(owner)
    with home.ledger() as ledger:
        if public_key_file is not None:
            signer, public_key = signer_for(home, GOVERNANCE, key), _read_public_key(Path(public_key_file))
            return governance.register_key(ledger, signer, owner, public_key, ttl=ttl, person=person)
        if path.exists():
            raise InputError(f"{quoted(owner)} already has the key {path}. Replace it with `pfc key rotate`.")
        secret = None if passphrase is None else _new_passphrase(passphrase, path)
        needs_governance = not _registers_itself(ledger, person)
        recorder = signer_for(home, GOVERNANCE, key) if needs_governance else None
        return _register_new_key(ledger, recorder, owner, path, secret, ttl, person).key_id


def rotate_key(
    home: "Home",
    owner: str,
    *,
    ttl: timedelta | None = None,
    wait: timedelta = timedelta(seconds=30),
    stolen: bool = False,
    protect: bool = False,
    passphrase: Passphrase = None,
    key: FilePath | None = None,
    person: Person | None = None,
) -> Revocation:
    """Replace an owner's key file, and revoke the old key. Unless it is `stolen`, its calls get `wait` to end.

    The new key is protected if the old one was, if `protect` is set, or if `passphrase` is text. The
    passphrase defaults to the home's. `key` is the governance key's file, if that is kept elsewhere.
    `person` is the admin who consents.
    """
    owner = checked_owner(owner)
    signer = signer_for(home, GOVERNANCE, key)
    path = Path(key) if key is not None and owner == GOVERNANCE else home.key_path(owner)
    with home.ledger(revoking=stolen) as ledger:
        if not path.exists():
            raise InputError(
                f"There is no key file {path} to replace. Use `pfc key register` and `pfc key revoke`."
            )
        old = signer if owner == GOVERNANCE else home.key(owner)
        protect = protect or isinstance(passphrase, str) or is_protected(path.read_bytes())
        secret = _new_passphrase(passphrase or home.passphrase, path) if protect else None
        with ledger.transaction() as view:
            known = view.state.keys.get(old.key_id)
        if known is None or known.owner != owner:
            whose = f"belongs to {quoted(known.owner)}" if known else "is not registered in this ledger"
            raise KeyFileError(f"The key {path} {whose}, so it is not replaced.")
        recorder = None if _registers_itself(ledger, person) else signer
        new = _register_new_key(ledger, recorder, owner, path, secret, ttl, person)
        if stolen:  # What such a key has signed proves nothing, so nothing of its calls is waited for.
            with ledger.transaction() as view:
                left_open = view.state.usage.open_calls(old.key_id)
        else:
            home._record_saved_outcomes(ledger)  # After the revocation they would prove nothing.
            left_open = _wait_for_calls(ledger, old.key_id, monotonic() + wait.total_seconds())
        signer, reason = new if owner == GOVERNANCE else signer, "stolen" if stolen else "rotated"
        grants = governance.revoke_key(ledger, signer, old.key_id, reason=reason, with_grants=stolen)
        done = Revocation(old.key_id, tuple(grants), new_key_id=new.key_id, calls_left_open=left_open)
        return checkpointed(done, home, ledger, signer)


def revoke_key(
    home: "Home", key_id: str, *, reason: str = "", stolen: bool = False, key: KeyChoice = None
) -> Revocation:
    """Revoke a key from now on. If it was `stolen`, also revoke every root and token that it issued."""
    with home.ledger(revoking=True) as ledger:
        with ledger.transaction() as view:
            if view.state.keys.get(key_id) is None:
                raise InputError(f"There is no key {quoted(key_id)}. `pfc key list` shows the ids.")
        signer = signer_for(home, GOVERNANCE, key)
        grants = governance.revoke_key(ledger, signer, key_id, reason=reason, with_grants=stolen)
        return checkpointed(Revocation(key_id, tuple(grants)), home, ledger, signer)


def _registers_itself(ledger: Ledger, person: Person | None) -> bool:
    """Once a person is required, an admin's consent is enough, so a lost or revoked governance key can be replaced."""
    return person is not None and governance.is_person_required(ledger)


def _register_new_key(
    ledger: Ledger,
    signer: Signer | None,
    owner: str,
    path: Path,
    passphrase: str | None,
    ttl: timedelta | None,
    person: Person | None,
) -> SigningKey:
    """Make a key, register it, and only then put it at `path`, where a gateway may pick it up.

    With no `signer`, the new key signs its own registration.
    """
    key = SigningKey.generate()
    path = path.resolve()  # A link to a key that is kept elsewhere stays a link.
    draft = path.with_name(f"{path.name}.{key.key_id}")
    ledger.with_room(lambda: key.save(draft, passphrase))
    try:
        governance.register_key(ledger, signer or key, owner, key.public_key, ttl=ttl, person=person)
    except PfcError:
        draft.unlink()
        raise
    os.replace(draft, path)
    sync_folder(path.parent)
    return key


def _wait_for_calls(ledger: Ledger, key_id: str, deadline: float) -> int:
    """Returns how many of the key's calls are left with no result."""
    while True:
        with ledger.transaction() as view:
            left_open = view.state.usage.open_calls(key_id)
            given_up = GivenUpCalls(ledger.path).count(view.state, key_id)
        if left_open <= given_up or monotonic() >= deadline:
            return left_open
        sleep(_POLL_SECONDS)


def _new_passphrase(passphrase: Passphrase, path: Path) -> str:
    if not (text := passphrase(path) if callable(passphrase) else passphrase):
        raise KeyFileError(f"The new key {path} is to be protected, and no passphrase was given.")
    return text


def _read_public_key(path: Path) -> bytes:
    try:
        return public_key_from_pem(read_document(path).decode("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not an Ed25519 public key in PEM form.") from error
