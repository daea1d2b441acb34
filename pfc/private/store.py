"""The owner's side of a committed policy: its rules and the secret that opens it."""

import hmac
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from pfc.core.canonical import JsonObject
from pfc.core.facts import Key
from pfc.core.models.base import ClosedModel, Hash
from pfc.core.private.models import CommittedPolicy
from pfc.core.private.proofs import public_policy
from pfc.errors import InputError
from pfc.ledger.files import write_durably
from pfc.limits import LOCK_TIMEOUT_SECONDS
from pfc.private import documents
from pfc.private.policy import Policy
from pfc.zk.group import DOMAIN, Point, frame
from pfc.zk.statement import PublicPolicy, SecretPolicy, commit_rows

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

    def derive(self, purpose: str, *inputs: str) -> bytes:
        """A secret value that every gateway with this policy computes alike."""
        return hmac.digest(self.secret.secret, frame(purpose, *inputs), "sha256")

    def opening(self, root_id: str) -> PolicyOpening:
        row_seed = self.secret.row_seed.hex()
        return PolicyOpening.model_validate(
            {"format": POLICY_OPENING_FORMAT, "rootId": root_id, "policy": self.policy, "rowSeed": row_seed}
        )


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
        write_durably(self._folder / f"{commitment}.json", documents.dump(kept), private=True)
        return {
            "format": DOMAIN,
            "commitment": commitment,
            "rows": [row.hex() for row in public.rows],
            "nullifierKey": public.nullifier_key.hex(),
            "approverKeyId": approver.id,
            "approverKey": approver.public.hex(),
        }

    def held(self, committed: CommittedPolicy) -> HeldPolicy:
        """Raises InputError if the file is missing, or is not the policy that the human signed."""
        if committed.commitment not in self._held:
            path = self._folder / f"{committed.commitment}.json"
            kept = documents.load(path, _SecretFile, SECRET_FORMAT)
            secret = SecretPolicy(kept.policy.rows, bytes.fromhex(kept.secret))
            public = secret.publish(public_policy(committed).approver)
            if public.commitment.hex() != committed.commitment:
                raise InputError(f"{path} is not the policy that was signed. A new policy needs a new grant.")
            self._held[committed.commitment] = HeldPolicy(kept.policy, secret, public)
        return self._held[committed.commitment]

    def claim_connector(self, held: HeldPolicy, connector: str) -> bool:
        """Whether this is the one connector that the rules which name none apply to: the first they served."""
        path = self._folder / f"{held.public.commitment.hex()}.connector-v1"
        if not path.exists():
            with FileLock(path.with_suffix(".lock"), LOCK_TIMEOUT_SECONDS):
                if not path.exists():
                    write_durably(path, connector.encode(), private=True)
        return path.read_bytes() == connector.encode()
