"""The subject that a new grant names. Its issuer is signed with it, so a later change of issuer hands nothing on."""

from pathlib import Path

from pfc.errors import InputError
from pfc.format.subjects import OAuthSubject
from pfc.format.text import quoted
from pfc.limits import MAX_NAME_LENGTH


def named_subject(
    home: Path, subject: str | None, issuer: str | None, *, bearer: bool
) -> OAuthSubject | None:
    """Without an `issuer`, it is the one in the home's pfc.toml."""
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
