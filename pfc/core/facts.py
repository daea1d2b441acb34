"""What the rules need to know of each entry, already validated, hashed and with times as instants.

Boundaries, results and entries are tuples because millions of them cross from worker processes.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pfc.core.codes import Code
from pfc.core.models.extensions import BoundaryExtensions, RootExtensions, TokenExtensions
from pfc.core.signing import Seal

GOVERNANCE = "governance-layer"


class Failure(NamedTuple):
    """One rule that does not hold for one artifact or entry."""

    code: str
    rule: str
    artifact_id: str
    message: str


class Key(NamedTuple):
    """`fault` is why a reference ledger's record of it cannot be read. Only its id then means anything."""

    id: str
    owner: str
    public: bytes
    registered_at: int
    expires_at: int
    revoked_at: int | None
    fault: str = ""


class Head(NamedTuple):
    sequence: int
    hash: str
    captured_at: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Grant:
    """What roots and tokens share: authority that `holder` has for a time."""

    id: str
    hash: str
    seal: Seal
    issuer: str
    holder: str
    listed_actions: tuple[str, ...]
    listed_targets: tuple[str, ...]
    actions: frozenset[str]
    targets: frozenset[str]
    issued_at: int
    expires_at: int
    unknown_extension: str
    has_terms: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Root(Grant):
    granted_by: str
    authorized_at: int
    single_use: bool
    max_uses: int | None
    extensions: RootExtensions


@dataclass(frozen=True, eq=False, kw_only=True)
class Token(Grant):
    root_id: str
    root_hash: str
    holder_key_id: str
    max_age_ms: float
    risk_class: str
    extensions: TokenExtensions


class Boundary(NamedTuple):
    id: str
    hash: str
    seal: Seal
    root_id: str
    root_hash: str
    token_id: str
    token_hash: str
    agent: str
    action: str
    target: str
    payload_hash: str
    nonce: str
    idempotency_key: str | None
    allowed: bool
    passed: bool
    recorded_codes: tuple[str, ...]
    verified_at: int
    head_sequence: int
    head_hash: str
    captured_at: int
    max_age_ms: float
    policy_hash: str
    issued_at: int
    extensions: BoundaryExtensions
    unknown_extension: str

    @property
    def request(self) -> tuple[str, str, str]:
        return self.action, self.target, self.payload_hash


class Result(NamedTuple):
    id: str
    hash: str
    seal: Seal
    boundary_id: str
    boundary_hash: str
    agent: str
    request: tuple[str, str, str]
    succeeded: bool
    result_hash: str
    completed_at: int
    unfinished: bool
    unknown_extension: str


class Malformed(NamedTuple):
    """An artifact that has an id but cannot be read. Whatever hangs from it inherits that."""

    id: str
    hash: str
    reason: str


Artifact = Root | Token | Boundary | Result | Malformed


@dataclass(frozen=True)
class Genesis:
    seal: Seal
    origin: str
    key: Key
    verifier_version: str
    skew_ms: int


@dataclass(frozen=True)
class Act:
    """A signed entry that is not an artifact."""

    seal: Seal
    head: Head


@dataclass(frozen=True)
class KeyRegistration(Act):
    key: Key


@dataclass(frozen=True)
class KeyRevocation(Act):
    key_id: str
    reason: str


@dataclass(frozen=True)
class Revocation(Act):
    artifact_id: str
    reason: str
    revoked_by: str


@dataclass(frozen=True)
class ClockReset(Act):
    reason: str


@dataclass(frozen=True)
class Answer(Act):
    """An approval or a denial."""

    id: str
    approves: bool
    request_id: str
    token_id: str
    request: tuple[str, str, str]
    expires_at: int
    reason: str


@dataclass(frozen=True)
class UnsignedRevocation:
    """A revocation in a reference ledger."""

    artifact_id: str
    reason: str
    revoked_by: str


@dataclass(frozen=True)
class Pointer:
    """An artifact that a reference ledger names and keeps in another file."""

    artifact_type: object
    hash: str


Fact = Artifact | Genesis | Act | UnsignedRevocation | Pointer | None


class Entry(NamedTuple):
    """One ledger line. `defects` are the faults that show without any other line."""

    sequence: int
    prev_hash: str
    kind: str
    ref_id: str
    recorded_at: int
    hash: str
    fact: Fact
    defects: tuple[tuple[Code, str], ...] = ()

    @property
    def readable(self) -> bool:
        return self.sequence >= 0
