"""Naming a ledger that is in a database, without ever showing a password. This loads nothing heavy."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from pfc.errors import InputError

LEDGER_VARIABLE = "PFC_LEDGER"

_DATABASE_URL = re.compile(r"(postgres(?:ql)?://)(?:([^:@/?]*)(?::[^@/?]*)?@)?([^@?]*)(?:\?([^@]*))?")
_SECRET_PARAMETER = re.compile("password|secret|scram", re.IGNORECASE)


class DatabaseUrl:
    """A PostgreSQL URL. As text it has no password: only `secret` does."""

    def __init__(self, text: str) -> None:
        self.secret = text.strip()
        # With a stray '@', '/' or '?', part of the password would be taken for a host, and shown as one.
        parts = _DATABASE_URL.fullmatch(self.secret)
        if parts is None or not self.secret.isprintable():
            raise InputError(
                "A ledger's URL looks like postgresql://USER@HOST:PORT/DATABASE. "
                "In a name or password, write '@' as %40, '/' as %2F, '?' as %3F and '%' as %25."
            )
        scheme, user, place, query = parts.groups("")
        kept = "&".join(
            pair
            for pair in query.split("&")
            if "=" in pair and not _SECRET_PARAMETER.search(unquote(pair.partition("=")[0]))
        )
        self._public = f"{scheme}{user and user + '@'}{place}{kept and '?' + kept}"

    def __repr__(self) -> str:
        return self._public


def chosen_database(given: str | None = None) -> DatabaseUrl | None:
    text = os.environ.get(LEDGER_VARIABLE) if given is None else given
    return DatabaseUrl(text) if text else None


def pointer_path(ledger_path: Path) -> Path:
    """The file whose presence says that `ledger_path` is the local copy of a ledger in a database."""
    return ledger_path.with_name(ledger_path.name + ".shared")
