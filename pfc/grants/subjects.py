"""The subject that a new grant names, and how it adds up with the other grants of that subject."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pfc.errors import InputError
from pfc.format.grants import Token
from pfc.format.subjects import OAuthSubject
from pfc.format.text import quoted
from pfc.grants.standing import Standing, standing
from pfc.ledger.ledger import Ledger
from pfc.limits import MAX_NAME_LENGTH


def named_subject(
    home: Path, subject: str | None, issuer: str | None, *, bearer: bool
) -> OAuthSubject | None:
    """Without an `issuer`, it is that of the home's pfc.toml. It is signed, so changing that hands nothing on."""
    if subject is None:
        if issuer is not None:
            raise InputError("--issuer says where a subject signs in, so it goes with --subject.")
        return None
    from pfc.mcp.config import FILE_NAME, ISSUER_IS, is_issuer, load_config

    if bearer:
        raise InputError("A grant is for a subject or for whoever has a secret. Leave out --bearer.")
    if not (0 < len(subject) <= MAX_NAME_LENGTH and subject.isprintable() and subject == subject.strip()):
        raise InputError(
            f"{quoted(subject)} is no subject. Give 1 to {MAX_NAME_LENGTH} printable characters, "
            "with no space around them."
        )
    if issuer is None:
        if (settings := load_config(None, home).sign_in) is None:
            raise InputError(
                f"A subject needs an issuer. Set sign_in.issuer in {home / FILE_NAME}, or give --issuer."
            )
        issuer = settings.issuer
    if not is_issuer(issuer):
        raise InputError(f"--issuer must be {ISSUER_IS}.")
    return OAuthSubject(issuer=issuer, id=subject)


def warn_of_other_grants(ledger: Ledger, signed: Standing, warn: Callable[[str], None]) -> None:
    """A subject's grants add up, so one can undo what the signer of another meant to restrict."""
    if (subject := signed.token.extensions.subject) is None or signed.policy_commitment:
        return
    with ledger.transaction() as view:
        others = [
            standing(view.state, stored, view.now(), {})
            for stored in view.state.artifacts.grants()
            if isinstance(token := stored.artifact, Token)
            and token.extensions.subject == subject
            and token.id != signed.token_id
            and view.now() < token.expires_at
        ]
    for other in others:
        if not other.is_in_force or other.token.grantee != signed.token.grantee:
            continue
        if shared := sorted(set(signed.tools) & set(other.tools)):
            warn(
                f"{quoted(subject.id)} also has {', '.join(map(quoted, shared))} under {other.token_id}. A call runs "
                "if either grant allows it, whatever the other's limits and approvals. To restrict it, revoke one."
            )
        for line in (*_unseen(signed, other), *_unseen(other, signed)):
            warn(line)


def _unseen(watching: Standing, other: Standing) -> Iterator[str]:
    if watching.token.root_id != other.token.root_id and (not other.group or other.group != watching.group):
        awaited = {rule.after.target for rule in watching.token.extensions.approvals if rule.after}
        for target in sorted(awaited & other.token.targets):
            yield (
                f"The `after` rule of {watching.token_id} does not see calls of {quoted(target)} "
                f"under {other.token_id}. Give both grants one --group."
            )
