"""What a command asks of a browser, and what comes back. The two meet in a folder of the home.

So the page that serves a link may be another process than the command that printed it. A file is named by the hash
of the link's secret, takes one outcome, and lasts only while its command waits.
"""

import secrets
import time
from collections.abc import Callable
from pathlib import Path

from pfc.console.models import Done
from pfc.disk import write_durably
from pfc.errors import InputError, PfcError
from pfc.format.canonical import sha256_hex
from pfc.page.models import Ceremony, Link, Outcome

_POLL_SECONDS = 0.1
_ENDED = "This link has been used, or its command has stopped waiting. Run the command again for a new one."


class Ceremonies:
    def __init__(self, home: Path) -> None:
        self._folder = home / "ceremonies"

    def hold(self, ceremony: Ceremony, show: Callable[[str], None]) -> Outcome:
        """`show` is given the link's secret. Raises if the person declines, or the time runs out."""
        secret = secrets.token_urlsafe(24)
        asked, answered = self._paths(secret)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_durably(asked, ceremony.model_dump_json(by_alias=True).encode(), owner_only=True)
        try:
            show(secret)
            # Its name is claimed by an empty file, a moment before its text arrives.
            while not (answered.exists() and (text := answered.read_bytes())):
                if time.time() > ceremony.expires:
                    raise PfcError("Nobody used the link in time. Nothing was changed.")
                time.sleep(_POLL_SECONDS)
        finally:
            asked.unlink(missing_ok=True)
            answered.unlink(missing_ok=True)
        outcome = Outcome.model_validate_json(text)
        if outcome.signed is None and outcome.created is None:
            raise PfcError("It was declined in the browser. Nothing was changed.")
        return outcome

    def read(self, link: Link) -> Ceremony:
        asked, answered = self._paths(link.secret)
        try:
            ceremony = Ceremony.model_validate_json(asked.read_bytes())
        except (FileNotFoundError, ValueError):
            raise InputError(_ENDED) from None
        if answered.exists() or time.time() > ceremony.expires:
            raise InputError(_ENDED)
        return ceremony

    def end(self, outcome: Outcome) -> Done:
        self.read(outcome)
        text = outcome.model_dump_json(by_alias=True).encode()
        try:
            write_durably(self._paths(outcome.secret)[1], text, owner_only=True, replace=False)
        except FileExistsError:
            raise InputError(_ENDED) from None
        if outcome.signed is None and outcome.created is None:
            return Done(message="Declined. Nothing was signed.")
        return Done(message="Sent. The command that printed this link records it, and says how that went.")

    def _paths(self, secret: str) -> tuple[Path, Path]:
        name = sha256_hex(secret.encode())
        return self._folder / f"{name}.asked", self._folder / f"{name}.answered"
