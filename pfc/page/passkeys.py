"""A command's side of a passkey: it prints a link, and waits for the person to open it.

A passkey works only on the site that it was made on. That is the home's page if it has one over TLS, and otherwise
localhost, which the command itself serves while it waits.
"""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from urllib.parse import urlsplit

from pfc.errors import InputError
from pfc.format.consent_signatures import signature_fault
from pfc.format.consents import Consent
from pfc.format.credentials import ANY_LOCAL_PORT, Credential
from pfc.format.text import quoted
from pfc.home import Home
from pfc.notices.settings import FILE_NAME, load_settings
from pfc.page.ceremonies import Ceremonies
from pfc.page.models import Ceremony, NewPasskey, Outcome, ToSign
from pfc.page.server import local_ceremonies
from pfc.page.sessions import consent_of
from pfc.people.roster import checked_person, passkey
from pfc.signing.consents import Proposal
from pfc.tlog.encoding import FormatError, decode_base64, encode_base64

# Less than a consent lasts, which leaves time to record it.
LINK_SECONDS = 600
_TITLES = {"grant": "Sign this grant", "approve": "Approve this call", "deny": "Deny this call"}

# Given what to tell the user, and the link.
ShowLink = Callable[[str, str], None]


@dataclass(frozen=True)
class PasskeyPerson:
    home: Home
    name: str
    show: ShowLink

    def consent(self, proposal: Proposal) -> Consent:
        page = _public_page(self.home)
        origins = {each.origin for each in proposal.credentials}
        if page is not None and _origin(page) not in origins:
            page = None
        if page is None and ANY_LOCAL_PORT not in origins:
            raise InputError(
                f"The passkeys of {quoted(self.name)} were made on another site than the page in {FILE_NAME}. "
                "`pfc person list` shows which."
            )
        title = f"{_TITLES.get(proposal.statement.purpose, 'Sign this change')} as {self.name}"
        ceremony = Ceremony(
            title=title,
            lines=list(proposal.lines),
            expires=time.time() + LINK_SECONDS,
            to_sign=ToSign.for_proposal(proposal),
        )
        signed = _held(self.home, page, ceremony, self.show).signed
        consent = None if signed is None else consent_of(signed)
        if consent is None or consent.statement.message != proposal.statement.message:
            raise InputError("The browser signed something else. Nothing was changed.")
        if all(signature_fault(consent, each) for each in proposal.credentials):
            raise InputError(
                f"That was no signature by a passkey of {quoted(self.name)}. Nothing was changed."
            )
        return consent


def new_passkey(
    home: Home, name: str, show: ShowLink, *, admin: bool, connectors: Sequence[str] | None, vouched: bool
) -> Credential:
    """Have a passkey made, for `add_person` to enrol with these rights. `vouched` says that an admin is at hand."""
    with home.ledger() as ledger, ledger.transaction() as view:
        ledger_name, own = view.state.settings.origin, view.state.people.active(checked_person(name))
        if view.state.people.required_at is not None and not vouched:  # Before a useless passkey is made.
            raise InputError(
                "A person is required here, so an admin must consent to this. Name one with --as."
            )
    granting = "anything" if connectors is None else ", ".join(connectors) or "nothing"
    rights = [f"It may grant {granting}.", *["It may change people and keys."] * admin]
    to_create = NewPasskey(
        user=f"{name} ({ledger_name})",
        challenge=encode_base64(secrets.token_bytes(32)),
        existing=[each.credential.handle for each in own if each.credential.handle],
    )
    ceremony = Ceremony(
        title=f"Make a passkey for {name}",
        lines=[f"It will sign as {name} in the ledger {ledger_name}.", *rights],
        expires=time.time() + LINK_SECONDS,
        to_create=to_create,
    )
    page = _public_page(home)
    created = _held(home, page, ceremony, show).created
    try:
        if created is None:
            raise FormatError("it sent none")
        key, handle = decode_base64(created.public_key, "its key"), decode_base64(created.handle, "its id")
    except FormatError as error:
        raise InputError(f"The browser made no passkey that can be used: {error}.") from None
    origin = ANY_LOCAL_PORT if page is None else _origin(page)
    return passkey(key, handle, str(urlsplit(origin).hostname), origin)


def _held(home: Home, page: str | None, ceremony: Ceremony, show: ShowLink) -> Outcome:
    where = (
        "in a browser on this computer" if page is None else "on any device, while the approvers' page runs"
    )
    advice = f"{ceremony.title}: open this link {where}. It works once, within {LINK_SECONDS // 60} minutes."
    site: AbstractContextManager[str] = local_ceremonies(home) if page is None else nullcontext(page)
    with site as address:
        # A fragment is never sent, so a link preview or a proxy's log cannot use it up or keep it.
        return Ceremonies(home.path).hold(ceremony, lambda secret: show(advice, f"{address}#link={secret}"))


def _public_page(home: Home) -> str | None:
    page = load_settings(home.path).page
    return page if page is not None and page.startswith("https:") else None


def _origin(page: str) -> str:
    return f"https://{urlsplit(page).netloc}"
