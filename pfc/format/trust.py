"""The trust file."""

from typing import Literal, Self

from pydantic import field_validator, model_validator

from pfc.format.acts import Genesis, SeenEntry
from pfc.format.keys import KeyRecord, key_facts
from pfc.format.wire import ClosedModel, Count, Many, Omittable
from pfc.tlog.note import KeyType, VerifierKey

TRUST_FORMAT = "pfc-trust/1"
# The same, with `personRequired`. A file that pins no such entry keeps version 1.
PERSON_TRUST_FORMAT = "pfc-trust/2"


class TrustedWitness(ClosedModel):
    key: str
    url: Omittable[str] = None
    # Where it publishes what it has cosigned, if that is not at `url`.
    monitor_url: Omittable[str] = None

    @field_validator("key")
    @classmethod
    def _a_witness_key(cls, text: str) -> str:
        return str(VerifierKey.parse(text.strip(), KeyType.WITNESS))

    @property
    def verifier_key(self) -> VerifierKey:
        return VerifierKey.parse(self.key, KeyType.WITNESS)


class Trust(ClosedModel):
    """What an auditor pins: one ledger's origin and first governance key, and the witnesses it must have."""

    format: Literal["pfc-trust/1", "pfc-trust/2"]
    origin: str
    governance_key: KeyRecord
    witnesses: Many[TrustedWitness] = ()
    quorum: Count = 0
    # The entry from which authority needs a person.
    person_required: Omittable[SeenEntry] = None

    @model_validator(mode="after")
    def _has_what_its_version_says(self) -> Self:
        if (self.format == PERSON_TRUST_FORMAT) != (self.person_required is not None):
            raise ValueError(f"`personRequired` goes with the format {PERSON_TRUST_FORMAT}, which needs it")
        return self

    @model_validator(mode="after")
    def _a_quorum_that_means_something(self) -> Self:
        keys = [witness.verifier_key for witness in self.witnesses]
        # A cosignature does not cover its witness's name, so one key under two names would count twice.
        if len({key.public_key for key in keys}) < len(keys):
            raise ValueError("one witness key is listed twice")
        if len({(key.name, key.type) for key in keys}) > len({key.name for key in keys}):
            raise ValueError("one witness is listed twice, with its Ed25519 key and its ML-DSA key. Keep one")
        if self.quorum > len(self.witnesses):
            raise ValueError(f"the quorum is {self.quorum}, but the witnesses number {len(self.witnesses)}")
        return self

    def pinning_requirement(self, position: int, entry_hash: str) -> Self:
        pin = SeenEntry.model_validate({"sequenceNumber": position, "entryHash": entry_hash})
        return self.model_copy(update={"format": PERSON_TRUST_FORMAT, "person_required": pin})

    def pins(self, genesis: object) -> bool:
        return (
            isinstance(genesis, Genesis)
            and genesis.origin == self.origin
            and genesis.key == key_facts(self.governance_key)
        )
