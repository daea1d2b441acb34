"""An admitted call leaves only if its authority was seen to be in force a moment ago."""

import math
import time

from pfc.gateway import nonblocking
from pfc.gateway.calls import Admission
from pfc.gateway.gate import FRESH_SECONDS
from pfc.gateway.gateway import ConnectorGateway
from pfc.mcp.faults import logged

# A look at the ledger is reported when its batch ends. After a commit that stalled for this long, it is taken again.
_LATE_SECONDS = 1.0


class Vouching:
    def __init__(self, gateway: ConnectorGateway) -> None:
        self._gateway = gateway
        # The token and key that the ledger last vouched for, and when.
        self._vouched = ("", "", 0.0)

    def vouch(self, admission: Admission) -> None:
        self._vouched = (*_authority(admission), time.monotonic())

    def vouches_for(self, admission: Admission) -> bool:
        """Whether the call's authority was seen to be in force a moment ago."""
        *authority, seen_at = self._vouched
        return tuple(authority) == _authority(admission) and time.monotonic() - seen_at < FRESH_SECONDS

    def doubt(self) -> None:
        """No call leaves before the ledger has been looked at again."""
        self._vouched = ("", "", 0.0)

    async def check_again(self, admission: Admission) -> str | None:
        """Why an admitted call may not leave after all, if there is a reason."""
        seen_at = -math.inf

        def look() -> bool:
            nonlocal seen_at
            seen_at = time.monotonic()
            return self._gateway.still_allows(admission.boundary)

        try:
            while time.monotonic() - seen_at > _LATE_SECONDS:
                if not await nonblocking.read(self._gateway, look):
                    return "The call's authority ended while it waited."
        except Exception as cause:
            return f"pfc cannot tell whether the call is still allowed: {logged(cause)}"
        self.vouch(admission)
        return None


def _authority(admission: Admission) -> tuple[str, str]:
    return admission.boundary.token_id, admission.boundary.seal.key_id
