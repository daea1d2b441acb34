"""The owner's side of a committed policy: its rules, the secret that opens it, and the folder that holds them.

A policy is used only if its file gives the very commitment that the human signed. No error quotes a policy's
file, because a refused caller reads it. Files are versioned JSON, whose numbers are exact up to 2^64.
"""

import hmac
import json
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock
from pydantic import ValidationError

from pfc.disk import write_durably
from pfc.errors import InputError, NewerFormatError
from pfc.format.canonical import JsonObject
from pfc.format.commitments import CommittedPolicy
from pfc.format.jsontext import loads_exact
from pfc.format.keys import Key
from pfc.format.wire import ClosedModel, Hash, describe, refuse_newer
from pfc.inputs import read_document
from pfc.limits import LOCK_TIMEOUT_SECONDS
from pfc.policy.rules import Policy
from pfc.verify.openings import Ask
from pfc.verify.proofs import public_policy
from pfc.zk.group import DOMAIN, Point, frame
from pfc.zk.statement import PublicPolicy, SecretPolicy, commit_rows

M = TypeVar("M", bound=ClosedModel)


def dump_document(model: ClosedModel, indent: int | None = 2) -> bytes:
    return json.dumps(model.model_dump(by_alias=True, exclude_defaults=True), indent=indent).encode() + b"\n"


def load_document(path: Path, model: type[M], format_name: str) -> M:
    try:
        document = loads_exact(read_document(path))
    except ValueError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    return checked_document(document, path, model, format_name)


def checked_document(document: object, path: Path, model: type[M], format_name: str) -> M:
    refuse_newer(document, format_name, path)
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path} is not a {format_name} file: {describe(error)}.") from None


SECRET_FORMAT = "pfc-policy-secret/1"
POLICY_OPENING_FORMAT = "pfc-policy-opening/1"


class _SecretFile(ClosedModel):
    format: Literal["pfc-policy-secret/1"]
    policy: Policy
    secret: Hash


class PolicyOpening(ClosedModel):
    """Shows what a policy says. It opens no call, and does not help to make a proof."""

    format: Literal["pfc-policy-opening/1"]
    root_id: str
    policy: Policy
    row_seed: Hash

    def opens(self, committed: CommittedPolicy) -> bool:
        return commit_rows(self.policy.rows, bytes.fromhex(self.row_seed)) == public_policy(committed).rows


@dataclass(frozen=True, repr=False)
class HeldPolicy:
    policy: Policy
    secret: SecretPolicy
    public: PublicPolicy
    folder: Path

    def row_for(self, ask: Ask, *, approved: bool) -> int | None:
        """A rule that allows the call here. Those that name no connector serve only the first that claimed them."""
        may_claim = self._claimant() in (None, ask.connector)
        rows = self.policy.allowing(ask, approved=approved)
        named = [row for row in rows if self.policy.rules[row].connector is not None]
        return next(iter(named or (rows if may_claim else ())), None)

    def may_serve(self, connector: str) -> bool:
        named = {rule.connector for rule in self.policy.rules}
        return connector in named or (None in named and self._claimant() in (None, connector))

    def claim(self, row: int, connector: str) -> bool:
        """Whether the rule may serve this connector, as it then does for good."""
        if self.policy.rules[row].connector is not None:
            return True
        if self._claimant() is None:
            with FileLock(self._claim_path.with_suffix(".lock"), LOCK_TIMEOUT_SECONDS):
                if self._claimant() is None:
                    write_durably(self._claim_path, connector.encode(), owner_only=True)
        return self._claimant() == connector

    def _claimant(self) -> str | None:
        return self._claim_path.read_bytes().decode(errors="replace") if self._claim_path.exists() else None

    @property
    def _claim_path(self) -> Path:
        return self.folder / f"{self.public.commitment.hex()}.connector-v1"

    def derive(self, purpose: str, *inputs: str) -> bytes:
        """A secret value that every gateway with this policy computes alike."""
        return hmac.digest(self.secret.secret, frame(purpose, *inputs), "sha256")

    def opening(self, root_id: str) -> PolicyOpening:
        row_seed = self.secret.row_seed.hex()
        return PolicyOpening.model_validate(
            {"format": POLICY_OPENING_FORMAT, "rootId": root_id, "policy": self.policy, "rowSeed": row_seed}
        )


def committed_policy(public: PublicPolicy, approver_key_id: str) -> JsonObject:
    """A root's `privatePolicy`."""
    return {
        "format": DOMAIN,
        "commitment": public.commitment.hex(),
        "rows": [row.hex() for row in public.rows],
        "nullifierKey": public.nullifier_key.hex(),
        "approverKeyId": approver_key_id,
        "approverKey": public.approver.hex(),
    }


class PolicyStore:
    """One file per commitment, readable only by its owner."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, HeldPolicy] = {}

    def commit(self, policy: Policy, approver: Key) -> JsonObject:
        """Keep a new secret for the policy, and return the public side, for a root's `privatePolicy`."""
        secret = secrets.token_bytes(32)
        public = SecretPolicy(policy.rows, secret).publish(Point(approver.public))
        commitment = public.commitment.hex()
        kept = _SecretFile.model_validate({"format": SECRET_FORMAT, "policy": policy, "secret": secret.hex()})
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_durably(self._folder / f"{commitment}.json", dump_document(kept), owner_only=True)
        return committed_policy(public, approver.id)

    def held(self, committed: CommittedPolicy) -> HeldPolicy:
        """Raises InputError if the file is missing, or is not the policy that the human signed."""
        if committed.commitment not in self._held:
            self._held[committed.commitment] = self._load(committed)
        return self._held[committed.commitment]

    def _load(self, committed: CommittedPolicy) -> HeldPolicy:
        """A refused caller reads these messages, so they hold nothing from the file."""
        name = f"{committed.commitment}.json"
        try:
            kept = load_document(self._folder / name, _SecretFile, SECRET_FORMAT)
        except NewerFormatError:
            raise NewerFormatError(f"The private policy's file {name} was made by a newer pfc") from None
        except InputError:
            raise InputError(
                f"The private policy's file {name} is missing from keys/policies, or damaged"
            ) from None
        secret = SecretPolicy(kept.policy.rows, bytes.fromhex(kept.secret))
        public = secret.publish(public_policy(committed).approver)
        if public.commitment.hex() != committed.commitment:
            raise InputError(f"The private policy's file {name} is not the policy that was signed")
        return HeldPolicy(kept.policy, secret, public, self._folder)
