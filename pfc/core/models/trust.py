"""The trust file."""

from typing import Literal

from pfc.core.facts import Genesis
from pfc.core.models.artifacts import KeyRecord
from pfc.core.models.base import ClosedModel, Count, Many, Omittable
from pfc.core.read_artifacts import key_facts

TRUST_FORMAT = "pfc-trust/1"


class TrustedWitness(ClosedModel):
    key: str
    url: Omittable[str] = None


class Trust(ClosedModel):
    """What an auditor pins: one ledger's origin and first governance key, and the witnesses it must have."""

    format: Literal["pfc-trust/1"]
    origin: str
    governance_key: KeyRecord
    witnesses: Many[TrustedWitness] = ()
    quorum: Count = 0

    def pins(self, genesis: object) -> bool:
        return (
            isinstance(genesis, Genesis)
            and genesis.origin == self.origin
            and genesis.key == key_facts(self.governance_key)
        )
