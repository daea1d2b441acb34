"""Where the home folder is, and whether a place that a user names is a file or a URL.

Every command needs this before it runs, so it loads nothing heavy.
"""

import os
import re
from pathlib import Path

from pfc.errors import InputError

# One slash is enough, since a URL that was taken for a path has lost the other. "password=" is libpq's other form.
_ANY_URL = re.compile(r"\s*([a-z][a-z0-9+:]+://|(jdbc:)?postgres[a-z0-9+]*:/|.*\bpassword=)", re.IGNORECASE)


def home_path(given: str | os.PathLike[str] | None = None) -> Path:
    chosen = given or os.environ.get("PFC_HOME")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_data_path("pfc", appauthor=False)
    return Path(chosen).expanduser().absolute()


def is_url(text: str) -> bool:
    return _ANY_URL.match(text) is not None


def refuse_url(path: str | os.PathLike[str]) -> None:
    """Call this before a message can name `path`, and so show a password."""
    if is_url(os.fspath(path)):
        raise InputError(
            "A file is needed here, not a URL. For a ledger in PostgreSQL, run "
            "`pfc ledger copy URL ledger.jsonl` and name ledger.jsonl instead."
        )
