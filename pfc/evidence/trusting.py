"""Choosing a home's witnesses: listing them in its trust file, and the keys that they must be given.

The trust file is replaced only by one that is valid, and its quorum falls only when that is asked for.
"""

from typing import TYPE_CHECKING

from pydantic import ValidationError

from pfc.errors import InputError
from pfc.evidence.witness.client import checked_url
from pfc.format.text import quoted
from pfc.format.trust import Trust, TrustedWitness
from pfc.format.wire import describe
from pfc.signing.governance import active_keys
from pfc.signing.keyring import GATEWAY
from pfc.tlog.encoding import FormatError
from pfc.tlog.note import KeyType, VerifierKey
from pfc.verify.rules.checkpoints import CHECKPOINT_SIGNER, log_key

if TYPE_CHECKING:
    from pfc.home import Home


def log_keys(home: "Home") -> list[str]:
    """The keys for a witness to follow, in the form that it takes: the checkpoint signer's, or else the gateway's."""
    with home.ledger() as ledger, ledger.transaction() as view:
        state, now = view.state, view.ledger_time()
        keys = active_keys(state, CHECKPOINT_SIGNER, now) or active_keys(state, GATEWAY, now)
    if not keys:
        raise InputError("The gateway has no active key. Make one with `pfc key rotate gateway`.")
    return [str(log_key(home.trust().origin, key.public)) for key in keys]


def trust_witness(
    home: "Home",
    key: str,
    *,
    url: str | None = None,
    monitor_url: str | None = None,
    quorum: int | None = None,
) -> Trust:
    """Add a witness to the trust file, or change its URLs or the quorum. The first sets the quorum to 1."""
    current, wanted = home.trust(), str(parse_key(key))
    listed = {witness.key: witness for witness in current.witnesses}
    urls = {
        name: checked_url(text)
        for name, text in [("url", url), ("monitor_url", monitor_url)]
        if text is not None
    }
    listed[wanted] = listed.get(wanted, TrustedWitness(key=wanted)).model_copy(update=urls)
    if quorum is None:
        quorum = current.quorum if current.witnesses else 1
    return _rewrite(home, current, list(listed.values()), quorum)


def untrust_witness(home: "Home", witness: str, *, quorum: int | None = None) -> Trust:
    """Take a witness out of the trust file, by its name or its whole key."""
    current = home.trust()
    kept = [each for each in current.witnesses if witness not in (each.key, each.key.partition("+")[0])]
    if len(kept) == len(current.witnesses):
        raise InputError(f"{home.trust_path} lists no witness {quoted(witness)}.")
    return _rewrite(home, current, kept, current.quorum if quorum is None else quorum)


def _rewrite(home: "Home", current: Trust, listed: list[TrustedWitness], quorum: int) -> Trust:
    pinned = current.model_dump(mode="json", by_alias=True, exclude_none=True)
    try:
        changed = current.model_validate(pinned | {"witnesses": listed, "quorum": quorum})
    except ValidationError as error:
        raise InputError(f"The trust file was left as it is: {describe(error)}.") from error
    home.write_trust(changed)
    return changed


def parse_key(text: str, expected: KeyType = KeyType.WITNESS) -> VerifierKey:
    try:
        return VerifierKey.parse(text.strip(), expected)
    except FormatError as error:
        raise InputError(
            f"{quoted(text)} is not a {expected.name.lower()}'s verifier key: {error}."
        ) from error
