"""A home folder: where the ledger, the trust file, the payload file and the keys are, and wiring them together.

What can be done in a home is written in each feature's own package, and only attached to `Home` here. What few
commands need is imported where it is used, since every command pays for this module's imports.
Every ledger that a home opens is guarded: it must be the one that the trust file pins, and not rolled back.
"""

import os
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import orjson

from pfc import disk, inputs
from pfc.errors import InputError, KeyFileError, LedgerError, RollbackError
from pfc.evidence import trusting
from pfc.evidence.kept import KeptCheckpoints
from pfc.format.entries import read_line
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.text import quoted
from pfc.format.trust import Trust
from pfc.grants import granting, renewing, revoking, standing
from pfc.grants.names import GrantNames
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.prefixes import whole_id
from pfc.ledger.replica import RECOVERY
from pfc.ledger.shared import open_database, remembered_database
from pfc.ledger.transaction import Clock, Transaction
from pfc.ledger.urls import DatabaseUrl, chosen_database
from pfc.location import home_path
from pfc.people import roster
from pfc.signing import keyring
from pfc.signing.consents import Person
from pfc.signing.governance import checked_origin, create_ledger, register_key, reset_clock
from pfc.signing.keyring import APPROVER, GATEWAY, ORCHESTRATOR, FilePath, KeyChoice, signer_for
from pfc.signing.keys import Passphrase, SigningKey
from pfc.tlog.checkpoint import Checkpoint
from pfc.verify.rules.checkpoints import CHECKPOINT_SIGNER

if TYPE_CHECKING:
    from pfc.erasing.erasure import Erased
    from pfc.evidence.keeper import CheckpointKeeper
    from pfc.evidence.published import Published
    from pfc.gateway.calls import Call, ConnectorAdapter
    from pfc.gateway.gateway import ConnectorGateway
    from pfc.gateway.preview import Preview
    from pfc.learning.simulating import Simulation

__all__ = ["APPROVER", "GATEWAY", "ORCHESTRATOR", "Home"]


