"""Whether the service can decide calls now. No upstream has a say, or its failure would take the others down."""

import asyncio
import time

from pfc.errors import PfcError
from pfc.gateway import nonblocking
from pfc.gateway.gate import Gate
from pfc.mcp.streams import log

# Anyone may ask, so one look at the ledger answers all who ask within this time.
_FRESH_SECONDS = 0.5
_PATIENCE_SECONDS = 3


class Readiness:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self.is_stopping = False
        self._look: asyncio.Task[str | None] | None = None
        self._ended = 0.0
        self._logged: str | None = None

    async def fault(self) -> str | None:
        """In words that a stranger may read. The log has the cause."""
        if self.is_stopping:
            return "stopping"
        if self._look is None or (self._look.done() and time.monotonic() - self._ended > _FRESH_SECONDS):
            self._look = asyncio.create_task(self._look_at_ledger())
        look = self._look
        await asyncio.wait([look], timeout=_PATIENCE_SECONDS)
        return look.result() if look.done() else "the ledger does not answer"

    async def _look_at_ledger(self) -> str | None:
        try:
            is_active = await nonblocking.read(self._gate, self._is_key_active)
            fault = cause = None if is_active else "the gateway's key is not in force"
        except (PfcError, OSError) as error:
            fault, cause = "the ledger or the gateway's key cannot be used", str(error)
        self._ended = time.monotonic()
        if cause and cause != self._logged:
            log("error", reason=cause)
        self._logged = cause
        return fault

    def _is_key_active(self) -> bool:
        key_id = self._gate.current_key().key_id
        with self._gate.ledger.transaction() as view:
            return view.state.keys.is_active_at(key_id, view.now())
