"""The denied calls that an approval would allow, and the answers to them. None of this is in the ledger."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from filelock import FileLock

from pfc.disk import write_durably
from pfc.errors import InputError
from pfc.format.wire import ClosedModel, Count
from pfc.limits import LOCK_TIMEOUT_SECONDS
from pfc.policy import documents
from pfc.policy.approvals import Approval, Attempt

log = logging.getLogger("pfc")

DOCKET_FORMAT = "pfc-private-request/1"


class Docket(ClosedModel):
    """About one exact call under one token. The arguments stay in the payload file, so that erasing it is enough."""

    format: Literal["pfc-private-request/1"]
    # The first refusal, the salt of its payload, and the latest refusal.
    request_id: str
    request_salt: str
    last_id: str
    attempt: Attempt
    approval: Approval | None = None
    # In Unix seconds. It stays set, since a denial voids for good the approval tokens given out before it.
    denied_until: Count = 0
    is_closed: bool = False


class Dockets:
    """One file for each, named by a keyed hash of the call."""

    def __init__(self, policies: Path) -> None:
        self._folder = policies / "requests"

    def __iter__(self) -> Iterator[tuple[str, Docket]]:
        for path in self._folder.glob("*.json"):
            if (docket := self.get(path.stem)) is not None:
                yield path.stem, docket

    def get(self, name: str) -> Docket | None:
        """A damaged file counts as none: an error would tell the caller that this call needs approval."""
        path = self._path(name)
        try:
            return documents.load(path, Docket, DOCKET_FORMAT) if path.exists() else None
        except InputError as error:
            log.warning("%s", error)
            return None

    def update(self, name: str, change: Callable[[Docket | None], Docket | None]) -> None:
        """Gateways and approvers both write, so each change is made under a lock. None removes the docket."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._folder / "lock", LOCK_TIMEOUT_SECONDS):
            if (changed := change(self.get(name))) is None:
                self._path(name).unlink(missing_ok=True)
            else:
                write_durably(self._path(name), documents.dump(changed), owner_only=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"