class Home:
    """`path` defaults to `PFC_HOME`, then the user's data folder. `passphrase` defaults to `PFC_PASSPHRASE`.

    `ledger` is a PostgreSQL URL. It defaults to `PFC_LEDGER`, then to the one that the home remembers, if any.
    An empty text ignores `PFC_LEDGER`.
    """

    grant = granting.grant
    delegate = granting.delegate
    subagent = granting.subagent
    renew = renewing.renew
    amend = renewing.amend
    grants = standing.list_grants
    revoke = revoking.revoke
    revoke_subject = revoking.revoke_subject

    keys = keyring.list_keys
    register_key = keyring.register_key
    rotate_key = keyring.rotate_key
    revoke_key = keyring.revoke_key

    people = roster.list_people
    add_person = roster.add_person
    remove_credential = roster.remove_credential
    require_person = roster.require_person

    log_keys = trusting.log_keys
    trust_witness = trusting.trust_witness
    untrust_witness = trusting.untrust_witness

    def __init__(
        self,
        path: FilePath | None = None,
        *,
        passphrase: Passphrase = None,
        clock: Clock = time.time_ns,
        ledger: str | None = None,
    ) -> None:
        self.path = home_path(path)
        self.ledger_path = self.path / "ledger.jsonl"
        self.trust_path = self.path / "trust.json"
        self.payloads_path = self.path / "payloads.jsonl"
        self.keys_path = self.path / "keys"
        self.policies_path = self.keys_path / "policies"
        self.passphrase = passphrase or os.environ.get("PFC_PASSPHRASE")
        self.clock = clock
        self._database = chosen_database(ledger)
        self.grant_names = GrantNames(self.path / "grants")
        self._pinned_hash = ""

    def initialize(
        self,
        *,
        origin: str | None = None,
        governance_key: FilePath | None = None,
        passphrase: str | None = None,
    ) -> Self:
        """Make the keys and the ledger. `governance_key` is where that key is, or is to be made, if not here."""
        origin = checked_origin(origin)
        if self.ledger_path.exists():
            raise InputError(f"{self.path} already has a ledger.")
        if self.trust_path.exists() or (self.keys_path.is_dir() and any(self.keys_path.iterdir())):
            raise InputError(
                f"{self.path} has keys or a trust file but no ledger. If the ledger was lost, restore it: "
                "a new one here would hide that. To start afresh, choose another folder with --home."
            )
        if self._database is not None and _first_line(self._database) is not None:
            raise InputError(
                f"{self._database} already has a ledger. To join it, copy trust.json and the keys that "
                "this host needs from the home that made it."
            )
        self.keys_path.mkdir(mode=0o700, parents=True, exist_ok=True)
        key_file = self.key_path(GOVERNANCE) if governance_key is None else Path(governance_key)
        if key_file.exists():
            governance = SigningKey.load(key_file, passphrase or self.passphrase)
        else:
            governance = SigningKey.generate()
            governance.save(key_file, passphrase)
        self.write_trust(create_ledger(self.ledger_path, governance, origin=origin, clock=self.clock))
        disk.write_durably(self._salt_path, secrets.token_bytes(32), owner_only=True)
        with self._open(None) as ledger:
            for owner in (ORCHESTRATOR, GATEWAY, APPROVER):
                key = SigningKey.generate()
                # A gateway starts unattended, so its key relies on file permissions.
                key.save(self.key_path(owner), None if owner == GATEWAY else passphrase)
                register_key(ledger, governance, owner, key.public_key)
        if self._database is not None:
            self.share_ledger(self._database.secret)
        return self

    def key_path(self, owner: str) -> Path:
        return self.keys_path / f"{'governance' if owner == GOVERNANCE else quote(owner, safe='@')}.pem"

    def key(self, owner: str, path: Path | None = None) -> SigningKey:
        """The owner's private key, from `path` if it is kept elsewhere."""
        if path is None and not self.key_path(owner).exists():
            self._require_ledger()
            raise KeyFileError(
                f"The private key of {quoted(owner)} is not at {self.key_path(owner)}. "
                "If it is kept elsewhere, name its file with --key."
            )
        return SigningKey.load(path or self.key_path(owner), self.passphrase)

    def trust(self) -> Trust:
        return inputs.load_trust(self.trust_path)

    def write_trust(self, trust: Trust) -> None:
        document = trust.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        disk.write_durably(self.trust_path, orjson.dumps(document, option=orjson.OPT_INDENT_2) + b"\n")

    def ledger(self, *, revoking: bool = False) -> Ledger:
        """The ledger, which refuses all use while it is behind its last checkpoint. `revoking` is as `Ledger`'s."""
        self._require_ledger()
        if not self.ledger_path.exists() and (url := self._database or self._remembered_database()):
            self._refuse_other_database(url)
        return self._open(self._database, revoking=revoking)

    def share_ledger(self, url: str) -> int:
        """Keep the ledger in PostgreSQL from now on. Returns how many entries the database lacked."""
        from pfc.ledger.copying import share

        self._require_ledger()
        database = DatabaseUrl(url)
        if not self.ledger_path.exists():
            self._refuse_other_database(database)
        elif self._remembered_database() is None:
            _catch_up(self._open(None))  # A file that was rolled back must not spread to other hosts.
        sent = share(self.ledger_path.resolve(), database)
        self._database = database
        _catch_up(self.ledger())
        return sent

    def unshare_ledger(self, *, catch_up: bool = True) -> None:
        """Make the local copy the ledger. From then on, nothing that other hosts record holds here."""
        from pfc.ledger.copying import unshare

        if catch_up:
            _catch_up(self.ledger())
        unshare(self.ledger_path.resolve())
        self._database = None

    def gateway(
        self,
        adapters: Iterable["ConnectorAdapter"] = (),
        *,
        agent: str = GATEWAY,
        keep_payloads: bool = True,
        wait_for_approval: timedelta | None = None,
        wait_under_private_policy: bool = False,
    ) -> "ConnectorGateway":
        """A gateway on this home's ledger. It reads no private key but its own, and follows rotations.

        Under the default `agent` it also keeps the checkpoint recent and cosigned, in the background.
        A call that lacks only an approval waits for the answer, for up to `wait_for_approval`.
        """
        from pfc.erasing.sweeping import Sweeper
        from pfc.gateway.gateway import ConnectorGateway
        from pfc.notices.notifier import Notifier

        with ExitStack() as opened:
            ledger = opened.enter_context(self.ledger())
            key, payloads = self._following(agent), PayloadFile(self.payloads_path, keep_all=keep_payloads)
            opened.enter_context(Sweeper(ledger, payloads))
            gateway = ConnectorGateway(
                ledger,
                key,
                adapters,
                payloads=payloads,
                salt_secret=self._salt_secret(),
                policies=self.policies_path,
            )
            gateway.on_new_request = Notifier(self.path, self.token_names).announce
            gateway.resolve_token = self.resolve_token
            gateway.waiting.patience = wait_for_approval
            gateway.waiting.under_private_policy = wait_under_private_policy
            if agent == GATEWAY:
                opened.enter_context(self._keeper_with(ledger, key))
            gateway.on_close.push(opened.pop_all())
        return gateway

    def check(self, token_id: str, call: "Call") -> "Preview":
        """What the call would get now. Nothing is recorded or spent, and no private key is read."""
        from pfc.gateway.preview import preview

        with self.ledger() as ledger:
            salt_secret = self._salt_secret() or secrets.token_bytes(32)
            return preview(ledger, token_id, call, salt_secret, self.policies_path)

    def suggest(self, name: str) -> str:
        """The text of a tight grant file, drafted from the calls that were allowed under a name or token."""
        from pfc.learning.suggesting import suggest

        return suggest(self, name)

    def simulate(self, name: str, file: FilePath) -> "Simulation":
        """What a grant file would have done to the past calls under a name or token. Nothing is recorded."""
        from pfc.learning.simulating import simulate

        return simulate(self, name, file)

    def erase(self, **options: Any) -> "Erased":
        """Erase the arguments and results of calls for good, on the record. The options are those of `pfc erase`."""
        from pfc.erasing.erasure import erase

        return erase(self, **options)

    def checkpoint(
        self, ledger: Ledger | None = None, fallback: Signer | None = None, *, key: KeyChoice = None
    ) -> Checkpoint:
        """Sign and keep a checkpoint of the whole ledger, and wait a few seconds for cosignatures.

        The gateway's key signs, since witnesses know it. Where it is missing or has ended, `fallback` does.
        """
        with self.ledger() if ledger is None else nullcontext(ledger) as opened:
            return self._keeper(opened, key, fallback).checkpoint()

    def export(self, receipt_id: str, *, disclose: bool = False, key: KeyChoice = None) -> bytes:
        """The bundle of one call. With `disclose`, it also holds the call's arguments and result."""
        from pfc.evidence.export import export_bundle

        with self.ledger() as ledger:
            payloads = PayloadFile(self.payloads_path) if disclose else None
            return export_bundle(self._keeper(ledger, key), receipt_id, payloads)

    def fetch_checkpoints(self, trust: FilePath | None = None) -> "Published":
        """Ask the witnesses of the home's trust file, or of `trust`, for their latest checkpoints."""
        from pfc.evidence.published import fetch_published

        return fetch_published(inputs.load_trust(trust or self.trust_path))

    def reset_clock(
        self, *, reason: str = "", key: KeyChoice = None, person: Person | None = None
    ) -> timedelta:
        """Set the ledger's time back to the clock's, after a wrong jump forward. Returns how far it moved."""
        with self.ledger() as ledger:
            moved = reset_clock(ledger, signer_for(self, GOVERNANCE, key), reason=reason, person=person)
        return timedelta(microseconds=moved // 1000)

    def name_token(self, name: str, token_id: str) -> None:
        """Point a name at a token, so that a configuration that uses the name outlives each grant."""
        self.grant_names.point(name, token_id)

    def resolve_token(self, id_or_name: str) -> str:
        """The token that a name points to. Anything else is returned as it is."""
        return self.grant_names.resolve(id_or_name)

    def resolve_id(self, text: str) -> str:
        """For what a person typed: a grant's name, an id, or as much of one as tells it from the others."""
        with self.ledger() as ledger:
            return whole_id(ledger, self.resolve_token(text))

    def token_names(self) -> dict[str, list[str]]:
        """The names that point to each token."""
        return self.grant_names.by_token()

    def _keeper(self, ledger: Ledger, key: KeyChoice, fallback: Signer | None = None) -> "CheckpointKeeper":
        def signer() -> Signer:
            if fallback is None:
                return signer_for(self, GATEWAY, key)
            with suppress(KeyFileError, InputError):
                usual = signer_for(self, GATEWAY, key)
                with ledger.transaction() as view:
                    if view.state.keys.is_active_at(usual.key_id, view.ledger_time()):
                        return usual
            return fallback

        return self._keeper_with(ledger, signer)

    def _keeper_with(self, ledger: Ledger, signer: Callable[[], Signer]) -> "CheckpointKeeper":
        from pfc.evidence.keeper import CheckpointKeeper

        return CheckpointKeeper(ledger, signer, self.trust(), second_key=self.key_path(CHECKPOINT_SIGNER))

    def _record_saved_outcomes(self, ledger: Ledger) -> None:
        from pfc.gateway.backlog import Backlog

        with closing(Backlog(ledger, None)) as backlog:
            backlog.resume()

    def _salt_secret(self) -> bytes | None:
        return self._salt_path.read_bytes() if self._salt_path.exists() else None

    @property
    def _salt_path(self) -> Path:
        # Apart from the gateway's key, so that a retry still hashes alike after a rotation.
        return self.keys_path / "salt-v1.secret"

    def _open(self, database: DatabaseUrl | None, *, revoking: bool = False) -> Ledger:
        self._pinned_hash = ""
        guards = [self._refuse_other_ledger, KeptCheckpoints(self.ledger_path).refuse_rollback]
        return Ledger(self.ledger_path, clock=self.clock, guards=guards, database=database, revoking=revoking)

    def _remembered_database(self) -> DatabaseUrl | None:
        return remembered_database(self.ledger_path.resolve())

    def _require_ledger(self) -> None:
        if self.ledger_path.exists() or self.trust_path.exists():
            return
        if self._database is not None:
            raise LedgerError(
                f"{self.path} has no trust.json, which says what ledger to expect in {self._database}. "
                "Copy it from the home that made the ledger. To read the ledger with no home, run "
                "`pfc ledger copy URL ledger.jsonl` and name that file."
            )
        raise LedgerError(f"There is no ledger in {self.path}. Run `pfc init`, or name the home with --home.")

    def _refuse_other_database(self, url: DatabaseUrl) -> None:
        """A host with no copy yet has only its trust file to tell the right database by."""
        first = _first_line(url)
        if first is None or not self.trust().pins(read_line(first).fact):
            raise LedgerError(f"{url} does not hold the ledger that {self.trust_path} pins.")

    def _refuse_other_ledger(self, view: Transaction) -> None:
        first = view.state.entries.load(0)
        if first.hash == self._pinned_hash or not self.trust_path.exists():
            return
        trust = self.trust()
        if not trust.pins(first.fact):
            raise LedgerError(f"{self.ledger_path} is not the ledger that {self.trust_path} pins.")
        if (pin := trust.person_required) and not view.state.has_entry(pin.sequence_number, pin.entry_hash):
            raise RollbackError(
                f"{self.ledger_path} lacks entry {pin.sequence_number}, which requires a person and which "
                f"{self.trust_path} pins: it was cut short or replaced. {RECOVERY}"
            )
        self._pinned_hash = first.hash

    def _following(self, owner: str) -> Callable[[], SigningKey]:
        path = self.key_path(owner)
        loaded = disk.fingerprint(path), self.key(owner)

        def current() -> SigningKey:
            nonlocal loaded
            if (found := disk.fingerprint(path)) not in (loaded[0], None):
                loaded = found, self.key(owner)
            return loaded[1]

        return current


def _catch_up(ledger: Ledger) -> None:
    with ledger, ledger.transaction():
        pass


def _first_line(url: DatabaseUrl) -> bytes | None:
    with closing(open_database(url)) as database:
        return None if database.last() is None else next(database.lines()).text
