"""The verifier: from the bytes of a ledger or a bundle to a verdict. docs/verifier.md gives the reading order.

It has no clock, randomness, file or network, and imports only `pfc.format`, `pfc.tlog` and `pfc.zk`, so a verdict
depends on its inputs alone. Whatever those cannot show is listed as a gap, and is never assumed.

There is one way in, `Replay`, which judges entries in order. `verify_bundle` runs it over the few entries of a
bundle. `LedgerReplay`, in `pfc.verify.ledger`, runs it over a whole ledger, whose lines `pfc.audit` reads.
"""

from pfc.verify.bundle import BundleVerdict, verify_bundle
from pfc.verify.replay import Replay

__all__ = ["BundleVerdict", "Replay", "verify_bundle"]
